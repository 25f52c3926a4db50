#include "bind/api/array/operand.h"

#include "bind/call/lazy.h"
#include "bind/values/table.h"

DType operand_check(lua_State *L, State *state, const char *call) {
    const Array *a = array_peek(L, state, 1);
    Device *device = array_device(a);
    const DType first = a->dtype;
    const bool has_floats = dtype_table[first].is_float;
    if (lua_istable(L, 2)) {
        table_push_beside(L, state, 2, device, first, USE_IN_SUMS);
        lua_replace(L, 2);
    }
    if (!array_test(L, state, 2))
        check_fail(L, "%s takes an array or a table, got %s", call, check_describe(L, 2).text);
    const Array *b = array_peek(L, state, 2);
    array_check_device(L, b, device, false);
    if (dtype_table[b->dtype].is_float && first != DTYPE_FLOAT64)
        return b->dtype;
    return has_floats ? first : DTYPE_INT64;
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
