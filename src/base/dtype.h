/* Element types of arrays. */
#ifndef LUA_GPU_BASE_DTYPE_H
#define LUA_GPU_BASE_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 8 };

typedef enum DType {
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_UINT8,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_BOOL, /* one byte; any value but 0 is true */
    DTYPE_COUNT,
    DTYPE_NONE = DTYPE_COUNT, /* "not chosen" */
} DType;

typedef struct DTypeInfo {
    const char *name;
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

/* DTYPE_NONE for an unknown name. */
DType dtype_from_name(const char *name);

#endif
