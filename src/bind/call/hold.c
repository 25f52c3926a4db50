/* A call's reference to its kernel. Whatever allocates may run a finalizer, which may push the kernel out of
 * the cache, and may raise an error, so the reference is a userdata's. */
#include "bind/call/call.h"

void hold_set(Hold *hold, Kernel *kernel) {
    Kernel *before = hold->kernel;
    hold->kernel = kernel ? kernel_retain(kernel) : NULL;
    kernel_release(before);
}

static int collect_hold(lua_State *L) {
    hold_set(lua_touserdata(L, 1), NULL);
    return 0;
}

Hold *hold_push_new(lua_State *L) {
    Hold *hold = compat_new_userdata(L, sizeof *hold);
    *hold = (Hold){NULL, lua_gettop(L)};
    state_set_finalizer(L, "gpu.hold", collect_hold);
    return hold;
}

Hold *hold_push_spare(lua_State *L, const RunState *run) {
    if (compat_rawgeti(L, LUA_REGISTRYINDEX, run->spare_hold) != LUA_TUSERDATA) {
        lua_pop(L, 1);
        return hold_push_new(L);
    }
    lua_pushboolean(L, 0);
    lua_rawseti(L, LUA_REGISTRYINDEX, run->spare_hold);
    Hold *hold = lua_touserdata(L, -1);
    hold->place = lua_gettop(L);
    return hold;
}

void hold_make_spare(lua_State *L, const RunState *run, Hold *hold) {
    hold_set(hold, NULL);
    lua_pushvalue(L, hold->place);
    lua_rawseti(L, LUA_REGISTRYINDEX, run->spare_hold);
}
