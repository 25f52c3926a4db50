#ifndef LUA_GPU_BIND_API_FILES_SAVE_H
#define LUA_GPU_BIND_API_FILES_SAVE_H

#include "bind/core/compat.h"

int files_save(lua_State *L);

#endif
