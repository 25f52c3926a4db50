/* Putting a file's number into an array of any dtype. Each gives false if the dtype cannot hold the value: a
 * float dtype rounds, but never to an infinity, and `bool` holds 0 and 1. */
#ifndef LUA_GPU_FORMATS_STORE_H
#define LUA_GPU_FORMATS_STORE_H

#include "base/dtype.h"

#include <math.h>

/* The result is rounded once, and never by way of an overflow. */
static inline double integer_difference(int64_t a, int64_t b) {
    return a >= b ? (double)((uint64_t)a - (uint64_t)b) : -(double)((uint64_t)b - (uint64_t)a);
}

static inline bool store_integer(DType dtype, void *elements, int64_t at, int64_t value) {
    const DTypeInfo *info = &dtype_table[dtype];
    dtype_write_integer(dtype, elements, (size_t)at, value);
    if (dtype == DTYPE_FLOAT16)
        return !isinf(half_round(dtype, (double)value));
    return info->is_float || (value >= info->min && value <= info->max);
}

static inline bool store_float(DType dtype, void *elements, int64_t at, double value) {
    if (dtype == DTYPE_FLOAT64) {
        ((double *)elements)[at] = value;
        return true;
    }
    if (dtype == DTYPE_FLOAT32) {
        ((float *)elements)[at] = (float)value;
        return !isinf((float)value) || isinf(value);
    }
    if (dtype_table[dtype].is_half)
        return dtype_write_half(dtype, elements, (size_t)at, value);
    return value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value &&
           store_integer(dtype, elements, at, (int64_t)value);
}

#endif
