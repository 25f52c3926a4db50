/* The line of the user's code that a profile blames for some work. */
#include "bind/core/blame.h"
#include "bind/core/class.h"

#include <string.h>

#define OWN_FILE "profile.lua"

/* The Lua layer is whatever was loaded from the folder of OWN_FILE. */
static bool is_in_library(const Profiling *profiling, const char *source) {
    return profiling->library && strncmp(source, profiling->library, profiling->folder_length) == 0;
}

/* Some of the layer's frames lie beyond where blame_level stops: those that use pcall, and OWN_FILE's when a
 * user's function has left by a tail call. */
static void find_caller(void *context, Caller *caller) {
    const Profiling *profiling = context;
    *caller = (Caller){.file = "?"};
    if (!profiling->thread)
        return;
    const int blamed = blame_level(profiling->thread);
    caller->is_library = blamed > 1;
    lua_Debug frame;
    for (int level = blamed; lua_getstack(profiling->thread, level, &frame); level++) {
        if (!lua_getinfo(profiling->thread, "Sl", &frame) || strcmp(frame.what, "C") == 0 ||
            is_in_library(profiling, frame.source))
            continue;
        (void)snprintf(caller->file, sizeof caller->file, "%.63s", frame.short_src);
        caller->line = frame.currentline > 0 ? frame.currentline : 0;
        return;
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

/* Called by OWN_FILE as it loads. If that has been bundled under another name, only blame_level finds the
 * layer.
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

void profile_caller_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {{"locate_library", locate_library}, {NULL, NULL}};
    state->profiler.find_caller = find_caller;
    state->profiler.context = &state->profiling;
    lua_pushboolean(L, false);
    state->profiling.thread_anchor = luaL_ref(L, LUA_REGISTRYINDEX);
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
