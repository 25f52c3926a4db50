/* Makes a kernel: puts a work into the compiler's terms, with what its device can do. */
#include "exec/kernel.h"

#include <stdlib.h>

static void describe_task(const Work *work, const Layout *layout, Task *task, Captured *outs) {
    const Settings *settings = &work->settings;
    task->operand_count = settings->operand_count;
    task->formula = work->fusion ? &work->fusion->formula : NULL;
    task->library_name = settings->is_library ? work->name : NULL;
    task->passes_operands = layout->convention.passes_operands;
    task->passes_indices = layout->convention.passes_indices;
    task->infers_indices = settings->mode == MODE_RUN_ON_GPU && layout->convention.passes_indices;
    task->rank = layout->rank;
    for (int i = 0; i < layout->rank; i++)
        task->extents[i] = layout->extents[i];
    task->has_results = settings->mode != MODE_EACH && !settings->is_cooperative;
    task->is_cooperative = settings->is_cooperative;
    memcpy(task->block, settings->block, sizeof task->block);
    task->needs_values = settings->mode == MODE_TRANSLATE;
    task->result_count = settings->dtype_count;
    task->one_for_all = settings->one_for_all;
    for (int i = 0; i < settings->dtype_count; i++)
        task->dtypes[i] = (DType)settings->dtypes[i];
    for (int i = 0; i < settings->out_count; i++) {
        const Array *out = &layout->outs[i];
        outs[i] = (Captured){.form = kernel_array_form(out), .pixel_stride = array_pixel_stride(out)};
    }
    task->outs = settings->out_count > 0 ? outs : NULL;
    task->unchecked = settings->unchecked;
    task->is_associative = settings->is_associative;
}

/* A CPU driver is not trusted with barriers; see compiler/schedule/cpu/cooperative.c. */
static Schedule choose_schedule(const Work *work, const Device *device, ForcedSchedule forced) {
    if (work->settings.is_cooperative && device && device->info.kind == DEVICE_CPU)
        return SCHEDULE_CPU;
    return schedule_for_device(forced, device);
}

static Request request_for(const Work *work, Placement placement, ForcedSchedule forced) {
    enum { CUDA_WARP_SIZE = 32, FULL_LAUNCH_PER_UNIT = 4096 };
    Request request = {.task = {.float_dtype = placement.float_dtype,
                                .default_dtype = placement.default_dtype,
                                .has_float_option = work->settings.float_dtype != DTYPE_NONE,
                                .has_float64 = true,
                                .takes_any_number = !placement.device},
                       .schedule = choose_schedule(work, placement.device, forced),
                       .races.allows_races = work->settings.allows_races,
                       .emit = {.language = work->language,
                                .name = work->name,
                                .argument_bytes = 1024,
                                .fast = work->settings.fast}};
    if (placement.device) {
        const DeviceInfo *info = &placement.device->info;
        request.task.has_float64 = info->float64;
        request.float_lanes = info->float_lanes;
        /* A schedule is only forced by tests, whose launches are small. */
        request.full_launch = forced.is_set ? 1 : (int64_t)FULL_LAUNCH_PER_UNIT * (info->compute_units + 1);
        request.emit.language = info->language;
        request.emit.argument_bytes = info->max_argument_bytes;
        request.emit.shared_bytes = (int64_t)info->shared_memory;
        request.emit.packs_inputs = true;
        request.races.has_wide_atomics = info->has_wide_atomics;
        request.races.shared_bytes = request.emit.shared_bytes;
        /* The library's own kernels are unchecked, but the functions that they call are not. */
        request.races.checks =
            !work->settings.allows_races && (!work->settings.unchecked || work->settings.is_library);
        request.emit.is_for_cpu = info->kind == DEVICE_CPU;
        request.emit.divides_roughly = !info->divides_exactly;
        request.emit.lacks_wide_atomics = !info->has_wide_atomics;
        request.emit.can_be_stopped = info->can_be_stopped;
    }
    request.task.runs_threads_in_turn = request.schedule == SCHEDULE_CPU;
    request.task.warp_size = request.emit.language == LANGUAGE_CUDA ? CUDA_WARP_SIZE : 0;
    return request;
}

static bool index_host_code(Kernel *kernel, Error *error) {
    const FlatCode *code = &kernel->compiled.host_code;
    kernel->operand_bits = calloc((size_t)code->count + 1, sizeof *kernel->operand_bits);
    if (!kernel->operand_bits)
        return error_set_kind(error, ERROR_NO_MEMORY, "out of memory while translating a function");
    for (int i = 0; i < code->count; i++) {
        kernel->operand_bits[i] = code->items[i].op == OP_PARAMETER ? INPUT_BIT : 0;
        for (int at = 0; at < code->items[i].count; at++)
            kernel->operand_bits[i] |= bit_of_node(code->items[i].operands[at]);
    }
    return true;
}

bool kernel_translate(Kernel *kernel, const Work *work, const Layout *layout, ForcedSchedule forced,
                      const Host *host, Arena *scratch, Error *error) {
    Captured outs[MAX_RESULTS];
    Request request = request_for(work, kernel->placement, forced);
    describe_task(work, layout, &request.task, outs);
    request.in_place = layout->convention.in_place;
    kernel->settings = work->settings;
    kernel->convention = layout->convention;
    kernel->rank = layout->rank;
    kernel->schedule = request.schedule;
    return compile_kernel(scratch, host, &request, &kernel->compiled, error) &&
           index_host_code(kernel, error);
}
