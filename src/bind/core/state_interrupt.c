/* How Ctrl-C shows in a stand-alone interpreter. Its handler gives SIGINT back to the system, and sets a hook
 * that raises "interrupted!" as soon as Lua runs again. A profiler or a debugger may set such a hook too, but
 * does nothing to SIGINT. */
#include "bind/core/state.h"

#include "os/signals.h"

enum { STOP_MASK = LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT };

/* These read only what Lua lets a signal handler write at any time. */
static bool is_pending(void *thread) {
    return signals_interrupt_action() == SIGNAL_DEFAULT &&
           (lua_gethookmask(thread) & STOP_MASK) == STOP_MASK && lua_gethookcount(thread) == 1;
}

/* Lua has a hook for each thread, and the handler sets the main one's. LuaJIT has one for all. */
static void push_hooked_thread(lua_State *L) {
#ifdef LUA_RIDX_MAINTHREAD
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
#else
    (void)lua_newthread(L);
#endif
}

void state_watch_interrupts(lua_State *L, State *state) {
    if (signals_interrupt_action() != SIGNAL_HANDLED)
        return;
    push_hooked_thread(L);
    lua_State *thread = lua_tothread(L, -1);
    (void)luaL_ref(L, LUA_REGISTRYINDEX);
    state->devices.interrupts = (InterruptSource){.is_pending = is_pending, .host = thread};
}

void state_take_interrupt(lua_State *L) {
    luaL_checkstack(L, 1, NULL);
    push_hooked_thread(L);
    if (is_pending(lua_tothread(L, -1)))
        (void)lua_sethook(lua_tothread(L, -1), NULL, 0, 0);
    lua_pop(L, 1);
}
