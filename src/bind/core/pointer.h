/* Host memory that scripts point to. */
#ifndef LUA_GPU_BIND_CORE_POINTER_H
#define LUA_GPU_BIND_CORE_POINTER_H

#include "bind/core/state.h"

/* A light userdata, or a LuaJIT pointer, array or struct. `*capacity` is SIZE_MAX where it is not known. */
void *pointer_check(lua_State *L, State *state, int index, size_t *capacity);

#endif
