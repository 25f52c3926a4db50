/* Fills in a kernel's parameters and queues it. This is the hot path, and it allocates nothing. */
#include "abi/reciprocal.h"
#include "compiler/ir/inputs/derived.h"
#include "exec/kernel.h"
#include "os/float_mode.h"
#include "runtime/launch.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_GPU_BLOCK = 64, BLOCKS_PER_UNIT = 4, RESIDENT_BLOCKS = 8 };
/* A GPU has registers for so many threads of any kernel. */
enum { SAFE_GPU_BLOCK = 128 };
/* On a CPU, enough work items for the driver to even out the load, each with whole vectors to do. */
enum { ITEMS_PER_CORE = 512, FEWEST_ITEMS_PER_CORE = 8, RUN_MULTIPLE = 64 };
/* Where an element is quick, a shorter run would be mostly the cost of starting it. */
enum { LEAST_LIGHT_RUN = 1024 };
/* A tile uses whole cache lines of an array that it crosses, wherever they start. */
enum { TILE_ROWS = 64 };

static Stride last_stride(const Array *array) {
    switch (array->strides[array->rank - 1]) {
    case 0: return STRIDE_ZERO;
    case 1: return STRIDE_ONE;
    default: return STRIDE_ANY;
    }
}

Signature kernel_array_signature(const Array *array) {
    Signature signature = {CAPTURE_COUNTER, .dtype = array->dtype, .rank = array->rank,
                           .stride = last_stride(array)};
    if (array->counts_to > 0)
        return signature;
    size_t reach = array->pending ? (size_t)array_count(array) : 0;
    if (array->buffer)
        reach = array->buffer->size / (size_t)dtype_table[array->dtype].size;
    signature.kind = CAPTURE_ARRAY;
    signature.wide = reach > (size_t)1 << 30;
    signature.traits = array->traits;
    if (array->window.whole > 0)
        signature.traits |= TRAIT_WINDOW | (array->window.is_cyclic ? TRAIT_CYCLIC : 0);
    return signature;
}

/* A pending array will get memory of its own, for which its expression stands until then. */
ArrayLayout kernel_array_layout(const Array *array) {
    const Reach reach = array_reach(array);
    return (ArrayLayout){.memory = array->pending ? (const void *)array->pending : array->buffer,
                         .offset = array->offset,
                         .lowest = reach.lowest,
                         .span = reach.span,
                         .shape = array->shape,
                         .strides = array->strides};
}

static int64_t element_count(const Binding *binding) {
    return product_of(binding->layout->rank, binding->layout->extents);
}

/* Cuts a launch of few elements, each of which may take long, into runs for every core. A run that did not
 * fill a vector would take as long for each element as a vector does for all. */
static int64_t short_run(int64_t count, int64_t width, Pacing pacing, int64_t wanted_runs) {
    const int lanes = pacing.lanes;
    if (pacing.masks_ends && width <= lanes)
        return width;
    if (pacing.masks_ends && count == width)
        return round_up(divide_up(count, wanted_runs), lanes);
    if (width < lanes || lanes == 1)
        return divide_up(count, wanted_runs);
    for (int64_t pieces = min_int64(width / lanes, divide_up(wanted_runs, count / width)); pieces > 1;
         pieces--) {
        const int64_t run = divide_up(width, pieces);
        if (width % run == 0 || (count == width && width % run >= lanes))
            return run;
    }
    return width;
}

/* Each run pays for its copies, so there are only as many as their share of the work stays small. */
static int64_t run_with_copies(int64_t count, int64_t cores, Pacing pacing) {
    enum { ELEMENTS_PER_CELL = 16, MOST_RUNS_PER_CORE = 16 };
    const int64_t affordable = count / cores / (pacing.copied_cells * ELEMENTS_PER_CELL);
    const int64_t runs = cores * max_int64(1, min_int64(affordable, MOST_RUNS_PER_CORE));
    return round_up(divide_up(count, runs), pacing.lanes);
}

/* Whole rows where they are short enough, since each piece of a row has its own ends. */
static int64_t run_length(const Kernel *kernel, const Binding *binding) {
    const Layout *layout = binding->layout;
    const Pacing pacing = kernel->compiled.pacing;
    const int64_t count = element_count(binding), width = layout->extents[layout->rank - 1];
    const int64_t cores = kernel->placement.device->info.compute_units;
    const int64_t least = pacing.may_be_heavy ? RUN_MULTIPLE : LEAST_LIGHT_RUN;
    if (pacing.copied_cells > 0)
        return run_with_copies(count, cores, pacing);
    if (pacing.has_tiles && count / width >= TILE_ROWS * cores)
        return TILE_ROWS * width;
    if (pacing.may_be_heavy && count < FEWEST_ITEMS_PER_CORE * cores * 2 * RUN_MULTIPLE)
        return short_run(count, pacing.spans_channels ? width * layout->extents[layout->rank - 2] : width,
                         pacing, FEWEST_ITEMS_PER_CORE * cores);
    if (count <= least)
        return count;
    const int64_t run = max_int64(round_up(divide_up(count, ITEMS_PER_CORE * cores), RUN_MULTIPLE), least);
    return width <= 2 * run ? round_up(run, width) : run;
}

/* A block stays on one multiprocessor, so a small launch needs small blocks to reach them all. Some drivers
 * compile again for each size. */
static int block_size(const Kernel *kernel, int64_t threads) {
    const DeviceInfo *info = &kernel->placement.device->info;
    if (kernel->compiled.source.blocking.threads > 0)
        return kernel->compiled.source.blocking.threads;
    int block = program_block(kernel->program);
    if (!program_is_built(kernel->program) && block > SAFE_GPU_BLOCK)
        block = SAFE_GPU_BLOCK;
    while (!info->compiles_at_launch && block >= 2 * LEAST_GPU_BLOCK &&
           threads < (int64_t)block * BLOCKS_PER_UNIT * info->compute_units)
        block /= 2;
    return block;
}

/* How many threads of a GPU share a dimension; or how many blocks, if they take tiles. */
static int64_t threads_along(const Kernel *kernel, const Binding *binding, int dimension) {
    const Coarsening coarsening = kernel->compiled.coarsening;
    const int side = kernel->compiled.source.blocking.tile[dimension];
    if (side > 0)
        return divide_up(binding->layout->extents[dimension], side);
    if (coarsening.columns == 0 || dimension < coarsening.dimension)
        return binding->layout->extents[dimension];
    return dimension == coarsening.dimension
               ? divide_up(binding->layout->extents[dimension], coarsening.columns)
               : 1;
}

static int64_t thread_count(const Kernel *kernel, const Binding *binding) {
    const Blocking *blocking = &kernel->compiled.source.blocking;
    int64_t count = blocking->tile[0] > 0 ? blocking->threads : max_int64(1, blocking->team);
    for (int dimension = 0; dimension < binding->layout->rank; dimension++)
        count *= threads_along(kernel, binding, dimension);
    if (blocking->least_run == 0)
        return count;
    const int64_t units = kernel->placement.device->info.compute_units;
    const int64_t blocks = max_int64(units, min_int64(count / blocking->least_run, RESIDENT_BLOCKS * units));
    return min_int64(count, blocks * blocking->threads);
}

static int64_t input_value(const Kernel *kernel, const Input *input, const Binding *binding) {
    const Captured *value = &binding->values[input->capture];
    const Array *array = value->identity;
    switch (input->kind) {
    case INPUT_KEY_COUNT: return value->key_count;
    case INPUT_OFFSET: return array->offset;
    case INPUT_SIZE: return array->shape[input->dimension];
    case INPUT_STRIDE: return array->strides[input->dimension];
    case INPUT_LOWEST: return array_reach(array).lowest;
    case INPUT_SPAN: return array_reach(array).span;
    case INPUT_EXTENT: return binding->layout->extents[input->dimension];
    case INPUT_RECIPROCAL: return reciprocal_of(threads_along(kernel, binding, input->dimension));
    case INPUT_SHIFT: return exponent_above(threads_along(kernel, binding, input->dimension));
    case INPUT_COUNT: return element_count(binding);
    case INPUT_STREAM: return (int64_t)binding->stream;
    case INPUT_SHADOW:
        return races_shadow_offset(&kernel->compiled.races, binding->layout->extents, input->dimension);
    case INPUT_STAMP: return binding->stamp;
    case INPUT_DERIVED: return kernel->compiled.host_values[input->dimension].integer;
    default: return captured_input(value, input->kind);
    }
}

static inline Word host_value(const Kernel *kernel, const Binding *binding, int index) {
    const Compiled *compiled = &kernel->compiled;
    const FlatNode *node = &compiled->host_code.items[index];
    if (node->op != OP_PARAMETER)
        return flat_evaluate(&compiled->host_code, compiled->host_values, index);
    const Input *input = &compiled->inputs.items[node->integer];
    return input_as(input, input_value(kernel, input, binding), node->type);
}

/* Only what depends on an input that has changed since the last launch is worked out. */
static void derive_inputs(Kernel *kernel, const Binding *binding) {
    const Compiled *compiled = &kernel->compiled;
    const uint64_t *const operand_bits = kernel->operand_bits;
    uint64_t changed = INPUT_BIT;
    const FloatMode mode = float_mode_standardize();
    kernel->derived_for = binding;
    for (int i = 0, count = compiled->host_code.count; i < count; i++) {
        if (!(operand_bits[i] & changed))
            continue;
        const Word value = host_value(kernel, binding, i);
        if (value.integer != compiled->host_values[i].integer)
            changed |= bit_of_node(i);
        compiled->host_values[i] = value;
    }
    float_mode_restore(mode);
}

int64_t kernel_derive(Kernel *kernel, const Binding *binding, int node, int *done) {
    const FloatMode mode = float_mode_standardize();
    for (; *done <= node; ++*done)
        kernel->compiled.host_values[*done] = host_value(kernel, binding, *done);
    float_mode_restore(mode);
    return kernel->compiled.host_values[node].integer;
}

static void describe_for_races(const Kernel *kernel, const Binding *binding) {
    const Races *races = &kernel->compiled.races;
    for (int i = 0; i < races->model.parameters.count; i++) {
        const ModelParameter *parameter = &races->model.parameters.items[i];
        const Input *input = &kernel->compiled.inputs.items[parameter->input];
        races->parameters[i] = input_as(input, input_value(kernel, input, binding), parameter->type);
    }
    for (int i = 0; i < races->model.arrays.count; i++) {
        const ModelArray *array = &races->model.arrays.items[i];
        if (!array->is_shared)
            races->layouts[i] = kernel_array_layout(binding->values[array->capture].identity);
        if (kernel->settings.is_adjoint)
            races->layouts[i] = companion_layout(
                &kernel->compiled.adjoint.companions.items[array->capture - kernel_first_result(kernel)],
                races->layouts[i]);
    }
}

int64_t kernel_shadow_words(const Kernel *kernel, const Binding *binding) {
    describe_for_races(kernel, binding);
    return races_shadow_offset(&kernel->compiled.races, binding->layout->extents,
                               kernel->compiled.races.model.arrays.count);
}

const Input *kernel_failed_guard(const Kernel *kernel, const Binding *binding, bool *is_below) {
    for (int i = 0; i < kernel->compiled.inputs.count; i++) {
        const Input *input = &kernel->compiled.inputs.items[i];
        if (input->min == INT64_MIN && input->max == INT64_MAX)
            continue;
        int64_t value = input_value(kernel, input, binding);
        if (value < input->min || value > input->max) {
            *is_below = value < input->min;
            return input;
        }
    }
    return NULL;
}

bool kernel_accepts(Kernel *kernel, const Binding *binding) {
    derive_inputs(kernel, binding);
    if (kernel_failed_guard(kernel, binding, &(bool){false}))
        return false;
    if (kernel->compiled.races.model.sites.count == 0)
        return true;
    describe_for_races(kernel, binding);
    return races_accept(&kernel->compiled.races, binding->layout->extents);
}

bool kernel_overlaps_outs(const Kernel *kernel, const Binding *binding) {
    const Source *source = &kernel->compiled.source;
    for (int out = 0; out < kernel->settings.out_count; out++) {
        for (int i = 0; i < source->parameters.count; i++) {
            const Parameter *parameter = &source->parameters.items[i];
            if (!parameter->is_array || kernel_role(kernel, parameter->capture) != ROLE_CAPTURED)
                continue;
            const Array *array = binding->values[parameter->capture].identity;
            if (array && array_overlaps(&binding->layout->outs[out], array))
                return true;
        }
    }
    return binding->layout->overlaps;
}

static void pack_input(const Kernel *kernel, const Parameter *parameter, const Binding *binding,
                       int64_t run) {
    const Input *input = &kernel->compiled.inputs.items[parameter->input];
    const int64_t integer = input->kind == INPUT_RUN ? run : input_value(kernel, input, binding);
    const double number = (Word){integer}.number;
    char *field = kernel->packed + parameter->offset;
    switch (parameter->dtype) {
    case DTYPE_FLOAT32: memcpy(field, &(float){input->is_whole ? (float)integer : (float)number}, 4); break;
    case DTYPE_FLOAT64: memcpy(field, &(double){input->is_whole ? (double)integer : number}, 8); break;
    case DTYPE_INT32: memcpy(field, &(int32_t){(int32_t)integer}, 4); break;
    default: memcpy(field, &integer, 8); break;
    }
}

/* What `print` wrote is wanted most when the launch has failed, so it does not count as written. Nor does
 * the shadow, which is as good after a failure. */
static LaunchArgument array_argument(const Kernel *kernel, const Parameter *parameter,
                                     const Binding *binding) {
    if (parameter->capture == CAPTURE_OF_PRINTS)
        return (LaunchArgument){.buffer = binding->prints->buffer, .access = ACCESS_READ};
    if (parameter->capture == CAPTURE_OF_SHADOW)
        return (LaunchArgument){.buffer = binding->shadow, .access = ACCESS_READ};
    const Array *array = binding->values[parameter->capture].identity;
    const bool is_result =
        kernel_role(kernel, parameter->capture) == ROLE_RESULT && !kernel->settings.is_adjoint;
    const int64_t offset =
        kernel->compiled.pointers_are_offset ? array->offset * dtype_table[array->dtype].size : 0;
    return (LaunchArgument){.buffer = array->buffer,
                            .access = (parameter->is_read ? ACCESS_READ : 0U) |
                                      (parameter->is_written ? ACCESS_WRITE : 0U) |
                                      (is_result && array_covers_buffer(array) ? ACCESS_WHOLE : 0U),
                            .offset = (size_t)offset};
}

static uint64_t bytes_of_arrays(const Kernel *kernel, const Binding *binding) {
    const Source *source = &kernel->compiled.source;
    uint64_t bytes = 0;
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (parameter->is_array && kernel_role(kernel, parameter->capture) != ROLE_OWN_MEMORY)
            bytes += array_distinct_bytes(binding->values[parameter->capture].identity) *
                     (size_t)(parameter->is_read + parameter->is_written);
    }
    return bytes;
}

static Grid grid_of_blocks(const Kernel *kernel, Grid grid) {
    for (int axis = 0; axis < GRID_AXES && kernel->schedule == SCHEDULE_CPU; axis++)
        grid.block[axis] = 1;
    return grid;
}

/* `per_group` is the elements, or the threads, that each block takes. */
static Grid grid_of(const Kernel *kernel, const Binding *binding, int block, int64_t *per_group) {
    const int64_t count = thread_count(kernel, binding);
    *per_group = kernel->schedule == SCHEDULE_CPU && count > 0 ? run_length(kernel, binding) : block;
    return binding->layout->grid ? grid_of_blocks(kernel, *binding->layout->grid)
                                 : grid_along_line((size_t)divide_up(count, *per_group), (size_t)block);
}

Grid kernel_usual_grid(const Kernel *kernel, const Binding *binding) {
    return grid_of(kernel, binding, kernel_usual_block(kernel), &(int64_t){0});
}

bool kernel_launch(Kernel *kernel, const Binding *binding, Error *error) {
    const int64_t count = thread_count(kernel, binding);
    if (count == 0)
        return true;
    if (!kernel->program && !kernel_build(kernel, error))
        return false;
    const Source *source = &kernel->compiled.source;
    int64_t per_group = 0;
    const Grid grid = grid_of(kernel, binding, block_size(kernel, count), &per_group);
    LaunchArgument arguments[LAUNCH_MAX_ARGUMENTS];
    int argument_count = 1;
    /* What kernel_accepts worked out still stands, unless another call has used the kernel since, or there
     * are inputs that only binding has set. */
    if (kernel->derived_for != binding || binding->stream != 0 || binding->shadow)
        derive_inputs(kernel, binding);
    if (binding->shadow)
        describe_for_races(kernel, binding);
    const FloatMode mode = float_mode_standardize();
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (parameter->is_array)
            arguments[argument_count++] = array_argument(kernel, parameter, binding);
        else
            pack_input(kernel, parameter, binding, per_group);
    }
    float_mode_restore(mode);
    arguments[0] = (LaunchArgument){.size = source->packed_bytes, .block = kernel->packed};
    if (source->packing == PACKING_IN_MEMORY) {
        arguments[0] = (LaunchArgument){.buffer = binding->inputs->buffer, .access = ACCESS_READ};
        if (!buffer_write(binding->inputs->buffer, 0, (size_t)source->packed_bytes, kernel->packed, error))
            return false;
    }
    /* The threads of a library kernel would mean nothing to the user. */
    const bool names_elements = !kernel->settings.is_library || kernel->compiled.result_count > 0;
    const Launch launch = {.program = kernel->program,
                           .grid = grid,
                           .arguments = arguments,
                           .argument_count = argument_count,
                           .rank = names_elements ? binding->layout->shape_rank : 0,
                           .shape = binding->layout->shape,
                           .origin = binding->values[0].integer,
                           .bytes =
                               kernel->placement.device->profiler ? bytes_of_arrays(kernel, binding) : 0};
    return launch_enqueue(&launch, error);
}
