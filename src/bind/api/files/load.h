#ifndef LUA_GPU_BIND_API_FILES_LOAD_H
#define LUA_GPU_BIND_API_FILES_LOAD_H

#include "bind/core/compat.h"

int files_load(lua_State *L);

/* Of core.npy; lua/gpu/meta/npy.lua describes them. */
int files_describe_npy(lua_State *L);
int files_load_npy_rows(lua_State *L);

#endif
