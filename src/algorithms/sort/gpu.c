/* Plans and launches kernels/library/sort_gpu.cl. Rows longer than a tile are each cut into `chunks`,
 * with a block for each. For other rows, that is 0. */
#include "algorithms/sort/forms.h"
#include "base/sizes.h"

#include <stdio.h>

enum {
    DIGITS = 256,
    LONGEST_PAIRED_ROW = 32, /* a tile must hold fewer than DIGITS of any longer row */
    BAND = 16,               /* chunks whose counts are also kept as one sum */
    BLOCKS_PER_UNIT = 6,     /* two full waves of the three that fit */
    MAX_CHUNKS = 1024,       /* times the tiles of the longest row, it fits 32 bits */
    DEFINITIONS_SIZE = 128,
};

/* OpenCL promises 32 KiB of shared memory, and ranking takes more of that without a warp's shuffles. */
static int items_per_thread(const SortPlan *plan, const DeviceInfo *device) {
    if (device->target.warp_size > 0)
        return plan->element_size == 8 ? 8 : 16;
    return plan->element_size == 8 ? 4 : 8;
}

static int64_t tile_size(const SortPlan *plan, const DeviceInfo *device) {
    return (int64_t)SORT_GPU_THREADS * items_per_thread(plan, device);
}

void sort_gpu_plan(SortPlan *plan, const DeviceInfo *device) {
    const int64_t tiles = divide_up(plan->length, tile_size(plan, device));
    if (tiles == 1)
        return;
    const int64_t wanted = divide_up((int64_t)BLOCKS_PER_UNIT * device->compute_units, plan->rows);
    plan->chunks = min_int64(min_int64(wanted, MAX_CHUNKS), tiles);

    const int passes = plan->element_size;
    const int64_t lists = 1 + plan->rows * (plan->chunks + passes * divide_up(plan->chunks, BAND));
    plan->scratch_bytes[SORT_TABLES] = lists * DIGITS * (int64_t)sizeof(uint32_t);

    /* The last pass writes the result, the one before it the spare, and so on in turn. */
    const int64_t count = plan->rows * plan->length, values = count * plan->element_size;
    if (passes > 1)
        plan->scratch_bytes[SORT_SPARE_VALUES] = values;
    if (passes > 1 && plan->request.gives_positions) {
        plan->scratch_bytes[SORT_VALUES] = values;
        plan->scratch_bytes[SORT_SPARE_POSITIONS] = 2 * count * (int64_t)sizeof(uint32_t);
    }
}

static void choose_kernel(SortStage *stage, char definitions[DEFINITIONS_SIZE], const char *kernel,
                          const SortPlan *plan, const DeviceInfo *device) {
    (void)snprintf(definitions, DEFINITIONS_SIZE,
                   "#define STAGE_%s\n#define THREADS %d\n#define ITEMS %d\n#define BAND %d\n", kernel,
                   SORT_GPU_THREADS, items_per_thread(plan, device), BAND);
    stage->file = "library/sort_gpu.cl";
    stage->definitions = definitions;
    stage->threads = SORT_GPU_THREADS;
}

static bool try_kernel(Device *device, const SortPlan *plan, const char *kernel, bool *fits, Error *error) {
    char definitions[DEFINITIONS_SIZE];
    SortStage stage = {.name = ""};
    choose_kernel(&stage, definitions, kernel, plan, &device->info);
    return sort_try_stage(device, plan, &stage, fits, error);
}

bool sort_gpu_try(Device *device, const SortPlan *plan, bool *fits, Error *error) {
    if (plan->chunks == 0)
        return try_kernel(device, plan, plan->length <= LONGEST_PAIRED_ROW ? "PAIRS" : "TILES", fits, error);
    return try_kernel(device, plan, "COUNT", fits, error) && try_kernel(device, plan, "MOVE", fits, error);
}

/* `stage` needs only its name, blocks and bytes. */
static bool launch(const Sort *sort, const char *kernel, SortStage stage, int pass, Error *error) {
    char definitions[DEFINITIONS_SIZE];
    choose_kernel(&stage, definitions, kernel, &sort->plan, &sort->source->buffer->device->info);
    stage.number_count = 2;
    stage.numbers[0] = pass;
    stage.numbers[1] = sort->plan.chunks;
    return sort_launch(sort, &stage, error);
}

static bool sort_short_rows(const Sort *sort, Error *error) {
    const SortPlan *plan = &sort->plan;
    SortStage stage = {.name = "",
                       .bytes_per_element = plan->element_size + dtype_table[sort->result->dtype].size};
    if (plan->length <= LONGEST_PAIRED_ROW) {
        stage.blocks = divide_up(plan->rows * plan->length, SORT_GPU_THREADS);
        return launch(sort, "PAIRS", stage, 0, error);
    }
    stage.blocks = divide_up(plan->rows, tile_size(plan, &sort->source->buffer->device->info) / plan->length);
    return launch(sort, "TILES", stage, 0, error);
}

bool sort_gpu_run(const Sort *sort, Error *error) {
    const SortPlan *plan = &sort->plan;
    if (plan->chunks == 0)
        return sort_short_rows(sort, error);
    const int64_t blocks = plan->rows * plan->chunks;
    const int64_t item_size =
        plan->element_size + (plan->request.gives_positions ? (int)sizeof(uint32_t) : 0);
    const SortStage count = {.name = ": count", .blocks = blocks, .bytes_per_element = plan->element_size};
    const SortStage move = {.name = ": move", .blocks = blocks, .bytes_per_element = 2 * item_size};
    const uint32_t zero = 0;
    Buffer *tables = sort->scratch[SORT_TABLES];
    bool ok = buffer_fill(tables, 0, tables->size, &zero, sizeof zero, error);
    for (int pass = 0; ok && pass < plan->element_size; pass++)
        ok = launch(sort, "COUNT", count, pass, error) && launch(sort, "MOVE", move, pass, error);
    return ok;
}
