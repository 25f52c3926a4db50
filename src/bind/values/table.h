/* Nested Lua tables to arrays, and back. */
#ifndef LUA_GPU_BIND_VALUES_TABLE_H
#define LUA_GPU_BIND_VALUES_TABLE_H

#include "bind/values/array.h"

/* Uploads the rectangular nest of lists at `index`, and pushes the array. Access is raw. String keys beside a
 * list's elements are ignored; any other stray key, such as 0, is an error. Each element is stored as
 * a single number would be. */
Array *table_push_array(lua_State *L, State *state, int index, Device *device, DType dtype);
/* As an operand of a Lua function. The array keeps the Lua type: int64 if all are integers (on LuaJIT: whole,
 * within 2^53 and not -0), bool for booleans, and otherwise `float_dtype`, with its `traits` set. A table
 * without elements gives `float_dtype`. Floats with one of the traits in `too_much` are float64 if the device
 * has that. */
Array *table_push_operand(lua_State *L, State *state, int index, Device *device, DType float_dtype,
                          uint8_t too_much);

typedef enum TableUse {
    USE_IN_ARITHMETIC,
    USE_IN_SUMS, /* its numbers or their products are added up, so they may cancel */
    USE_IN_COMPARISON,
    USE_AS_IT_IS, /* its numbers may be chosen as results */
} TableUse;

/* As an operand of one of the library's operations, beside data of that dtype or DTYPE_NONE. Its floats take
 * that dtype if it is a float, and else the default. They are float64 where float32 lacks their range, and
 * where it would lose their whole digits, except in elementwise arithmetic with float32 data. An integer that
 * would lose digits is an error, except in arithmetic with floats, where Lua rounds it too. */
Array *table_push_beside(lua_State *L, State *state, int index, Device *device, DType beside, TableUse use);
/* As a dtype that the user has not named, which must then round no integer. */
Array *table_push_unasked(lua_State *L, State *state, int index, Device *device, DType dtype);
/* As the array of a STEP_INTEGERS. */
Array *table_push_integer_twin(lua_State *L, State *state, int index, Device *device);

/* Whether the first element of the nest is a boolean. */
bool table_holds_booleans(lua_State *L, int index);

/* Waits for the device, and raises a kernel's failure. */
void table_push_from_array(lua_State *L, State *state, const Array *array);

#endif
