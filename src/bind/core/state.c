#include "bind/core/state.h"

#include "bind/core/blame.h"

#include <string.h>

/* Finalizers that run after this one may still call the module, so the State stays valid, without devices. */
static int close_state(lua_State *L) {
    State *state = lua_touserdata(L, 1);
    profile_shut(state);
    state->is_closed = true;
    state->has_devices = false;
    state->current = NULL;
    device_list_close(&state->devices);
    return 0;
}

static int reference_new_table(lua_State *L) {
    lua_newtable(L);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

State *state_push_new(lua_State *L) {
    State *state = compat_new_userdata(L, sizeof *state);
    memset(state, 0, sizeof *state);
    state->chosen_dtype = DTYPE_NONE;
    state->profiler.devices = &state->devices;
    state_set_finalizer(L, STATE_CLASS, close_state);
    state->device_objects = reference_new_table(L);
    state->hooks = reference_new_table(L);
    state_watch_interrupts(L, state);
    return state;
}

void *state_push_object(lua_State *L, const int *tag, size_t size) {
    const int **object = compat_new_userdata(L, size);
    memset((void *)object, 0, size);
    *object = tag;
    lua_rawgeti(L, LUA_REGISTRYINDEX, *tag);
    lua_setmetatable(L, -2);
    return (void *)object;
}

/* The field is looked for every time, since a lack of memory may have stopped the call that made the table.
 */
void state_set_finalizer(lua_State *L, const char *name, lua_CFunction finalize) {
    (void)luaL_newmetatable(L, name);
    lua_pushliteral(L, "__gc");
    lua_rawget(L, -2);
    if (lua_isnil(L, -1)) {
        lua_pushcfunction(L, finalize);
        lua_setfield(L, -3, "__gc");
    }
    lua_pop(L, 1);
    lua_setmetatable(L, -2);
}

void state_push_hook(lua_State *L, State *state, const char *name) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->hooks);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
    if (!lua_isfunction(L, -1))
        check_fail(L, "'gpu.core' is only a part of the module: require 'gpu'");
}

void state_raise(lua_State *L, const Error *error) {
    if (error->kind == ERROR_INTERRUPTED)
        state_take_interrupt(L);
    if (error->kind != ERROR_IN_KERNEL)
        check_fail(L, "%s", error->message);
    lua_pushstring(L, error->message);
    check_throw(L);
}
