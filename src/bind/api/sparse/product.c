#include "bind/api/sparse/product.h"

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
        while (spread.team < device_block(device, GPU_LARGEST_TEAM) &&
               entries / count / 2 / spread.team >= GPU_ENTRIES_PER_THREAD)
            spread.team *= 2;
        spread.share = round_up(divide_up(count, GPU_BLOCKS), GPU_THREADS / spread.team);
    }
    spread.blocks = divide_up(count, spread.share);
    return spread;
}

static void launch_blocks(Job *job, const Spread *spread, int cpu_threads) {
    job_set_integer(job, "count", spread->count);
    job_set_integer(job, "share", spread->share);
    const int threads = spread->is_for_cpu ? cpu_threads : device_block(job->device, GPU_THREADS);
    job_launch_blocks(job, grid_along_line((size_t)spread->blocks, (size_t)threads));
}

void spread_launch(Job *job, const Spread *spread) {
    job_set_text(job, "schedule", spread->is_for_cpu ? "cpu" : "gpu");
    launch_blocks(job, spread, CPU_LANES);
}

void sparse_set_matrix(const Job *job, int index) {
    static const char *const parts[] = {"starts", "columns", "values"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        (void)sparse_push_kept(job->L, index, parts[i]);
        lua_setfield(job->L, job->table, parts[i]);
    }
}

/* A CPU takes the rows one by one: in vector code, every load would be a gather under a mask. */
void sparse_launch(Job *job, int index) {
    const Sparse *matrix = sparse_check(job->L, job->state, index);
    const Spread spread = spread_plan(job->state, matrix->device, matrix->height, matrix->count);
    sparse_set_matrix(job, index);
    if (spread.team > 1)
        job_set_integer(job, "team", spread.team);
    launch_blocks(job, &spread, 1);
}

void sparse_launch_bands(Job *job, int index) {
    lua_State *L = job->L;
    const Sparse *matrix = sparse_check(L, job->state, index);
    const Spread spread = spread_plan(job->state, matrix->device, matrix->height, matrix->count);
    (void)sparse_push_kept(L, index, "bands");
    lua_setfield(L, job->table, "bands");
    (void)sparse_push_kept(L, index, "band values");
    lua_setfield(L, job->table, "values");
    job_set_integer(job, "reach", matrix->band_reach);
    spread_launch(job, &spread);
}
