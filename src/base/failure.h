/* What compiled kernels and the runtime agree on about failed checks. */
#ifndef LUA_GPU_BASE_FAILURE_H
#define LUA_GPU_BASE_FAILURE_H

#include <stddef.h>
#include <stdint.h>

enum { MESSAGE_VALUES = 3 };

/* One for each device, in device memory, all zero while nothing has failed. The first thread to fail claims
 * it by exchanging `launch` from 0. A kernel returns at entry if it holds another launch's number. */
typedef struct FailureRecord {
    int32_t launch;
    int32_t message; /* index into the program's messages */
    int64_t element; /* row-major position in the launch's shape, from 0 */
    int64_t values[MESSAGE_VALUES];
} FailureRecord;

/* How to show the 64 bits that a kernel reported. */
typedef enum ValueFormat {
    FORMAT_NONE,
    FORMAT_INTEGER,
    FORMAT_FLOAT32, /* the low 32 bits */
    FORMAT_FLOAT64,
} ValueFormat;

/* Reads parts[0], value 0, parts[1], value 1, ... Parts are never NULL. Users' text is only ever a part, so
 * nothing in it is interpreted. */
typedef struct FailureMessage {
    const char *parts[MESSAGE_VALUES + 1];
    ValueFormat formats[MESSAGE_VALUES];
} FailureMessage;

#endif
