/* The launches that a solve is made of. */
#include "bind/api/sparse/solver.h"
#include "bind/call/assign.h"

#include "bind/call/lazy.h"

#include <string.h>

int solver_push_array(const Solver *solver, DType dtype, int rank, const int64_t *shape) {
    lua_State *L = solver->L;
    luaL_checkstack(L, 2 * LUA_MINSTACK, "no room for gpu.cg");
    (void)array_push_new(L, solver->state, solver->device, dtype, rank, shape);
    lua_pushvalue(L, -1);
    lua_rawseti(L, solver->owned, (int)compat_rawlen(L, solver->owned) + 1);
    return lua_gettop(L);
}

static void begin(const Solver *solver, Job *job, const char *file, const char *kernel, const char *name,
                  Slot slot) {
    job_begin(job, solver->L, solver->state, file, kernel, name, solver->device, solver->dtype);
    job_set_text(job, "dtype", dtype_table[solver->dtype].name);
    job_set_text(job, "wide", dtype_table[solver->wide].name);
    job_set_value(job, "sums", solver->sums);
    job_set_value(job, "numbers", solver->numbers);
    job_set_integer(job, "slot", slot);
}

void solver_begin_pass(const Solver *solver, Job *job, const char *kernel, const char *name, Slot slot) {
    begin(solver, job, "vectors", kernel, name, slot);
}

void solver_dot(const Solver *solver, int u, int v, Slot slot) {
    Job job;
    solver_begin_pass(solver, &job, "dot", "cg dot", slot);
    job_set_value(&job, "u", u);
    job_set_value(&job, "v", v);
    spread_launch(&job, &solver->spread);
}

void solver_weigh(const Solver *solver, const Spread *spread, int out, Factor factor, int u, int weights,
                  Slot slot) {
    Job job;
    solver_begin_pass(solver, &job, "weigh", "cg weigh", slot);
    job_set_value(&job, "out", out);
    job_set_integer(&job, "factor", factor);
    job_set_value(&job, "u", u);
    job_set_value(&job, "v", weights);
    spread_launch(&job, spread);
}

static void set_step(const Job *job, const char *flag, const char *field, int vector, int stand_in) {
    lua_pushboolean(job->L, vector != 0);
    lua_setfield(job->L, job->table, flag);
    job_set_value(job, field, vector != 0 ? vector : stand_in);
}

/* The plain product has a kernel of its own, and all others share one, which is cheaper than building each.
 */
void solver_multiply(const Solver *solver, Product product) {
    const bool has_bands = sparse_check(solver->L, solver->state, product.matrix)->has_bands;
    Job job;
    begin(solver, &job, "sparse", has_bands ? "bands_times_vector" : "times_vector",
          product.name ? product.name : "cg sweep", product.partner != 0 ? product.slot : SLOT_SPARE);
    job_set_text(&job, "precision", dtype_table[product.is_wide ? solver->wide : solver->dtype].name);
    job_set_value(&job, "out", product.out);
    job_set_value(&job, "u", product.u);
    job_set_value(&job, "partner", product.partner != 0 ? product.partner : product.out);
    if (!product.name) {
        job_set_integer(&job, "factor", product.from != 0 ? product.factor : FACTOR_ONE);
        set_step(&job, "subtracts", "v", product.from, product.out);
        set_step(&job, "weighs", "weights", product.weights, product.out);
        set_step(&job, "adds", "base", product.base, product.out);
    }
    (has_bands ? sparse_launch_bands : sparse_launch)(&job, product.matrix);
}

static void push_shaped(const Solver *solver, int vector, int rank, const int64_t *shape) {
    (void)array_reshape(
        array_push_view(solver->L, solver->state, array_check(solver->L, solver->state, vector)), rank,
        shape);
}

int solver_push_dense_product(const Solver *solver, int u, DType dtype) {
    lua_State *L = solver->L;
    lua_getfield(L, solver->matrix.value, "matmul");
    lua_pushvalue(L, solver->matrix.value);
    lazy_push_converted(L, solver->state, u, dtype);
    lua_call(L, 2, 1);
    return lua_gettop(L);
}

static void call_function(const Solver *solver, int function, int u) {
    lua_State *L = solver->L;
    const Array *layout = &solver->layout;
    const char *role = function == solver->matrix.value ? "the function A" : "the preconditioner";
    lua_pushvalue(L, function);
    push_shaped(solver, u, layout->rank, layout->shape);
    lua_call(L, 1, 1);
    if (!array_test(L, solver->state, -1))
        check_fail(L, "gpu.cg: %s must return an array, got %s", role, check_describe(L, -1).text);
    const Array *result = array_peek(L, solver->state, -1);
    array_check_device(L, result, solver->device, false);
    if (result->dtype == DTYPE_BOOL)
        check_fail(L, "gpu.cg: %s must return numbers, got an array of bool", role);
    if (!array_has_shape(result, layout->rank, layout->shape))
        check_fail(L, "gpu.cg: %s must return the shape of b, %s, got %s", role,
                   shape_text(layout->rank, layout->shape).text,
                   shape_text(result->rank, result->shape).text);
}

/* The array on top of the stack as a vector. An expression is computed straight into `out`. */
static int take_result(const Solver *solver, int out) {
    lua_State *L = solver->L;
    const int result = lua_gettop(L);
    const Array *array = array_peek(L, solver->state, result);
    if (!array->pending && array->dtype == solver->dtype && array_is_contiguous(array)) {
        push_shaped(solver, result, 1, &solver->spread.count);
        return lua_gettop(L);
    }
    push_shaped(solver, out, array->rank, array->shape);
    array_assign(L, solver->state, -1, result);
    return out;
}

int solver_apply(const Solver *solver, LinearMap map, int u, int out, Slot slot_of_dot) {
    switch (map.kind) {
    case MAP_NONE: return u;
    case MAP_SPARSE:
        solver_multiply(solver,
                        (Product){"cg product", out, map.value, u, .partner = u, .slot = slot_of_dot});
        return out;
    case MAP_JACOBI:
        solver_weigh(solver, &solver->spread, out, FACTOR_ONE, u, map.value, slot_of_dot);
        return out;
    case MAP_MULTIGRID: solver_multigrid_cycle(solver, u, out, slot_of_dot); return out;
    case MAP_DENSE: (void)solver_push_dense_product(solver, u, solver->dtype); break;
    case MAP_FUNCTION: call_function(solver, map.value, u); break;
    }
    const int result = take_result(solver, out);
    solver_dot(solver, u, result, slot_of_dot);
    return result;
}
