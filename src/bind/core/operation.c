#include "bind/core/operation.h"

static void begin(const State *state) {
    for (int i = 0; i < state->devices.count; i++)
        queue_begin_operation(state->devices.devices[i]);
}

static bool end(const State *state, Error *error) {
    bool ok = true;
    Error later;
    for (int i = 0; i < state->devices.count; i++)
        ok = queue_end_operation(state->devices.devices[i], ok ? error : &later) && ok;
    return ok;
}

/* A launch that was held came before whatever else has failed, so its error is the one to raise. */
int operation_call(lua_State *L, State *state, int body) {
    const int count = lua_gettop(L);
    lua_pushvalue(L, body);
    lua_insert(L, 1);
    if (state->is_in_operation) {
        lua_call(L, count, LUA_MULTRET);
        return lua_gettop(L);
    }
    state->is_in_operation = true;
    begin(state);
    const int status = lua_pcall(L, count, LUA_MULTRET, 0);
    state->is_in_operation = false;
    Error error;
    if (state->profiler.profiles && lua_checkstack(L, LUA_MINSTACK))
        profile_note_thread(L, state);
    if (!end(state, &error)) {
        lua_settop(L, 0);
        state_raise(L, &error);
    }
    return status == 0 ? lua_gettop(L) : lua_error(L);
}

static int call_registered(lua_State *L) {
    State *state = state_get(L);
    if (state_diverts_call(state))
        return state_divert_call(L, state);
    return operation_call(L, state, lua_upvalueindex(2));
}

void operation_register(lua_State *L, int table, int state_index, const luaL_Reg *functions) {
    table = compat_absindex(L, table);
    state_index = compat_absindex(L, state_index);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushvalue(L, state_index);
        lua_pushvalue(L, state_index);
        lua_pushcclosure(L, function->func, 1);
        lua_pushcclosure(L, call_registered, 2);
        lua_setfield(L, table, function->name);
    }
}
