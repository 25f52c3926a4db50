#include "algorithms/matmul.h"

#include "algorithms/template.h"

#include <stdlib.h>

enum {
    CPU_PATCH_ROWS = 6, /* by two vectors, which leaves four of sixteen registers for the factors */
    CPU_TILE_ROWS = 32 * CPU_PATCH_ROWS,
    CPU_TILE_COLUMNS = 512,
    CPU_LEAST_TILE = 64,
    CPU_TILES_PER_UNIT = 4,
    CPU_LEAST_PART = 4096,
    CPU_VECTOR_TILE = 1 << 18, /* elements of the matrix */
    CPU_VECTOR_RUN = 4096,     /* of which so many lie side by side, and are added up in a row */
    CPU_LEAST_VECTOR_TILE = 1 << 16,
    CPU_DIRECT_WORK = 256,    /* products of elements, in one matrix */
    CPU_DIRECT_RUN = 1 << 14, /* and in one work item */
    GPU_BLOCKS_PER_UNIT = 4,
    GPU_LEAST_PART = 256,
    GPU_DIRECT_AREA = 256, /* a quarter of the smallest tile */
    GPU_DIRECT_DEPTH = 128,
    GPU_LEAST_STEPS = 4, /* of the depth, for a member of a team */
    GPU_MOST_STEPS = 512,
    TINY_SIZE = 4,
    INNER_RANK = MAX_RANK - 3,
};

/* These must match kernels/matmul/product.cl. */
typedef struct MatmulFactor {
    int64_t offset, lines, line_stride, depth_stride, tile, tiles;
} MatmulFactor;

typedef struct MatmulStack {
    int64_t count, inner_rank, sizes[INNER_RANK], inner[INNER_RANK][2], outermost[2];
} MatmulStack;

typedef struct MatmulNumbers {
    MatmulFactor a, b;
    int64_t depth, part_depth;
    MatmulStack stack;
    int64_t run, team_bits, is_team_adjacent;
} MatmulNumbers;

static Array first_matrix(const Array *array, bool is_left) {
    Array matrix = *array;
    const int64_t length = array->shape[0];
    if (array->rank == 1)
        (void)array_reshape(&matrix, 2, (int64_t[]){is_left ? 1 : length, is_left ? length : 1});
    while (matrix.rank > 2)
        array_select(&matrix, 0, 0);
    return matrix;
}

/* The transpose of a b is that of b times that of a. A result of one row or column is its own, in memory. */
static void transpose(MatmulProduct *product) {
    const MatmulProduct old = *product;
    product->a = old.b;
    product->b = old.a;
    product->stacks[0] = old.stacks[1];
    product->stacks[1] = old.stacks[0];
    array_swap_dimensions(&product->a, 0, 1);
    array_swap_dimensions(&product->b, 0, 1);
}

/* Where the last dimension of the stack repeats the second factor, it may only be more rows of the first. */
static void fold_stack(MatmulProduct *product) {
    Array *a = &product->a, *stacks = product->stacks;
    const int last = stacks[0].rank - 1;
    if (product->b.shape[1] == 1 && stacks[0].strides[last] == 0)
        transpose(product);
    const int64_t stride = stacks[0].strides[last];
    if (stacks[1].strides[last] != 0 || (a->shape[0] > 1 && stride != a->shape[0] * a->strides[0]))
        return;
    a->strides[0] = a->shape[0] > 1 ? a->strides[0] : stride;
    a->shape[0] *= stacks[0].shape[last];
    for (int i = 0; i < 2; i++) {
        stacks[i].shape[last] = 1;
        stacks[i].rank -= last > 0;
    }
}

bool matmul_is_tiny(int64_t rows, int64_t depth, int64_t columns) {
    return rows <= TINY_SIZE && depth <= TINY_SIZE && columns <= TINY_SIZE;
}

MatmulProduct matmul_describe(const Array *a, const Array *b) {
    MatmulProduct product = {.a = first_matrix(a, true),
                             .b = first_matrix(b, false),
                             .stacks = {*a, *b},
                             .is_stack = a->rank > 2 || b->rank > 2};
    Array *stacks = product.stacks;
    int rank = 1;
    int64_t shape[MAX_RANK] = {1};
    for (int i = 0; i < 2; i++) {
        stacks[i].rank = stacks[i].rank > 2 ? stacks[i].rank - 2 : 0;
        (void)shape_broadcast(&rank, shape, stacks[i].rank, stacks[i].shape);
    }
    for (int i = 0; i < 2; i++)
        (void)array_broadcast(&stacks[i], rank, shape);
    (void)collapse_dimensions(MERGE_MOST, rank, shape, stacks, 2);
    if (array_count(stacks) > 1 &&
        !matmul_is_tiny(product.a.shape[0], product.a.shape[1], product.b.shape[1]))
        fold_stack(&product);
    if (product.is_stack && product.a.shape[0] == 1)
        transpose(&product);
    product.rows = product.a.shape[0];
    product.depth = product.a.shape[1];
    product.columns = product.b.shape[1];
    product.count = array_count(stacks);
    return product;
}

static bool is_direct(const MatmulProduct *product, bool is_for_cpu) {
    const int64_t area = product->rows * product->columns;
    if (!product->is_stack)
        return false;
    if (is_for_cpu)
        return product->depth <= CPU_DIRECT_WORK / area;
    return product->columns == 1 || (area <= GPU_DIRECT_AREA && product->depth <= GPU_DIRECT_DEPTH);
}

bool matmul_suits_tiles(const MatmulProduct *product, bool is_for_cpu) {
    return !is_direct(product, is_for_cpu) && !(product->is_stack && product->columns == 1);
}

static int64_t count_tiles(const MatmulPlan *plan, const MatmulProduct *product) {
    return product->count * divide_up(product->rows, plan->tile_rows) *
           divide_up(product->columns, plan->tile_columns);
}

/* The size that cuts `size` into as few pieces as `most` does, but evenly. */
static int64_t even_piece(int64_t size, int64_t most, int64_t multiple) {
    return round_up(divide_up(size, divide_up(size, most)), multiple);
}

static MatmulPlan plan_for_cpu(const MatmulProduct *product, int64_t units, int lanes) {
    MatmulPlan plan = {.tile_rows = CPU_TILE_ROWS, .tile_columns = CPU_TILE_COLUMNS};
    while (count_tiles(&plan, product) < CPU_TILES_PER_UNIT * units && plan.tile_rows > CPU_LEAST_TILE)
        *(plan.tile_columns > plan.tile_rows ? &plan.tile_columns : &plan.tile_rows) /= 2;
    plan.tile_rows = even_piece(product->rows, plan.tile_rows, CPU_PATCH_ROWS);
    plan.tile_columns = even_piece(product->columns, plan.tile_columns, 2 * lanes);
    return plan;
}

static MatmulPlan plan_for_cpu_vector(const MatmulProduct *product, int64_t units) {
    const Array *a = &product->a;
    const int64_t rows = a->shape[0], depth = a->shape[1];
    const int64_t tile = clamp_int64(rows * depth / divide_up(CPU_TILES_PER_UNIT * units, product->count),
                                     CPU_LEAST_VECTOR_TILE, CPU_VECTOR_TILE);
    MatmulPlan plan = {
        .form = MATMUL_VECTOR, .tile_columns = 1, .part_depth = even_piece(depth, CPU_VECTOR_RUN, 16)};
    plan.tile_rows = even_piece(rows, a->strides[0] == 1 ? CPU_VECTOR_RUN : tile / plan.part_depth, 16);
    if (plan.tile_rows * plan.part_depth > 4 * CPU_VECTOR_TILE)
        plan.part_depth = even_piece(depth, 4 * CPU_VECTOR_TILE / plan.tile_rows, 16);
    plan.parts = divide_up(depth, plan.part_depth);
    return plan;
}

/* The largest tile that is mostly used, and still gives each unit a block. Eight-byte sums would not fit the
 * registers of the first. */
static MatmulPlan plan_for_gpu(const MatmulProduct *product, int64_t units, int threads) {
    static const MatmulPlan shapes[] = {{16, 2, 128, 128}, {16, 1, 64, 64}, {8, 1, 32, 32}};
    const MatmulPlan *smallest = &shapes[2],
                     *plan = threads < 256 ? smallest
                                           : &shapes[dtype_computed(product->a.dtype) != DTYPE_FLOAT32];
    while (plan != smallest &&
           (2 * product->rows <= plan->tile_rows || 2 * product->columns <= plan->tile_columns ||
            count_tiles(plan, product) < units))
        plan++;
    return *plan;
}

/* Whether the first factor's rows run along memory, so that a team's members should be neighbours. */
static bool is_team_adjacent(const MatmulProduct *product) {
    return product->rows == 1 || llabs(product->a.strides[1]) < llabs(product->a.strides[0]);
}

/* Only a product with a vector has teams. One that lies across warps leaves 32 neighbours to each member. */
static int team_bits(const MatmulProduct *product) {
    const int most = product->columns > 1 ? 0 : is_team_adjacent(product) ? 5 : 3;
    int bits = 0;
    while (bits < most && product->depth >> (bits + 1) >= GPU_LEAST_STEPS)
        bits++;
    return bits;
}

/* All but the parts. */
static MatmulPlan plan_blocks(const MatmulProduct *product, int threads) {
    const DeviceInfo *device = &product->a.buffer->device->info;
    if (is_direct(product, threads == 0))
        return (MatmulPlan){.form = MATMUL_DIRECT,
                            .side = threads == 256 ? 16 : threads / 8,
                            .tile_rows = 1,
                            .tile_columns = 1};
    return threads > 0 ? plan_for_gpu(product, device->compute_units, threads)
                       : plan_for_cpu(product, device->compute_units,
                                      template_lanes(device, dtype_computed(product->a.dtype)));
}

MatmulPlan matmul_plan(const MatmulProduct *product, bool is_by_vector, bool prefers_cpu) {
    const Device *device = product->a.buffer->device;
    const int64_t depth = product->depth, units = device->info.compute_units;
    const int threads = template_gpu_threads(device, prefers_cpu, INT32_MAX);
    MatmulPlan plan = plan_blocks(product, threads);
    if (plan.form == MATMUL_DIRECT) {
        plan.part_depth = even_piece(depth, GPU_MOST_STEPS << team_bits(product), 1);
    } else if (threads == 0 && (is_by_vector || !matmul_suits_tiles(product, true))) {
        return plan_for_cpu_vector(product, units);
    } else {
        const int64_t wanted =
            units * (threads > 0 ? GPU_BLOCKS_PER_UNIT : CPU_TILES_PER_UNIT) / count_tiles(&plan, product);
        const int64_t least = threads > 0 ? GPU_LEAST_PART : CPU_LEAST_PART;
        plan.part_depth =
            wanted > 1 && depth >= 2 * least ? round_up(divide_up(depth, wanted), least) : depth;
    }
    plan.parts = divide_up(depth, plan.part_depth);
    return plan;
}

static MatmulFactor factor_of(const Array *matrix, int line_dimension, int64_t tile) {
    const int64_t lines = matrix->shape[line_dimension];
    return (MatmulFactor){.offset = matrix->offset,
                          .lines = lines,
                          .line_stride = matrix->strides[line_dimension],
                          .depth_stride = matrix->strides[1 - line_dimension],
                          .tile = tile,
                          .tiles = divide_up(lines, tile)};
}

static MatmulStack stack_of(const MatmulProduct *product) {
    const Array *stacks = product->stacks;
    MatmulStack stack = {.count = product->count,
                         .inner_rank = stacks->rank - 1,
                         .outermost = {stacks[0].strides[0], stacks[1].strides[0]}};
    for (int i = 0, dimension = stacks->rank - 1; dimension > 0; i++, dimension--) {
        stack.sizes[i] = stacks->shape[dimension];
        stack.inner[i][0] = stacks[0].strides[dimension];
        stack.inner[i][1] = stacks[1].strides[dimension];
    }
    return stack;
}

static void set_up_direct(TemplateLaunch *launch, MatmulNumbers *numbers, const MatmulProduct *product) {
    const int64_t work = product->rows * product->columns * numbers->part_depth;
    launch->file = "matmul/direct.cl";
    if (launch->threads == 1) {
        numbers->run = divide_up(CPU_DIRECT_RUN, work);
        launch->blocks = divide_up(product->count, numbers->run);
    } else {
        numbers->team_bits = team_bits(product);
        numbers->is_team_adjacent = is_team_adjacent(product);
        launch->blocks = divide_up(launch->blocks, launch->threads >> numbers->team_bits);
        template_define(launch, "THREADS %d", launch->threads);
    }
    if (matmul_is_tiny(product->rows, product->depth, product->columns) && product->count > SMALL_WORK) {
        template_define(launch, "ROWS %d", (int)product->rows);
        template_define(launch, "DEPTH %d", (int)product->depth);
        template_define(launch, "COLUMNS %d", (int)product->columns);
    }
}

/* The whole of a factor, by which a profile counts its bytes. */
static Array whole_of(const Array *matrix, const Array *stack) {
    Array whole = *matrix;
    for (int dimension = 0; dimension < stack->rank; dimension++)
        whole.shape[0] *= stack->strides[dimension] != 0 ? stack->shape[dimension] : 1;
    return whole;
}

bool matmul_launch(const MatmulPlan *plan, Array *result, const MatmulProduct *product, Error *error) {
    MatmulNumbers numbers = {.a = factor_of(&product->a, 0, plan->tile_rows),
                             .b = factor_of(&product->b, 1, plan->tile_columns),
                             .depth = product->depth,
                             .part_depth = plan->part_depth,
                             .stack = stack_of(product)};
    const Array a = whole_of(&product->a, &product->stacks[0]),
                b = whole_of(&product->b, &product->stacks[1]);
    const bool is_for_cpu = plan->side == 0;
    TemplateLaunch launch = {.entry = "matmul",
                             .name = "matmul",
                             .blocks = count_tiles(plan, product) * plan->parts,
                             .threads = is_for_cpu ? 1 : plan->side * plan->side,
                             .result = result,
                             .inputs = {&a, &b},
                             .numbers = &numbers,
                             .numbers_size = sizeof numbers};
    template_define_value(&launch, &result->buffer->device->info, result->dtype);
    template_define(&launch, "A_IS %s", dtype_table[a.dtype].is_half ? dtype_table[a.dtype].name : "value");
    template_define(&launch, "B_IS %s", dtype_table[b.dtype].is_half ? dtype_table[b.dtype].name : "value");
    if (plan->form == MATMUL_DIRECT) {
        set_up_direct(&launch, &numbers, product);
    } else if (is_for_cpu) {
        launch.file = plan->form == MATMUL_VECTOR ? "matmul/vector.cl" : "matmul/cpu.cl";
        template_define(&launch, "TILE_ROWS %d", CPU_TILE_ROWS);
        template_define(&launch, "PATCH_ROWS %d", CPU_PATCH_ROWS);
    } else {
        launch.file = "matmul/gpu.cl";
        template_define(&launch, "SIDE %d", plan->side);
        template_define(&launch, "QUADS %d", plan->quads);
    }
    int most = 0;
    if (!template_launch(&launch, &most, error))
        return false;
    if (launch.threads <= most)
        return true;
    /* The caller has made room for the parts, so only the blocks change. */
    const int threads = template_gpu_threads(result->buffer->device, false, most);
    MatmulPlan smaller = plan_blocks(product, threads);
    smaller.part_depth = plan->part_depth;
    smaller.parts = plan->parts;
    return matmul_launch(&smaller, result, product, error);
}

static BlasMatrix describe(const Array *matrix, const Array *stack) {
    const bool is_transposed = matrix->strides[1] != 1;
    const int64_t pitch = matrix->strides[is_transposed], count = stack->shape[0];
    const int64_t stride = count > 1 ? stack->strides[0] : 0;
    return (BlasMatrix){.offset = matrix->offset,
                        .pitch = pitch,
                        .stride = stride,
                        .extent = (count - 1) * stride + (matrix->shape[is_transposed] - 1) * pitch +
                                  matrix->shape[!is_transposed],
                        .is_transposed = is_transposed};
}

static bool can_read(const BlasLibrary *library, const Array *matrix, const Array *stack) {
    const BlasMatrix layout = describe(matrix, stack);
    const int along = !layout.is_transposed;
    return matrix->strides[along] == 1 && layout.pitch >= matrix->shape[along] && layout.pitch <= INT32_MAX &&
           layout.stride >= 0 && layout.offset + layout.extent <= library->most_elements;
}

bool matmul_suits_library(const MatmulProduct *product, const BlasLibrary *library) {
    return product->stacks->rank == 1 && product->count <= INT32_MAX && product->rows <= INT32_MAX &&
           product->columns <= INT32_MAX && product->depth <= INT32_MAX &&
           product->count * product->rows * product->columns <= library->most_elements &&
           can_read(library, &product->a, &product->stacks[0]) &&
           can_read(library, &product->b, &product->stacks[1]);
}

bool matmul_by_library(Array *result, const MatmulProduct *product, bool allows_tf32, bool *is_done,
                       Error *error) {
    const BlasProduct call = {.dtype = product->a.dtype,
                              .allows_tf32 = allows_tf32 && product->a.dtype == DTYPE_FLOAT32,
                              .rows = (int)product->rows,
                              .columns = (int)product->columns,
                              .depth = (int)product->depth,
                              .count = (int)product->count,
                              .a = describe(&product->a, &product->stacks[0]),
                              .b = describe(&product->b, &product->stacks[1])};
    return blas_multiply(result->buffer, product->a.buffer, product->b.buffer, call, is_done, error);
}
