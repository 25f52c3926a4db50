/* The methods that give an array's elements another shape or order, without moving them. */
#include "bind/api/parts.h"
#include "bind/call/lazy.h"
#include "bind/values/array.h"

#include <inttypes.h>

static int transpose(lua_State *L) {
    check_at_most(L, 3, "a:transpose([first, second]), which swaps two dimensions");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    if (lua_isnoneornil(L, 2) && lua_isnoneornil(L, 3)) {
        array_reverse_dimensions(array_push_view(L, state, array));
    } else {
        int first = array_check_dimension(L, 2, array), second = array_check_dimension(L, 3, array);
        array_swap_dimensions(array_push_view(L, state, array), first, second);
    }
    return 1;
}

/* Reads a list of dimensions, of which none comes twice, and gives its length. */
static int read_dimensions(lua_State *L, const Array *array, const char *method, int dimensions[MAX_RANK]) {
    const int count = lua_istable(L, 2) ? check_list_length(L, 2, array->rank) : -1;
    if (count < 0)
        check_fail(L, "a:%s needs a list of dimensions, of which the array has %d", method, array->rank);
    bool is_named[MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        dimensions[i] = array_check_dimension(L, -1, array);
        lua_pop(L, 1);
        if (is_named[dimensions[i]])
            check_fail(L, "a:%s names dimension %d twice", method, dimensions[i] + 1);
        is_named[dimensions[i]] = true;
    }
    return count;
}

static int permute(lua_State *L) {
    check_at_most(L, 2, "a:permute({first, second, ...})");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    int order[MAX_RANK];
    const int count = read_dimensions(L, array, "permute", order);
    if (count != array->rank)
        check_fail(L, "a:permute needs all %d dimensions of the array, got %d", array->rank, count);
    Array *view = array_push_view(L, state, array);
    for (int dimension = 0; dimension < count; dimension++) {
        view->shape[dimension] = array->shape[order[dimension]];
        view->strides[dimension] = array->strides[order[dimension]];
    }
    return 1;
}

static int64_t read_new_size(lua_State *L, int index) {
    int64_t size = 0;
    if (check_is_whole(L, index, &size) && size == -1)
        return size;
    return (int64_t)check_size(L, index, "each size in a shape, but for one -1,");
}

/* One size may be -1, which stands for what the others leave. Gives the rank. */
static int read_new_shape(lua_State *L, const Array *array, int64_t shape[MAX_RANK]) {
    const bool is_number = lua_type(L, 2) == LUA_TNUMBER;
    const int rank = is_number ? 1 : lua_istable(L, 2) ? check_list_length(L, 2, MAX_RANK) : 0;
    if (rank < 1)
        return check_shape(L, 2, shape);
    int unknown = -1;
    for (int dimension = 0; dimension < rank; dimension++) {
        if (is_number)
            lua_pushvalue(L, 2);
        else
            lua_rawgeti(L, 2, dimension + 1);
        shape[dimension] = read_new_size(L, -1);
        lua_pop(L, 1);
        if (shape[dimension] != -1)
            continue;
        if (unknown >= 0)
            check_fail(L, "only one size in a shape can be -1");
        unknown = dimension;
        shape[dimension] = 1;
    }
    const int64_t count = array_count(array), known = shape_count(rank, shape);
    if (unknown < 0 ? known == count : known > 0 && count % known == 0) {
        if (unknown >= 0)
            shape[unknown] = count / known;
        return rank;
    }
    if (unknown >= 0)
        shape[unknown] = -1;
    check_fail(L, "cannot reshape %s to %s: %s", shape_text(array->rank, array->shape).text,
               shape_text(rank, shape).text,
               known < 0                  ? "the shape is too large"
               : known == 0 && count == 0 ? "beside a size of 0, -1 could be any size"
                                          : "the numbers of elements differ");
}

static int reshape(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    int64_t shape[MAX_RANK];
    if (lua_gettop(L) > 2)
        check_fail(L, "a shape of several sizes must be a list: a:reshape({rows, columns})");
    const int rank = read_new_shape(L, array, shape);
    /* The result is a view if strides can express the shape, and else a copy. */
    Array trial = *array;
    Array *reshaped =
        (array_reshape(&trial, rank, shape) ? array_push_view : array_push_clone)(L, state, array);
    (void)array_reshape(reshaped, rank, shape);
    return 1;
}

/* For a shape that differs from the array's only in sizes of 1, which strides can always express. */
static int push_with_shape(lua_State *L, State *state, const Array *array, int rank, const int64_t *shape) {
    (void)array_reshape(array_push_view(L, state, array), rank, shape);
    return 1;
}

static int squeeze(lua_State *L) {
    check_at_most(L, 2, "a:squeeze([dim])");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    int named[MAX_RANK], count = 0;
    if (lua_istable(L, 2))
        count = read_dimensions(L, array, "squeeze", named);
    else if (!lua_isnoneornil(L, 2))
        named[count++] = array_check_dimension(L, 2, array);
    bool drops[MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        if (array->shape[named[i]] != 1)
            check_fail(L, "a:squeeze cannot drop dimension %d of %s, whose size is not 1", named[i] + 1,
                       shape_text(array->rank, array->shape).text);
        drops[named[i]] = true;
    }
    int64_t shape[MAX_RANK] = {1};
    int rank = 0;
    for (int dimension = 0; dimension < array->rank; dimension++) {
        if (lua_isnoneornil(L, 2) ? array->shape[dimension] != 1 : !drops[dimension])
            shape[rank++] = array->shape[dimension];
    }
    return push_with_shape(L, state, array, rank > 0 ? rank : 1, shape);
}

static int unsqueeze(lua_State *L) {
    check_at_most(L, 2, "a:unsqueeze(dim)");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    if (array->rank == MAX_RANK)
        check_fail(L, "a:unsqueeze cannot add to the %d dimensions that an array may have", MAX_RANK);
    const int added = array_check_dimension(L, 2, &(Array){.rank = array->rank + 1});
    int64_t shape[MAX_RANK];
    for (int dimension = 0; dimension <= array->rank; dimension++)
        shape[dimension] = dimension == added ? 1 : array->shape[dimension - (dimension > added)];
    return push_with_shape(L, state, array, array->rank + 1, shape);
}

static int diagonal(lua_State *L) {
    check_at_most(L, 2, "a:diagonal([offset])");
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    const int64_t given = lua_isnoneornil(L, 2) ? 0 : check_integer(L, 2, "the offset of a diagonal");
    if (array->rank < 2)
        check_fail(L, "a:diagonal needs a matrix or a stack of them, got a vector; see a:diag");
    const int rows = array->rank - 2, columns = rows + 1;
    const int64_t offset = max_int64(-array->shape[rows], min_int64(given, array->shape[columns]));
    const int64_t top = max_int64(-offset, 0), left = max_int64(offset, 0);
    const int64_t length = min_int64(array->shape[rows] - top, array->shape[columns] - left);
    Array *view = array_push_view(L, state, array);
    array_slice(view, rows, top, length, 1);
    array_slice(view, columns, left, length, 1);
    view->strides[rows] += view->strides[columns];
    view->rank--;
    return 1;
}

/* The result is an expression and not a view. Kernels read it with strides of 0 all the same, but no write
 * can reach two elements at once, since whatever writes to an expression first computes it. */
static int broadcast_to(lua_State *L) {
    check_at_most(L, 2, "a:broadcast_to(shape)");
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    int64_t shape[MAX_RANK];
    const int rank = check_shape(L, 2, shape);
    Array trial = *array;
    if (rank < array->rank || !array_broadcast(&trial, rank, shape))
        check_fail(L, "cannot broadcast shape %s to shape %s", shape_text(array->rank, array->shape).text,
                   shape_text(rank, shape).text);
    const FormulaStep step = {OPERATION_CONVERT, .dtype = array->dtype, .working = array->dtype, .count = 1};
    Expression *expression = lazy_push(L, state, step, array_device(array), rank, shape);
    lazy_set_argument(L, expression, 0, lazy_operand(L, state, array));
    lazy_bound(L, state);
    return 1;
}

void array_views_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"transpose", transpose},       {"permute", permute},
        {"reshape", reshape},           {"squeeze", squeeze},
        {"unsqueeze", unsqueeze},       {"diagonal", diagonal},
        {"broadcast_to", broadcast_to}, {NULL, NULL},
    };
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
