/* Raw buffers as Lua values: dev:buffer(bytes) and a:buffer(). */
#include "bind/api/parts.h"
#include "bind/core/memory.h"
#include "bind/values/array.h"

#include <stdio.h>
#include <string.h>

typedef struct BufferObject {
    const int *tag;
    Buffer *buffer; /* NULL once released */
    bool is_view;   /* the memory is an array's to free */
} BufferObject;

static BufferObject *push_blank(lua_State *L, State *state) {
    return state_push_object(L, &state->buffer_metatable, sizeof(BufferObject));
}

static BufferObject *check_object(lua_State *L) {
    BufferObject *object = state_test_object(L, 1, &state_get(L)->buffer_metatable, sizeof *object);
    if (!object)
        check_fail(L, "expected a buffer, got %s", check_describe(L, 1).text);
    return object;
}

static bool is_freed(const BufferObject *object) {
    return !object->buffer || buffer_is_discarded(object->buffer);
}

bool buffer_object_test(lua_State *L, int index, Buffer **buffer) {
    const BufferObject *object = state_test_object(L, index, &state_get(L)->buffer_metatable, sizeof *object);
    *buffer = object && !is_freed(object) ? object->buffer : NULL;
    return object != NULL;
}

Buffer *const *buffer_object_holder(lua_State *L, int index) {
    const BufferObject *object = state_test_object(L, index, &state_get(L)->buffer_metatable, sizeof *object);
    return object ? &object->buffer : NULL;
}

/* Argument 1. As with arrays, the result is only good until the next allocation. */
static Buffer *check_buffer(lua_State *L) {
    const BufferObject *object = check_object(L);
    if (is_freed(object))
        check_fail(L, "attempt to use a buffer that has been freed");
    return object->buffer;
}

int buffer_object_create(lua_State *L) {
    check_at_most(L, 2, "device:buffer(bytes)");
    State *state = state_get(L);
    Device *device = state_check_device(L, state, 1);
    size_t bytes = check_size(L, 2, "the size of a buffer");
    memory_acquire(L, state, device, bytes, &push_blank(L, state)->buffer);
    return 1;
}

static int of_array(lua_State *L) {
    check_no_more(L, 1, "a:buffer()");
    State *state = state_get(L);
    BufferObject *object = push_blank(L, state);
    const Array *array = array_check(L, state, 1);
    if (!array_is_contiguous(array))
        check_fail(L, "only a contiguous array has a buffer; make one with a:clone()");
    object->buffer = buffer_retain(array->buffer);
    object->is_view = true;
    compat_push_integer(L, (int64_t)array_byte_offset(array));
    return 2;
}

typedef struct ByteRange {
    size_t offset, bytes;
} ByteRange;

/* An offset at `index` and a number of bytes after it. Without that number, it is `usual`; SIZE_MAX stands
 * for the rest of the buffer. */
static ByteRange check_range(lua_State *L, int index, size_t usual) {
    size_t size = check_buffer(L)->size;
    ByteRange range = {lua_isnoneornil(L, index) ? 0 : check_size(L, index, "the offset"), usual};
    if (!lua_isnoneornil(L, index + 1))
        range.bytes = check_size(L, index + 1, "the number of bytes");
    else if (usual == SIZE_MAX)
        range.bytes = range.offset < size ? size - range.offset : 0;
    if (range.offset > size || range.bytes > size - range.offset)
        check_fail(L, "%zu bytes at offset %zu do not fit in a buffer of %zu bytes", range.bytes,
                   range.offset, size);
    return range;
}

/* For host memory of a known size, or SIZE_MAX, and a range at argument 3. */
static ByteRange check_host_range(lua_State *L, size_t capacity) {
    if (capacity == SIZE_MAX && lua_isnoneornil(L, 4))
        check_fail(L, "the number of bytes must be given with a pointer");
    ByteRange range = check_range(L, 3, capacity);
    if (range.bytes > capacity)
        check_fail(L, "%zu bytes were asked for, and the host's memory has %zu", range.bytes, capacity);
    return range;
}

static int write_bytes(lua_State *L) {
    check_at_most(L, 4, "buffer:write(source [, offset [, bytes]])");
    (void)check_buffer(L);
    size_t capacity = 0;
    const void *from = lua_type(L, 2) == LUA_TSTRING ? lua_tolstring(L, 2, &capacity)
                                                     : pointer_check(L, state_get(L), 2, &capacity);
    ByteRange range = check_host_range(L, capacity);
    memory_prepare_write(L, state_get(L), &check_object(L)->buffer);
    Error error;
    if (!buffer_write(check_buffer(L), range.offset, range.bytes, from, &error))
        state_raise(L, &error);
    return 0;
}

static void read_range(lua_State *L, ByteRange range, void *to) {
    Error error;
    if (!buffer_read(check_buffer(L), range.offset, range.bytes, to, &error))
        state_raise(L, &error);
}

static int read_bytes(lua_State *L) {
    check_at_most(L, 3, "buffer:read([offset [, bytes]])");
    ByteRange range = check_range(L, 2, SIZE_MAX);
    void *bytes = compat_new_userdata(L, range.bytes);
    read_range(L, range, bytes);
    lua_pushlstring(L, bytes, range.bytes);
    return 1;
}

static int read_into(lua_State *L) {
    check_at_most(L, 4, "buffer:read_into(pointer, offset, bytes)");
    (void)check_buffer(L);
    size_t capacity = 0;
    void *to = pointer_check(L, state_get(L), 2, &capacity);
    read_range(L, check_host_range(L, capacity), to);
    return 0;
}

static int as_array(lua_State *L) {
    check_at_most(L, 3, "buffer:array(shape [, dtype])");
    State *state = state_get(L);
    const Device *device = check_buffer(L)->device;
    size_t size = check_buffer(L)->size;
    int64_t shape[MAX_RANK];
    int rank = check_shape(L, 2, shape);
    DType dtype = lua_isnoneornil(L, 3) ? state_default_dtype(state, device) : check_dtype(L, 3);
    Array *array = array_push_layout(L, state, device, dtype, rank, shape);
    if (array_bytes(array) > size)
        check_fail(L, "shape %s of %s takes %zu bytes, and the buffer has %zu", shape_text(rank, shape).text,
                   dtype_table[dtype].name, array_bytes(array), size);
    array->buffer = buffer_retain(check_buffer(L));
    array->is_view = true;
    return 1;
}

static int collect(lua_State *L) {
    BufferObject *object = check_object(L);
    buffer_release(object->buffer);
    object->buffer = NULL;
    return 0;
}

static int release(lua_State *L) {
    BufferObject *object = check_object(L);
    if (object->buffer && !object->is_view)
        buffer_discard(object->buffer);
    return collect(L);
}

static int free_method(lua_State *L) {
    check_at_most(L, 1, "buffer:free()");
    return release(L);
}

static int get(lua_State *L) {
    if (class_push_method(L) || lua_type(L, 2) != LUA_TSTRING)
        return 1;
    if (strcmp(lua_tostring(L, 2), "size") == 0)
        compat_push_integer(L, (int64_t)check_buffer(L)->size);
    return 1;
}

static int to_string(lua_State *L) {
    const BufferObject *object = check_object(L);
    char text[96] = "gpu.buffer (freed)";
    if (!is_freed(object))
        (void)snprintf(text, sizeof text, "gpu.buffer of %zu bytes on %s", object->buffer->size,
                       object->buffer->device->info.id);
    lua_pushstring(L, text);
    return 1;
}

void buffer_object_open(lua_State *L, State *state) {
    static const luaL_Reg array_methods[] = {{"buffer", of_array}, {NULL, NULL}};
    static const luaL_Reg methods[] = {
        {"write", write_bytes}, {"read", read_bytes},  {"read_into", read_into},
        {"array", as_array},    {"free", free_method}, {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {
        {"__tostring", to_string},
        {"__close", release},
        {"__gc", collect},
        {NULL, NULL},
    };
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, array_methods);
    state->buffer_metatable = class_define(L, "gpu.buffer", metamethods, methods, get);
}
