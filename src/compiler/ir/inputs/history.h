/* What the earlier kernels of a function were made for. A new one is made to cover that too, so that it
 * replaces them, and values that change independently do not need a kernel for each combination. All of it is
 * a hint: code that is made for more than the present call is still right for that. */
#ifndef LUA_GPU_COMPILER_IR_INPUTS_HISTORY_H
#define LUA_GPU_COMPILER_IR_INPUTS_HISTORY_H

#include "abi/interface.h"
#include "base/index.h"

/* An earlier kernel. */
typedef struct Precedent {
    const Capture *captures;
    const Input *inputs;
    int capture_count, input_count;
} Precedent;

/* All zeros is an empty one. */
typedef struct History {
    Arena *arena;
    LIST(struct Seen) seen;
    Index index;
    LIST(uint64_t) paths; /* of the new kernel's captures */
} History;

/* Copies what it needs. The kernel that was used last comes first. */
History *history_new(Arena *arena, const Precedent *precedents, int count);
/* Takes each capture of the new kernel in order. Sets its path, the kinds seen there, and the signature that
 * it has had. */
void history_recall_capture(History *history, Capture *capture);
/* Sets the values seen of an input of the new kernel, which include the sample. */
void history_recall_input(History *history, Input *input, int64_t sample);

#endif
