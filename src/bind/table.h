/* Nested Lua tables to arrays, and back. */
#ifndef LUA_GPU_BIND_TABLE_H
#define LUA_GPU_BIND_TABLE_H

#include "bind/array.h"

/* Uploads the rectangular nest of lists at `index`, and pushes the array. Access is raw. String keys beside a
 * list's elements are ignored; any other stray key, such as 0, is an error.
 *
 * With DTYPE_NONE the array keeps the Lua type: int64 if all are integers (on LuaJIT: whole, within 2^53 and
 * not -0), bool for booleans, and otherwise `float_dtype`, with its `traits` set. A
 * table without elements gives `float_dtype`. */
Array *table_push_array(lua_State *L, State *state, int index, Device *device, DType dtype,
                        DType float_dtype);
/* As with DTYPE_NONE, but floats with one of the traits in `too_much` are float64 if the device has that. */
Array *table_push_operand(lua_State *L, State *state, int index, Device *device, DType float_dtype,
                          uint8_t too_much);
/* As a dtype that the user has not named, which must then round no integer. */
Array *table_push_unasked(lua_State *L, State *state, int index, Device *device, DType dtype);
/* As the array of a STEP_INTEGERS. */
Array *table_push_integer_twin(lua_State *L, State *state, int index, Device *device);

/* Whether the first element of the nest is a boolean. */
bool table_holds_booleans(lua_State *L, int index);

/* Waits for the device, and raises a kernel's failure. */
void table_push_from_array(lua_State *L, State *state, const Array *array);

#endif
