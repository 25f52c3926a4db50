#include "bind/array.h"

#include "bind/element.h"
#include "bind/memory.h"
#include "bind/table.h"

void array_check_live(lua_State *L, const Array *array) {
    if (array_is_freed(array))
        check_fail(L, "attempt to use an array that has been freed");
}

Array *array_check(lua_State *L, State *state, int index) {
    Array *array = array_test(L, state, index);
    if (!array)
        check_fail(L, "expected an array, got %s", check_describe(L, index).text);
    array_check_live(L, array);
    return array;
}

static Array *push_blank(lua_State *L, State *state) {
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
    if (count < 0 || (uint64_t)count > SIZE_MAX / sizeof(Element)) {
        char text[SHAPE_TEXT_SIZE];
        shape_format(text, sizeof text, rank, shape);
        check_fail(L, "the shape %s is too large for an array", text);
    }
    Array *array = push_blank(L, state);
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
    Array *view = push_blank(L, state);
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

void array_free(Array *array) {
    if (array->buffer && !array->is_view)
        buffer_discard(array->buffer);
    array_release(array);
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
    if (!array_broadcast(&stretched, target->rank, target->shape)) {
        char from[SHAPE_TEXT_SIZE], to[SHAPE_TEXT_SIZE];
        shape_format(from, sizeof from, source->rank, source->shape);
        shape_format(to, sizeof to, target->rank, target->shape);
        check_fail(L, "cannot assign shape %s to shape %s", from, to);
    }
    return stretched;
}

/* Takes a temporary from the top of the stack. */
static void assign_temporary(lua_State *L, Array *target, Array *temporary) {
    Array stretched = stretch(L, temporary, target);
    copy(L, target, &stretched);
    array_free(temporary);
    lua_pop(L, 1);
}

static void assign_converted(lua_State *L, State *state, int target_index, int index) {
    state_push_hook(L, state, "convert");
    lua_pushvalue(L, target_index);
    lua_pushvalue(L, index);
    lua_call(L, 2, 0);
}

void array_assign(lua_State *L, State *state, int target_index, int index) {
    target_index = compat_absindex(L, target_index);
    index = compat_absindex(L, index);
    Array *target = array_check(L, state, target_index);
    Device *device = target->buffer->device;
    if (lua_istable(L, index)) {
        assign_temporary(L, target, table_push_array(L, state, index, device, target->dtype, DTYPE_NONE));
        return;
    }
    if (!array_test(L, state, index)) {
        assign_scalar(L, target, index);
        return;
    }
    const Array *source = array_check(L, state, index);
    Array stretched = stretch(L, source, target);
    if (source->buffer->device != device)
        check_fail(L, "cannot assign an array on %s to one on %s; move it with a:to(device)",
                   source->buffer->device->info.id, device->info.id);
    if ((source->dtype == DTYPE_BOOL) != (target->dtype == DTYPE_BOOL))
        check_fail(L, "cannot assign an array of %s to one of %s; convert it with a:astype(dtype)",
                   dtype_table[source->dtype].name, dtype_table[target->dtype].name);
    if (source->dtype != target->dtype)
        assign_converted(L, state, target_index, index);
    else if (array_overlaps(target, source))
        assign_temporary(L, target, array_push_clone(L, state, source));
    else
        copy(L, target, &stretched);
}
