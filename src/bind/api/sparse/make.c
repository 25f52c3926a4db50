/* gpu.sparse */
#include "bind/api/parts.h"
#include "bind/api/sparse/sparse.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SHAPE = 1, ROWS, COLUMNS, VALUES, PLACEMENT };

static const char *const NAMES[] = {[ROWS] = "rows", [COLUMNS] = "cols", [VALUES] = "values"};

static _Noreturn void refuse_list(lua_State *L, int index) {
    int64_t first_absent = 1;
    for (; compat_rawgeti(L, index, first_absent) != LUA_TNIL; lua_pop(L, 1))
        first_absent++;
    check_fail(L, "gpu.sparse: %s must be a list from 1 up, and has other keys or a hole at [%" PRId64 "]",
               NAMES[index], first_absent);
}

static int32_t length_of(lua_State *L, State *state, int index) {
    if (lua_istable(L, index)) {
        const int length = check_list_length(L, index, SPARSE_MAX_SIZE);
        if (length < 0)
            refuse_list(L, index);
        if (luaL_getmetafield(L, index, "__len"))
            check_fail(L, "gpu.sparse: %s has a __len metamethod; copy its elements into a plain table",
                       NAMES[index]);
        return length;
    }
    if (!array_test(L, state, index))
        check_fail(L, "gpu.sparse(shape, rows, cols, values) needs a list or an array for %s, got %s",
                   NAMES[index], check_describe(L, index).text);
    const Array *array = array_peek(L, state, index);
    if (array->dtype == DTYPE_BOOL)
        check_fail(L, "gpu.sparse: %s must hold numbers, and is an array of bool", NAMES[index]);
    if (array_count(array) > SPARSE_MAX_SIZE)
        check_fail(L, "gpu.sparse: %s has more elements than the limit of %d", NAMES[index], SPARSE_MAX_SIZE);
    return (int32_t)array_count(array);
}

static void read_numbers(lua_State *L, State *state, int index, int32_t count, double *numbers) {
    if (!lua_istable(L, index)) {
        sparse_read_floats(L, state, array_check(L, state, index), numbers);
        return;
    }
    for (int32_t at = 0; at < count; at++, lua_pop(L, 1)) {
        if (compat_rawgeti(L, index, at + 1) != LUA_TNUMBER)
            check_fail(L, "gpu.sparse: %s[%d] must be a number, got %s", NAMES[index], at + 1,
                       check_describe(L, -1).text);
        numbers[at] = lua_tonumber(L, -1);
    }
}

typedef struct EntryText {
    char text[16 * MAX_RANK];
} EntryText;

static EntryText place_of(lua_State *L, State *state, int index, int32_t at) {
    const Array *array = array_test(L, state, index);
    const int rank = array ? array->rank : 1;
    EntryText place = {""};
    for (int dimension = 0, used = 0; dimension < rank; dimension++) {
        const int64_t along = array ? at / product_of(rank - 1 - dimension, array->shape + dimension + 1) %
                                          array->shape[dimension]
                                    : at;
        used += snprintf(place.text + used, sizeof place.text - (size_t)used, "[%" PRId64 "]", along + 1);
    }
    return place;
}

static _Noreturn void refuse_position(lua_State *L, State *state, int index, int32_t at, double number,
                                      int64_t size) {
    lua_pushnumber(L, number);
    check_fail(L, "gpu.sparse: %s%s is %s, and must be an integer in 1..%" PRId64, NAMES[index],
               place_of(L, state, index, at).text, check_describe(L, -1).text, size);
}

/* The triplets' values serve as room for the numbers. */
static void read_positions(lua_State *L, State *state, int index, const Triplets *triplets, int64_t size,
                           int32_t *positions) {
    read_numbers(L, state, index, triplets->count, triplets->values);
    for (int32_t at = 0; at < triplets->count; at++) {
        const double number = triplets->values[at];
        if (!(number >= 1 && number <= (double)size) || (int32_t)number != number)
            refuse_position(L, state, index, at, number, size);
        positions[at] = (int32_t)number - 1;
    }
}

static bool is_dtype_given(lua_State *L) {
    if (!lua_istable(L, PLACEMENT))
        return !lua_isnil(L, PLACEMENT);
    lua_pushliteral(L, "dtype");
    lua_rawget(L, PLACEMENT);
    const bool is_given = !lua_isnil(L, -1);
    lua_pop(L, 1);
    return is_given;
}

/* False if that value is a float. `values` holds the elements of an array of int64 as they are. */
static bool find_integer(lua_State *L, const Array *array, const double *values, int32_t at,
                         int64_t *integer) {
    if (!array) {
        (void)compat_rawgeti(L, VALUES, at + 1);
        const bool is_integer = compat_as_integer(L, -1, integer);
        lua_pop(L, 1);
        return is_integer;
    }
    if (array->dtype == DTYPE_INT64)
        memcpy(integer, &values[at], sizeof *integer);
    else if (dtype_table[array->dtype].is_integer)
        *integer = (int64_t)values[at];
    return dtype_table[array->dtype].is_integer;
}

/* An integer is rounded only to a dtype that was asked for. */
static void read_values(lua_State *L, State *state, DType dtype, Triplets *triplets) {
    const Array *array = lua_istable(L, VALUES) ? NULL : array_check(L, state, VALUES);
    if (array && array->dtype == DTYPE_INT64)
        array_download(L, state, array, triplets->values);
    else
        read_numbers(L, state, VALUES, triplets->count, triplets->values);
    const bool may_round = is_dtype_given(L);
    triplets->keeps_integers = !may_round;
    for (int32_t at = 0; at < triplets->count; at++) {
        int64_t integer = 0;
        if (!find_integer(L, array, triplets->values, at, &integer))
            triplets->keeps_integers = false;
        else if (!sparse_convert_integer(integer, dtype, &triplets->values[at]) && !may_round)
            check_fail(L, "gpu.sparse: values%s is %" PRId64 ", and " SPARSE_LOSES_DIGITS,
                       place_of(L, state, VALUES, at).text, integer, dtype_table[dtype].name,
                       dtype_table[dtype].name);
    }
}

static int create(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, PLACEMENT, "gpu.sparse(shape, rows, cols, values, {dtype =, device =})");
    int64_t shape[MAX_RANK];
    if (!lua_istable(L, SHAPE) || check_list_length(L, SHAPE, 2) != 2)
        check_fail(L, "gpu.sparse needs the shape {rows, columns} first");
    for (int i = 0; i < 2; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, SHAPE, i + 1);
        shape[i] = (int64_t)check_size(L, -1, "each size in a shape");
        if (shape[i] > SPARSE_MAX_SIZE)
            check_fail(L, "a sparse matrix has at most %d rows and columns, not %" PRId64, SPARSE_MAX_SIZE,
                       shape[i]);
    }
    const int32_t count = length_of(L, state, ROWS);
    const int32_t columns = length_of(L, state, COLUMNS), values = length_of(L, state, VALUES);
    if (columns != count || values != count)
        check_fail(L,
                   "gpu.sparse: rows, cols and values must be equally long, and have %d, %d and %d elements",
                   count, columns, values);
    Device *device = array_test(L, state, VALUES) ? array_device(array_peek(L, state, VALUES)) : NULL;
    const DType dtype = array_check_placement(L, state, PLACEMENT, &device);
    if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64)
        check_fail(L, "a sparse matrix holds float32 or float64, not %s", dtype_table[dtype].name);

    lua_settop(L, PLACEMENT);
    SparseScratch *scratch = sparse_push_scratch(L);
    Triplets *triplets = &scratch->triplets;
    Error error;
    if (!triplets_create(triplets, count, &error))
        state_raise(L, &error);
    triplets->count = count;
    read_positions(L, state, ROWS, triplets, shape[0], triplets->rows);
    read_positions(L, state, COLUMNS, triplets, shape[1], triplets->columns);
    read_values(L, state, dtype, triplets);
    if (!csr_from_triplets(&scratch->matrix, (int32_t)shape[0], (int32_t)shape[1], triplets, dtype, &error))
        check_fail(L, "gpu.sparse: %s", error.message);
    triplets_free(triplets);
    sparse_push(L, state, device, dtype, &scratch->matrix);
    sparse_clear_scratch(scratch);
    return 1;
}

void sparse_make_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"sparse", create}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
