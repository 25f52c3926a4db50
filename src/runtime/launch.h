/* Queueing a kernel. */
#ifndef LUA_GPU_RUNTIME_LAUNCH_H
#define LUA_GPU_RUNTIME_LAUNCH_H

#include "runtime/buffer.h"
#include "runtime/program/program.h"

/* Unless a kernel is hand-written, its first two parameters are set by launch_enqueue: a global pointer to
 * the device's FailureArea, and the launch number, an `int` above 0. */
enum {
    LAUNCH_IMPLICIT_ARGUMENTS = 2,
    LAUNCH_MAX_ARGUMENTS = DRIVER_MAX_ARGUMENTS - LAUNCH_IMPLICIT_ARGUMENTS
};

typedef struct LaunchArgument {
    Buffer *buffer;  /* or NULL for a value */
    unsigned access; /* of a buffer: ACCESS_READ, ACCESS_WRITE, ACCESS_WHOLE */
    int size;        /* of a value: 4 or 8, or any for a block */
    union {
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } value;
    const void *block;     /* if set, the value is here instead: a struct */
    size_t offset, length; /* of the part of the buffer that the kernel gets, as in a DriverPart */
} LaunchArgument;

static inline LaunchArgument launch_int64(int64_t value) {
    return (LaunchArgument){.size = sizeof value, .value.i64 = value};
}

typedef struct Launch {
    Program *program;
    Grid grid; /* with no groups, nothing is queued */
    const LaunchArgument *arguments;
    int argument_count;
    int rank; /* the shape only serves to name the element that failed */
    const int64_t *shape;
    int64_t origin; /* is added to that element's first index */
    uint64_t bytes; /* read plus written, for a profile. With 0, each buffer counts in full. */
} Launch;

/* Whether the device allows it. launch_enqueue checks this too. */
bool launch_check_grid(const Device *device, const Grid *grid, Error *error);

/* Does not allocate unless it holds the launch, and never reports a kernel's failure. The caller may release
 * the program and the buffers at once. Fails if a buffer is discarded, on another device, or spoiled and
 * read. */
bool launch_enqueue(const Launch *launch, Error *error);

#endif
