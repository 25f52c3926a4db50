/* What compiled kernels and the runtime agree on about failed checks. */
#ifndef LUA_GPU_ABI_FAILURE_H
#define LUA_GPU_ABI_FAILURE_H

#include "abi/conversion.h"
#include "base/dtype.h"

enum { MAX_LAUNCH_NUMBER = 1024 };

/* The values of a message are its numbers, and then words of flags. The record has room for the first few. */
enum { MESSAGE_NUMBERS = 16, FLAG_WORDS = 4, FLAGS_IN_WORD = 64 };
enum { RECORD_VALUES = 3, MESSAGE_VALUES = MESSAGE_NUMBERS + FLAG_WORDS };

/* All zero while nothing has failed. The first thread to fail claims it by exchanging `launch` from 0. */
typedef struct FailureRecord {
    int32_t launch;
    int32_t message; /* index into the program's messages */
    int64_t element; /* row-major position in the launch's shape, from 0 */
    int64_t values[RECORD_VALUES];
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

/* This stands in place of an element where a sum over many of them has failed. */
enum { ELEMENT_NONE = -3 };

/* The other values follow the stop word, where only a kernel with such a long message knows of them. */
enum {
    MORE_VALUES_OFFSET = sizeof(FailureArea) + STOP_WORD_BYTES,
    FAILURE_BYTES = MORE_VALUES_OFFSET + (MESSAGE_VALUES - RECORD_VALUES) * sizeof(int64_t),
};

/* What the 64 bits are that a kernel reported. */
typedef enum ValueFormat {
    FORMAT_NONE,
    FORMAT_INTEGER,
    FORMAT_FLOAT32, /* the low 32 bits */
    FORMAT_FLOAT64,
    FORMAT_ELEMENT, /* a position in the launch, as the record's own is shown */
} ValueFormat;

/* A text, and then the next of the numbers if it has a notation. Nothing in the text is interpreted. */
typedef struct MessagePart {
    const char *text;
    Notation notation;
    Conversion conversion;
    int flag; /* if it is not 0, the part is only shown where bit `flag - 1` of the flags is set */
} MessagePart;

typedef struct FailureMessage {
    const MessagePart *parts;
    int part_count, number_count;
    uint8_t formats[MESSAGE_VALUES]; /* the ValueFormat of each value */
    bool is_of_range; /* its one number is to be stored, and the array's dtype cannot hold it */
    DType range_dtype;
    bool is_of_rounding; /* the same, where a float cannot hold it, so no access depends on the check */
} FailureMessage;

static inline bool message_is_long(const FailureMessage *message) {
    return message->formats[RECORD_VALUES] != FORMAT_NONE;
}

#endif
