#include "compiler/compile.h"

#include "compiler/keep.h"
#include "compiler/opt/halves.h"
#include "compiler/schedule/cpu/cpu.h"
#include "compiler/schedule/gpu/gpu.h"

#include <string.h>

/* Settles which float type the kernel is tuned for, and notes doubles that its user may not expect. */
static void review_floats(const Function *function, const Task *task) {
    Module *module = function->module;
    const FloatUse use = find_float_use(function);
    const Position at = use.first_double;
    if (use.doubles > 0 && !module->target->has_float64)
        arena_fail(module->arena, "%s: this number needs a double, and this device has none",
                   position_chain(module->arena, at));
    if (use.singles + use.doubles > 0 && !task->library_name)
        module->float_type = use.singles > use.doubles ? TYPE_F32 : TYPE_F64;
    if (use.doubles == 0 || !use.has_float32_array || use.has_float64_array || task->has_float_option ||
        task->library_name)
        return;
    module_note(module,
                arena_format(
                    module->arena,
                    "It computes in doubles at line %d, though its arrays are float32. If float32 is precise "
                    "enough there, give the option float = \"float32\".",
                    at.line));
}

static Function *schedule(Schedule which, const Unscheduled *kernel) {
    const bool is_cooperative = kernel->body->module->is_cooperative;
    if (which == SCHEDULE_CPU)
        return is_cooperative ? schedule_blocks_for_cpu(kernel) : schedule_elements_for_cpu(kernel);
    return is_cooperative ? schedule_blocks_for_gpu(kernel) : schedule_elements_for_gpu(kernel);
}

/* An observer sees its schedule after another has been tried and taken back, so each spec of a pass also
 * shows that a trial leaves no trace. A cooperative kernel is translated for one schedule, and so tries that.
 */
static void rehearse(Schedule wanted, const Unscheduled *kernel) {
    Module *module = kernel->body->module;
    const Schedule other = wanted == SCHEDULE_CPU ? SCHEDULE_GPU : SCHEDULE_CPU;
    ArenaMark mark = arena_mark(module->arena);
    module->observer.see = NULL;
    const int lanes = schedule(module->is_cooperative ? wanted : other, kernel)->plan->lanes;
    const int arrays = module->arrays.count;
    arena_restore(mark);
    REMARK(module, "a trial had lanes=%d arrays=%d", lanes, arrays);
}

static Source emit(const Request *request, const Function *function, Position position) {
    const Module *module = function->module;
    EmitOptions options = request->emit;
    options.position = position;
    for (int axis = 0; axis < GRID_AXES; axis++)
        options.block[axis] = request->schedule == SCHEDULE_CPU ? 1 : module->block[axis];
    /* Source that is only translated gets whatever pointers its user gives it. */
    options.results_are_apart = request->schedule == SCHEDULE_GPU && !module->is_cooperative &&
                                options.packs_inputs && !request->in_place;
    return emit_source(function, &options);
}

static bool may_be_heavy(const Function *body) {
    FOR_EACH_NODE (node, body) {
        if (node->op == OP_LOOP || node->op == OP_CALL)
            return true;
    }
    return false;
}

/* Takes a function that has been through the early passes the rest of the way. */
static void finish(const Host *host, const Request *request, const Translation *translation, Function *early,
                   Compiled *compiled) {
    const Task *task = &request->task;
    Module *module = early->module;
    const bool has_results = translation->result_count > 0 && !module->is_adjoint;
    if (request->emit.fast && request->schedule == SCHEDULE_GPU)
        early = RUN_PASS(approximate_functions, early);
    Function *narrowed = run_narrowing_passes(early);
    Races races = {0};
    Function *guarded = RUN_PASS(guard_against_races, narrowed, host, task, request->races, &races);
    Function *in_bits = RUN_PASS(lower_halves, guarded ? guarded : early);
    if (in_bits && guarded)
        guarded = in_bits;
    else if (in_bits)
        narrowed = run_narrowing_passes(early = in_bits);
    Function *body = run_lowering_passes(guarded ? guarded : narrowed);
    review_floats(body, task);

    const Unscheduled kernel = {
        .body = body,
        .early = guarded ? guarded : early,
        .has_aliases = races_have_aliases(&races),
        .is_fast = request->emit.fast,
        .is_library = task->library_name != NULL,
        .has_results = has_results,
        .writes_only_results =
            !module->is_adjoint &&
            writes_only_results(body, translation->captures.count - translation->result_count),
        .in_place = request->in_place,
        .may_be_heavy = may_be_heavy(body),
        .watch = request->target.can_be_stopped ? choose_watch(body, request->target.is_cpu) : WATCH_NONE,
    };
    if (module->observer.see)
        rehearse(request->schedule, &kernel);
    Function *scheduled = RUN_PASS(remove_dead_code, schedule(request->schedule, &kernel));

    const Source source = emit(request, scheduled, translation->position);
    keep_compiled(compiled, &source, translation, &races, request->emit.name);
    compiled->coarsening = scheduled->plan->coarsening;
    compiled->pacing = (Pacing){.lanes = plan_step(scheduled->plan),
                                .masks_ends = scheduled->plan->masks_ends,
                                .has_tiles = scheduled->plan->tile_width > 0,
                                .copied_cells = scheduled->plan->copied_cells,
                                .spans_channels = scheduled->plan->channels > 0,
                                .may_be_heavy = kernel.may_be_heavy};
}

/* The compiler's own captures have no Lua value for the host to describe. */
typedef struct AdjointHost {
    const Host *host;
    const Adjoint *adjoint;
    int first_companion;
} AdjointHost;

static ArrayLayout layout_of_companion(void *context, int index) {
    const AdjointHost *own = context;
    const Companion *companion = &own->adjoint->companions.items[index - own->first_companion];
    return companion_layout(companion, own->host->layout(own->host->context, companion->capture));
}

/* The later passes change the module's arrays, so a sequel starts again from what those were. */
static void finish_adjoint(const Host *host, const Request *request, Translation *translation,
                           Function *early, Compiled *compiled) {
    Module *module = early->module;
    AdjointHost own = {host, .first_companion = translation->captures.count - translation->result_count};
    const Derivative derivative = differentiate(early, host, &request->task, translation);
    own.adjoint = &derivative.adjoint;
    const Host for_races = {.context = &own, .layout = layout_of_companion};
    const size_t bytes = (size_t)module->arrays.count * sizeof(ArraySlot);
    const ArraySlot *arrays = arena_copy(module->arena, module->arrays.items, bytes);
    for (int part = 0; part < 2 && derivative.parts[part]; part++) {
        Compiled *result = part == 0 ? compiled : request->sequel;
        memcpy(module->arrays.items, arrays, bytes);
        finish(&for_races, request, translation, derivative.parts[part], result);
        keep_adjoint(result, &derivative.adjoint);
    }
}

/* The whole launch is judged for races here, since no part sees all of it. */
static void finish_survey(const Host *host, const Request *request, const Translation *translation,
                          Function *early, Compiled *compiled) {
    Races races = {0};
    (void)RUN_PASS(guard_against_races, run_narrowing_passes(early), host, &request->task, request->races,
                   &races);
    const Footprint footprint = find_footprint(early, &races, &translation->captures);
    keep_compiled(compiled, &(Source){.text = "", .entry = ""}, translation, &races, request->emit.name);
    keep_footprint(compiled, &footprint);
}

static void run_passes(Arena *arena, const Host *host, const Request *given, Compiled *compiled) {
    Request request = *given;
    request.task.target = &given->target;
    Translation translation = front_translate(arena, host, &request.task);
    Module *module = translation.function->module;
    module->observer = request.observer;
    module->remarks.arena = arena;
    /* That saves an addition at each access, and a register for each array in a loop. */
    module->pointers_are_offset = request.emit.packs_inputs && request.target.offsets_pointers;
    Function *translated = after_pass("translate", translation.function);
    Function *in_windows = RUN_PASS(index_windows, translated, &translation.captures);
    Function *early = run_early_passes(in_windows ? in_windows : translated);
    if (request.is_survey)
        finish_survey(host, &request, &translation, early, compiled);
    else if (request.sequel)
        finish_adjoint(host, &request, &translation, early, compiled);
    else
        finish(host, &request, &translation, early, compiled);
}

typedef struct Compilation {
    const Host *host;
    const Request *request;
    Compiled *compiled;
    String dump;
    Outline *outline;
} Compilation;

/* The one place where a failure anywhere in the compiler lands. */
static bool run_job(Arena *arena, const Compilation *job, Error *error) {
    jmp_buf escape;
    arena->escape = &escape;
    arena->error = error;
    if (setjmp(escape) != 0) {
        arena->escape = NULL;
        return false;
    }
    if (job->outline)
        *job->outline = front_outline(arena, job->dump);
    if (job->compiled)
        run_passes(arena, job->host, job->request, job->compiled);
    arena->escape = NULL;
    return true;
}

bool compile_kernel(Arena *scratch, const Host *host, const Request *request, Compiled *compiled,
                    Error *error) {
    return run_job(scratch, &(Compilation){.host = host, .request = request, .compiled = compiled}, error);
}

bool compile_outline(Arena *scratch, String dump, Outline *outline, Error *error) {
    return run_job(scratch, &(Compilation){.dump = dump, .outline = outline}, error);
}
