#include "bind/values/array.h"

#include "bind/core/memory.h"
#include "bind/values/element.h"
#include "bind/values/table.h"

#include <inttypes.h>

void array_check_live(lua_State *L, const Array *array) {
    if (array_is_freed(array))
        check_fail(L, "attempt to use an array that has been freed");
}

Array *array_peek(lua_State *L, State *state, int index) {
    Array *array = array_test(L, state, index);
    if (!array)
        check_fail(L, "expected an array, got %s", check_describe(L, index).text);
    array_check_live(L, array);
    return array;
}

Array *array_check(lua_State *L, State *state, int index) {
    Array *array = array_peek(L, state, index);
    array_force(L, state, array);
    array_check_live(L, array);
    return array;
}

void array_check_device(lua_State *L, const Array *array, const Device *device, bool is_chosen) {
    if (device && device != array_device(array))
        check_fail(L, "%s on %s, but an array is on %s; move it with a:to(device)",
                   is_chosen ? "the call is to run" : "one array is", device->info.id,
                   array_device(array)->info.id);
}

void array_check_broadcast(lua_State *L, int *rank, int64_t *shape, const Array *array) {
    if (!shape_broadcast(rank, shape, array->rank, array->shape))
        check_fail(L, "shapes %s and %s do not broadcast together", shape_text(*rank, shape).text,
                   shape_text(array->rank, array->shape).text);
}

int array_check_dimension(lua_State *L, int index, const Array *array) {
    int64_t dimension = check_integer(L, index, "a dimension");
    if (dimension < 1 || dimension > array->rank)
        check_fail(L, "dimension %" PRId64 " out of range 1..%d", dimension, array->rank);
    return (int)dimension - 1;
}

Array *array_push_blank(lua_State *L, State *state) {
    ArrayObject *object = state_push_object(L, &state->array_metatable, sizeof *object);
    return &object->array;
}

Array *array_push_layout(lua_State *L, State *state, const Device *device, DType dtype, int rank,
                         const int64_t *shape) {
    /* In a closing state, a finalizer could otherwise outlive the device that it was lent. */
    (void)state_devices(L, state);
    if (dtype == DTYPE_FLOAT64 && !device->info.float64)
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
    memory_acquire(L, device, array_bytes(array), &array->buffer);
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

static void copy(lua_State *L, Array *to, const Array *from) {
    Error error;
    array_check_live(L, to);
    array_check_live(L, from);
    if (!array_copy(to, from, &error))
        state_raise(L, &error);
}

Array *array_push_clone(lua_State *L, State *state, const Array *array) {
    Array *clone = array_push_new(L, state, array->buffer->device, array->dtype, array->rank, array->shape);
    copy(L, clone, array);
    return clone;
}

Array *array_push_reshaped(lua_State *L, State *state, const Array *array, int rank, const int64_t *shape) {
    Array trial = *array;
    array_check_live(L, array);
    Array *reshaped =
        (array_reshape(&trial, rank, shape) ? array_push_view : array_push_clone)(L, state, array);
    (void)array_reshape(reshaped, rank, shape);
    return reshaped;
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

void array_free_from(lua_State *L, State *state, int first) {
    for (; lua_gettop(L) >= first; lua_pop(L, 1)) {
        Array *array = array_test(L, state, -1);
        if (array) {
            array_free(array);
            array_drop(L, array);
        }
    }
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

static void assign_scalar(lua_State *L, Array *target, int index) {
    Element element;
    Error error;
    element_check(L, index, target->dtype, &element);
    if (!array_fill(target, &element, &error))
        state_raise(L, &error);
}

/* The result borrows the source's buffer. */
static Array stretch(lua_State *L, const Array *source, const Array *target) {
    Array stretched = *source;
    if (!array_broadcast(&stretched, target->rank, target->shape))
        check_fail(L, "cannot assign shape %s to shape %s", shape_text(source->rank, source->shape).text,
                   shape_text(target->rank, target->shape).text);
    return stretched;
}

/* Takes a temporary from the top of the stack. */
static void assign_temporary(lua_State *L, Array *target, Array *temporary) {
    Array stretched = stretch(L, temporary, target);
    copy(L, target, &stretched);
    array_free(temporary);
    lua_pop(L, 1);
}

void array_assign(lua_State *L, State *state, int target_index, int index) {
    target_index = compat_absindex(L, target_index);
    index = compat_absindex(L, index);
    Array *target = array_check(L, state, target_index);
    memory_prepare_write(L, &target->buffer);
    array_check_live(L, target);
    Device *device = target->buffer->device;
    if (lua_istable(L, index)) {
        assign_temporary(L, target, table_push_array(L, state, index, device, target->dtype));
        return;
    }
    if (!array_test(L, state, index)) {
        assign_scalar(L, target, index);
        return;
    }
    const Array *source = array_peek(L, state, index);
    Array stretched = stretch(L, source, target);
    if (array_device(source) != device)
        check_fail(L, "cannot assign an array on %s to one on %s; move it with a:to(device)",
                   array_device(source)->info.id, device->info.id);
    if ((source->dtype == DTYPE_BOOL) != (target->dtype == DTYPE_BOOL))
        check_fail(L, "cannot assign an array of %s to one of %s; convert it with a:astype(dtype)",
                   dtype_table[source->dtype].name, dtype_table[target->dtype].name);
    if (source->pending || source->dtype != target->dtype)
        array_store(L, state, target_index, index);
    else if (array_overlaps(target, source))
        assign_temporary(L, target, array_push_clone(L, state, source));
    else
        copy(L, target, &stretched);
}
