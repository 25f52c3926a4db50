#include "bind/state.h"

#include <stdio.h>
#include <stdlib.h>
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
    lua_newtable(L);
    lua_pushcfunction(L, close_state);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    state->device_objects = reference_new_table(L);
    state->hooks = reference_new_table(L);
    return state;
}

void state_register(lua_State *L, int table, int state_index, const luaL_Reg *functions) {
    table = compat_absindex(L, table);
    state_index = compat_absindex(L, state_index);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushvalue(L, state_index);
        lua_pushcclosure(L, function->func, 1);
        lua_setfield(L, table, function->name);
    }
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
    if (error->kind != ERROR_IN_KERNEL)
        check_fail(L, "%s", error->message);
    lua_pushstring(L, error->message);
    check_throw(L);
}

static void load_devices(lua_State *L, State *state) {
    if (state->is_closed)
        check_fail(L, "the devices are closed, because the Lua state is closing");
    Error error;
    if (!device_list_load(&state->devices, &error))
        state_raise(L, &error);
    state->has_devices = true;
    profiler_update_devices(&state->profiler);
}

const DeviceList *state_devices(lua_State *L, State *state) {
    if (!state->has_devices)
        load_devices(L, state);
    return &state->devices;
}

_Noreturn static void fail_to_find(lua_State *L, const DeviceList *list, const char *which,
                                   const char *origin) {
    char text[2048] = "";
    for (int i = 0; i < list->count; i++) {
        const DeviceInfo *info = &list->devices[i]->info;
        size_t used = strlen(text);
        (void)snprintf(text + used, sizeof text - used, "\n  %s (%s): %s", info->id,
                       device_kind_name(info->kind), info->name);
    }
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        size_t used = strlen(text);
        if (list->missing[backend][0])
            (void)snprintf(text + used, sizeof text - used, "\n  %s: %s", driver_for((Backend)backend)->name,
                           list->missing[backend]);
    }
    if (list->count == 0 || !which)
        check_fail(L, "no device was found. Tried:%s", text);
    check_fail(L, "no device matches '%.80s'%s. There is:%s", which, origin, text);
}

static Device *match(const DeviceList *list, const char *which) {
    return which ? device_list_find(list, which) : list->count > 0 ? list->devices[0] : NULL;
}

/* The best of all, if `which` is NULL. A driver that found nothing earlier may only have been short of
 * memory, so it is asked again. */
static Device *find_device(lua_State *L, State *state, const char *which, const char *origin) {
    if (!match(&state->devices, which))
        load_devices(L, state);
    Device *device = match(&state->devices, which);
    if (!device)
        fail_to_find(L, &state->devices, which, origin);
    return device;
}

Device *state_current_device(lua_State *L, State *state) {
    if (!state->current) {
        const char *which = getenv("LUA_GPU_DEVICE");
        state->current =
            find_device(L, state, which && *which ? which : NULL, ", which LUA_GPU_DEVICE asks for");
    }
    return state->current;
}

Device *state_check_device(lua_State *L, State *state, int index) {
    const DeviceObject *object = state_test_object(L, index, &state->device_metatable, sizeof *object);
    if (object)
        return state_devices(L, state)->devices[object->position];
    if (lua_type(L, index) != LUA_TSTRING)
        check_fail(L, "expected a device, or its id, back end or kind, got %s",
                   check_describe(L, index).text);
    return find_device(L, state, lua_tostring(L, index), "");
}

void state_push_device(lua_State *L, State *state, const Device *device) {
    const DeviceList *list = state_devices(L, state);
    int position = 0;
    while (list->devices[position] != device)
        position++;
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->device_objects);
    if (compat_rawgeti(L, -1, position + 1) == LUA_TNIL) {
        lua_pop(L, 1);
        DeviceObject *object = state_push_object(L, &state->device_metatable, sizeof *object);
        object->position = position;
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, position + 1);
    }
    lua_remove(L, -2);
}
