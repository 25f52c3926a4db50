/* gpu.cg: its arguments and results. */
#include "bind/api/sparse/solver.h"
#include "bind/call/assign.h"

#include "algorithms/sparse/inspect.h"
#include "base/number.h"
#include "bind/api/parts.h"
#include "bind/core/field.h"
#include "bind/values/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define INFO_METATABLE "gpu.cg_info"

enum { MATRIX = 1, RIGHT_SIDE, OPTIONS, GUESS, PRECONDITIONER };

static MapKind check_preconditioner(lua_State *L) {
    if (lua_isfunction(L, -1))
        return MAP_FUNCTION;
    if (!check_is_text(L, -1, "jacobi") && !check_is_text(L, -1, "amg"))
        check_fail(L, "the option 'precondition' must be \"jacobi\", \"amg\" or a function, got %s",
                   check_describe(L, -1).text);
    return check_is_text(L, -1, "jacobi") ? MAP_JACOBI : MAP_MULTIGRID;
}

static void read_option(Solver *solver) {
    lua_State *L = solver->L;
    if (check_is_text(L, -2, "x0")) {
        solver->has_guess = true;
        lua_pushvalue(L, -1);
        lua_replace(L, GUESS);
    } else if (check_is_text(L, -2, "precondition")) {
        solver->preconditioner = (LinearMap){check_preconditioner(L), PRECONDITIONER};
        lua_pushvalue(L, -1);
        lua_replace(L, PRECONDITIONER);
    } else if (check_is_text(L, -2, "tolerance")) {
        solver->tolerance = lua_tonumber(L, -1);
        if (lua_type(L, -1) != LUA_TNUMBER || !(solver->tolerance >= 0) || isinf(solver->tolerance))
            check_fail(L, "the option 'tolerance' must be a finite number from 0 up, got %s",
                       check_describe(L, -1).text);
    } else if (check_is_text(L, -2, "max_iterations")) {
        solver->max_iterations = (int64_t)check_size(L, -1, "the option 'max_iterations'");
    } else {
        check_fail(L,
                   "unknown option %s for gpu.cg, which takes x0, tolerance, max_iterations and precondition",
                   check_describe(L, -2).text);
    }
}

static void note_placement(Solver *solver, Device *device, DType dtype) {
    solver->device = device;
    if (dtype_table[dtype].is_float && solver->dtype != DTYPE_FLOAT64)
        solver->dtype = dtype;
}

static const char *const NAMES[] = {[MATRIX] = "A", [RIGHT_SIDE] = "b", [GUESS] = "x0"};

static void note_array(Solver *solver, int place, const Array *array) {
    if (array->dtype == DTYPE_BOOL)
        check_fail(solver->L, "gpu.cg: %s must hold numbers, and is an array of bool", NAMES[place]);
    note_placement(solver, array_device(array), place == GUESS ? DTYPE_BOOL : array->dtype);
}

/* A and b choose the device and the dtype. Tables then become arrays, which may widen that dtype. */
static void place_arguments(Solver *solver) {
    lua_State *L = solver->L;
    State *state = solver->state;
    if (solver->matrix.kind == MAP_SPARSE)
        note_placement(solver, sparse_check(L, state, MATRIX)->device, sparse_check(L, state, MATRIX)->dtype);
    int places[3], count = 0;
    if (solver->matrix.kind == MAP_DENSE)
        places[count++] = MATRIX;
    places[count++] = RIGHT_SIDE;
    if (solver->has_guess)
        places[count++] = GUESS;
    for (const int *place = places; place < places + count; place++) {
        if (lua_istable(L, *place))
            continue;
        if (!array_test(L, state, *place))
            check_fail(L, "gpu.cg: %s must be %san array or a table, got %s", NAMES[*place],
                       *place == MATRIX ? "a sparse matrix, a function, " : "",
                       check_describe(L, *place).text);
        const Array *array = array_peek(L, state, *place);
        array_check_device(L, array, solver->device, false);
        note_array(solver, *place, array);
    }
    solver->device = solver->device ? solver->device : state_current_device(L, state);
    solver->dtype = solver->dtype != DTYPE_NONE ? solver->dtype : state_default_dtype(state, solver->device);
    solver->wide = solver->device->info.target.has_float64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    /* A table that comes later may widen the dtype, and those before it must not have been rounded then. */
    const int top = lua_gettop(L);
    for (DType uploaded = DTYPE_NONE; uploaded != solver->dtype;) {
        uploaded = solver->dtype;
        lua_settop(L, top);
        for (const int *place = places; place < places + count; place++) {
            if (lua_istable(L, *place))
                note_array(solver, *place,
                           table_push_beside(L, state, *place, solver->device, uploaded, USE_IN_SUMS));
            else
                lua_pushvalue(L, *place);
        }
    }
    while (count > 0)
        lua_replace(L, places[--count]);
}

static void check_shapes(const Solver *solver) {
    lua_State *L = solver->L;
    const Array *b = &solver->layout;
    const ShapeText of_b = shape_text(b->rank, b->shape);
    const Array *guess = solver->has_guess ? array_peek(L, solver->state, GUESS) : b;
    if (!array_has_shape(guess, b->rank, b->shape))
        check_fail(L, "gpu.cg: x0 must have the shape of b, %s, got %s", of_b.text,
                   shape_text(guess->rank, guess->shape).text);
    if (solver->matrix.kind == MAP_FUNCTION)
        return;
    const Sparse *sparse = sparse_test(L, solver->state, MATRIX);
    const Array matrix = sparse ? (Array){.rank = 2, .shape = {sparse->height, sparse->width}}
                                : *array_check(L, solver->state, MATRIX);
    const ShapeText of_matrix = shape_text(matrix.rank, matrix.shape);
    if (matrix.rank != 2 || matrix.shape[0] != matrix.shape[1])
        check_fail(L, "gpu.cg: A must be a square matrix, and has the shape %s", of_matrix.text);
    if (matrix.shape[0] != array_count(b))
        check_fail(L, "gpu.cg: A has the shape %s, so b needs %" PRId64 " elements, and has the shape %s",
                   of_matrix.text, matrix.shape[0], of_b.text);
}

/* Of the diagonal in the scratch's bytes. A zero belongs to an empty row, which is left alone. */
static void push_reciprocals(const Solver *solver, SparseScratch *scratch, DType dtype) {
    double *diagonal = scratch->bytes;
    Error error;
    for (int64_t row = 0; row < solver->spread.count; row++) {
        if (!inspect_diagonal(row, diagonal[row], dtype, &error))
            check_fail(solver->L, "gpu.cg: %s", error.message);
        diagonal[row] = diagonal[row] > 0 ? 1 / diagonal[row] : 0;
    }
    sparse_push_floats(solver->L, solver->state, solver->device, dtype, diagonal, solver->spread.count);
    sparse_clear_scratch(scratch);
}

/* A sparse matrix is inspected once, and keeps its Jacobi weights from then on. */
static void push_sparse_weights(const Solver *solver) {
    lua_State *L = solver->L;
    if (sparse_push_kept(L, MATRIX, "weights"))
        return;
    Sparse *matrix = sparse_check(L, solver->state, MATRIX);
    SparseScratch *scratch = sparse_push_scratch(L);
    Error error;
    sparse_download(L, solver->state, MATRIX, &scratch->matrix);
    if (!inspect_entries(&scratch->matrix, matrix->dtype, &error)) {
        sparse_clear_scratch(scratch);
        check_fail(L, "gpu.cg: %s", error.message);
    }
    matrix->annuls_constants = inspect_annuls_constants(&scratch->matrix, matrix->dtype);
    sparse_add_bands(L, solver->state, MATRIX, scratch);
    double *diagonal = sparse_scratch_bytes(L, scratch, matrix->height, sizeof *diagonal);
    for (int32_t row = 0; row < matrix->height; row++)
        diagonal[row] = csr_element(&scratch->matrix, row, row);
    push_reciprocals(solver, scratch, matrix->dtype);
    lua_pushvalue(L, -1);
    sparse_keep(L, MATRIX, "weights");
}

static void push_dense_weights(const Solver *solver) {
    lua_State *L = solver->L;
    SparseScratch *scratch = sparse_push_scratch(L);
    Array *diagonal = array_push_view(L, solver->state, array_check(L, solver->state, MATRIX));
    diagonal->strides[0] += diagonal->strides[1];
    diagonal->rank = 1;
    sparse_read_floats(L, solver->state, diagonal,
                       sparse_scratch_bytes(L, scratch, solver->spread.count, sizeof(double)));
    push_reciprocals(solver, scratch, solver->dtype);
}

static void prepare_maps(Solver *solver) {
    LinearMap *preconditioner = &solver->preconditioner;
    if (solver->matrix.kind == MAP_SPARSE)
        push_sparse_weights(solver);
    else if (solver->matrix.kind == MAP_DENSE)
        push_dense_weights(solver);
    if (preconditioner->kind == MAP_JACOBI)
        preconditioner->value = lua_gettop(solver->L);
    if (preconditioner->kind == MAP_MULTIGRID) {
        preconditioner->value = lua_gettop(solver->L) + 1;
        solver_multigrid_prepare(solver);
    }
}

static void reshape(const Solver *solver, int index, int rank, const int64_t *shape) {
    (void)array_reshape(array_check(solver->L, solver->state, index), rank, shape);
}

/* b is copied, so that nothing that a function does can change it. */
static Outcome solve(Solver *solver) {
    lua_State *L = solver->L;
    const Array *layout = &solver->layout;
    const int64_t count = array_count(layout);
    const Sparse *sparse = sparse_test(L, solver->state, MATRIX);
    solver->spread = spread_plan(solver->state, solver->device, count, sparse ? sparse->count : count);
    lua_newtable(L);
    solver->owned = lua_gettop(L);
    solver->b = solver_push_array(solver, solver->dtype, layout->rank, layout->shape);
    array_assign(L, solver->state, solver->b, RIGHT_SIDE);
    reshape(solver, solver->b, 1, &count);
    reshape(solver, solver->x, 1, &count);
    prepare_maps(solver);
    const Outcome outcome = solver_iterate(solver);
    reshape(solver, solver->x, layout->rank, layout->shape);
    for (lua_pushnil(L); lua_next(L, solver->owned); lua_pop(L, 1))
        array_free(array_test(L, solver->state, -1));
    return outcome;
}

static void push_message(const Solver *solver, Outcome outcome) {
    char text[512];
    const int used = snprintf(
        text, sizeof text, "gpu.cg %s: the residual is %s after %" PRId64 " iteration%s",
        outcome.ending == ENDING_CONVERGED ? "converged" : "did not converge",
        number_short_text(outcome.residual).text, outcome.iterations, outcome.iterations == 1 ? "" : "s");
    if (outcome.ending == ENDING_LIMIT)
        (void)snprintf(text + used, sizeof text - (size_t)used,
                       ", and the tolerance is %s; raise max_iterations, or precondition",
                       number_short_text(solver->tolerance).text);
    else if (outcome.ending == ENDING_STALLED && outcome.residual > 0.1)
        (void)snprintf(text + used, sizeof text - (size_t)used,
                       ", and has stopped falling: the matrix is singular in %s, and b is outside its range",
                       dtype_table[solver->dtype].name);
    else if (outcome.ending == ENDING_STALLED)
        (void)snprintf(text + used, sizeof text - (size_t)used,
                       ", and has stopped falling in %s; raise the tolerance from %s%s",
                       dtype_table[solver->dtype].name, number_short_text(solver->tolerance).text,
                       solver->dtype == DTYPE_FLOAT32 ? ", or use float64" : "");
    lua_pushstring(solver->L, text);
}

static int push_results(const Solver *solver, Outcome outcome) {
    lua_State *L = solver->L;
    const bool converged = outcome.ending == ENDING_CONVERGED;
    lua_settop(L, solver->x);
    if (!converged)
        lua_pushnil(L);
    lua_createtable(L, 0, 5);
    field_set_integer(L, "iterations", outcome.iterations);
    field_set_number(L, "residual", outcome.residual);
    lua_pushboolean(L, converged);
    lua_setfield(L, -2, "converged");
    push_message(solver, outcome);
    lua_setfield(L, -2, "message");
    if (!converged) {
        lua_pushvalue(L, solver->x);
        lua_setfield(L, -2, "estimate");
    }
    luaL_getmetatable(L, INFO_METATABLE);
    lua_setmetatable(L, -2);
    return 2;
}

static int conjugate_gradients(lua_State *L) {
    State *state = state_get(L);
    Solver solver = {L, state, .dtype = DTYPE_NONE, .tolerance = -1, .max_iterations = -1};
    check_no_more(L, OPTIONS, "gpu.cg(A, b, {x0 =, tolerance =, max_iterations =, precondition =})");
    lua_settop(L, PRECONDITIONER);
    solver.matrix = (LinearMap){sparse_test(L, state, MATRIX) ? MAP_SPARSE
                                : lua_isfunction(L, MATRIX)   ? MAP_FUNCTION
                                                              : MAP_DENSE,
                                MATRIX};
    if (!lua_isnil(L, OPTIONS)) {
        check_plain_options(L, OPTIONS, "gpu.", "cg");
        for (lua_pushnil(L); lua_next(L, OPTIONS); lua_pop(L, 1))
            read_option(&solver);
    }
    if (solver.preconditioner.kind == MAP_MULTIGRID && solver.matrix.kind != MAP_SPARSE)
        check_fail(L, "gpu.cg: precondition = \"amg\" needs a matrix from gpu.sparse");
    if (solver.preconditioner.kind == MAP_JACOBI && solver.matrix.kind == MAP_FUNCTION)
        check_fail(L,
                   "gpu.cg: precondition = \"jacobi\" needs a matrix; for a function A, pass a function that "
                   "divides by its diagonal");
    place_arguments(&solver);
    const Array *b = array_peek(L, state, RIGHT_SIDE);
    array_describe(&solver.layout, solver.dtype, b->rank, b->shape);
    check_shapes(&solver);
    if (solver.tolerance < 0)
        solver.tolerance = solver.dtype == DTYPE_FLOAT32 ? 1e-5 : 1e-8;
    if (solver.max_iterations < 0)
        solver.max_iterations = 100 + 10 * array_count(b);

    if (!solver.has_guess) {
        lua_pushinteger(L, 0);
        lua_replace(L, GUESS);
    }
    (void)array_push_new(L, state, solver.device, solver.dtype, b->rank, b->shape);
    solver.x = lua_gettop(L);
    array_assign(L, state, solver.x, GUESS);
    return push_results(&solver, array_count(b) > 0 ? solve(&solver) : (Outcome){ENDING_CONVERGED});
}

static int describe_info(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_getfield(L, 1, "message");
    return 1;
}

void solver_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"cg", conjugate_gradients}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    (void)luaL_newmetatable(L, INFO_METATABLE);
    lua_pushcfunction(L, describe_info);
    lua_setfield(L, -2, "__tostring");
    lua_pop(L, 1);
}
