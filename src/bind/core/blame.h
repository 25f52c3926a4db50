/* Which line of a script is to blame for an error, or for some work in a profile. */
#ifndef LUA_GPU_BIND_CORE_BLAME_H
#define LUA_GPU_BIND_CORE_BLAME_H

#include "bind/core/compat.h"

#define STATE_CLASS "gpu.state"

/* The level of the stack that called into the module. */
int blame_level(lua_State *L);

#endif
