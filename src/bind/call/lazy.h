/* Arrays that are computed when they are needed, and kernels that compute them on the way. */
#ifndef LUA_GPU_BIND_CALL_LAZY_H
#define LUA_GPU_BIND_CALL_LAZY_H

#include "bind/call/call.h"

/* lazy.c */

/* Pushes a pending array. The caller sets the arguments of its expression, and then calls lazy_bound. */
Expression *lazy_push(lua_State *L, State *state, FormulaStep step, Device *device, int rank,
                      const int64_t *shape);
/* expression_of_array, which raises if the array has been freed, and may run the collector. */
Expression *lazy_operand(lua_State *L, State *state, const Array *array);
/* Raises if `argument` is NULL, for want of memory. */
void lazy_set_argument(lua_State *L, Expression *expression, int index, Expression *argument);
/* Computes parts of the array on top of the stack until the rest is of a bounded size. */
void lazy_bound(lua_State *L, State *state);

/* The State's hook, through which array_force computes an array. */
void lazy_compute(lua_State *L, State *state, const Array *array);

/* Values on the stack, which are arrays, numbers or booleans, for a kernel to read through a formula. */
typedef struct FusedValues {
    int first, count;
    int leading;      /* the place of an operand to go ahead of them, or 0 */
    bool repeats_use; /* by an algorithm's second pass, which is no reason to store an expression */
} FusedValues;

/* The last step of parsing a call: makes those its operands, and pushes the hold that keeps what they read.
 */
void call_fuse(Call *call, Fusion *fusion, FusedValues values);

/* Assigns a source that is pending, or of another dtype. `preparation` is as in a Call. */
void array_store(lua_State *L, State *state, int target, int source, Preparation *preparation);
/* What `a:astype(dtype)` gives, for the array at `source`. */
void array_push_cast(lua_State *L, State *state, int source, DType dtype);

/* step.c */

/* Pushes the array that an operation gives for the values from `first` on. */
void lazy_push_step(lua_State *L, State *state, Operation operation, int first);
/* Pushes the array at `index`, as a dtype that holds its values, or as floats or truths. */
void lazy_push_converted(lua_State *L, State *state, int index, DType dtype);

/* defer.c */

/* call_run for the option `lazy`. The operands are as the user gave them, `count` from `first` on. */
int call_defer(const Call *call, int first, int count);

#endif
