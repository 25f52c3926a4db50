/* Assigning to an array, which copies where it can, and launches a kernel where it must convert or compute.
 */
#ifndef LUA_GPU_BIND_CALL_ASSIGN_H
#define LUA_GPU_BIND_CALL_ASSIGN_H

#include "bind/values/array.h"

/* What `target:assign(x)` does, for the x at `index`. The target is the array at `target_index`. */
void array_assign(lua_State *L, State *state, int target_index, int index);

#endif
