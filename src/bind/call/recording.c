#include "bind/call/recording.h"

#include "bind/call/lazy.h"
#include "bind/core/memory.h"
#include "bind/values/marks.h"

static const Array *array_at(const Walk *walk, int index) {
    return walk->values[index].signature.kind == CAPTURE_ARRAY ? walk->values[index].identity : NULL;
}

static bool uses_tracked(const Dispatch *dispatch) {
    const Walk *walk = &dispatch->walk;
    bool uses = false;
    for (int i = 0; i < dispatch->work.settings.out_count; i++)
        uses = uses || mark_of_array(walk->L, walk->state, dispatch->work.outs[i]) > 0;
    for (int i = 1; i < walk->resolved_count && !uses; i++)
        uses = (array_at(walk, i) ? mark_of_array(walk->L, walk->state, array_at(walk, i))
                                  : walk->values[i].mark) > 0;
    return uses;
}

static void call_hook(lua_State *L, State *state, const char *name, int argument, int results) {
    state_push_hook(L, state, name);
    lua_pushvalue(L, argument);
    lua_call(L, 1, results);
}

/* The recording */

void recording_release(Recording *recording) {
    for (int i = 0; i < recording->array_count; i++)
        buffer_release(recording->arrays[i].saved);
    kernel_release(recording->kernel);
    recording->kernel = NULL;
    recording->array_count = 0;
}

static int collect(lua_State *L) {
    recording_release(lua_touserdata(L, 1));
    return 0;
}

static const Parameter *parameter_for(const Kernel *kernel, int capture) {
    for (; kernel; kernel = kernel->sequel) {
        const Source *source = &kernel->compiled.source;
        for (int i = 0; i < source->parameters.count; i++) {
            if (source->parameters.items[i].is_array && source->parameters.items[i].capture == capture)
                return &source->parameters.items[i];
        }
    }
    return NULL;
}

static Recording *push_recording(const Dispatch *dispatch) {
    const Walk *walk = &dispatch->walk;
    Kernel *kernel = dispatch->hold->kernel;
    const size_t count = (size_t)kernel->compiled.captures.count;
    size_t arrays = (size_t)kernel->compiled.result_count;
    for (int i = 0; i < walk->resolved_count; i++)
        arrays += walk->values[i].signature.rank > 0 || walk->captures[i].step == STEP_INTEGERS;
    Recording *recording = compat_new_userdata(walk->L, sizeof *recording + count * sizeof(RecordedValue) +
                                                            arrays * sizeof(RecordedArray));
    const Layout *layout = &dispatch->layout;
    *recording = (Recording){.rank = layout->rank, .shape_rank = layout->shape_rank};
    recording->values = (RecordedValue *)(recording + 1);
    recording->arrays = (RecordedArray *)(recording->values + count);
    memcpy(recording->extents, layout->extents, sizeof layout->extents);
    memcpy(recording->shape, layout->shape, sizeof layout->shape);
    for (size_t i = 0; i < count; i++) {
        const Captured *value = &walk->values[i];
        recording->values[i] =
            (RecordedValue){value->signature.kind, -1, value->integer, value->key_count, value->number};
    }
    state_set_finalizer(walk->L, RECORDING_CLASS, collect);
    recording->kernel = kernel_retain(kernel);
    return recording;
}

static RecordedArray *add_array(lua_State *L, State *state, Recording *recording, int capture,
                                const Array *array) {
    array_check_live(L, array);
    RecordedArray *recorded = &recording->arrays[recording->array_count];
    *recorded = (RecordedArray){.layout = *array,
                                .memory = array->buffer,
                                .mark = mark_of_array(L, state, array),
                                .room = storage_count(array),
                                .piece = array_reach(array)};
    recorded->layout.buffer = NULL;
    recording->values[capture].array = recording->array_count++;
    return recorded;
}

static Reach reach_of_rows(const Kernel *kernel, int capture, const Array *array) {
    const Compiled *compiled = &kernel->compiled;
    Array rows = *array;
    for (int i = 0; i < compiled->adjoint.windows.count; i++) {
        const RowWindow *window = &compiled->adjoint.windows.items[i];
        if (window->capture != capture)
            continue;
        const int64_t first =
            max_int64(compiled->host_values[compiled->inputs.items[window->first].dimension].integer, 0);
        const int64_t last =
            min_int64(compiled->host_values[compiled->inputs.items[window->last].dimension].integer,
                      array->shape[0] - 1);
        array_slice(&rows, 0, first <= last ? first : 0, first <= last ? last - first + 1 : 0, 1);
    }
    return array_count(&rows) > 0 ? array_reach(&rows) : (Reach){0};
}

/* A snapshot is free until its buffer is written, and then costs a copy of all of that. */
static void save_elements(lua_State *L, State *state, RecordedArray *recorded, const Array *array,
                          bool is_written) {
    enum { LEAST_PARTS = 4 };
    recorded->is_copied = (is_written || array->buffer->was_copied_for_write) &&
                          recorded->piece.span <= recorded->room / LEAST_PARTS;
    if (!recorded->is_copied) {
        recorded->saved = buffer_snapshot(array->buffer);
        if (!recorded->saved)
            check_fail(L, "not enough host memory for a gradient");
        return;
    }
    const size_t size = (size_t)dtype_table[array->dtype].size, bytes = (size_t)recorded->piece.span * size;
    Error error;
    memory_acquire(L, state, array->buffer->device, bytes, &recorded->saved);
    array_check_live(L, array);
    if (!buffer_copy(recorded->saved, 0, array->buffer, (size_t)recorded->piece.lowest * size, bytes, &error))
        state_raise(L, &error);
}

static const Companion *find_companion(const Kernel *kernel, CompanionKind kind, int capture) {
    const Adjoint *adjoint = &kernel->compiled.adjoint;
    for (int i = 0; i < adjoint->companions.count; i++) {
        if (adjoint->companions.items[i].kind == kind && adjoint->companions.items[i].capture == capture)
            return &adjoint->companions.items[i];
    }
    return NULL;
}

static void record_arrays(Dispatch *dispatch, Recording *recording) {
    Walk *walk = &dispatch->walk;
    const Kernel *kernel = recording->kernel;
    /* The windows come from the host's code, which another call of this kernel would overwrite. */
    for (int i = 1; i < walk->resolved_count; i++) {
        /* Their shape is in an array with no memory. */
        if (walk->values[i].signature.kind == CAPTURE_RECORDS) {
            recording->arrays[recording->array_count] =
                (RecordedArray){*(const Array *)walk->values[i].identity};
            recording->values[i].array = recording->array_count++;
        }
        if (array_at(walk, i))
            add_array(walk->L, walk->state, recording, i, array_at(walk, i))->piece =
                reach_of_rows(kernel, i, array_at(walk, i));
    }
    for (int i = 1; i < walk->resolved_count; i++) {
        const Parameter *parameter = parameter_for(kernel, i);
        const Companion *copy = array_at(walk, i) ? find_companion(kernel, COMPANION_COPY, i) : NULL;
        if (!parameter && !(copy && copy->is_used))
            continue;
        const int top = lua_gettop(walk->L);
        if (!array_at(walk, i)) {
            capture_upload(walk, i, kernel->placement.device, parameter->dtype);
            add_array(walk->L, walk->state, recording, i, walk->values[i].identity);
        }
        const Companion *gradient = find_companion(kernel, COMPANION_GRADIENT, i);
        save_elements(walk->L, walk->state, &recording->arrays[recording->values[i].array],
                      walk->values[i].identity, copy || (gradient && gradient->is_written));
        if (lua_gettop(walk->L) > top)
            array_release(array_test(walk->L, walk->state, -1));
        walk->values[i].identity = array_at(walk, i);
        lua_settop(walk->L, top);
    }
}

/* Pushes a list of marks for each companion that has the gradients of numbers, and then its dtype. */
static void push_pools(Walk *walk, const Kernel *kernel) {
    lua_State *L = walk->L;
    const Adjoint *adjoint = &kernel->compiled.adjoint;
    lua_newtable(L);
    for (int i = 0, count = 0; i < adjoint->companions.count; i++) {
        const Companion *companion = &adjoint->companions.items[i];
        if (!companion->is_used ||
            (companion->kind != COMPANION_TABLE && companion->kind != COMPANION_NUMBERS))
            continue;
        if (companion->kind == COMPANION_TABLE)
            capture_push_marks(walk, companion->capture);
        else
            lua_newtable(L);
        for (int cell = 0; companion->kind == COMPANION_NUMBERS && cell < adjoint->numbers.count; cell++) {
            compat_push_integer(L, walk->values[adjoint->numbers.items[cell]].mark);
            lua_rawseti(L, -2, cell + 1);
        }
        lua_rawseti(L, -2, ++count);
        lua_pushstring(L, dtype_table[companion->dtype].name);
        lua_rawseti(L, -2, ++count);
    }
}

/* The adjoint takes any `out` for a new array, whose gradient the way back moves to one of its own. */
static Call adjoint_of(const Dispatch *forward) {
    Call call = *forward->call;
    Settings *settings = &call.work.settings;
    settings->is_adjoint = true;
    settings->has_room = settings->has_wide_room = false;
    settings->out_count = settings->unchecked = settings->fast = 0;
    call.work.name = "gradient";
    call.work.device = forward->hold->kernel->placement.device;
    if (forward->call->work.settings.out_count > 0) {
        call.work.rank = forward->layout.shape_rank;
        memcpy(call.work.shape, forward->layout.shape, sizeof call.work.shape);
    }
    return call;
}

/* What a launch leaves on the stack for the tape, below its dispatch. */
enum { KEPT_RECORDING, KEPT_POOLS, KEPT_COUNT };

/* Gives a bit for each result that depends on something tracked. */
static uint32_t record_adjoint(const Dispatch *forward, int kept) {
    lua_State *L = forward->call->L;
    State *state = forward->call->state;
    const int top = lua_gettop(L);
    const Call call = adjoint_of(forward);
    Dispatch *dispatch = compat_new_userdata(L, sizeof *dispatch);
    const Kernel *kernel = dispatch_find(dispatch, &call);
    const Adjoint *adjoint = &kernel->compiled.adjoint;
    luaL_checkstack(L, CAPTURE_WORKSPACE, "too many captured values");
    Recording *recording = state->tape.saves_nothing ? NULL : push_recording(dispatch);
    if (recording) {
        lua_replace(L, kept + KEPT_RECORDING);
        record_arrays(dispatch, recording);
        push_pools(&dispatch->walk, kernel);
        lua_replace(L, kept + KEPT_POOLS);
    }
    uint32_t active = 0;
    for (int i = 0; i < adjoint->companions.count; i++) {
        const Companion *companion = &adjoint->companions.items[i];
        if (companion->kind == COMPANION_SEED && companion->is_active)
            active |= UINT32_C(1) << i;
        const Array *array =
            companion->kind == COMPANION_GRADIENT ? array_at(&dispatch->walk, companion->capture) : NULL;
        if (array && companion->is_active && mark_of_array(L, state, array) <= 0)
            call_hook(L, state, "track", dispatch->walk.base + companion->capture, 0);
    }
    for (int i = 1; recording && i < dispatch->walk.resolved_count; i++) {
        if (array_at(&dispatch->walk, i))
            recording->arrays[recording->values[i].array].mark =
                mark_of_array(L, state, array_at(&dispatch->walk, i));
    }
    for (int i = 0; i < call.work.settings.operand_count && call.work.tables; i++) {
        if (array_test(L, state, dispatch->first_upload + i))
            array_free(array_test(L, state, dispatch->first_upload + i));
    }
    dispatch_end(dispatch);
    lua_settop(L, top);
    return active;
}

/* The results are on top of the stack. */
static void record_results(const Dispatch *dispatch, int kept, uint32_t active, int count) {
    lua_State *L = dispatch->call->L;
    State *state = dispatch->call->state;
    Recording *recording = lua_touserdata(L, kept + KEPT_RECORDING);
    for (int i = 0, first = lua_gettop(L) - count + 1; i < count; i++) {
        const Array *result = array_peek(L, state, first + i);
        if (active >> i & 1 &&
            (dispatch->call->work.settings.out_count > 0 || dispatch->call->work.settings.is_part))
            call_hook(L, state, "track", first + i, 0);
        else if (active >> i & 1)
            mark_array(result, tape_new_mark(&state->tape));
        if (recording)
            add_array(L, state, recording, kernel_first_result(recording->kernel) + i, result);
    }
    if (!recording)
        return;
    recording->stream = dispatch->binding.stream;
    state_push_hook(L, state, "launched");
    lua_pushvalue(L, kept + KEPT_RECORDING);
    lua_pushvalue(L, kept + KEPT_POOLS);
    state_push_device(L, state, recording->kernel->placement.device);
    lua_call(L, 3, 0);
}

int call_run_recorded(const Call *call, int first, int count) {
    lua_State *L = call->L;
    const int kept = lua_gettop(L) + 1;
    luaL_checkstack(L, CAPTURE_WORKSPACE, "too many operands");
    lua_settop(L, kept + KEPT_COUNT - 1);
    Dispatch dispatch;
    dispatch_find(&dispatch, call);
    const bool is_tracked = uses_tracked(&dispatch);
    if (call->is_lazy && !is_tracked && !call->state->tape.is_checkpoint) {
        dispatch_end(&dispatch);
        return call_defer(call, first, count);
    }
    launch_compute_captures(&dispatch.walk);
    if (call->state->tape.is_checkpoint)
        capture_report_to_checkpoint(&dispatch.walk);
    const uint32_t active = is_tracked ? record_adjoint(&dispatch, kept) : 0;
    const int result_count = dispatch_queue(&dispatch);
    if (is_tracked)
        record_results(&dispatch, kept, active, result_count);
    return dispatch_conclude(&dispatch, result_count);
}
