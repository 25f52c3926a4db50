/* What lua/gpu/profile.lua builds on, and LUA_GPU_PROFILE. */
#include "bind/module.h"

#include <stdlib.h>
#include <string.h>

#define OWN_FILE "profile.lua"

typedef struct ProfileObject {
    const int *tag;
    Profile profile;
} ProfileObject;

/* The Lua layer is whatever was loaded from the folder of OWN_FILE. */
static bool is_in_library(const Profiling *profiling, const char *source) {
    return profiling->library && strncmp(source, profiling->library, profiling->folder_length) == 0;
}

/* OWN_FILE starts no work: it is only next on the stack when a user's function has left by a tail call. */
static void find_caller(void *context, Caller *caller) {
    const Profiling *profiling = context;
    lua_Debug frame;
    bool is_innermost = true;
    *caller = (Caller){.file = "?"};
    for (int level = 0; profiling->thread && lua_getstack(profiling->thread, level, &frame); level++) {
        if (!lua_getinfo(profiling->thread, "Sl", &frame) || strcmp(frame.what, "C") == 0)
            continue;
        if (!is_in_library(profiling, frame.source)) {
            (void)snprintf(caller->file, sizeof caller->file, "%.63s", frame.short_src);
            caller->line = frame.currentline > 0 ? frame.currentline : 0;
            return;
        }
        if (is_innermost)
            caller->is_library = strcmp(frame.source, profiling->library) != 0;
        is_innermost = false;
    }
}

/* A thread on which nothing has called us is one that only runs finalizers, and has no line to offer. */
void profile_note_thread(lua_State *L, State *state) {
    lua_Debug frame;
    if (state->profiling.thread == L || !lua_getstack(L, 1, &frame) || !lua_checkstack(L, 1))
        return;
    (void)lua_pushthread(L);
    lua_rawseti(L, LUA_REGISTRYINDEX, state->profiling.thread_anchor);
    state->profiling.thread = L;
}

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

static void set_text(lua_State *L, const char *key, const char *text) {
    if (!*text)
        return;
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

static void set_count(lua_State *L, const char *key, uint64_t count) {
    compat_push_integer(L, (int64_t)count);
    lua_setfield(L, -2, key);
}

static void set_number(lua_State *L, const char *key, double number) {
    lua_pushnumber(L, number);
    lua_setfield(L, -2, key);
}

static void push_row(lua_State *L, const ProfileRow *row) {
    lua_newtable(L);
    set_text(L, "file", row->file);
    set_count(L, "line", (uint64_t)row->line);
    set_count(L, "calls", row->calls);
    set_count(L, "bytes", row->bytes);
    set_number(L, "time", clock_seconds(row->time));
    if (row->figure == FIGURE_KERNEL) {
        set_text(L, "name", row->name);
        set_text(L, "device", row->device);
        set_number(L, "bandwidth", profile_row_rate(row));
    } else {
        set_text(L, "cost", figure_name(row->figure));
        set_text(L, "table", row->table);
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
        set_number(L, figure_name((Figure)figure), clock_seconds(profile->figures[figure]));
    set_number(L, "wall", clock_seconds(profile->wall));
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
    if (lua_type(L, 2) != LUA_TSTRING || strlen(lua_tostring(L, 2)) != compat_rawlen(L, 2) ||
        compat_rawlen(L, 2) == 0)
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

/* Called by OWN_FILE as it loads. If that has been bundled under another name, no code counts as the layer.
 */
static int locate_library(lua_State *L) {
    Profiling *profiling = &state_get(L)->profiling;
    lua_Debug frame;
    if (profiling->library || !lua_getstack(L, 1, &frame) || !lua_getinfo(L, "S", &frame))
        return 0;
    const size_t length = strlen(frame.source), own = strlen("/" OWN_FILE);
    if (length <= own || strcmp(frame.source + length - own, "/" OWN_FILE) != 0)
        return 0;
    lua_pushstring(L, frame.source);
    const char *library = lua_tostring(L, -1);
    (void)luaL_ref(L, LUA_REGISTRYINDEX);
    profiling->library = library;
    profiling->folder_length = length - strlen(OWN_FILE);
    return 0;
}

static void report_script(State *state) {
    Profile *profile = &state->profiling.script;
    if (!profile->is_open)
        return;
    profile_close(&state->profiler, profile);
    const char *table = process_is_forked() ? NULL : profile_text(profile);
    (void)fflush(stdout);
    if (table)
        (void)fprintf(stderr, "lua-gpu: the profile of this script\n%s\n", table);
    profile_free(profile);
}

/* Another thread may be in the middle of using its state. */
static void report_at_exit(void *state, bool is_own_thread) {
    if (is_own_thread)
        report_script(state);
}

void profile_shut(State *state) {
    if (state->profiling.script.is_open && !process_is_forked())
        process_unwatch(&state->profiling.exit_watch);
    report_script(state);
    while (state->profiler.profiles)
        profile_close(&state->profiler, state->profiler.profiles);
}

static void profile_script_if_asked(lua_State *L, State *state) {
    const char *setting = getenv("LUA_GPU_PROFILE");
    if (!setting || !*setting || strcmp(setting, "0") == 0)
        return;
    if (strcmp(setting, "1") != 0)
        check_fail(L, "LUA_GPU_PROFILE must be 1 or 0, not '%.80s'", setting);
    profile_open(&state->profiler, &state->profiling.script, false);
    process_watch(&state->profiling.exit_watch, report_at_exit, state);
}

void profile_object_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"profile_start", start},
        {"profile_finish", finish},
        {"profile_text", text},
        {"profile_save", save},
        {"time_text", time_text},
        {"locate_library", locate_library},
        {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {{"__gc", collect}, {NULL, NULL}};
    state->profiler.find_caller = find_caller;
    state->profiler.context = &state->profiling;
    lua_pushboolean(L, false);
    state->profiling.thread_anchor = luaL_ref(L, LUA_REGISTRYINDEX);
    state->profiling.metatable = state_push_metatable(L, "gpu.profile", MODULE_STATE, metamethods);
    lua_pop(L, 1);
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    profile_script_if_asked(L, state);
}
