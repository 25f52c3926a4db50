/* What gpu.records makes: a shape, and a table that has an array of that shape for each field of a record,
 * and another such table for each nested record. The metatable of each table, if it has one, holds the
 * records' own as `class`, or their ctype if they are cdata. A table that all records refer to, such as their
 * class, stands there as an empty one whose metatable holds it as `shared`. lua/gpu/records.lua has the
 * methods. */
#ifndef LUA_GPU_BIND_VALUES_RECORDS_H
#define LUA_GPU_BIND_VALUES_RECORDS_H

#include "bind/values/array.h"

/* An array with the shape of the records, and no memory. NULL for any other value. */
const Array *records_test(lua_State *L, State *state, int index);
/* Replaces the table of fields, which is on top of the stack, with the records. */
void records_wrap(lua_State *L, State *state, int rank, const int64_t *shape);
void records_push_fields(lua_State *L, int index);

/* If the table is a nest of lists that ends in records, gives the depth of the lists and their shape; else 0.
 */
int records_shape_of_table(lua_State *L, int index, int64_t shape[MAX_RANK]);

#endif
