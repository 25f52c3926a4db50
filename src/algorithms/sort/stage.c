/* What the two forms of the sort share: the order of each dtype, and how a stage is launched. */
#include "algorithms/sort/forms.h"

#include "algorithms/template.h"
#include "runtime/launch.h"

#include <stdio.h>

/* This must match kernels/library/sort_key.cl. */
typedef struct Order {
    uint64_t sign, flip, limit, beyond;
} Order;

static Order order_of(DType dtype, bool descending) {
    const DTypeInfo *info = &dtype_table[dtype];
    const uint64_t top = UINT64_C(1) << (8 * info->size - 1), all = top | (top - 1);
    const uint64_t reversal = descending ? all : 0;
    if (dtype == DTYPE_BOOL)
        return (Order){.flip = reversal, .limit = 0, .beyond = all ^ reversal};
    if (info->is_integer)
        return (Order){.flip = (info->min < 0 ? top : 0) ^ reversal, .limit = all};
    const uint64_t infinity = info->is_half            ? half_infinity(dtype)
                              : dtype == DTYPE_FLOAT32 ? UINT64_C(0xff) << 23
                                                       : UINT64_C(0x7ff) << 52;
    return (Order){.sign = top, .flip = top ^ reversal, .limit = infinity, .beyond = all};
}

static bool obtain_program(Device *device, const SortPlan *plan, const SortStage *stage, Program **program,
                           Error *error) {
    char definitions[256];
    (void)snprintf(definitions, sizeof definitions, "#define ELEMENT_SIZE %d\n%s", plan->element_size,
                   stage->definitions);
    char name[64];
    (void)snprintf(name, sizeof name, "%s%s", plan->request.gives_positions ? "argsort" : "sort",
                   stage->name);
    const ProgramSource source = {
        .entry = "sort", .may_defer = true, .block = stage->threads, .label.name = name};
    return library_program_obtain(device, definitions, stage->file, source, program, error);
}

bool sort_try_stage(Device *device, const SortPlan *plan, const SortStage *stage, bool *fits, Error *error) {
    Program *program = NULL;
    if (!obtain_program(device, plan, stage, &program, error))
        return false;
    *fits = *fits && program_block(program) == stage->threads;
    program_release(program);
    return true;
}

/* A kernel never touches what the plan has not asked for, so any buffer can stand in for that. */
static LaunchArgument work_argument(const Sort *sort, Buffer *buffer) {
    return buffer ? (LaunchArgument){.buffer = buffer, .access = ACCESS_READ | ACCESS_WRITE}
                  : (LaunchArgument){.buffer = sort->result->buffer};
}

bool sort_launch(const Sort *sort, const SortStage *stage, Error *error) {
    const SortPlan *plan = &sort->plan;
    const bool gives_positions = plan->request.gives_positions;
    const Order order = order_of(sort->source->dtype, plan->request.descending);
    enum { COMMON_ARGUMENTS = 14 };
    LaunchArgument arguments[COMMON_ARGUMENTS + SORT_MAX_STAGE_NUMBERS] = {
        {.buffer = sort->source->buffer, .access = ACCESS_READ},
        work_argument(sort, gives_positions ? sort->scratch[SORT_VALUES] : sort->result->buffer),
        work_argument(sort, sort->scratch[SORT_SPARE_VALUES]),
        work_argument(sort, gives_positions ? sort->result->buffer : NULL),
        work_argument(sort, sort->scratch[SORT_SPARE_POSITIONS]),
        work_argument(sort, sort->scratch[SORT_TABLES]),
        launch_int64((int64_t)order.sign),
        launch_int64((int64_t)order.flip),
        launch_int64((int64_t)order.limit),
        launch_int64((int64_t)order.beyond),
        launch_int64(sort->source->offset),
        launch_int64(gives_positions),
        launch_int64(plan->rows),
        launch_int64(plan->length),
    };
    for (int i = 0; i < stage->number_count; i++)
        arguments[COMMON_ARGUMENTS + i] = launch_int64(stage->numbers[i]);

    Launch launch = {.grid = grid_along_line((size_t)stage->blocks, (size_t)stage->threads),
                     .arguments = arguments,
                     .argument_count = COMMON_ARGUMENTS + stage->number_count,
                     .bytes = (uint64_t)(plan->rows * plan->length * stage->bytes_per_element)};
    if (!obtain_program(sort->source->buffer->device, plan, stage, &launch.program, error))
        return false;
    const bool ok = launch_enqueue(&launch, error);
    program_release(launch.program);
    return ok;
}
