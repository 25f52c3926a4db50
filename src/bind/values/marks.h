/* The marks by which gpu.grad knows arrays and numbers; see bind/core/tape.h. */
#ifndef LUA_GPU_BIND_VALUES_MARKS_H
#define LUA_GPU_BIND_VALUES_MARKS_H

#include "bind/values/array.h"

/* 0 if it has none. Raises if its memory is tracked as another dtype. */
int64_t mark_of_array(lua_State *L, const State *state, const Array *array);
void mark_array(const Array *array, int64_t mark);

/* If a launch under gpu.grad meets one of its numbers at `index`, this pushes the plain one, and sets its
 * mark, which is 0 once its tape has ended. */
bool mark_push_number(lua_State *L, const State *state, int index, int64_t *mark);
bool mark_is_on_number(lua_State *L, const State *state, int index);

/* The elements that the memory of a live array has room for. */
int64_t storage_count(const Array *array);

#endif
