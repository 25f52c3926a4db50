/* a:sort and a:argsort. */
#include "algorithms/sort/sort.h"
#include "bind/api/parts.h"
#include "bind/call/call.h"
#include "bind/core/operation.h"
#include "bind/values/array.h"

/* Reads a dimension or {dim =, descending =}, and gives the dimension. */
static int read_options(lua_State *L, const Array *array, const char *method, bool *descending) {
    int dimension = array->rank - 1;
    if (lua_isnoneornil(L, 2))
        return dimension;
    if (lua_type(L, 2) == LUA_TNUMBER)
        return array_check_dimension(L, 2, array);
    check_plain_options(L, 2, "a:", method);
    for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
        if (check_is_text(L, -2, "dim"))
            dimension = array_check_dimension(L, -1, array);
        else if (check_is_text(L, -2, "descending"))
            *descending = check_flag(L, -1, "descending");
        else
            check_refuse_option(L, "a:", method);
    }
    return dimension;
}

/* Leaves the scratch arrays on the stack, freed. */
static void run_with_scratch(lua_State *L, State *state, Sort *sort) {
    Array *scratch[SORT_SCRATCH_COUNT];
    int count = 0;
    for (int i = 0; i < SORT_SCRATCH_COUNT; i++) {
        const int64_t *bytes = &sort->plan.scratch_bytes[i];
        if (*bytes > 0) {
            scratch[count] = array_push_new(L, state, sort->result->buffer->device, DTYPE_UINT8, 1, bytes);
            sort->scratch[i] = scratch[count++]->buffer;
        }
    }
    Error error;
    const bool ok = sort_run(sort, &error);
    while (count > 0)
        array_free(scratch[--count]);
    if (!ok)
        state_raise(L, &error);
}

/* Sorts each row of the last dimension. */
static Array *push_sorted_rows(lua_State *L, State *state, const Array *array, SortRequest request) {
    Device *device = array->buffer->device;
    request.schedule = schedule_for_device(state->run->forced, device);
    const bool is_empty = array_count(array) == 0;
    Sort sort = {0};
    Error error;
    if (!is_empty && !sort_plan(device, array, request, &sort.plan, &error))
        state_raise(L, &error);
    Array *source = array_push_packed(L, state, array);
    sort.source = source;
    const DType dtype = request.gives_positions ? DTYPE_INT64 : array->dtype;
    sort.result = array_push_new(L, state, device, dtype, array->rank, array->shape);
    const int result = lua_gettop(L);
    if (!is_empty)
        run_with_scratch(L, state, &sort);
    array_free(source);
    lua_settop(L, result);
    return sort.result;
}

static int push_sorted(lua_State *L, const char *method, bool gives_positions) {
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    SortRequest request = {.gives_positions = gives_positions};
    const int dimension = read_options(L, array, method, &request.descending), last = array->rank - 1;
    Array *rows = array_push_view(L, state, array);
    array_swap_dimensions(rows, dimension, last);
    Array *sorted = push_sorted_rows(L, state, rows, request);
    array_release(rows);
    if (dimension != last) {
        array_swap_dimensions(sorted, dimension, last);
        (void)array_push_clone(L, state, sorted);
        array_free(sorted);
    }
    return 1;
}

static int sort_values(lua_State *L) {
    check_at_most(L, 2, "a:sort([dim or options])");
    return push_sorted(L, "sort", false);
}

static int sort_positions(lua_State *L) {
    check_at_most(L, 2, "a:argsort([dim or options])");
    return push_sorted(L, "argsort", true);
}

void array_sort_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"sort", sort_values}, {"argsort", sort_positions}, {NULL, NULL}};
    operation_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
