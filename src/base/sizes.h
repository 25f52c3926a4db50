/* Arithmetic on sizes. Apart from the first four, these take no negative number. */
#ifndef LUA_GPU_BASE_SIZES_H
#define LUA_GPU_BASE_SIZES_H

#include <stdint.h>

static inline int64_t min_int64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_int64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp_int64(int64_t value, int64_t lowest, int64_t highest) {
    return value < lowest ? lowest : min_int64(value, highest);
}

/* The divisor is positive. */
static inline int64_t divide_down(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

static inline int floor_log2(uint64_t value) {
    int bit = 0;
    for (int shift = 32; shift > 0; shift /= 2) {
        if (value >> (bit + shift))
            bit += shift;
    }
    return bit;
}

/* That of 0 and a number is that number. */
static inline int64_t greatest_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The caller knows that the product fits. */
static inline int64_t product_of(int count, const int64_t *sizes) {
    int64_t product = 1;
    for (int i = 0; i < count; i++)
        product *= sizes[i];
    return product;
}

#endif
