/* Multigrid on the device: keeping the levels with a matrix, and the V-cycle.
 *
 * The matrix keeps one list with the parts of each level and then the coarsest's inverse. A solve has them on
 * the stack in that order, each level followed by its vectors. */
#include "bind/api/sparse/solver.h"

enum { MATRIX, WEIGHTS, RESTRICTION, PROLONGATION, KEPT_PER_LEVEL };
enum { SPARE = KEPT_PER_LEVEL, COARSE_RIGHT_SIDE, COARSE_SOLUTION, PLACES_PER_LEVEL };

static void append(lua_State *L, int list) {
    lua_rawseti(L, list, (int)compat_rawlen(L, list) + 1);
}

static void push_new_levels(lua_State *L, State *state, int index) {
    const Sparse *matrix = sparse_check(L, state, index);
    SparseScratch *scratch = sparse_push_scratch(L);
    Multigrid *multigrid = &scratch->multigrid;
    Error error;
    sparse_download(L, state, index, &multigrid->levels[0].matrix);
    if (!multigrid_build(multigrid, matrix->dtype, &error))
        state_raise(L, &error);
    lua_newtable(L);
    const int list = lua_gettop(L);
    for (int depth = 0; depth < multigrid->depth; depth++) {
        const MultigridLevel *level = &multigrid->levels[depth];
        if (depth == 0)
            lua_pushvalue(L, index);
        else
            sparse_push(L, state, matrix->device, matrix->dtype, &level->matrix);
        append(L, list);
        sparse_push_floats(L, state, matrix->device, matrix->dtype, level->weights, level->matrix.height);
        append(L, list);
        sparse_push(L, state, matrix->device, matrix->dtype, &level->restriction);
        append(L, list);
        sparse_push(L, state, matrix->device, matrix->dtype, &level->prolongation);
        append(L, list);
    }
    sparse_push(L, state, matrix->device, matrix->dtype, &multigrid->inverse);
    append(L, list);
    sparse_clear_scratch(scratch);
    lua_remove(L, -2);
}

void solver_multigrid_prepare(const Solver *solver) {
    lua_State *L = solver->L;
    if (!sparse_push_kept(L, solver->matrix.value, "levels")) {
        lua_pop(L, 1);
        push_new_levels(L, solver->state, solver->matrix.value);
        lua_pushvalue(L, -1);
        sparse_keep(L, solver->matrix.value, "levels");
    }
    const int list = lua_gettop(L), count = (int)compat_rawlen(L, list);
    for (int first = 1; first < count; first += KEPT_PER_LEVEL) {
        const int level = lua_gettop(L) + 1;
        for (int part = 0; part < KEPT_PER_LEVEL; part++)
            lua_rawgeti(L, list, first + part);
        const Sparse *restriction = sparse_check(L, solver->state, level + RESTRICTION);
        for (int part = SPARE; part < PLACES_PER_LEVEL; part++)
            (void)solver_push_array(solver, solver->dtype, 1,
                                    &(int64_t){part == SPARE ? restriction->width : restriction->height});
    }
    lua_rawgeti(L, list, count);
}

/* The sweeps after the correction mirror those before it, which makes the cycle symmetric. */
static void cycle(const Solver *solver, int level, int depth, int b, int x, Slot slot) {
    if (depth == 0) {
        solver_multiply(solver, (Product){NULL, x, level, b, .partner = b, .slot = slot});
        return;
    }
    const int matrix = level + MATRIX, weights = level + WEIGHTS, spare = level + SPARE;
    const int coarse_b = level + COARSE_RIGHT_SIDE, coarse_x = level + COARSE_SOLUTION;
    const int64_t rows = sparse_check(solver->L, solver->state, matrix)->height;
    const Spread spread = spread_plan(solver->state, solver->device, rows, rows);
    solver_weigh(solver, &spread, spare, FACTOR_SHORT_SWEEP, b, weights, SLOT_SPARE);
    solver_multiply(solver, (Product){NULL, x, matrix, spare, b, weights, spare, FACTOR_LONG_SWEEP});
    solver_multiply(solver, (Product){NULL, spare, matrix, x, b, .factor = FACTOR_ONE});
    solver_multiply(solver, (Product){NULL, coarse_b, level + RESTRICTION, spare});
    cycle(solver, level + PLACES_PER_LEVEL, depth - 1, coarse_b, coarse_x, SLOT_SPARE);
    solver_multiply(solver, (Product){NULL, x, level + PROLONGATION, coarse_x, .base = x});
    solver_multiply(solver, (Product){NULL, spare, matrix, x, b, weights, x, FACTOR_LONG_SWEEP});
    solver_multiply(solver,
                    (Product){NULL, x, matrix, spare, b, weights, spare, FACTOR_SHORT_SWEEP, b, slot});
}

static void centre(const Solver *solver, int vector) {
    for (int subtracts = 0; subtracts < 2; subtracts++) {
        Job job;
        solver_begin_pass(solver, &job, "centre", "cg centre", subtracts ? SLOT_SPARE : SLOT_TOTAL);
        job_set_value(&job, "out", vector);
        job_set_integer(&job, "total", subtracts ? SLOT_TOTAL : 0);
        spread_launch(&job, &solver->spread);
    }
}

/* For a matrix that annuls constants, the cycle would magnify the constant that rounding leaves in a residual
 * until it drowned the rest. */
void solver_multigrid_cycle(const Solver *solver, int u, int out, Slot slot_of_dot) {
    const int list = solver->preconditioner.value;
    const bool is_singular = sparse_check(solver->L, solver->state, solver->matrix.value)->annuls_constants;
    if (is_singular)
        centre(solver, u);
    cycle(solver, list + 1, (int)compat_rawlen(solver->L, list) / KEPT_PER_LEVEL, u, out, slot_of_dot);
    if (is_singular)
        centre(solver, out);
}
