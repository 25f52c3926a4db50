/* A script enters the module through a C function, since core.public puts one in front of what is written in
 * Lua. So the Lua frames above such a function are ours, under whatever names they were loaded. The script's
 * own code only runs there as a metamethod, a finalizer or a hook, or through pcall. */
#include "bind/core/blame.h"

#include <string.h>

/* Our Lua code nests no deeper than this, and looking at each level of a deep stack takes quadratic time. */
enum { DEEPEST = 100 };

/* Each C function of the module has the State as its first upvalue. */
static bool is_ours(lua_State *L, lua_Debug *frame) {
    const int top = lua_gettop(L);
    (void)lua_getinfo(L, "f", frame);
    luaL_getmetatable(L, STATE_CLASS);
    const bool has_state = lua_getupvalue(L, -2, 1) && lua_getmetatable(L, -1) && lua_rawequal(L, -1, -3);
    lua_settop(L, top);
    return has_state;
}

int blame_level(lua_State *L) {
    int blamed = 1;
    lua_Debug frame;
    if (!lua_checkstack(L, 4))
        return blamed;
    for (int level = 1; level < DEEPEST && lua_getstack(L, level, &frame) && lua_getinfo(L, "Sn", &frame);
         level++) {
        if (strcmp(frame.what, "C") == 0) {
            if (!is_ours(L, &frame))
                break;
            blamed = level + 1;
        } else if (strcmp(frame.namewhat, "metamethod") == 0 || strcmp(frame.namewhat, "hook") == 0) {
            break;
        }
    }
    return blamed;
}
