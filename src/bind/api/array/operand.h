/* The operands of matmul, convolve and the transforms, which multiply elements and add up the products. */
#ifndef LUA_GPU_BIND_API_ARRAY_OPERAND_H
#define LUA_GPU_BIND_API_ARRAY_OPERAND_H

#include "bind/values/array.h"

/* Checks that the array at `index` is on the device, or uploads a table in its place, whose floats take that
 * dtype if they can. Gives NULL for any other value. */
const Array *operand_place(lua_State *L, State *state, int index, Device *device, DType dtype);
/* Places argument 2 beside argument 1, and gives the dtype of their products. `call` is for messages:
 * "a:matmul(b)". */
DType operand_check(lua_State *L, State *state, const char *call);
/* Computes the array at `index` as that dtype, in its place. Says whether that is now a temporary, which the
 * caller may free. */
bool operand_convert(lua_State *L, State *state, int index, DType dtype);
/* Puts a contiguous copy in its place, which is a temporary. */
void operand_pack(lua_State *L, State *state, int index, bool *is_temporary);
/* Pushes the array at `index` as contiguous elements of that dtype: a view, or else a temporary. Either may
 * be freed. */
Array *operand_push_packed(lua_State *L, State *state, int index, DType dtype);

#endif
