#include "bind/core/class.h"

void class_set_index(lua_State *L, lua_CFunction index, int methods) {
    methods = compat_absindex(L, methods);
    lua_pushvalue(L, MODULE_STATE);
    lua_pushvalue(L, methods);
    lua_pushcclosure(L, index, 2);
    lua_setfield(L, -2, "__index");
}

int class_define(lua_State *L, const char *name, const luaL_Reg *metamethods, const luaL_Reg *methods,
                 lua_CFunction index) {
    lua_newtable(L);
    state_register(L, -1, MODULE_STATE, methods);
    const int reference = state_push_metatable(L, name, MODULE_STATE, metamethods);
    if (index) {
        class_set_index(L, index, -2);
    } else {
        lua_pushvalue(L, -2);
        lua_setfield(L, -2, "__index");
    }
    lua_pop(L, 2);
    return reference;
}
