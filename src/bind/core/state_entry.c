/* The way into each function of the module, at which a group or gpu.grad sees the call. */
#include "bind/core/state.h"

#include <string.h>

int state_divert_call(lua_State *L, State *state) {
    lua_Debug frame;
    const bool is_for_group = state->group.mode == GROUP_ON;
    state_push_hook(L, state, is_for_group ? "group" : "record");
    lua_insert(L, 1);
    (void)lua_getstack(L, 0, &frame);
    (void)lua_getinfo(L, "f", &frame);
    lua_insert(L, 2);
    if (state->group.mode != GROUP_OFF)
        state->group.mode = is_for_group ? GROUP_OFF : GROUP_ON;
    if (!is_for_group)
        state->tape.mode = TAPE_OFF;
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    if (is_for_group)
        state->group.mode = GROUP_ON;
    else
        state->tape.mode = TAPE_RECORDING;
    return status == 0 ? lua_gettop(L) : lua_error(L);
}

/* The function runs in this frame, and so finds the State as its own first upvalue. */
static int enter(lua_State *L) {
    State *state = lua_touserdata(L, lua_upvalueindex(1));
    const lua_CFunction function = lua_tocfunction(L, lua_upvalueindex(2));
    return state_diverts_call(state) ? state_divert_call(L, state) : function(L);
}

/* A finalizer is no call of the script's. */
void state_register(lua_State *L, int table, int state_index, const luaL_Reg *functions) {
    table = compat_absindex(L, table);
    state_index = compat_absindex(L, state_index);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushvalue(L, state_index);
        lua_pushcfunction(L, function->func);
        lua_pushcclosure(L, strcmp(function->name, "__gc") == 0 ? function->func : enter, 2);
        lua_setfield(L, table, function->name);
    }
}

void state_push_private(lua_State *L, int state_index, const luaL_Reg *functions) {
    state_index = compat_absindex(L, state_index);
    lua_newtable(L);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushvalue(L, state_index);
        lua_pushcclosure(L, function->func, 1);
        lua_setfield(L, -2, function->name);
    }
}

lua_CFunction state_registered(lua_State *L, int index) {
    if (lua_tocfunction(L, index) != enter)
        return NULL;
    (void)lua_getupvalue(L, index, 2);
    const lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    return function;
}

int state_push_metatable(lua_State *L, const char *name, int state_index, const luaL_Reg *functions) {
    state_index = compat_absindex(L, state_index);
    lua_newtable(L);
    state_register(L, -1, state_index, functions);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__name");
    lua_pushvalue(L, -1);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}
