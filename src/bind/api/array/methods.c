/* The methods of arrays that need no kernel of the user's. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/call/lazy.h"
#include "bind/values/array.h"
#include "bind/values/table.h"

static int to_table(lua_State *L) {
    check_at_most(L, 1, "a:totable()");
    State *state = state_get(L);
    table_push_from_array(L, state, array_check(L, state, 1));
    return 1;
}

static int to_bytes(lua_State *L) {
    check_at_most(L, 1, "a:tobytes()");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    void *bytes = compat_new_userdata(L, array_bytes(array));
    array_download(L, state, array, bytes);
    lua_pushlstring(L, bytes, array_bytes(array));
    return 1;
}

static int read_into(lua_State *L) {
    check_at_most(L, 3, "a:read_into(pointer, bytes)");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    size_t capacity = 0;
    void *to = pointer_check(L, state, 2, &capacity);
    size_t room = check_size(L, 3, "the number of bytes at the pointer");
    room = room < capacity ? room : capacity;
    if (room < array_bytes(array))
        check_fail(L, "the array has %zu bytes, and there is room for %zu", array_bytes(array), room);
    array_download(L, state, array, to);
    return 0;
}

static int write_from(lua_State *L) {
    check_at_most(L, 3, "a:write_from(pointer, bytes)");
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    size_t capacity = 0;
    const void *from = pointer_check(L, state, 2, &capacity);
    const size_t given = check_size(L, 3, "the number of bytes at the pointer");
    if (given < array_bytes(array) || capacity < array_bytes(array))
        check_fail(L, "the array has %zu bytes, and there are only %zu at the pointer", array_bytes(array),
                   given < capacity ? given : capacity);
    array_write(L, state, 1, from);
    lua_settop(L, 1);
    return 1;
}

int array_assign_method(lua_State *L) {
    check_no_more(L, 2, "a:assign(source)");
    array_assign(L, state_get(L), 1, 2);
    lua_settop(L, 1);
    return 1;
}

static int fill(lua_State *L) {
    check_at_most(L, 2, "a:fill(v)");
    if (lua_type(L, 2) != LUA_TNUMBER && !lua_isboolean(L, 2))
        check_fail(L, "a:fill(v) needs a number or a boolean, got %s", check_describe(L, 2).text);
    return array_assign_method(L);
}

static int push_clone(lua_State *L, State *state) {
    (void)array_push_clone(L, state, array_check(L, state, 1));
    return 1;
}

static int clone(lua_State *L) {
    check_at_most(L, 1, "a:clone()");
    return push_clone(L, state_get(L));
}

static int as_type(lua_State *L) {
    check_at_most(L, 2, "a:astype(dtype)");
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    const DType dtype = check_dtype(L, 2);
    if (dtype == array->dtype && !array->pending)
        return push_clone(L, state);
    array_push_cast(L, state, 1, dtype);
    return 1;
}

static int to_device(lua_State *L) {
    check_at_most(L, 2, "a:to(device)");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    Device *device = state_check_device(L, state, 2);
    if (device == array->buffer->device)
        return push_clone(L, state);
    Array *source = array_push_packed(L, state, array);
    Error error;
    if (!array_transfer(array_push_new(L, state, device, source->dtype, source->rank, source->shape), source,
                        &error))
        state_raise(L, &error);
    array_free(source);
    return 1;
}

static int release(lua_State *L) {
    check_at_most(L, 1, "a:free()");
    array_free_object(L, state_get(L), 1);
    return 0;
}

void array_methods_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"totable", to_table},
        {"tobytes", to_bytes},
        {"read_into", read_into},
        {"assign", array_assign_method},
        {"fill", fill},
        {"clone", clone},
        {"to", to_device},
        {"free", release},
        {"astype", as_type},
        {"write_from", write_from},
        {NULL, NULL},
    };
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
