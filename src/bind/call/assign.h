/* Assigning to an array, which copies where it can, and launches a kernel where it must convert or compute.
 */
#ifndef LUA_GPU_BIND_CALL_ASSIGN_H
#define LUA_GPU_BIND_CALL_ASSIGN_H

#include "bind/call/call.h"

/* What `target:assign(x)` does, for the x at `index`. The target is the array at `target_index`. */
void array_assign(lua_State *L, State *state, int target_index, int index);
/* Starts the builds that assigning one array to another would need. Both places are absolute. */
void array_prepare_assign(lua_State *L, State *state, int target_index, int index, Preparation *preparation);
/* Overwrites an array or a view with the host's elements, which are in row-major order. */
void array_write(lua_State *L, State *state, int target_index, const void *from);

#endif
