#include "compiler/compile.h"

#include "compiler/keep.h"
#include "compiler/opt/passes.h"

#include <stdio.h>

/* Define as 1 to see the IR after each pass, on standard error. */
#ifndef LUA_GPU_LIST_IR
#define LUA_GPU_LIST_IR 0
#endif

enum { MAX_LANES = 16, MIN_LANES = 4, SMALL_BODY = 120 };

typedef struct Pass {
    const char *name;
    Function *(*run)(Function *function);
} Pass;

/* After the first list, a CPU's vector code may get a body of its own. Races are looked for after the second.
 */
static const Pass early_passes[] = {
    {"checking shared values", check_shared_values},  {"folding pinned inputs", fold_pinned_inputs},
    {"removing dead code", remove_dead_code},         {"assuming small inputs", assume_small_inputs},
    {"dividing whole numbers", divide_whole_numbers}, {0},
};
static const Pass narrowing_passes[] = {
    {"narrowing numbers", narrow_numbers},
    {"rounding early", round_early},
    {0},
};
static const Pass lowering_passes[] = {
    {"hoisting invariants", hoist_invariants},
    {"lowering addresses", lower_addresses},
    {"removing assumptions", remove_assumptions},
    {0},
};

static Function *inspect(Function *function, const char *stage) {
    if (LUA_GPU_LIST_IR) {
        Text listing = {.arena = function->module->arena};
        ir_print(&listing, function);
        (void)fprintf(stderr, "After %s:\n%s\n", stage, text_string(&listing));
    }
    ir_verify(function, stage);
    return function;
}

static Function *apply(const Pass *passes, Function *function) {
    for (; passes->run; passes++)
        function = inspect(passes->run(function), passes->name);
    return function;
}

static Function *apply_late(Function *function) {
    return apply(lowering_passes, apply(narrowing_passes, function));
}

/* `early` is what the early passes gave, and `late` what the others made of that. */
static Function *with_bets(const Function *early, Function *late) {
    Function *betting = bet_on_small_floors(early);
    return betting ? apply_late(inspect(betting, "betting on small floors")) : late;
}

static Function *body_for_vectors(const Function *early, Function *exact) {
    Function *unrolled = unroll_small_loops(early);
    if (!unrolled)
        return with_bets(early, exact);
    Function *betting = with_bets(inspect(unrolled, "unrolling small loops"), NULL);
    return betting ? betting : apply_late(unrolled);
}

/* Two registers' worth of lanes hides the latency of each. A large body has enough independent work of its
 * own, and would only spill more and compile for longer. Printing stays scalar, and so does an element with
 * private arrays. */
static int choose_lanes(const Function *function, const Request *request) {
    const Module *module = function->module;
    int size = 0;
    bool is_scalar = request->schedule != SCHEDULE_CPU || module->prints;
    FOR_EACH_NODE (node, function) {
        size++;
        is_scalar = is_scalar || (node->op == OP_CLEAR && !module->is_cooperative);
    }
    if (is_scalar)
        return 1;
    /* Lanes share the scalar work of a lookup. */
    const bool is_small =
        size <= SMALL_BODY || (size <= 2 * SMALL_BODY && !module->is_cooperative && has_lookup(function));
    const int wanted = request->float_lanes * (is_small ? 2 : 1) / (module->float_type == TYPE_F32 ? 1 : 2);
    int lanes = MIN_LANES;
    while (lanes < wanted && lanes < MAX_LANES)
        lanes *= 2;
    while (module->is_cooperative && lanes > module->block[0])
        lanes /= 2;
    return lanes < MIN_LANES ? 1 : lanes;
}

static bool writes_only_results(const Function *function, int first_result) {
    FOR_EACH_NODE (node, function) {
        if (changes_state(node) &&
            (node->op != OP_STORE || function->module->arrays.items[node->array].capture < first_result))
            return false;
    }
    return true;
}

/* Settles which float type the kernel is tuned for, and notes doubles that its user may not expect. */
static void review_floats(const Function *function, const Task *task) {
    Module *module = function->module;
    const FloatUse use = find_float_use(function);
    const Position at = use.first_double;
    if (use.doubles > 0 && !module->has_float64)
        arena_fail(module->arena, "%s:%d: this number needs a double, and this device has none", at.file,
                   at.line);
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

static void run_passes(Arena *arena, const Host *host, const Request *request, Compiled *compiled) {
    const Translation translation = front_translate(arena, host, &request->task);
    Function *function = inspect(translation.function, "translation");
    Module *module = function->module;
    /* That saves an addition at each access, and a register for each array in a loop. OpenCL cannot do it. */
    module->pointers_are_offset = request->emit.packs_inputs && request->emit.language == LANGUAGE_CUDA;
    const Function *early = function = apply(early_passes, function);
    choose_rounded_tables(early);
    function = apply(narrowing_passes, function);
    Races races = {0};
    Function *guarded = guard_against_races(function, host, &request->task, request->races, &races);
    function = apply(lowering_passes, guarded ? inspect(guarded, "guarding against races") : function);
    review_floats(function, &request->task);

    const int first_result = translation.captures.count - translation.result_count;
    EmitOptions options = request->emit;
    options.position = translation.position;
    module->lanes = choose_lanes(function, request);
    for (int axis = 0; axis < GRID_AXES; axis++)
        options.block[axis] = request->schedule == SCHEDULE_CPU ? 1 : module->block[axis];
    const Watch watch = options.can_be_stopped ? choose_watch(function, options.is_for_cpu) : WATCH_NONE;
    if (module->is_cooperative) {
        function = request->schedule == SCHEDULE_CPU ? watch_loops(schedule_blocks_for_cpu(function), watch)
                                                     : schedule_blocks_for_gpu(watch_loops(function, watch));
    } else if (request->schedule == SCHEDULE_CPU) {
        bool may_repeat = !request->in_place && writes_only_results(function, first_result);
        if (!request->task.library_name)
            choose_channels(function);
        if (may_repeat)
            stream_large_results(module);
        function = schedule_for_cpu(
            function, module->lanes > 1 && !guarded ? body_for_vectors(early, function) : function,
            may_repeat);
    } else {
        raise_checks(function);
        if (request->full_launch > 0 && translation.result_count > 0 &&
            writes_only_results(function, first_result) && is_large_launch(module, request->full_launch))
            function = schedule_large_for_gpu(function, with_bets(early, function), request->in_place,
                                              request->full_launch == 1);
        else
            function = schedule_for_gpu(function);
        /* Source that is only translated gets whatever pointers its user gives it. */
        options.results_are_apart = options.packs_inputs && !request->in_place;
    }
    function = inspect(remove_dead_code(module->is_cooperative ? function : watch_loops(function, watch)),
                       "scheduling");

    const Source source = emit_source(function, &options);
    keep_compiled(compiled, &source, &translation, &races, options.name);
}

typedef struct Job {
    const Host *host;
    const Request *request;
    Compiled *compiled;
    String dump;
    Outline *outline;
} Job;

/* The one place where a failure anywhere in the compiler lands. */
static bool run_job(Arena *arena, const Job *job, Error *error) {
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
    return run_job(scratch, &(Job){host, request, compiled}, error);
}

bool compile_outline(Arena *scratch, String dump, Outline *outline, Error *error) {
    return run_job(scratch, &(Job){.dump = dump, .outline = outline}, error);
}
