/* Hands a call to the compiler, and answers its questions about Lua values. */
#include "bind/capture.h"

#include <stdlib.h>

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
    kernel_free(workspace->kernel);
    workspace->kernel = NULL;
    clear_workspace(workspace);
    return 0;
}

static Workspace *push_workspace(lua_State *L) {
    Workspace *workspace = compat_new_userdata(L, sizeof *workspace);
    *workspace = (Workspace){0};
    if (luaL_newmetatable(L, "gpu.translation")) {
        lua_pushcfunction(L, collect_workspace);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    return workspace;
}

static bool make_room(Session *session, int index) {
    Workspace *workspace = session->workspace;
    if (index >= workspace->capacity) {
        const int capacity = 2 * index + 64;
        Captured *larger = realloc(workspace->values, (size_t)capacity * sizeof *larger);
        if (!larger)
            return false;
        session->walk.values = workspace->values = larger;
        workspace->capacity = capacity;
    }
    return lua_checkstack(session->walk.call->L, CAPTURE_WORKSPACE) != 0;
}

static Captured resolve(void *context, const Capture *captures, int index) {
    Session *session = context;
    Walk *walk = &session->walk;
    const Call *call = walk->call;
    if (index != walk->resolved_count || !make_room(session, index))
        return (Captured){.form.kind = CAPTURE_IRREGULAR,
                          .problem = "there is no room for more captured values"};
    walk->captures = captures;
    if (captures[index].step != STEP_ROOT) {
        capture_resolve(walk, index);
    } else if (index == 0) {
        lua_pushvalue(call->L, call->function);
        capture_describe(call->L, call->state, -1, &walk->values[0]);
    } else {
        lua_pushnil(call->L);
        walk->values[index] = call_operand_value(call, session->layout, index - 1);
    }
    walk->resolved_count++;
    return walk->values[index];
}

static String dump(void *context, int index) {
    const Walk *walk = &((Session *)context)->walk;
    return function_dump(walk->call->L, walk->call->state->run, walk->base + index);
}

static int count_parameters(const Call *call, Workspace *workspace) {
    int count = 1;
    Error error;
    if (call->settings.mode == MODE_RUN_ON_GPU && !lua_iscfunction(call->L, call->function) &&
        !compile_parameter_count(&workspace->scratch,
                                 function_dump(call->L, call->state->run, call->function), &count, &error))
        state_raise(call->L, &error);
    return count;
}

static void describe_task(const Call *call, const Layout *layout, Task *task, Form *outs) {
    const Settings *settings = &call->settings;
    task->operand_count = settings->operand_count;
    task->passes_operands = layout->passes_operands;
    task->passes_indices = layout->passes_indices;
    task->rank = layout->rank;
    for (int i = 0; i < layout->rank; i++)
        task->extents[i] = layout->extents[i];
    task->has_results = settings->mode != MODE_EACH;
    task->needs_values = settings->mode == MODE_TRANSLATE;
    task->result_count = settings->dtype_count;
    task->one_for_all = settings->one_for_all;
    for (int i = 0; i < settings->dtype_count; i++)
        task->dtypes[i] = (DType)settings->dtypes[i];
    for (int i = 0; i < settings->out_count; i++)
        outs[i] = kernel_array_form(&layout->arrays[layout->first_out + i]);
    task->outs = settings->out_count > 0 ? outs : NULL;
    task->unchecked = settings->unchecked;
}

static Request request_for(const Call *call, Placement placement) {
    const RunState *run = call->state->run;
    Request request = {
        .task = {.float_dtype = placement.float_dtype, .has_float64 = true},
        .takes_any_number = !placement.device,
        .emit = {call->language, call->name, .argument_bytes = 1024, .fast = call->settings.fast}};
    if (!placement.device)
        return request;
    const DeviceInfo *info = &placement.device->info;
    request.task.has_float64 = info->float64;
    request.emit.language = info->dialect == BACKEND_CUDA ? LANGUAGE_CUDA : LANGUAGE_OPENCL;
    /* The CPU schedule is written in OpenCL's vector types. */
    request.schedule = run->forces_schedule && info->dialect == BACKEND_OPENCL ? run->schedule
                       : info->kind == DEVICE_CPU                              ? SCHEDULE_CPU
                                                                               : SCHEDULE_GPU;
    request.float_lanes = info->float_lanes;
    request.emit.argument_bytes = info->max_argument_bytes;
    request.emit.packs_inputs = true;
    return request;
}

/* Gives the placement that the arrays which turned up ask for. */
static Placement translate_for(Call *call, Workspace *workspace, Placement placement, int parameter_count) {
    lua_State *L = call->L;
    Layout layout;
    call_upload_operands(call, placement);
    call_lay_out(call, parameter_count, &layout);
    Form outs[MAX_RESULTS];
    Request request = request_for(call, placement);
    describe_task(call, &layout, &request.task, outs);
    request.in_place = layout.in_place;

    kernel_free(workspace->kernel);
    Kernel *kernel = workspace->kernel = malloc(sizeof *kernel);
    if (!kernel)
        check_fail(L, "out of memory while translating a function");
    *kernel = (Kernel){.device = placement.device ? device_retain(placement.device) : NULL,
                       .schedule = request.schedule,
                       .float_dtype = placement.float_dtype,
                       .parameter_count = parameter_count,
                       .rank = layout.rank,
                       .passes_operands = layout.passes_operands,
                       .passes_indices = layout.passes_indices,
                       .in_place = layout.in_place,
                       .fast = call->settings.fast};
    const int top = lua_gettop(L);
    Session session = {{call, .base = top + 1}, workspace, &layout};
    const Host host = {&session, call->state->is_luajit, resolve, dump};
    Error error;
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

/* Captured arrays have a say in the device and the float type, but only translating finds them. Code that one
 * float type rules out and the other does not could make the choice go back and forth. */
Kernel **call_translate(Call *call) {
    enum { MAX_ATTEMPTS = 4 };
    Workspace *workspace = push_workspace(call->L);
    const int parameter_count = count_parameters(call, workspace);
    Placement placement = call_placement(call, NULL, 0);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        Placement wanted = translate_for(call, workspace, placement, parameter_count);
        if (wanted.device == placement.device && wanted.float_dtype == placement.float_dtype)
            return &workspace->kernel;
        placement = wanted;
    }
    check_fail(call->L, "cannot choose the kernel's float type; give it with the option 'float'");
}
