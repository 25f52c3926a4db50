#include "bind/core/memory.h"

/* An array that only an object with a finalizer refers to takes two collections to go. */
enum { COLLECTIONS_BEFORE_FAILING = 2 };

static void collect(lua_State *L, Device *device) {
    compat_collect(L);
    pool_note_collection(device);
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

static void collect_if_due(lua_State *L, Device *device, size_t bytes) {
    if (!pool_has_idle(device, bytes) && pool_wants_collection(device, bytes, heap_bytes(L)))
        collect(L, device);
}

/* The block goes back to the pool at once, where the write finds it. */
void memory_prepare_write(lua_State *L, Buffer *const *holder) {
    if (!*holder || !(*holder)->twin)
        return;
    Device *device = (*holder)->device;
    const size_t bytes = (*holder)->size;
    collect_if_due(L, device, bytes);
    Buffer *spare = NULL;
    Error error;
    for (int collections = 0; *holder && (*holder)->twin && !buffer_create(device, bytes, &spare, &error);
         collections++)
        memory_collect_or_raise(L, device, &error, collections);
    buffer_release(spare);
}

bool memory_try_acquire(lua_State *L, Device *device, size_t bytes, Buffer **owner, Error *error) {
    collect_if_due(L, device, bytes);
    for (int collections = 0; !buffer_create(device, bytes, owner, error); collections++) {
        if (is_final(error, collections))
            return false;
        collect(L, device);
    }
    return true;
}

void memory_acquire(lua_State *L, Device *device, size_t bytes, Buffer **owner) {
    Error error;
    if (!memory_try_acquire(L, device, bytes, owner, &error))
        state_raise(L, &error);
}
