/* Filling the tables that scripts get. Each field goes into the table on top of the stack. */
#ifndef LUA_GPU_BIND_CORE_FIELD_H
#define LUA_GPU_BIND_CORE_FIELD_H

#include "bind/core/compat.h"

static inline void field_set_text(lua_State *L, const char *key, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

static inline void field_set_integer(lua_State *L, const char *key, int64_t integer) {
    compat_push_integer(L, integer);
    lua_setfield(L, -2, key);
}

static inline void field_set_boolean(lua_State *L, const char *key, bool truth) {
    lua_pushboolean(L, truth);
    lua_setfield(L, -2, key);
}

static inline void field_set_number(lua_State *L, const char *key, double number) {
    lua_pushnumber(L, number);
    lua_setfield(L, -2, key);
}

static inline void field_push_shape(lua_State *L, int rank, const int64_t *shape) {
    lua_createtable(L, rank, 0);
    for (int dimension = 0; dimension < rank; dimension++) {
        compat_push_integer(L, shape[dimension]);
        lua_rawseti(L, -2, dimension + 1);
    }
}

#endif
