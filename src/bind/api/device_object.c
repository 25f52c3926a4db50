/* Devices as Lua values, and the functions that choose, wait for and measure them. */
#include "bind/api/parts.h"
#include "bind/core/field.h"

#include <math.h>
#include <string.h>

static Device *check_self(lua_State *L) {
    State *state = state_get(L);
    if (!state_test_object(L, 1, &state->device_metatable, sizeof(DeviceObject)))
        check_fail(L, "expected a device, got %s", check_describe(L, 1).text);
    return state_check_device(L, state, 1);
}

static int get(lua_State *L) {
    if (class_push_method(L) || lua_type(L, 2) != LUA_TSTRING)
        return 1;
    const DeviceInfo *info = &check_self(L)->info;
    const char *name = lua_tostring(L, 2);
    if (strcmp(name, "id") == 0)
        lua_pushstring(L, info->id);
    else if (strcmp(name, "backend") == 0)
        lua_pushstring(L, check_self(L)->driver->name);
    else if (strcmp(name, "rank") == 0)
        compat_push_integer(L, info->size > 0 ? info->rank : 1);
    else if (strcmp(name, "size") == 0)
        compat_push_integer(L, info->size > 0 ? info->size : 1);
    else if (strcmp(name, "language") == 0)
        lua_pushstring(L, language_name(info->target.language));
    else if (strcmp(name, "name") == 0)
        lua_pushstring(L, info->name);
    else if (strcmp(name, "kind") == 0)
        lua_pushstring(L, device_kind_name(info->kind));
    else if (strcmp(name, "memory") == 0)
        compat_push_integer(L, (int64_t)info->memory);
    else if (strcmp(name, "float64") == 0)
        lua_pushboolean(L, info->target.has_float64);
    else if (strcmp(name, "max_block") == 0)
        compat_push_integer(L, info->max_block);
    else if (strcmp(name, "shared_memory") == 0)
        compat_push_integer(L, (int64_t)info->target.shared_memory);
    return 1;
}

static int to_string(lua_State *L) {
    const DeviceInfo *info = &check_self(L)->info;
    lua_pushfstring(L, "%s (%s)", info->id, info->name);
    return 1;
}

static int sync_one(lua_State *L) {
    check_at_most(L, 1, "device:sync()");
    Error error;
    if (!device_sync(check_self(L), &error))
        state_raise(L, &error);
    return 0;
}

static int is_ready(lua_State *L) {
    check_at_most(L, 1, "device:ready()");
    lua_pushboolean(L, device_is_idle(check_self(L)));
    return 1;
}

static int trim(lua_State *L) {
    check_at_most(L, 1, "device:trim()");
    Error error;
    if (!device_trim(check_self(L), &error))
        state_raise(L, &error);
    return 0;
}

static int limit(lua_State *L) {
    check_at_most(L, 2, "device:limit([bytes])");
    Device *device = check_self(L);
    if (lua_isnoneornil(L, 2)) {
        compat_push_integer(L, (int64_t)device->pool.limit);
        return 1;
    }
    bool is_boundless = lua_type(L, 2) == LUA_TNUMBER && lua_tonumber(L, 2) == HUGE_VAL;
    Error error;
    if (!device_set_limit(device, is_boundless ? UINT64_MAX : check_size(L, 2, "the limit"), &error))
        state_raise(L, &error);
    return 0;
}

static int list_devices(lua_State *L) {
    check_at_most(L, 0, "gpu.devices()");
    State *state = state_get(L);
    const DeviceList *list = state_devices(L, state);
    Device *ranked[MAX_DEVICES];
    const int count = device_list_rank(list, ranked);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        state_push_device(L, state, ranked[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* For the lua-gpu command: {{backend =, reason =}, ...}. */
static int list_missing(lua_State *L) {
    const DeviceList *list = state_devices(L, state_get(L));
    lua_newtable(L);
    for (int backend = 0, count = 0; backend < BACKEND_COUNT; backend++) {
        if (!list->missing[backend][0])
            continue;
        lua_newtable(L);
        field_set_text(L, "backend", driver_for((Backend)backend)->name);
        field_set_text(L, "reason", list->missing[backend]);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int current(lua_State *L) {
    check_at_most(L, 0, "gpu.device(); choose one with gpu.use");
    State *state = state_get(L);
    state_push_device(L, state, state_current_device(L, state));
    return 1;
}

static int use(lua_State *L) {
    check_at_most(L, 1, "gpu.use(device)");
    State *state = state_get(L);
    state->current = state_check_device(L, state, 1);
    state_push_device(L, state, state->current);
    return 1;
}

/* Lists no devices: one that has not been listed has no work. */
static int sync_all(lua_State *L) {
    check_at_most(L, 0, "gpu.sync()");
    const DeviceList *list = &state_get(L)->devices;
    Error error;
    for (int i = 0; i < list->count; i++) {
        if (!device_sync(list->devices[i], &error))
            state_raise(L, &error);
    }
    return 0;
}

/* Every device is asked, since that is what sets some of them going. */
static int are_all_ready(lua_State *L) {
    check_at_most(L, 0, "gpu.ready()");
    const DeviceList *list = &state_get(L)->devices;
    bool are_idle = true;
    for (int i = 0; i < list->count; i++)
        are_idle &= device_is_idle(list->devices[i]);
    lua_pushboolean(L, are_idle);
    return 1;
}

static int auto_collect(lua_State *L) {
    check_at_most(L, 1, "gpu.auto_collect([is_on])");
    State *state = state_get(L);
    if (!lua_isnoneornil(L, 1) && !lua_isboolean(L, 1))
        check_fail(L, "gpu.auto_collect takes true or false, got %s", check_describe(L, 1).text);
    if (lua_isboolean(L, 1))
        state->forbids_collections = !lua_toboolean(L, 1);
    lua_pushboolean(L, !state->forbids_collections);
    return 1;
}

static int stats(lua_State *L) {
    check_at_most(L, 0, "gpu.stats()");
    const Device *device = state_current_device(L, state_get(L));
    const struct {
        const char *name;
        uint64_t value;
    } counters[] = {
        {"launches", device->stats.launches},
        {"compiles", device->stats.compiles},
        {"disk_hits", device->stats.disk_hits},
        {"bytes_uploaded", device->stats.bytes_uploaded},
        {"bytes_downloaded", device->stats.bytes_downloaded},
        {"bytes_sent", 0}, /* a group counts its own */
        {"allocations", device->pool.allocations},
        {"reuses", device->pool.reuses},
        {"collections", device->garbage.collections},
        {"collector_steps", device->garbage.steps},
        {"bytes_live", device->pool.bytes_live},
        {"bytes_idle", device->pool.bytes_idle},
        {"bytes_peak", device->pool.bytes_peak},
    };
    int count = sizeof counters / sizeof counters[0];
    lua_createtable(L, 0, count);
    for (int i = 0; i < count; i++)
        field_set_integer(L, counters[i].name, (int64_t)counters[i].value);
    return 1;
}

static int read_clock(lua_State *L) {
    check_at_most(L, 0, "gpu.clock()");
    lua_pushnumber(L, clock_seconds(clock_now()));
    return 1;
}

void device_object_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"devices", list_devices},
        {"missing_backends", list_missing},
        {"device", current},
        {"use", use},
        {"sync", sync_all},
        {"stats", stats},
        {"clock", read_clock},
        {"ready", are_all_ready},
        {"auto_collect", auto_collect},
        {NULL, NULL},
    };
    static const luaL_Reg methods[] = {
        {"sync", sync_one},
        {"ready", is_ready},
        {"trim", trim},
        {"limit", limit},
        {"buffer", buffer_object_create},
        {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {{"__tostring", to_string}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->device_metatable = class_define(L, "gpu.device", metamethods, methods, get);
}
