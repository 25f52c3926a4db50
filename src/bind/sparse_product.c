/* Launching the products of a sparse matrix, and A:matmul. */
#include "bind/sparse_product.h"

#include "bind/operand.h"

/* Blocks are few, since each block of a solver's next pass adds up a number from every one. */
enum {
    CPU_BLOCKS = 128,
    CPU_LANES = 32,
    CPU_LEAST_ENTRIES = 16384, /* that are worth a block */
    GPU_BLOCKS = SPREAD_MOST_BLOCKS,
    GPU_THREADS = 256,
    GPU_LARGEST_TEAM = 32,
    GPU_ENTRIES_PER_THREAD = 6,
};

Spread spread_plan(const State *state, const Device *device, int64_t count, int64_t entries) {
    Spread spread = {library_plans_for_cpu(state, device), count, .team = 1};
    if (spread.is_for_cpu) {
        const int64_t wanted = 1 + entries / CPU_LEAST_ENTRIES;
        spread.share = round_up(divide_up(count, wanted < CPU_BLOCKS ? wanted : CPU_BLOCKS), CPU_LANES);
    } else {
        while (spread.team < GPU_LARGEST_TEAM && entries / count / 2 / spread.team >= GPU_ENTRIES_PER_THREAD)
            spread.team *= 2;
        spread.share = round_up(divide_up(count, GPU_BLOCKS), GPU_THREADS / spread.team);
    }
    spread.blocks = divide_up(count, spread.share);
    return spread;
}

static void launch_blocks(Job *job, const Spread *spread, int cpu_threads) {
    job_set_integer(job, "count", spread->count);
    job_set_integer(job, "share", spread->share);
    job_launch_blocks(
        job, grid_along_line((size_t)spread->blocks, spread->is_for_cpu ? cpu_threads : GPU_THREADS));
}

void spread_launch(Job *job, const Spread *spread) {
    job_set_text(job, "schedule", spread->is_for_cpu ? "cpu" : "gpu");
    launch_blocks(job, spread, CPU_LANES);
}

static void set_matrix(const Job *job, int index) {
    static const char *const parts[] = {"starts", "columns", "values"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        (void)sparse_push_kept(job->call.L, index, parts[i]);
        lua_setfield(job->call.L, job->table, parts[i]);
    }
}

/* A CPU takes the rows one by one: in vector code, every load would be a gather under a mask. */
void sparse_launch(Job *job, int index) {
    const Sparse *matrix = sparse_check(job->call.L, job->call.state, index);
    const Spread spread = spread_plan(job->call.state, matrix->device, matrix->height, matrix->count);
    set_matrix(job, index);
    if (spread.team > 1)
        job_set_integer(job, "team", spread.team);
    launch_blocks(job, &spread, 1);
}

void sparse_launch_bands(Job *job, int index) {
    lua_State *L = job->call.L;
    const Sparse *matrix = sparse_check(L, job->call.state, index);
    const Spread spread = spread_plan(job->call.state, matrix->device, matrix->height, matrix->count);
    (void)sparse_push_kept(L, index, "bands");
    lua_setfield(L, job->table, "bands");
    (void)sparse_push_kept(L, index, "band values");
    lua_setfield(L, job->table, "values");
    job_set_integer(job, "reach", matrix->band_reach);
    spread_launch(job, &spread);
}

enum { MATRIX = 1, OPERAND, RESULT };

/* Leaves it contiguous and of the result's dtype, so that few kernels serve all. */
static const Array *prepare_operand(lua_State *L, State *state, const Sparse *matrix) {
    const DType dtype = operand_check_for(L, state, matrix->device, matrix->dtype, "A:matmul(x)");
    const Array *operand = array_peek(L, state, OPERAND);
    if (operand->rank > 2 || operand->shape[0] != matrix->width)
        check_fail(L, "cannot multiply shapes {%d, %d} and %s: x must be a vector or a matrix of length %d",
                   matrix->height, matrix->width, shape_text(operand->rank, operand->shape).text,
                   matrix->width);
    operand = operand_push_packed(L, state, OPERAND, dtype);
    lua_replace(L, OPERAND);
    lua_settop(L, OPERAND);
    return operand;
}

int sparse_multiply(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, OPERAND, "A:matmul(x)");
    const Sparse *matrix = sparse_check(L, state, MATRIX);
    const Array *operand = prepare_operand(L, state, matrix);
    const int rank = operand->rank;
    const DType dtype = operand->dtype;
    const int64_t shape[] = {matrix->height, rank == 2 ? operand->shape[1] : 1};
    Array *result = shape[1] == 1 ? array_push_new(L, state, matrix->device, dtype, 1, shape) : NULL;
    Job job;
    job_begin(&job, L, state, "sparse", result ? "times_vector" : "times_matrix", "sparse matmul",
              matrix->device, dtype);
    job_set_text(&job, "dtype", dtype_table[dtype].name);
    job_set_value(&job, "u", OPERAND);
    if (!result) {
        set_matrix(&job, MATRIX);
        (void)job_generate(&job, 2, shape, dtype);
    } else {
        (void)array_reshape(array_test(L, state, OPERAND), 1, &(int64_t){matrix->width});
        job_set_text(&job, "precision", dtype_table[dtype].name);
        job_set_text(&job, "wide", dtype_table[dtype].name);
        job_set_value(&job, "out", RESULT);
        if (matrix->height > 0)
            sparse_launch(&job, MATRIX);
        (void)array_reshape(result, rank, shape);
        lua_settop(L, RESULT);
    }
    array_free(array_test(L, state, OPERAND));
    return 1;
}
