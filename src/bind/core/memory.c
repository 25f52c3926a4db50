#include "bind/core/memory.h"

/* An array that only an object with a finalizer refers to takes two collections to go. */
enum { COLLECTIONS_BEFORE_FAILING = 2 };

static void collect(lua_State *L, Device *device) {
    (void)compat_run_collector(L, LUA_GCCOLLECT);
    garbage_note_collection(device);
}

/* An object that is garbage from the start, and tells when it is finalized. */
typedef struct Canary {
    State *state;
    unsigned number;
} Canary;

static int finalize_canary(lua_State *L) {
    const Canary *canary = lua_touserdata(L, 1);
    canary->state->has_lost_canary |= canary->number == canary->state->canary_count;
    return 0;
}

static void drop_canary(lua_State *L, State *state) {
    luaL_checkstack(L, LUA_MINSTACK, "no room to collect garbage");
    Canary *canary = compat_new_userdata(L, sizeof *canary);
    *canary = (Canary){.state = state, .number = ++state->canary_count};
    state_set_finalizer(L, "gpu.canary", finalize_canary);
    state->has_lost_canary = false;
    lua_pop(L, 1);
}

/* Lua cannot be asked for its collector's mode without a change of it. A generational one never reports the
 * end of a cycle, but shows itself by finalizing a new object within one step. */
static void step(lua_State *L, State *state, Device *device) {
    const Nanoseconds start = clock_now();
    drop_canary(L, state);
    bool has_ended = compat_run_collector(L, LUA_GCSTEP);
    const bool is_generational = state->has_lost_canary && !has_ended;
    while (!has_ended && !is_generational && clock_now() - start < device->garbage.owed)
        has_ended = compat_run_collector(L, LUA_GCSTEP);
    garbage_note_step(device, clock_now() - start,
                      has_ended         ? PROGRESS_WHOLE_CYCLE
                      : is_generational ? PROGRESS_YOUNG_CYCLE
                                        : PROGRESS_SOME);
}

static uint64_t heap_bytes(lua_State *L) {
    int kilobytes = lua_gc(L, LUA_GCCOUNT, 0); /* negative inside a finalizer */
    return kilobytes > 0 ? (uint64_t)kilobytes * 1024 : 0;
}

static bool is_final(const Error *error, int collections) {
    return error->kind != ERROR_NO_MEMORY || collections == COLLECTIONS_BEFORE_FAILING;
}

void memory_collect_or_raise(lua_State *L, Device *device, const Error *error, int collections) {
    if (is_final(error, collections))
        state_raise(L, error);
    collect(L, device);
}

static void collect_if_due(lua_State *L, State *state, Device *device, size_t bytes) {
    const Remedy remedy =
        state->forbids_collections ? REMEDY_NONE : garbage_remedy(device, bytes, heap_bytes(L));
    if (remedy == REMEDY_COLLECT)
        collect(L, device);
    else if (remedy == REMEDY_STEP)
        step(L, state, device);
}

/* A collection takes time in proportion to the heap, so the garbage must be worth as many bytes. */
void memory_collect_early(lua_State *L, State *state) {
    for (int i = 0; i < state->devices.count && !state->forbids_collections; i++) {
        Device *device = state->devices.devices[i];
        const uint64_t survivors = device->pool.survivors;
        if (device->pool.bytes_live > survivors + survivors / 4 + heap_bytes(L) / 4)
            collect(L, device);
    }
}

/* The block goes back to the pool at once, where the write finds it. */
void memory_prepare_write(lua_State *L, State *state, Buffer *const *holder) {
    if (!*holder || !(*holder)->twin)
        return;
    Device *device = (*holder)->device;
    const size_t bytes = (*holder)->size;
    collect_if_due(L, state, device, bytes);
    Buffer *spare = NULL;
    Error error;
    for (int collections = 0; *holder && (*holder)->twin && !buffer_create(device, bytes, &spare, &error);
         collections++)
        memory_collect_or_raise(L, device, &error, collections);
    buffer_release(spare);
}

bool memory_try_acquire(lua_State *L, State *state, Device *device, size_t bytes, Buffer **owner,
                        Error *error) {
    collect_if_due(L, state, device, bytes);
    for (int collections = 0; !buffer_create(device, bytes, owner, error); collections++) {
        if (is_final(error, collections))
            return false;
        collect(L, device);
    }
    return true;
}

void memory_acquire(lua_State *L, State *state, Device *device, size_t bytes, Buffer **owner) {
    Error error;
    if (!memory_try_acquire(L, state, device, bytes, owner, &error))
        state_raise(L, &error);
}
