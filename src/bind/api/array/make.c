/* The constructors that need no kernel. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/values/array.h"
#include "bind/values/table.h"

#include <string.h>

/* What a constructor's last argument chose: NULL and DTYPE_NONE where it chose nothing. */
typedef struct Recipient {
    Device *device;
    DType dtype;
} Recipient;

static Recipient check_placement(lua_State *L, State *state, int index) {
    Recipient placement = {.dtype = DTYPE_NONE};
    if (!lua_istable(L, index)) {
        if (!lua_isnoneornil(L, index))
            placement.dtype = check_dtype(L, index);
        return placement;
    }
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : NULL;
        if (!name)
            check_fail(L, "the options dtype and device go by name, and this table has the key %s",
                       check_describe(L, -2).text);
        if (strcmp(name, "dtype") == 0)
            placement.dtype = check_dtype(L, -1);
        else if (strcmp(name, "device") == 0)
            placement.device = state_check_device(L, state, -1);
        else
            check_fail(L, "unknown option '%.80s': the options are dtype and device", name);
    }
    return placement;
}

/* No number stands for a boolean, so booleans are the exception to the default dtype. */
static Recipient complete(lua_State *L, State *state, Recipient placement, bool holds_booleans) {
    if (!placement.device)
        placement.device = state_current_device(L, state);
    if (placement.dtype == DTYPE_NONE)
        placement.dtype = holds_booleans ? DTYPE_BOOL : state_default_dtype(state, placement.device);
    return placement;
}

DType array_check_placement(lua_State *L, State *state, int index, Device **device) {
    Recipient placement = check_placement(L, state, index);
    placement.device = placement.device ? placement.device : *device;
    placement = complete(L, state, placement, false);
    *device = placement.device;
    return placement.dtype;
}

static Array *push_shaped(lua_State *L, State *state, int shape_index, int options_index,
                          bool holds_booleans) {
    int64_t shape[MAX_RANK];
    int rank = check_shape(L, shape_index, shape);
    Recipient placement = complete(L, state, check_placement(L, state, options_index), holds_booleans);
    return array_push_new(L, state, placement.device, placement.dtype, rank, shape);
}

static int empty(lua_State *L) {
    check_at_most(L, 2, "gpu.empty(shape [, options])");
    (void)push_shaped(L, state_get(L), 1, 2, false);
    return 1;
}

static int constant(lua_State *L, int value) {
    State *state = state_get(L);
    if (push_shaped(L, state, 1, 2, false)->dtype == DTYPE_BOOL)
        lua_pushboolean(L, value);
    else
        lua_pushinteger(L, value);
    array_assign(L, state, -2, -1);
    lua_pop(L, 1);
    return 1;
}

static int zeros(lua_State *L) {
    check_at_most(L, 2, "gpu.zeros(shape [, options])");
    return constant(L, 0);
}

static int ones(lua_State *L) {
    check_at_most(L, 2, "gpu.ones(shape [, options])");
    return constant(L, 1);
}

static int full(lua_State *L) {
    check_at_most(L, 3, "gpu.full(shape, value [, options])");
    State *state = state_get(L);
    if (lua_type(L, 2) != LUA_TNUMBER && !lua_isboolean(L, 2))
        check_fail(L, "gpu.full(shape, v) needs a number or a boolean, got %s", check_describe(L, 2).text);
    (void)push_shaped(L, state, 1, 3, lua_isboolean(L, 2));
    array_assign(L, state, -1, 2);
    return 1;
}

static int from_array(lua_State *L, State *state) {
    const Array *source = array_check(L, state, 1);
    Recipient placement = check_placement(L, state, 2);
    if (!placement.device)
        placement.device = source->buffer->device;
    placement = complete(L, state, placement, source->dtype == DTYPE_BOOL);
    (void)array_push_new(L, state, placement.device, placement.dtype, source->rank, source->shape);
    array_assign(L, state, -1, 1);
    return 1;
}

static int from_table(lua_State *L) {
    check_at_most(L, 2, "gpu.array(source [, options])");
    State *state = state_get(L);
    if (array_test(L, state, 1))
        return from_array(L, state);
    if (!lua_istable(L, 1))
        check_fail(L, "gpu.array needs a table or an array, got %s", check_describe(L, 1).text);
    const Recipient given = check_placement(L, state, 2);
    const Recipient placement = complete(L, state, given, table_holds_booleans(L, 1));
    if (given.dtype == DTYPE_NONE)
        (void)table_push_unasked(L, state, 1, placement.device, placement.dtype);
    else
        (void)table_push_array(L, state, 1, placement.device, placement.dtype);
    return 1;
}

static int from_bytes(lua_State *L) {
    check_at_most(L, 3, "gpu.frombytes(bytes, shape [, options])");
    if (lua_type(L, 1) != LUA_TSTRING)
        check_fail(L, "gpu.frombytes needs a string, got %s", check_describe(L, 1).text);
    State *state = state_get(L);
    int64_t shape[MAX_RANK];
    int rank = check_shape(L, 2, shape);
    Recipient placement = complete(L, state, check_placement(L, state, 3), false);
    Array layout;
    array_describe(&layout, placement.dtype, rank, shape);
    size_t size = 0;
    const char *bytes = lua_tolstring(L, 1, &size);
    if (size != array_bytes(&layout))
        check_fail(L, "shape %s of %s takes %zu bytes, and the string has %zu", shape_text(rank, shape).text,
                   dtype_table[layout.dtype].name, array_bytes(&layout), size);
    array_upload(L, array_push_new(L, state, placement.device, placement.dtype, rank, shape), bytes);
    return 1;
}

static int is_array(lua_State *L) {
    check_at_most(L, 1, "gpu.is_array(value)");
    lua_pushboolean(L, array_test(L, state_get(L), 1) != NULL);
    return 1;
}

static int default_dtype(lua_State *L) {
    check_at_most(L, 1, "gpu.default_dtype([dtype])");
    State *state = state_get(L);
    if (lua_isnoneornil(L, 1)) {
        lua_pushstring(L, dtype_table[state_default_dtype(state, state_current_device(L, state))].name);
        return 1;
    }
    DType dtype = check_dtype(L, 1);
    if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64)
        check_fail(L, "the default dtype must be float32 or float64, not %s", dtype_table[dtype].name);
    state->chosen_dtype = dtype;
    return 0;
}

void array_make_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"array", from_table},  {"empty", empty},
        {"zeros", zeros},       {"ones", ones},
        {"full", full},         {"frombytes", from_bytes},
        {"is_array", is_array}, {"default_dtype", default_dtype},
        {NULL, NULL},
    };
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
