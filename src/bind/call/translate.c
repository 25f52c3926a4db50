/* Hands a call to the compiler, and answers its questions about Lua values. */
#include "bind/values/capture.h"
#include "runtime/launch.h"

#include <stdlib.h>
#include <string.h>

/* What a translation holds. It is a userdata, since any callback may run into a Lua memory error. */
typedef struct Workspace {
    Kernel *kernel;
    Arena scratch;
    Captured *values;
    int capacity;
} Workspace;

typedef struct Session {
    Walk walk;
    Workspace *workspace;
    const Layout *layout;
} Session;

static void clear_workspace(Workspace *workspace) {
    arena_free(&workspace->scratch);
    free(workspace->values);
    workspace->values = NULL;
    workspace->capacity = 0;
}

static int collect_workspace(lua_State *L) {
    Workspace *workspace = lua_touserdata(L, 1);
    kernel_release(workspace->kernel);
    workspace->kernel = NULL;
    clear_workspace(workspace);
    return 0;
}

static Workspace *push_workspace(lua_State *L) {
    Workspace *workspace = compat_new_userdata(L, sizeof *workspace);
    *workspace = (Workspace){0};
    state_set_finalizer(L, "gpu.translation", collect_workspace);
    return workspace;
}

_Noreturn static void fail_for_memory(lua_State *L) {
    check_fail(L, "out of memory while translating a function");
}

static bool make_room(Session *session, int index) {
    Workspace *workspace = session->workspace;
    if (index >= workspace->capacity) {
        const int capacity = 2 * index + 64;
        Captured *larger = realloc(workspace->values, (size_t)capacity * sizeof *larger);
        if (!larger)
            fail_for_memory(session->walk.call->L);
        session->walk.values = workspace->values = larger;
        workspace->capacity = capacity;
    }
    return lua_checkstack(session->walk.call->L, CAPTURE_WORKSPACE) != 0;
}

static Captured with_pixel_stride(Captured value, const Array *array) {
    value.pixel_stride = array->rank > 1 ? array->strides[array->rank - 2] : 0;
    return value;
}

static Captured resolve(void *context, const Capture *captures, int index) {
    Session *session = context;
    Walk *walk = &session->walk;
    const Call *call = walk->call;
    if (index != walk->resolved_count || !make_room(session, index))
        return (Captured){.form.kind = CAPTURE_IRREGULAR,
                          .problem = "there is no room for more captured values, in memory or on the stack"};
    walk->captures = captures;
    if (captures[index].step != STEP_ROOT) {
        capture_resolve(walk, index);
    } else if (index == 0) {
        lua_pushvalue(call->L, call->function);
        capture_describe(call->L, call->state, -1, &walk->values[0]);
    } else {
        /* Declared arguments only have to be distinct. */
        if (call->settings.mode != MODE_TRANSLATE)
            lua_pushvalue(call->L, call->first_operand + index - 1);
        else
            lua_pushlightuserdata(call->L, call->operands[index - 1]);
        walk->values[index] = call_operand_value(call, session->layout, index - 1);
    }
    walk->resolved_count++;
    const Captured value = walk->values[index];
    return value.form.kind == CAPTURE_ARRAY && value.shape ? with_pixel_stride(value, value.identity) : value;
}

static Captured pick(void *context, int index, int64_t place) {
    Walk *walk = &((Session *)context)->walk;
    capture_pick_value(walk, index, place);
    return walk->values[index];
}

static String dump(void *context, int index) {
    const Walk *walk = &((Session *)context)->walk;
    return function_dump(walk->call->L, walk->call->state->run, walk->base + index);
}

static ArrayLayout layout_of(void *context, int index) {
    return kernel_array_layout(((Session *)context)->walk.values[index].identity);
}

static Outline outline_function(const Call *call, Workspace *workspace) {
    const Mode mode = (Mode)call->settings.mode;
    Outline outline = {1, true};
    Error error;
    if ((mode == MODE_RUN_ON_GPU || mode == MODE_KERNEL || mode == MODE_TRANSLATE) &&
        lua_isfunction(call->L, call->function) && !lua_iscfunction(call->L, call->function) &&
        !compile_outline(&workspace->scratch, function_dump(call->L, call->state->run, call->function),
                         &outline, &error))
        state_raise(call->L, &error);
    return outline;
}

static void describe_task(const Call *call, const Layout *layout, Task *task, Captured *outs) {
    const Settings *settings = &call->settings;
    task->operand_count = settings->operand_count;
    task->formula = call->fusion ? &call->fusion->formula : NULL;
    task->library_name = settings->is_library ? call->name : NULL;
    task->passes_operands = layout->passes_operands;
    task->passes_indices = layout->passes_indices;
    task->infers_indices = settings->mode == MODE_RUN_ON_GPU && layout->passes_indices;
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
        const Array *out = &layout->arrays[layout->first_out + i];
        outs[i] = with_pixel_stride((Captured){kernel_array_form(out)}, out);
    }
    task->outs = settings->out_count > 0 ? outs : NULL;
    task->unchecked = settings->unchecked;
    task->is_associative = settings->is_associative;
}

Schedule run_schedule_for(const RunState *run, const Device *device) {
    /* The CPU schedule is written in OpenCL's vector types. */
    if (!device || device->info.language != LANGUAGE_OPENCL)
        return SCHEDULE_GPU;
    return run->forces_schedule              ? run->schedule
           : device->info.kind == DEVICE_CPU ? SCHEDULE_CPU
                                             : SCHEDULE_GPU;
}

/* A CPU driver is not trusted with barriers; see schedule_blocks_cpu.c. */
static Schedule choose_schedule(const Call *call, const Device *device) {
    if (call->settings.is_cooperative && device && device->info.kind == DEVICE_CPU)
        return SCHEDULE_CPU;
    return run_schedule_for(call->state->run, device);
}

static Request request_for(const Call *call, Placement placement) {
    enum { CUDA_WARP_SIZE = 32, FULL_LAUNCH_PER_UNIT = 4096 };
    Request request = {
        .task = {.float_dtype = placement.float_dtype,
                 .default_dtype = placement.default_dtype,
                 .has_float_option = call->settings.float_dtype != DTYPE_NONE,
                 .has_float64 = true,
                 .takes_any_number = !placement.device},
        .schedule = choose_schedule(call, placement.device),
        .races.allows_races = call->settings.allows_races,
        .emit = {call->language, call->name, .argument_bytes = 1024, .fast = call->settings.fast}};
    if (placement.device) {
        const DeviceInfo *info = &placement.device->info;
        request.task.has_float64 = info->float64;
        request.float_lanes = info->float_lanes;
        /* A schedule is only forced by tests, whose launches are small. */
        request.full_launch =
            call->state->run->forces_schedule ? 1 : (int64_t)FULL_LAUNCH_PER_UNIT * (info->compute_units + 1);
        request.emit.language = info->language;
        request.emit.argument_bytes = info->max_argument_bytes;
        request.emit.shared_bytes = (int64_t)info->shared_memory;
        request.emit.packs_inputs = true;
        request.races.has_wide_atomics = info->has_wide_atomics;
        request.races.shared_bytes = request.emit.shared_bytes;
        /* The library's own kernels are unchecked, but the functions that they call are not. */
        request.races.checks =
            !call->settings.allows_races && (!call->settings.unchecked || call->settings.is_library);
        request.emit.is_for_cpu = info->kind == DEVICE_CPU;
        request.emit.divides_roughly = !info->divides_exactly;
        request.emit.lacks_wide_atomics = !info->has_wide_atomics;
        request.emit.can_be_stopped = info->can_be_stopped;
    }
    request.task.runs_threads_in_turn = request.schedule == SCHEDULE_CPU;
    request.task.warp_size = request.emit.language == LANGUAGE_CUDA ? CUDA_WARP_SIZE : 0;
    return request;
}

/* Gives the placement that the arrays which turned up ask for. */
static Placement translate_for(Call *call, Workspace *workspace, Placement placement, int parameter_count) {
    lua_State *L = call->L;
    Layout layout;
    Error error;
    if (call->settings.mode == MODE_KERNEL && !launch_check_grid(placement.device, &call->grid, &error))
        state_raise(L, &error);
    call_upload_operands(call, placement);
    call_lay_out(call, parameter_count, &layout);
    Captured outs[MAX_RESULTS];
    Request request = request_for(call, placement);
    describe_task(call, &layout, &request.task, outs);
    request.in_place = layout.in_place;

    kernel_release(workspace->kernel);
    Kernel *kernel = workspace->kernel = malloc(sizeof *kernel);
    if (!kernel)
        fail_for_memory(L);
    *kernel = (Kernel){.device = placement.device ? device_retain(placement.device) : NULL,
                       .schedule = request.schedule,
                       .float_dtype = placement.float_dtype,
                       .default_dtype = placement.default_dtype,
                       .parameter_count = parameter_count,
                       .rank = layout.rank,
                       .passes_operands = layout.passes_operands,
                       .passes_indices = layout.passes_indices,
                       .in_place = layout.in_place,
                       .fast = call->settings.fast,
                       .is_cooperative = call->settings.is_cooperative,
                       .references = 1};
    const int top = lua_gettop(L);
    Session session = {{call, .base = top + 1}, workspace, &layout};
    const Host host = {&session, call->state->is_luajit, resolve, dump, layout_of, pick};
    const ProfileMark mark = profile_mark(&call->state->profiler);
    const bool is_translated =
        compile_kernel(&workspace->scratch, &host, &request, &kernel->compiled, &error);
    profile_host_work(&mark, ACTIVITY_TRANSLATE, NULL);
    if (!is_translated) {
        clear_workspace(workspace);
        state_raise(L, &error);
    }
    placement = call_placement(call, workspace->values, session.walk.resolved_count);
    clear_workspace(workspace);
    lua_settop(L, top);
    return placement;
}

bool call_may_return_values(const Call *call) {
    const bool may = outline_function(call, push_workspace(call->L)).may_return_values;
    clear_workspace(lua_touserdata(call->L, -1));
    lua_pop(call->L, 1);
    return may;
}

/* Captured arrays have a say in the device and the float type, but only translating finds them. Code that one
 * float type rules out and the other does not could make the choice go back and forth. */
Kernel **call_translate(Call *call) {
    enum { MAX_ATTEMPTS = 4 };
    Workspace *workspace = push_workspace(call->L);
    const int parameter_count = outline_function(call, workspace).parameter_count;
    Placement placement = call_placement(call, NULL, 0);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        Placement wanted = translate_for(call, workspace, placement, parameter_count);
        if (wanted.device == placement.device && wanted.float_dtype == placement.float_dtype)
            return &workspace->kernel;
        placement = wanted;
    }
    check_fail(call->L, "cannot choose the kernel's float type; give it with the option 'float'");
}
