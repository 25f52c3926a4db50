/* Element types of arrays, which dtypes.def lists, and their elements in host memory. */
#ifndef LUA_GPU_BASE_DTYPE_H
#define LUA_GPU_BASE_DTYPE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_RANK = 8 };

typedef enum DType {
#define DTYPE(constant, ...) DTYPE_##constant,
#include "base/dtypes.def"
    DTYPE_COUNT,
    DTYPE_NONE = DTYPE_COUNT, /* "not chosen" */
} DType;

typedef struct DTypeInfo {
    const char *name, *opencl, *cuda;
    int size;
    bool is_float, is_integer;
    bool is_half;     /* a float that is only stored, and is computed in float32 */
    int64_t min, max; /* of integer types */
} DTypeInfo;

extern const DTypeInfo dtype_table[DTYPE_COUNT];

/* The dtype in which an expression or an algorithm takes such elements. It may be DTYPE_NONE. */
static inline DType dtype_computed(DType dtype) {
    return dtype != DTYPE_NONE && dtype_table[dtype].is_half ? DTYPE_FLOAT32 : dtype;
}

/* The bits of float16 or bfloat16. A number is rounded once, to the nearest, and a tie to the even. */
uint16_t half_from_double(DType half, double value);
uint16_t half_from_integer(DType half, int64_t value);
double half_as_double(DType half, uint16_t bits);
uint16_t half_infinity(DType half);

static inline double half_round(DType half, double value) {
    return half_as_double(half, half_from_double(half, value));
}

/* For a float dtype: whether it has all the digits of the integer. */
static inline bool dtype_holds_integer(DType dtype, int64_t integer) {
    const double rounded = dtype == DTYPE_FLOAT64   ? (double)integer
                           : dtype == DTYPE_FLOAT32 ? (double)(float)integer
                                                    : half_round(dtype, (double)integer);
    return rounded >= -0x1p63 && rounded < 0x1p63 && (int64_t)rounded == integer;
}

/* These give element `at` of `elements`, which need not be aligned, and a bool as 0 or 1. They are inline, so
 * that a loop over one dtype has no switch. */
#define DTYPE_AS_FLOAT(value) (value)
#define DTYPE_AS_HALF(value) half_as_double(dtype, value)
#define DTYPE_AS_INTEGER(value) (value)
#define DTYPE_AS_BOOL(value) ((value) != 0)
#define DTYPE_RETURN(constant, result, kind, type) \
    case DTYPE_##constant:                         \
        return (result)DTYPE_AS_##kind(            \
            *(type *)memcpy(&(type){0}, (const char *)elements + at * sizeof(type), sizeof(type)))

static inline double dtype_read_double(DType dtype, const void *elements, size_t at) {
    switch (dtype) {
#define DTYPE(constant, name, kind, type, ...) DTYPE_RETURN(constant, double, kind, type);
#include "base/dtypes.def"
    case DTYPE_NONE: break;
    }
    return 0;
}

/* The dtype is no float. */
static inline int64_t dtype_read_integer(DType dtype, const void *elements, size_t at) {
    switch (dtype) {
#define DTYPE(constant, name, kind, type, ...) DTYPE_RETURN(constant, int64_t, kind, type);
#include "base/dtypes.def"
    case DTYPE_NONE: break;
    }
    return 0;
}

#define DTYPE_FROM_FLOAT(value) (value)
#define DTYPE_FROM_HALF(value) half_from_integer(dtype, value)
#define DTYPE_FROM_INTEGER(value) (value)
#define DTYPE_FROM_BOOL(value) (value)

/* Converts as C does, so an integer dtype keeps the low bits. */
static inline void dtype_write_integer(DType dtype, void *elements, size_t at, int64_t value) {
    switch (dtype) {
#define DTYPE(constant, name, kind, type, ...)                                                               \
    case DTYPE_##constant:                                                                                   \
        memcpy((char *)elements + at * sizeof(type), &(type){(type)DTYPE_FROM_##kind(value)}, sizeof(type)); \
        break;
#include "base/dtypes.def"
    case DTYPE_NONE: break;
    }
}

/* Rounds to a half. False if a finite number has become infinite. */
bool dtype_write_half(DType half, void *elements, size_t at, double value);

/* DTYPE_NONE for an unknown name. */
DType dtype_from_name(const char *name);

#endif
