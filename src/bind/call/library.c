#include "bind/call/library.h"

#include "base/embedded.h"

#include <stdio.h>
#include <string.h>

static int only_on_device(lua_State *L) {
    check_fail(L, "this function only has a meaning inside a kernel");
}

static void push_file(lua_State *L, State *state, const char *name);

static int require_file(lua_State *L) {
    push_file(L, state_get(L), luaL_checkstring(L, 1));
    return 1;
}

/* Stand-ins for all that kernels know, by library, so that no change to a script's globals reaches ours. */
static void push_builtins(lua_State *L, State *state) {
    lua_newtable(L);
    for (int i = 0; builtin_name(i).library; i++) {
        lua_getfield(L, -1, builtin_name(i).library);
        if (lua_isnil(L, -1)) {
            lua_pop(L, 1);
            lua_newtable(L);
            lua_pushvalue(L, -1);
            lua_setfield(L, -3, builtin_name(i).library);
        }
        lua_pushinteger(L, i);
        lua_pushcclosure(L, only_on_device, 1);
        lua_pushvalue(L, -1);
        function_declare_builtin(L, state, i);
        lua_setfield(L, -2, builtin_name(i).name);
        lua_pop(L, 1);
    }
    lua_pushlightuserdata(L, state);
    lua_pushcclosure(L, require_file, 1);
    lua_setfield(L, -2, "require");
}

static void load_file(lua_State *L, State *state, const char *name) {
    char chunk_name[64], path[64];
    (void)snprintf(path, sizeof path, "lua/%s.lua", name);
    (void)snprintf(chunk_name, sizeof chunk_name, "@lua-gpu/%s.lua", name);
    const char *text = embedded_text(path);
    if (!text)
        check_fail(L, "this build of lua-gpu lacks the kernels '%s'", name);
    if (luaL_loadbuffer(L, text, strlen(text), chunk_name) != 0)
        check_throw(L);
    push_file(L, state, "builtins");
    lua_call(L, 1, 1);
}

static void push_file(lua_State *L, State *state, const char *name) {
    luaL_checkstack(L, LUA_MINSTACK, "no room for a library kernel");
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->run->library_files);
    lua_getfield(L, -1, name);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        if (strcmp(name, "builtins") == 0)
            push_builtins(L, state);
        else
            load_file(L, state, name);
        lua_pushvalue(L, -1);
        lua_setfield(L, -3, name);
    }
    lua_replace(L, -2);
}

void library_begin_call(Call *call, lua_State *L, State *state, Mode mode, const char *file,
                        const char *function) {
    call_begin(call, L, mode);
    push_file(L, state, file);
    lua_getfield(L, -1, function);
    lua_replace(L, -2);
    call->function = lua_gettop(L);
    call->work.name = function;
    call->work.settings.is_library = call->work.settings.unchecked = true;
}

bool library_plans_for_cpu(const State *state, const Device *device) {
    return schedule_for_device(state->run->forced, device) == SCHEDULE_CPU;
}
