#ifndef LUA_GPU_BIND_API_FILES_SAVE_H
#define LUA_GPU_BIND_API_FILES_SAVE_H

#include "bind/core/compat.h"

int files_save(lua_State *L);

/* Of core.npy; lua/gpu/meta/npy.lua describes them. */
int files_begin_npy(lua_State *L);
int files_write_npy_rows(lua_State *L);
int files_commit_npy(lua_State *L);
int files_discard_npy(lua_State *L);

#endif
