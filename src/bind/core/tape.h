/* What the C side knows of gpu.grad, whose tape is in lua/gpu/grad/.
 *
 * While a tape records, each function of the module hands its call to the hook `record`, which has the rules.
 * So a function that has no rule cannot drop a gradient unseen, however the script came by it.
 *
 * The tape knows a number, or the memory of an array with all its views, by a *mark*. That is positive if the
 * value is tracked. A checkpoint gives negative marks to the other arrays that it meets. */
#ifndef LUA_GPU_BIND_CORE_TAPE_H
#define LUA_GPU_BIND_CORE_TAPE_H

#include <stdbool.h>
#include <stdint.h>

/* The registry's name for a table with the tracked numbers as keys, for messages that have no State at hand.
 */
#define TAPE_NUMBERS "gpu.tracked_numbers"

typedef enum TapeMode {
    TAPE_OFF,       /* also inside a rule, and on the way back */
    TAPE_RECORDING, /* calls go to the hook */
    TAPE_ENTERING,  /* the next call runs as it is, and those that it makes are recorded */
    TAPE_GUARDING,  /* a call that has no rule is running, and no kernel may capture what is tracked */
    TAPE_LAUNCHING, /* a user's function is being launched, and is recorded if it uses what is tracked */
} TapeMode;

typedef struct Tape {
    TapeMode mode;
    /* Marks count up by 2, so that a checkpoint has the odd ones to itself. Those below the first are an
     * earlier tape's. */
    int64_t first_mark, next_mark;
    int values, marks;  /* references to tables by tracked number; 0 until the Lua layer gives them */
    bool is_checkpoint; /* a launch reports all that it uses */
    bool saves_nothing; /* the way back will start with another run */
    uint64_t digest;    /* of what a checkpoint's function has done */
} Tape;

static inline bool tape_takes_call(Tape *tape) {
    if (tape->mode != TAPE_ENTERING)
        return tape->mode == TAPE_RECORDING;
    tape->mode = TAPE_RECORDING;
    return false;
}

static inline int64_t tape_new_mark(Tape *tape) {
    return tape->next_mark += 2;
}

#endif
