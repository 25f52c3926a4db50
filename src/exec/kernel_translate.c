/* Makes a kernel: puts a work into the compiler's terms, with what its device can do. */
#include "exec/kernel.h"

#include "abi/tile.h"
#include "os/float_mode.h"

#include <stdlib.h>

static void describe_task(const Work *work, const Layout *layout, Task *task, Captured *outs) {
    const Settings *settings = &work->settings;
    task->operand_count = settings->operand_count;
    task->formula = work->fusion ? &work->fusion->formula : NULL;
    task->library_name = settings->is_library ? work->name : NULL;
    task->passes_operands = layout->convention.passes_operands;
    task->passes_indices = layout->convention.passes_indices;
    task->infers_indices = settings->mode == MODE_RUN_ON_GPU && layout->convention.passes_indices;
    task->is_part = settings->is_part;
    task->has_room = settings->has_room;
    task->has_wide_room = settings->has_wide_room;
    task->rank = layout->rank;
    task->record_rank = settings->record_rank;
    task->results_are_copied = settings->results_are_copied;
    for (int i = 0; i < layout->rank; i++)
        task->extents[i] = layout->extents[i];
    task->has_results = settings->mode != MODE_EACH && !settings->is_cooperative;
    task->is_cooperative = settings->is_cooperative;
    memcpy(task->block, settings->block, sizeof task->block);
    task->needs_values = settings->mode == MODE_TRANSLATE;
    task->result_count = settings->dtype_count;
    task->one_for_all = settings->one_for_all;
    for (int i = 0; i < (settings->has_room ? MAX_RESULTS : settings->dtype_count); i++)
        task->dtypes[i] = (DType)settings->dtypes[i];
    for (int i = 0; i < settings->out_count; i++) {
        const Array *out = &layout->outs[i];
        outs[i] = (Captured){
            .signature = kernel_array_signature(out), .shape = out->shape, .strides = out->strides};
    }
    task->outs = settings->out_count > 0 ? outs : NULL;
    task->unchecked = settings->unchecked;
    task->may_have_races = settings->allows_races;
    task->is_associative = settings->is_associative;
}

static Target target_for(const Work *work, const Device *device) {
    if (device)
        return device->info.target;
    return work->dry_run ? work->dry_run->target : target_for_source(work->language);
}

static Request request_for(const Work *work, Placement placement, ForcedSchedule forced) {
    const Settings *settings = &work->settings;
    const bool is_for_launch = placement.device || work->dry_run;
    /* The library's own kernels are unchecked, but the functions that they call are not. */
    const bool allows_races = settings->allows_races && !settings->is_adjoint;
    const bool may_check = !allows_races && (!settings->unchecked || settings->is_library);
    Request request = {.task = {.float_dtype = placement.float_dtype,
                                .default_dtype = placement.default_dtype,
                                .has_float_option = settings->float_dtype != DTYPE_NONE,
                                .takes_any_number = !is_for_launch},
                       .target = target_for(work, placement.device),
                       .races = {.allows_races = allows_races, .checks = is_for_launch && may_check},
                       .emit = {.name = work->name, .packs_inputs = is_for_launch, .fast = settings->fast}};
    if (!placement.device)
        forced = (ForcedSchedule){0};
    if (!placement.device && work->dry_run)
        request.observer = work->dry_run->observer;
    if (forced.is_large)
        request.target.full_launch = 1;
    /* Some of the forms for large launches fix the size of a block. */
    if (placement.device && placement.device->info.max_block < TILE_THREADS)
        request.target.full_launch = 0;
    request.schedule = settings->is_cooperative && !request.target.has_barriers
                           ? SCHEDULE_CPU
                           : schedule_for_target(forced, &request.target);
    request.task.runs_threads_in_turn = request.schedule == SCHEDULE_CPU;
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

bool kernel_translate(Kernel *kernel, const Work *work, const Layout *layout,
                      const Circumstances *circumstances, const Host *host, Arena *scratch, Error *error) {
    Captured outs[MAX_RESULTS];
    Request request = request_for(work, kernel->placement, circumstances->forced);
    request.task.precedents = circumstances->precedents;
    request.task.precedent_count = circumstances->precedent_count;
    request.task.floats_serve_wholes = kernel->floats_serve_wholes;
    describe_task(work, layout, &request.task, outs);
    request.is_survey = work->settings.is_survey;
    request.in_place = layout->convention.in_place;
    kernel->settings = work->settings;
    kernel->convention = layout->convention;
    kernel->rank = layout->rank;
    kernel->schedule = request.schedule;
    if (work->settings.is_adjoint) {
        Kernel *sequel = kernel_new(kernel->placement);
        if (!sequel)
            return error_set_kind(error, ERROR_NO_MEMORY, "out of memory while translating a function");
        *sequel = *kernel;
        sequel->references = 1;
        kernel->sequel = sequel;
        request.sequel = &sequel->compiled;
    }
    /* Constants are folded as the device would work them out. */
    const FloatMode mode = float_mode_standardize();
    const bool is_compiled = compile_kernel(scratch, host, &request, &kernel->compiled, error);
    float_mode_restore(mode);
    if (!kernel->compiled.adjoint.has_sequel) {
        kernel_release(kernel->sequel);
        kernel->sequel = NULL;
    }
    return is_compiled && index_host_code(kernel, error) &&
           (!kernel->sequel || index_host_code(kernel->sequel, error));
}
