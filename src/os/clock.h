/* The host's monotonic clock. */
#ifndef LUA_GPU_OS_CLOCK_H
#define LUA_GPU_OS_CLOCK_H

#include <stdint.h>

typedef int64_t Nanoseconds;

Nanoseconds clock_now(void);

static inline double clock_seconds(Nanoseconds time) {
    return (double)time / 1e9;
}

#endif
