/* The streams of random numbers that launches take, and gpu.seed. */
#include "bind/call/call.h"
#include "bind/core/class.h"

#include <string.h>

uint64_t run_take_stream(lua_State *L, RunState *run) {
    if (run->random.host_random == LUA_NOREF)
        return hash_mix(hash_mix(run->random.seed) + hash_mix(++run->random.taken) * 3);
    luaL_checkstack(L, 1, NULL);
    lua_rawgeti(L, LUA_REGISTRYINDEX, run->random.host_random);
    lua_call(L, 0, 1);
    const double drawn = lua_tonumber(L, -1);
    lua_pop(L, 1);
    uint64_t bits;
    memcpy(&bits, &drawn, sizeof bits);
    return hash_mix(bits);
}

static int seed(lua_State *L) {
    check_at_most(L, 1, "gpu.seed(seed)");
    RunState *run = state_get(L)->run;
    run->random.seed = (uint64_t)check_integer(L, 1, "a seed");
    run->random.taken = 0;
    luaL_unref(L, LUA_REGISTRYINDEX, run->random.host_random);
    run->random.host_random = LUA_NOREF;
    return 0;
}

/* A sandbox may hide the global `math`, and still have the library. Without it, the seed is 0. */
static int reference_host_random(lua_State *L) {
    static const char *const path[] = {"_LOADED", "math", "random"};
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    for (size_t i = 0; i < sizeof path / sizeof *path && lua_istable(L, -1); i++) {
        lua_getfield(L, -1, path[i]);
        lua_remove(L, -2);
    }
    if (lua_isfunction(L, -1))
        return luaL_ref(L, LUA_REGISTRYINDEX);
    lua_pop(L, 1);
    return LUA_NOREF;
}

void random_open(lua_State *L, RunState *run) {
    static const luaL_Reg functions[] = {{"seed", seed}, {NULL, NULL}};
    run->random.host_random = reference_host_random(L);
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
