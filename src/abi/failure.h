/* What compiled kernels and the runtime agree on about failed checks. */
#ifndef LUA_GPU_ABI_FAILURE_H
#define LUA_GPU_ABI_FAILURE_H

#include <stddef.h>
#include <stdint.h>

enum { MESSAGE_VALUES = 3, MAX_LAUNCH_NUMBER = 1024 };

/* All zero while nothing has failed. The first thread to fail claims it by exchanging `launch` from 0. */
typedef struct FailureRecord {
    int32_t launch;
    int32_t message; /* index into the program's messages */
    int64_t element; /* row-major position in the launch's shape, from 0 */
    int64_t values[MESSAGE_VALUES];
} FailureRecord;

/* One for each device, in device memory. The thread that claims the record sets `stops` for every later
 * launch number, and a kernel returns at entry if its own is set. So no launch reads a flag while it is
 * written. */
typedef struct FailureArea {
    FailureRecord record;
    uint8_t stops[MAX_LAUNCH_NUMBER + 1];
} FailureArea;

/* In the runtime's own memory, a stop word of 8 bytes follows the area, and leads loops to a flag that the
 * host raises while they run. A thread that stops for it fails with this in place of an element. */
enum { STOP_WORD_BYTES = 8, ELEMENT_INTERRUPTED = -2 };

/* How to show the 64 bits that a kernel reported. */
typedef enum ValueFormat {
    FORMAT_NONE,
    FORMAT_INTEGER,
    FORMAT_FLOAT32, /* the low 32 bits */
    FORMAT_FLOAT64,
    FORMAT_ELEMENT, /* a position in the launch, as the record's own is shown */
} ValueFormat;

/* Reads parts[0], value 0, parts[1], value 1, ... Parts are never NULL. Users' text is only ever a part, so
 * nothing in it is interpreted. */
typedef struct FailureMessage {
    const char *parts[MESSAGE_VALUES + 1];
    ValueFormat formats[MESSAGE_VALUES];
} FailureMessage;

#endif
