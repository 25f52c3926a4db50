#include "bind/api/array/operand.h"

#include "bind/call/lazy.h"
#include "bind/values/table.h"

const Array *operand_place(lua_State *L, State *state, int index, Device *device, DType dtype) {
    if (lua_istable(L, index)) {
        table_push_beside(L, state, index, device, dtype, USE_IN_SUMS);
        lua_replace(L, index);
    }
    if (!array_test(L, state, index))
        return NULL;
    const Array *array = array_peek(L, state, index);
    array_check_device(L, array, device, false);
    return array;
}

DType operand_check(lua_State *L, State *state, const char *call) {
    const Array *a = array_peek(L, state, 1);
    const DType first = dtype_computed(a->dtype);
    const Array *b = operand_place(L, state, 2, array_device(a), first);
    if (!b)
        check_fail(L, "%s takes an array or a table, got %s", call, check_describe(L, 2).text);
    if (dtype_table[b->dtype].is_float && first != DTYPE_FLOAT64)
        return dtype_computed(b->dtype);
    return dtype_table[first].is_float ? first : DTYPE_INT64;
}

bool operand_convert(lua_State *L, State *state, int index, DType dtype) {
    const bool differs = array_peek(L, state, index)->dtype != dtype;
    if (differs) {
        lazy_push_converted(L, state, index, dtype);
        lua_replace(L, index);
    }
    (void)array_check(L, state, index);
    return differs;
}

void operand_pack(lua_State *L, State *state, int index, bool *is_temporary) {
    Array *array = array_check(L, state, index);
    array_push_clone(L, state, array);
    if (*is_temporary)
        array_free(array);
    lua_replace(L, index);
    *is_temporary = true;
}

Array *operand_push_packed(lua_State *L, State *state, int index, DType dtype) {
    if (array_peek(L, state, index)->dtype != dtype) {
        lazy_push_converted(L, state, index, dtype);
        return array_check(L, state, -1);
    }
    const Array *array = array_check(L, state, index);
    return array_is_contiguous(array) ? array_push_view(L, state, array) : array_push_clone(L, state, array);
}
