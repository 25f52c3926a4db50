#ifndef LUA_GPU_BIND_API_FILES_LOAD_H
#define LUA_GPU_BIND_API_FILES_LOAD_H

#include "bind/core/compat.h"

int files_load(lua_State *L);

#endif
