/* LuaJIT's cdata. Its C API only gives an address, so the type's id is read from the header before that, and
 * lua/gpu/ctypes.lua describes each type when it is first met. From then on no Lua runs. Nothing here is
 * loaded until a kernel meets the FFI. */
#ifndef LUA_GPU_BIND_VALUES_CDATA_H
#define LUA_GPU_BIND_VALUES_CDATA_H

#include "abi/ctype.h"
#include "bind/core/state.h"

/* A reference counts as what it refers to. */
typedef struct CData {
    const CType *type;
    bool is_ctype; /* it is the type itself, as from ffi.typeof */
    const char *address;
    int64_t count; /* of an array's elements */
} CData;

CData cdata_read(lua_State *L, State *state, int index);
/* NULL for any value but a struct or an array. */
const CType *cdata_aggregate_type(lua_State *L, State *state, int index);
/* NULL if it declares no type. */
const CType *ctype_parse(lua_State *L, State *state, String declaration);
/* These take the id of a type that has been described. The metatype may be nil. */
const CType *ctype_with_id(lua_State *L, State *state, int id);
void ctype_push(lua_State *L, State *state, int id);
void ctype_push_metatype(lua_State *L, State *state, int raw_id);

#endif
