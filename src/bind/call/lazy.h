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

/* Makes the `count` values from `first` on, which are arrays, numbers or booleans, the call's operands,
 * through a formula that has them as its outputs. `leading` is the place of an operand to go ahead of them,
 * or 0. Pushes. */
void call_fuse(Call *call, Fusion *fusion, int leading, int first, int count);
/* Lets go of the memory that a fused call has read, without waiting for the collector. */
void call_unfuse(const Call *call);

/* lazy_operators.c */

/* Pushes the array that an operation gives for the values from `first` on. */
void lazy_push_step(lua_State *L, State *state, Operation operation, int first);
/* Pushes the array at `index`, as a dtype that holds its values, or as floats or truths. */
void lazy_push_converted(lua_State *L, State *state, int index, DType dtype);

/* lazy_function.c */

/* call_run for the option `lazy`. The operands are as the user gave them, `count` from `first` on. */
int call_defer(Call *call, int first, int count);

#endif
