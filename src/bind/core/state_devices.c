/* The devices of a State: listing them, choosing one, and their objects. */
#include "base/text.h"
#include "bind/core/state.h"

#include <stdlib.h>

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
    for (int i = 0; which && i < list->count; i++) {
        const DeviceInfo *info = &list->devices[i]->info;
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
