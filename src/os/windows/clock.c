#include "os/system.h"

#ifdef _WIN32

#include "os/clock.h"

#include <windows.h>

Nanoseconds clock_now(void) {
    const int64_t second = 1000000000;
    LARGE_INTEGER now, rate;
    (void)QueryPerformanceCounter(&now);
    (void)QueryPerformanceFrequency(&rate);
    return now.QuadPart / rate.QuadPart * second + now.QuadPart % rate.QuadPart * second / rate.QuadPart;
}

#endif
