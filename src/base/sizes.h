/* Arithmetic on sizes, none of which is negative. */
#ifndef LUA_GPU_BASE_SIZES_H
#define LUA_GPU_BASE_SIZES_H

#include <stdint.h>

static inline int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/* Of 0 and a number, that number. */
static inline int64_t greatest_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The caller knows that it fits. */
static inline int64_t product_of(int count, const int64_t *sizes) {
    int64_t product = 1;
    for (int i = 0; i < count; i++)
        product *= sizes[i];
    return product;
}

#endif
