/* The private functions that groups are written over. lua/gpu/meta/group.lua says what each does. No hook
 * sees their calls. */
#include "bind/api/parts.h"
#include "bind/core/blame.h"
#include "bind/values/array.h"
#include "compiler/ir/ir.h"

#include <stdio.h>

static const char *const MODES[] = {"off", "on", "passing", NULL};
static const char *const ORDERS[] = {"none", "survey", "part", NULL};

static int reference_weak_table(lua_State *L, const char *mode) {
    lua_newtable(L);
    lua_newtable(L);
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

static int64_t integer_at(lua_State *L, int index) {
    return check_integer(L, index, "a position");
}

static int new_group(lua_State *L) {
    State *state = state_get(L);
    GroupState *group = &state->group;
    if (group->footprints == 0) {
        lua_pushboolean(L, 0);
        group->stand_ins = luaL_ref(L, LUA_REGISTRYINDEX);
        group->storages = reference_weak_table(L, "k");
        group->footprints = reference_weak_table(L, "v");
    }
    DeviceInfo info = state_check_device(L, state, 1)->info;
    (void)snprintf(info.name, sizeof info.name, "%s", luaL_checkstring(L, 2));
    info.rank = (int)integer_at(L, 3);
    info.size = (int)integer_at(L, 4);
    info.max_allocation = info.memory = (uint64_t)integer_at(L, 5);
    Device *device = NULL;
    Error error;
    if (!device_list_add_group(&state->devices, &info, &device, &error))
        state_raise(L, &error);
    state_push_device(L, state, device);
    return 1;
}

static int set_mode(lua_State *L) {
    GroupState *group = &state_get(L)->group;
    const GroupMode old = group->mode;
    group->mode = (GroupMode)luaL_checkoption(L, 1, NULL, MODES);
    lua_pushstring(L, MODES[old]);
    return 1;
}

static int set_order(lua_State *L) {
    GroupState *group = &state_get(L)->group;
    size_t size = 0;
    const char *stream = lua_tolstring(L, 2, &size);
    group->order = (GroupOrder)luaL_checkoption(L, 1, NULL, ORDERS);
    if (size == sizeof group->stream)
        memcpy(&group->stream, stream, size);
    return 0;
}

static int set_origin(lua_State *L) {
    const int64_t before = state_get(L)->group.origin;
    state_get(L)->group.origin = integer_at(L, 1);
    lua_pushinteger(L, (lua_Integer)before);
    return 1;
}

static int set_stand_ins(lua_State *L) {
    const int has_table = lua_istable(L, 1);
    if (!has_table)
        lua_pushboolean(L, 0);
    lua_pushvalue(L, has_table ? 1 : -1);
    lua_rawseti(L, LUA_REGISTRYINDEX, state_get(L)->group.stand_ins);
    return 0;
}

static int swap_current(lua_State *L) {
    State *state = state_get(L);
    Device *old = state->current;
    state->current = lua_toboolean(L, 1) ? state_check_device(L, state, 1) : NULL;
    if (old)
        state_push_device(L, state, old);
    return old != NULL;
}

static int set_window(lua_State *L) {
    Array *view = array_check(L, state_get(L), 1);
    view->window = (RowsHeld){integer_at(L, 2), integer_at(L, 3), lua_toboolean(L, 4)};
    lua_settop(L, 1);
    return 1;
}

/* A storage must die in the same cycle as its last array, or the collector would fall behind a loop. LuaJIT's
 * weak tables would keep it for one more. */
static int attach(lua_State *L) {
    State *state = state_get(L);
    (void)array_peek(L, state, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);
    if (LUA_VERSION_NUM < 502) {
        compat_set_held(L, 1);
        return 1;
    }
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->group.storages);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_rawset(L, -3);
    lua_settop(L, 1);
    return 1;
}

static int attached(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_test(L, state, 1);
    if (!array || array_is_freed(array) || !device_is_group(array_device(array)))
        return 0;
    if (LUA_VERSION_NUM < 502) {
        compat_push_held(L, 1);
        return 1;
    }
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->group.storages);
    lua_pushvalue(L, 1);
    lua_rawget(L, -2);
    return 1;
}

/* The entries are added up, since their order differs between processes. */
static uint64_t digest_at(lua_State *L, int index, int depth) {
    size_t size = 0;
    int64_t integer = 0;
    uint64_t sum = (uint64_t)lua_type(L, index) + (uint64_t)lua_toboolean(L, index) * 16;
    if (lua_type(L, index) == LUA_TSTRING) {
        const char *text = lua_tolstring(L, index, &size);
        return hash_bytes((Digest){0}, text, size).low;
    }
    if (lua_type(L, index) == LUA_TNUMBER)
        return hash_mix(compat_to_integer(L, index, &integer)
                            ? (uint64_t)integer
                            : (uint64_t)(Word){.number = lua_tonumber(L, index)}.integer);
    if (!lua_istable(L, index) || depth > MAX_RANK || !lua_checkstack(L, 3))
        return sum;
    const bool is_list = compat_rawlen(L, index) > 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const int top = lua_gettop(L);
        sum += hash_mix(digest_at(L, top - 1, MAX_RANK + 1) * 3 +
                        digest_at(L, top, is_list ? depth + 1 : (int)max_int64(depth + 1, MAX_RANK)));
    }
    return sum;
}

static int digest(lua_State *L) {
    uint64_t sum = 0;
    for (int index = 1, last = lua_gettop(L); index <= last; index++)
        sum = hash_mix(sum + digest_at(L, index, 0) + 1);
    lua_pushlstring(L, (const char *)&sum, sizeof sum);
    return 1;
}

typedef enum Coding { CODED_NIL, CODED_FALSE, CODED_TRUE, CODED_INTEGER, CODED_FLOAT, CODED_STRING } Coding;

static int encode(lua_State *L) {
    Word word = {0};
    size_t size = sizeof word;
    const char *bytes = (const char *)&word;
    char coding = (char)(lua_isnoneornil(L, 1) ? CODED_NIL : CODED_FALSE + lua_toboolean(L, 1));
    if (lua_type(L, 1) == LUA_TSTRING) {
        coding = CODED_STRING;
        bytes = lua_tolstring(L, 1, &size);
    } else if (lua_type(L, 1) == LUA_TNUMBER) {
        coding = COMPAT_HAS_INTEGERS && compat_as_integer(L, 1, &word.integer) ? CODED_INTEGER : CODED_FLOAT;
        word = coding == CODED_FLOAT ? (Word){.number = lua_tonumber(L, 1)} : word;
    }
    lua_pushlstring(L, &coding, 1);
    lua_pushlstring(L, bytes, size);
    lua_concat(L, 2);
    return 1;
}

static int decode(lua_State *L) {
    size_t size = 0;
    Word word = {0};
    const char *text = luaL_checklstring(L, 1, &size);
    luaL_argcheck(L, size > 0 && (text[0] == CODED_STRING || size == 1 + sizeof word), 1, "not a value");
    if (text[0] != CODED_STRING)
        memcpy(&word, text + 1, sizeof word);
    switch (text[0]) {
    case CODED_NIL: lua_pushnil(L); break;
    case CODED_INTEGER: compat_push_integer(L, word.integer); break;
    case CODED_FLOAT: lua_pushnumber(L, word.number); break;
    case CODED_STRING: lua_pushlstring(L, text + 1, size - 1); break;
    default: lua_pushboolean(L, text[0] == CODED_TRUE);
    }
    return 1;
}

static int where(lua_State *L) {
    luaL_where(L, blame_level(L));
    return 1;
}

void group_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"new", new_group},
        {"set_mode", set_mode},
        {"set_order", set_order},
        {"set_origin", set_origin},
        {"set_stand_ins", set_stand_ins},
        {"swap_current", swap_current},
        {"set_window", set_window},
        {"attach", attach},
        {"attached", attached},
        {"digest", digest},
        {"encode", encode},
        {"decode", decode},
        {"where", where},
        {NULL, NULL},
    };
    state_push_private(L, MODULE_STATE, functions);
    lua_setfield(L, MODULE_TABLE, "groups");
}
