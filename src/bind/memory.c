#include "bind/memory.h"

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

void memory_collect_or_raise(lua_State *L, Device *device, const Error *error, int collections) {
    if (error->kind != ERROR_NO_MEMORY || collections == COLLECTIONS_BEFORE_FAILING)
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

void memory_acquire(lua_State *L, Device *device, size_t bytes, Buffer **owner) {
    collect_if_due(L, device, bytes);
    Error error;
    for (int collections = 0; !buffer_create(device, bytes, owner, &error); collections++)
        memory_collect_or_raise(L, device, &error, collections);
}

/* The C API cannot tell one kind of cdata from another, so the Lua layer turns each into a `void *`. */
static void *cdata_address(lua_State *L, State *state, int index, size_t *capacity) {
    index = compat_absindex(L, index);
    state_push_hook(L, state, "address");
    lua_pushvalue(L, index);
    lua_call(L, 1, 2);
    if (lua_type(L, -2) != COMPAT_TCDATA)
        check_fail(L, "expected a pointer, got a cdata that is not a pointer, an array or a struct");
    void *address = *(void *const *)lua_topointer(L, -2);
    if (!lua_isnil(L, -1))
        *capacity = check_size(L, -1, "the size of a cdata");
    lua_pop(L, 2);
    return address;
}

void *memory_check_pointer(lua_State *L, State *state, int index, size_t *capacity) {
    *capacity = SIZE_MAX;
    int type = lua_type(L, index);
    if (type != LUA_TLIGHTUSERDATA && type != COMPAT_TCDATA)
        check_fail(L, "expected a pointer (a light userdata or a LuaJIT cdata), got %s",
                   check_describe(L, index).text);
    void *address =
        type == COMPAT_TCDATA ? cdata_address(L, state, index, capacity) : lua_touserdata(L, index);
    if (!address)
        check_fail(L, "expected a pointer, got a null pointer");
    return address;
}
