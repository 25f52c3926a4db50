/* Host memory that scripts point to. */
#include "bind/api/parts.h"

/* The C API cannot tell one kind of cdata from another, so the Lua layer turns each into a `void *`. */
static void *cdata_address(lua_State *L, State *state, int index, size_t *capacity) {
    index = compat_absindex(L, index);
    state_push_hook(L, state, "address");
    lua_pushvalue(L, index);
    lua_call(L, 1, 2);
    if (lua_type(L, -2) != COMPAT_TCDATA)
        check_fail(L, "expected a pointer, got a cdata that is not a pointer, an array or a struct");
    void *address = *(void *const *)lua_topointer(L, -2);
    if (!lua_isnil(L, -1))
        *capacity = check_size(L, -1, "the size of a cdata");
    lua_pop(L, 2);
    return address;
}

void *pointer_check(lua_State *L, State *state, int index, size_t *capacity) {
    *capacity = SIZE_MAX;
    int type = lua_type(L, index);
    if (type != LUA_TLIGHTUSERDATA && type != COMPAT_TCDATA)
        check_fail(L, "expected a pointer (a light userdata or a LuaJIT cdata), got %s",
                   check_describe(L, index).text);
    void *address =
        type == COMPAT_TCDATA ? cdata_address(L, state, index, capacity) : lua_touserdata(L, index);
    if (!address)
        check_fail(L, "expected a pointer, got a null pointer");
    return address;
}
