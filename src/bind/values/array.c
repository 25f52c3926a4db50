#include "bind/values/array.h"

#include "bind/core/memory.h"
#include "bind/values/element.h"

#include <inttypes.h>

void array_check_live(lua_State *L, const Array *array) {
    if (array_is_freed(array))
        check_fail(L, "attempt to use an array that has been freed");
}

static Array *expect_array(lua_State *L, State *state, int index) {
    Array *array = array_test(L, state, index);
    if (!array)
        check_fail(L, "expected an array, got %s", check_describe(L, index).text);
    return array;
}

Array *array_peek(lua_State *L, State *state, int index) {
    Array *array = expect_array(L, state, index);
    array_check_live(L, array);
    return array;
}

Array *array_check(lua_State *L, State *state, int index) {
    Array *array = expect_array(L, state, index);
    array_force(L, state, array);
    array_check_live(L, array);
    return array;
}

void array_check_device(lua_State *L, const Array *array, const Device *device, bool is_chosen) {
    Error error;
    if (!array_is_on(array, device, is_chosen, &error))
        state_raise(L, &error);
}

void array_check_broadcast(lua_State *L, int *rank, int64_t *shape, const Array *array) {
    Error error;
    if (!shape_take_in(rank, shape, array, &error))
        state_raise(L, &error);
}

int array_check_dimension(lua_State *L, int index, const Array *array) {
    int64_t dimension = check_integer(L, index, "a dimension");
    if (dimension < -array->rank)
        check_fail(L, "dimension %" PRId64 " out of range %d..-1", dimension, -array->rank);
    if (dimension == 0 || dimension > array->rank)
        check_fail(L, "dimension %" PRId64 " out of range 1..%d", dimension, array->rank);
    return dimension < 0 ? array->rank + (int)dimension : (int)dimension - 1;
}

Array *array_push_blank(lua_State *L, State *state) {
    ArrayObject *object = state_push_object(L, &state->array_metatable, sizeof *object);
    return &object->array;
}

Array *array_push_layout(lua_State *L, State *state, const Device *device, DType dtype, int rank,
                         const int64_t *shape) {
    /* In a closing state, a finalizer could otherwise outlive the device that it was lent. */
    state_check_open(L, state);
    if (dtype == DTYPE_FLOAT64 && !device->info.target.has_float64)
        check_fail(L, "%s (%s) does not support float64; use float32", device->info.id, device->info.name);
    int64_t count = shape_count(rank, shape);
    if (count < 0 || (uint64_t)count > SIZE_MAX / sizeof(Element))
        check_fail(L, "the shape %s is too large for an array", shape_text(rank, shape).text);
    Array *array = array_push_blank(L, state);
    array_describe(array, dtype, rank, shape);
    return array;
}

Array *array_push_new(lua_State *L, State *state, Device *device, DType dtype, int rank,
                      const int64_t *shape) {
    Array *array = array_push_layout(L, state, device, dtype, rank, shape);
    memory_acquire(L, state, device, array_bytes(array), &array->buffer);
    return array;
}

Array *array_push_view(lua_State *L, State *state, const Array *array) {
    Array *view = array_push_blank(L, state);
    array_check_live(L, array);
    *view = *array;
    view->is_view = true;
    buffer_retain(view->buffer);
    return view;
}

void array_copy_live(lua_State *L, Array *to, const Array *from) {
    Error error;
    array_check_live(L, to);
    array_check_live(L, from);
    if (!array_copy(to, from, &error))
        state_raise(L, &error);
}

/* The clone starts out as a view, and so owns the source's buffer for as long as the collector may run. */
Array *array_push_clone(lua_State *L, State *state, const Array *array) {
    state_check_open(L, state);
    Array *clone = array_push_view(L, state, array);
    Array source = *clone;
    Buffer *buffer = NULL;
    memory_acquire(L, state, source.buffer->device, array_bytes(&source), &buffer);
    array_describe(clone, source.dtype, source.rank, source.shape);
    clone->buffer = buffer;
    Error error;
    const bool ok = array_copy(clone, &source, &error);
    array_release(&source);
    if (!ok)
        state_raise(L, &error);
    return clone;
}

Array *array_push_packed(lua_State *L, State *state, const Array *array) {
    return array_is_contiguous(array) ? array_push_view(L, state, array) : array_push_clone(L, state, array);
}

void array_free(Array *array) {
    if (array->buffer && !array->is_view)
        buffer_discard(array->buffer);
    array_release(array);
}

Array *array_push_zeros(lua_State *L, State *state, Device *device, DType dtype, int rank,
                        const int64_t *shape) {
    Array *array = array_push_new(L, state, device, dtype, rank, shape);
    Error error;
    if (!array_fill(array, &(Element){0}, &error))
        state_raise(L, &error);
    return array;
}

static void drop_function(void *L, int function) {
    luaL_unref(L, LUA_REGISTRYINDEX, function);
}

FunctionSink array_function_sink(lua_State *L) {
    return (FunctionSink){.drop = drop_function, .context = L};
}

void array_drop(lua_State *L, Array *array) {
    Expression *pending = array->pending;
    array->pending = NULL;
    if (pending && pending->owner == array)
        pending->owner = NULL;
    expression_release(pending, array_function_sink(L));
    array_release(array);
}

void array_free_object(lua_State *L, State *state, int index) {
    Array *array = expect_array(L, state, index);
    array_free(array);
    array_drop(L, array);
}

void array_upload(lua_State *L, const Array *array, const void *from) {
    Error error;
    if (!buffer_write(array->buffer, 0, array_bytes(array), from, &error))
        state_raise(L, &error);
}

void array_download(lua_State *L, State *state, const Array *array, void *to) {
    Error error;
    array_check_live(L, array);
    Array *packed = array_reads_directly(array) ? NULL : array_push_clone(L, state, array);
    bool ok = array_read(packed ? packed : array, to, &error);
    if (packed) {
        array_free(packed);
        lua_pop(L, 1);
    }
    if (!ok)
        state_raise(L, &error);
}
