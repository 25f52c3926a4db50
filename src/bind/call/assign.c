#include "bind/call/assign.h"

#include "bind/call/lazy.h"
#include "bind/core/memory.h"
#include "bind/values/element.h"
#include "bind/values/table.h"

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
    array_copy_live(L, target, &stretched);
    array_free(temporary);
    lua_pop(L, 1);
}

static void check_source(lua_State *L, const Array *source, const Array *target) {
    const Device *device = array_device(target);
    if (array_device(source) != device)
        check_fail(L, "cannot assign an array on %s to one on %s; move it with a:to(device)",
                   array_device(source)->info.id, device->info.id);
    if ((source->dtype == DTYPE_BOOL) != (target->dtype == DTYPE_BOOL))
        check_fail(L, "cannot assign an array of %s to one of %s; convert it with a:astype(dtype)",
                   dtype_table[source->dtype].name, dtype_table[target->dtype].name);
}

void array_prepare_assign(lua_State *L, State *state, int target_index, int index, Preparation *preparation) {
    const Array *target = array_peek(L, state, target_index);
    /* These are uploaded or filled in. */
    if (lua_istable(L, index) || lua_isboolean(L, index) || lua_type(L, index) == LUA_TNUMBER)
        return;
    const Array *source = array_peek(L, state, index);
    (void)stretch(L, source, target);
    check_source(L, source, target);
    if (source->pending || source->dtype != target->dtype) {
        array_force(L, state, target);
        array_store(L, state, target_index, index, preparation);
    }
}

void array_write(lua_State *L, State *state, int target_index, const void *from) {
    Array *target = array_check(L, state, target_index);
    memory_prepare_write(L, state, &target->buffer);
    array_check_live(L, target);
    if (!array_is_contiguous(target)) {
        Array *packed =
            array_push_new(L, state, array_device(target), target->dtype, target->rank, target->shape);
        array_upload(L, packed, from);
        assign_temporary(L, target, packed);
        return;
    }
    Error error;
    if (!buffer_write(target->buffer, array_byte_offset(target), array_bytes(target), from, &error))
        state_raise(L, &error);
}

void array_assign(lua_State *L, State *state, int target_index, int index) {
    target_index = compat_absindex(L, target_index);
    index = compat_absindex(L, index);
    Array *target = array_check(L, state, target_index);
    memory_prepare_write(L, state, &target->buffer);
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
    check_source(L, source, target);
    if (source->pending || source->dtype != target->dtype)
        array_store(L, state, target_index, index, NULL);
    else if (array_overlaps(target, source))
        assign_temporary(L, target, array_push_clone(L, state, source));
    else
        array_copy_live(L, target, &stretched);
}
