#include "os/system.h"

#ifndef _WIN32

#include "os/clock.h"

#include <time.h>

Nanoseconds clock_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (Nanoseconds)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
