/* A kernel is translated for one call, and then serves every launch whose inputs pass its guards: a range for
 * each input. An input's value in the call being translated is its *sample*. Passes obey these laws.
 *
 * 1. Code may rely on an input's range, and never on its sample. A pass that reads a sample must specialize
 *    on it, or the kernel will be wrong on a later call. So samples are private to guards.c, whose functions
 *    answer a question and record the guard in one step.
 * 2. The exception is a choice between codes that are all right for any value, where a stale answer only
 *    costs time. That may use peek_sample.
 * 3. A range only narrows, through `specialize`, and the call being translated must stay inside it.
 * 4. A launch that fails a guard pays for another build, so take the widest range that serves.
 *
 * A reason is a static string. It tells a user why a kernel was built again, and so says what has happened to
 * a launch that fails the guard: "a captured integer in an index grew past 2^26". */
#ifndef LUA_GPU_COMPILER_IR_INPUTS_GUARDS_H
#define LUA_GPU_COMPILER_IR_INPUTS_GUARDS_H

#include "compiler/ir/ir.h"

/* Finds or adds an input. A size gets the narrowest of a few ranges that holds its sample. */
int module_input(Module *module, InputKind kind, int capture, int dimension, int64_t sample,
                 const char *name);

/* Keeps the kernel for launches in which the input lies in min..max. */
void specialize(Module *module, int input, int64_t min, int64_t max, const char *reason);
/* Does so only if the sample lies there, as did those of the function's earlier kernels. Otherwise the code
 * stays general, and needs no guard. */
void specialize_if_within(Module *module, int input, int64_t min, int64_t max, const char *reason);
/* Gives the sample, and keeps the kernel for that value alone. */
int64_t specialize_on_value(Module *module, int input, const char *reason);
/* Tells whether the sample reaches the limit, and keeps the kernel for that side of it. `fell` and `rose` are
 * the reasons for a launch that has crossed the limit downwards and upwards. `fell` is NULL where code for
 * the upper side is right below the limit too, and loses less there than a build would. */
bool specialize_on_side(Module *module, int input, int64_t limit, const char *fell, const char *rose);

/* Whether the kernel is kept for one value of the input. */
static inline bool input_is_pinned(const Module *module, int64_t input) {
    return module->inputs.items[input].input.min == module->inputs.items[input].input.max;
}

/* Whether an earlier kernel of the function had another value, so that one for this value would not last. */
static inline bool input_has_varied(const Input *input) {
    return input->least_seen != input->most_seen;
}

/* Gives the sample with no guard. See the second law. */
int64_t peek_sample(const Module *module, int input);

/* An input in the type of a parameter. `bits` are those of a double unless it is whole. */
Word input_as(const Input *input, int64_t bits, Type type);

#endif
