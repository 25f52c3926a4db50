/* What lua/gpu/profile.lua builds on. */
#include "bind/api/parts.h"
#include "bind/core/field.h"

typedef struct ProfileObject {
    const int *tag;
    Profile profile;
} ProfileObject;

/* Argument 1, which this closes if it is still open. */
static Profile *check_closed(lua_State *L) {
    State *state = state_get(L);
    ProfileObject *object = state_test_object(L, 1, &state->profiling.metatable, sizeof *object);
    if (!object)
        check_fail(L, "expected a profile, got %s", check_describe(L, 1).text);
    profile_close(&state->profiler, &object->profile);
    if (!state->profiler.profiles) {
        state->profiling.thread = NULL;
        lua_pushboolean(L, false);
        lua_rawseti(L, LUA_REGISTRYINDEX, state->profiling.thread_anchor);
    }
    return &object->profile;
}

/* This is also how a profile ends if its coroutine never does. */
static int collect(lua_State *L) {
    profile_free(check_closed(L));
    return 0;
}

static int start(lua_State *L) {
    State *state = state_get(L);
    ProfileObject *object = state_push_object(L, &state->profiling.metatable, sizeof *object);
    profile_open(&state->profiler, &object->profile, true);
    return 1;
}

static void set_text_if_any(lua_State *L, const char *key, const char *text) {
    if (*text)
        field_set_text(L, key, text);
}

static void push_row(lua_State *L, const ProfileRow *row) {
    lua_newtable(L);
    set_text_if_any(L, "file", row->file);
    field_set_integer(L, "line", row->line);
    field_set_integer(L, "calls", (int64_t)row->calls);
    field_set_integer(L, "bytes", (int64_t)row->bytes);
    field_set_number(L, "time", clock_seconds(row->time));
    set_text_if_any(L, "note", row->note);
    if (row->figure == FIGURE_KERNEL) {
        set_text_if_any(L, "name", row->name);
        set_text_if_any(L, "device", row->device);
        field_set_number(L, "bandwidth", profile_row_rate(row));
    } else {
        set_text_if_any(L, "cost", figure_name(row->figure));
        set_text_if_any(L, "table", row->table);
        set_text_if_any(L, "array", row->figure == FIGURE_GATHER ? row->name : "");
    }
}

static void set_rows(lua_State *L, const char *key, const Profile *profile, bool of_kernels) {
    lua_newtable(L);
    for (int i = 0, count = 0; i < profile->row_count; i++) {
        if ((profile->rows[i]->figure == FIGURE_KERNEL) != of_kernels)
            continue;
        push_row(L, profile->rows[i]);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, key);
}

static int finish(lua_State *L) {
    const Profile *profile = check_closed(L);
    if (profile->lacks_rows)
        check_fail(L, "not enough host memory to record a profile");
    lua_newtable(L);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        field_set_number(L, figure_name((Figure)figure), clock_seconds(profile->figures[figure]));
    field_set_number(L, "wall", clock_seconds(profile->wall));
    set_rows(L, "kernels", profile, true);
    set_rows(L, "lines", profile, false);
    return 1;
}

static int text(lua_State *L) {
    const char *table = profile_text(check_closed(L));
    if (!table)
        check_fail(L, "not enough host memory to print a profile");
    lua_pushstring(L, table);
    return 1;
}

static int save(lua_State *L) {
    const Profile *profile = check_closed(L);
    if (!check_to_text(L, 2) || compat_rawlen(L, 2) == 0)
        check_fail(L, "report:save(path) needs the name of a file, got %s", check_describe(L, 2).text);
    Error error;
    if (!profile_save(profile, lua_tostring(L, 2), &error))
        state_raise(L, &error);
    return 0;
}

static int time_text(lua_State *L) {
    const double seconds = luaL_checknumber(L, 1);
    lua_pushstring(L,
                   profile_time_text(seconds > 0 && seconds < 1e9 ? (Nanoseconds)(seconds * 1e9) : 0).text);
    return 1;
}

/* A mark is only a value, so a string can hold it. */
static int mark_exchange(lua_State *L) {
    const ProfileMark mark = profile_mark(&state_get(L)->profiler);
    if (mark.profiler)
        lua_pushlstring(L, (const char *)&mark, sizeof mark);
    return mark.profiler != NULL;
}

static int record_exchange(lua_State *L) {
    static const char *const costs[] = {"halos", "gather", "exchange", NULL};
    static const Activity activities[] = {ACTIVITY_HALOS, ACTIVITY_GATHER, ACTIVITY_EXCHANGE};
    ProfileMark mark;
    size_t size = 0;
    const char *text = luaL_checklstring(L, 1, &size);
    luaL_argcheck(L, size == sizeof mark, 1, "not a mark");
    memcpy(&mark, text, sizeof mark);
    mark.profiler = &state_get(L)->profiler;
    profile_exchange(&mark, activities[luaL_checkoption(L, 2, NULL, costs)], lua_tostring(L, 3),
                     check_size(L, 4, "a number of calls"), check_size(L, 5, "a number of bytes"));
    return 0;
}

void profile_object_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"profile_start", start},
        {"profile_finish", finish},
        {"profile_text", text},
        {"profile_save", save},
        {"time_text", time_text},

        {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {{"__gc", collect}, {NULL, NULL}};
    state->profiling.metatable = state_push_metatable(L, "gpu.profile", MODULE_STATE, metamethods);
    lua_pop(L, 1);
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);

    static const luaL_Reg exchanges[] = {{"mark", mark_exchange}, {"record", record_exchange}, {NULL, NULL}};
    parts_add_private(L, "exchanges", exchanges);
}
