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
    int64_t min, max; /* of integer types */
} DTypeInfo;

extern const DTypeInfo dtype_table[DTYPE_COUNT];

/* For a float dtype: whether it has all the digits of the integer. */
static inline bool dtype_holds_integer(DType dtype, int64_t integer) {
    const double rounded = dtype == DTYPE_FLOAT32 ? (double)(float)integer : (double)integer;
    return rounded < 0x1p63 && (int64_t)rounded == integer;
}

/* These give element `at` of `elements`, which need not be aligned, and a bool as 0 or 1. They are inline, so
 * that a loop over one dtype has no switch. */
#define DTYPE_AS_FLOAT(value) (value)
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

/* Converts as C does, so an integer dtype keeps the low bits. */
static inline void dtype_write_integer(DType dtype, void *elements, size_t at, int64_t value) {
    switch (dtype) {
#define DTYPE(constant, name, kind, type, ...)                                            \
    case DTYPE_##constant:                                                                \
        memcpy((char *)elements + at * sizeof(type), &(type){(type)value}, sizeof(type)); \
        break;
#include "base/dtypes.def"
    case DTYPE_NONE: break;
    }
}

/* DTYPE_NONE for an unknown name. */
DType dtype_from_name(const char *name);

#endif
