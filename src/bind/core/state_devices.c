/* The devices of a State: listing them, choosing one, and their objects. */
#include "base/text.h"
#include "bind/core/state.h"
#include "os/environment.h"

#include <stdlib.h>

void state_check_open(lua_State *L, const State *state) {
    if (state->is_closed)
        check_fail(L, "the devices are closed, because the Lua state is closing");
}

const DeviceList *state_devices(lua_State *L, State *state) {
    state_check_open(L, state);
    Error error;
    const bool ok = state->has_devices || device_list_load(&state->devices, &error);
    profiler_update_devices(&state->profiler);
    if (!ok)
        state_raise(L, &error);
    state->has_devices = true;
    return &state->devices;
}

_Noreturn static void fail_to_find(lua_State *L, const DeviceList *list, const char *which,
                                   const char *origin) {
    char text[2048] = "";
    Device *ranked[MAX_DEVICES];
    const int count = device_list_rank(list, ranked);
    for (int i = 0; which && i < count; i++) {
        const DeviceInfo *info = &ranked[i]->info;
        string_append(text, sizeof text, "\n  %s (%s): %s", info->id, device_kind_name(info->kind),
                      info->name);
    }
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        if (list->missing[backend][0])
            string_append(text, sizeof text, "\n  %s: %s", driver_for((Backend)backend)->name,
                          list->missing[backend]);
    }
    if (list->count == 0 || !which)
        check_fail(L, "no device was found. Tried:%s", text);
    check_fail(L, "no device matches '%.80s'%s. There is:%s", which, origin, text);
}

/* The best of all, if `which` is NULL. */
static Device *find_device(lua_State *L, State *state, const char *which, const char *origin) {
    state_check_open(L, state);
    Device *device = NULL;
    Error error;
    const int known = state->devices.count;
    const bool ok = device_list_find(&state->devices, which, &device, &error);
    if (state->devices.count > known)
        profiler_update_devices(&state->profiler);
    if (!ok)
        state_raise(L, &error);
    if (!device)
        fail_to_find(L, &state->devices, which, origin);
    return device;
}

Device *state_current_device(lua_State *L, State *state) {
    if (!state->current) {
        const char *which = environment_get("LUA_GPU_DEVICE");
        state->current = find_device(L, state, which, ", which LUA_GPU_DEVICE asks for");
    }
    return state->current;
}

Device *state_check_device(lua_State *L, State *state, int index) {
    const DeviceObject *object = state_test_object(L, index, &state->device_metatable, sizeof *object);
    state_check_open(L, state);
    if (object)
        return state->devices.devices[object->position];
    if (lua_type(L, index) != LUA_TSTRING)
        check_fail(L, "expected a device, or its id, back end or kind, got %s",
                   check_describe(L, index).text);
    return find_device(L, state, lua_tostring(L, index), "");
}

void state_push_device(lua_State *L, State *state, const Device *device) {
    const DeviceList *list = &state->devices;
    state_check_open(L, state);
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
