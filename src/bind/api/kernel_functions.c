/* The functions of `gpu` that are meant for kernels, such as gpu.barrier, as the host sees them. */
#include "bind/api/parts.h"
#include "compiler/front/front.h"

#include <string.h>

/* Those that also have a meaning on the host get it from the Lua layer. */
static int call_on_host(lua_State *L) {
    const char *name = lua_tostring(L, lua_upvalueindex(2));
    lua_rawgeti(L, LUA_REGISTRYINDEX, state_get(L)->hooks);
    lua_getfield(L, -1, name);
    if (!lua_isfunction(L, -1))
        check_fail(L, "gpu.%s only has a meaning inside a cooperative kernel; make one with gpu.kernel",
                   name);
    lua_insert(L, 1);
    lua_pop(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
}

void kernel_functions_open(lua_State *L) {
    for (int i = 0; builtin_name(i).library; i++) {
        const BuiltinName builtin = builtin_name(i);
        lua_getfield(L, MODULE_TABLE, builtin.name);
        const bool is_cast = !lua_isnil(L, -1);
        lua_pop(L, 1);
        if (strcmp(builtin.library, "gpu") != 0 || is_cast)
            continue;
        lua_pushvalue(L, MODULE_STATE);
        lua_pushstring(L, builtin.name);
        lua_pushcclosure(L, call_on_host, 2);
        lua_setfield(L, MODULE_TABLE, builtin.name);
    }
}
