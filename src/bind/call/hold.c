#include "bind/call/call.h"

#include <stdlib.h>

void hold_set_kernel(Hold *hold, Kernel *kernel) {
    if (hold->kernel)
        kernel_release(hold->kernel);
    hold->kernel = kernel;
}

void hold_clear_translation(Hold *hold) {
    arena_free(&hold->scratch);
    free(hold->values);
    hold->values = NULL;
    hold->capacity = 0;
}

static void let_go(Hold *hold) {
    hold_set_kernel(hold, NULL);
    while (hold->buffer_count > 0)
        buffer_release(hold->buffers[--hold->buffer_count]);
}

static int collect_hold(lua_State *L) {
    Hold *hold = lua_touserdata(L, 1);
    hold_clear_translation(hold);
    let_go(hold);
    return 0;
}

Hold *hold_push(lua_State *L, RunState *run) {
    if (run->spare_count > 0) {
        const int reference = run->spare_holds[--run->spare_count];
        lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
        lua_pushboolean(L, 0);
        lua_rawseti(L, LUA_REGISTRYINDEX, reference);
    } else {
        memset(compat_new_userdata(L, sizeof(Hold)), 0, sizeof(Hold));
        state_set_finalizer(L, "gpu.hold", collect_hold);
    }
    Hold *hold = lua_touserdata(L, -1);
    hold->place = lua_gettop(L);
    return hold;
}

void hold_release(lua_State *L, RunState *run, Hold *hold) {
    let_go(hold);
    if (run->spare_count == MAX_SPARE_HOLDS)
        return;
    lua_pushvalue(L, hold->place);
    lua_rawseti(L, LUA_REGISTRYINDEX, run->spare_holds[run->spare_count++]);
}
