/* Binds a kernel that has been found: gives each of its array parameters memory, and then queues it. */
#include "bind/call/dispatch.h"
#include "bind/core/memory.h"
#include "bind/values/marks.h"

const Array *launch_borrow(Dispatch *dispatch, const Array *array) {
    array_check_live(dispatch->call->L, array);
    Array *copy = &dispatch->borrowed[dispatch->hold->buffer_count];
    *copy = *array;
    hold_buffer(dispatch->hold, copy->buffer);
    return copy;
}

/* The kernel was chosen for the signature that a pending array has once it is computed, so it still serves.
 */
void launch_compute_captures(const Walk *walk) {
    for (int i = 1 + walk->work->settings.operand_count; i < walk->resolved_count; i++) {
        if (walk->values[i].signature.kind == CAPTURE_ARRAY)
            array_force(walk->L, walk->state, walk->values[i].identity);
    }
}

/* The tape has looked at the call's arguments, but cannot see what a function captures. */
static void refuse_tracked_captures(const Walk *walk, const Kernel *kernel) {
    for (int i = 1; i < walk->resolved_count; i++) {
        const Captured *value = &walk->values[i];
        const bool is_array = value->signature.kind == CAPTURE_ARRAY;
        if ((is_array ? mark_of_array(walk->L, walk->state, value->identity) : value->mark) > 0)
            check_fail(walk->L,
                       "gpu.grad has no rule for %s%s whose function captures a tracked %s, such as '%s'; "
                       "use gpu.constant, or give it a rule with gpu.with_gradient",
                       kernel->settings.is_library ? "a call of " : "a cooperative kernel",
                       kernel->settings.is_library ? walk->work->name : "", is_array ? "array" : "number",
                       kernel->compiled.captures.items[i].name);
    }
}

static void bind_captures(Dispatch *dispatch, const Kernel *kernel) {
    const Source *source = &kernel->compiled.source;
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (!parameter->is_array || kernel_role(kernel, parameter->capture) != ROLE_CAPTURED)
            continue;
        Captured *value = &dispatch->walk.values[parameter->capture];
        if (value->signature.kind == CAPTURE_ARRAY)
            value->identity = launch_borrow(dispatch, value->identity);
        else if (!value->identity)
            capture_upload(&dispatch->walk, parameter->capture, kernel->placement.device, parameter->dtype);
    }
}

void launch_bind_own_memory(lua_State *L, State *state, Kernel *kernel, Binding *binding) {
    Device *device = kernel->placement.device;
    const int64_t packed_bytes = kernel->compiled.source.packed_bytes;
    if (kernel->compiled.source.packing == PACKING_IN_MEMORY)
        binding->inputs = array_push_new(L, state, device, DTYPE_UINT8, 1, &packed_bytes);
    if (kernel->compiled.prints)
        binding->prints = prints_push_new(L, state, device);
    if (kernel->compiled.races.has_global_shadow)
        shadow_push(L, state, kernel, binding);
}

/* A part writes its rows of the group's new arrays where those already lie. */
static const Array *push_room(const Call *call, int index, DType dtype, int64_t count) {
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, call->state->group.stand_ins);
    lua_rawgeti(call->L, -1, index + 1);
    lua_remove(call->L, -2);
    const Array *room = array_check(call->L, call->state, -1);
    if (room->dtype != dtype || array_count(room) != count || !array_is_contiguous(room))
        check_fail(call->L,
                   "the parts of this launch give results of different dtypes; give the option 'dtype'");
    return room;
}

/* The kernel sees a new array in the launch's own dimensions, which may be fewer, and one for lists as a
 * vector. */
static void bind_new_result(Dispatch *dispatch, const Kernel *kernel, int index, const ResultPart *part) {
    const Call *call = dispatch->call;
    Layout *layout = &dispatch->layout;
    const int list_rank = part ? part->rank : 0;
    if (layout->shape_rank + list_rank > MAX_RANK)
        check_fail(call->L, "the result would have %d dimensions, and an array has at most %d",
                   layout->shape_rank + list_rank, MAX_RANK);
    int64_t shape[MAX_RANK];
    for (int i = 0; i < layout->shape_rank + list_rank; i++)
        shape[i] = i < layout->shape_rank ? layout->shape[i] : part->shape[i - layout->shape_rank];
    const DType dtype = kernel_result_signature(kernel, index)->dtype;
    const Array *result =
        kernel->settings.has_room
            ? push_room(call, index, dtype, shape_count(layout->shape_rank + list_rank, shape))
            : array_push_new(call->L, call->state, kernel->placement.device, dtype,
                             layout->shape_rank + list_rank, shape);
    if (list_rank > 0)
        array_describe(&layout->outs[index], dtype, 1, &(int64_t){array_count(result)});
    else
        array_describe(&layout->outs[index], dtype, layout->rank, layout->extents);
    layout->outs[index].buffer = result->buffer;
    layout->outs[index].offset = result->offset;
    dispatch->walk.values[kernel_first_result(kernel) + index].identity = &layout->outs[index];
}

int launch_push_results(Dispatch *dispatch) {
    const Kernel *kernel = dispatch->hold->kernel;
    const Call *call = dispatch->call;
    const ResultPart *part = kernel->compiled.parts.items;
    luaL_checkstack(call->L, kernel->compiled.result_count + LUA_MINSTACK, "too many results");
    for (int i = 0; i < kernel->compiled.result_count; i++) {
        while (part && part->kind != PART_ARRAY)
            part++;
        if (kernel->settings.out_count > 0)
            lua_pushvalue(call->L, call->first_out + i);
        else
            bind_new_result(dispatch, kernel, i, part);
        part = part ? part + 1 : NULL;
    }
    return kernel->compiled.result_count;
}

static void prepare_writes(const Walk *walk, const Kernel *kernel) {
    const Source *source = &kernel->compiled.source;
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (parameter->is_written && kernel_role(kernel, parameter->capture) != ROLE_OWN_MEMORY)
            memory_prepare_write(walk->L, walk->state,
                                 &((const Array *)walk->values[parameter->capture].identity)->buffer);
    }
}

static void free_arrays(const Call *call, int first, int end) {
    for (int index = first; index < end; index++) {
        Array *array = array_test(call->L, call->state, index);
        if (array)
            array_free(array);
    }
}

void launch_start_build(Dispatch *dispatch) {
    const Call *call = dispatch->call;
    Preparation *preparation = call->preparation;
    Kernel *kernel = dispatch->hold->kernel;
    Error error;
    if (!kernel_prepare(kernel, kernel_usual_grid(kernel, &dispatch->binding), &error))
        state_raise(call->L, &error);
    if (preparation->count < MAX_PREPARED_KERNELS)
        preparation->kernels[preparation->count++] = kernel_retain(kernel);
}

/* Only an `out` of records has a use for the results, whose dtypes tell what copies it takes. */
static int prepare_kernel(Dispatch *dispatch) {
    launch_start_build(dispatch);
    return dispatch->call->records_out ? launch_push_results(dispatch) : 0;
}

int launch_kernel(Dispatch *dispatch) {
    if (dispatch->call->preparation)
        return prepare_kernel(dispatch);
    const Call *call = dispatch->call;
    lua_State *L = call->L;
    Kernel *kernel = dispatch->hold->kernel;
    Binding *binding = &dispatch->binding;

    const Tape *tape = &call->state->tape;
    const bool is_guarded = tape->mode == TAPE_GUARDING || tape->mode == TAPE_RECORDING;
    if (is_guarded)
        refuse_tracked_captures(&dispatch->walk, kernel);
    launch_compute_captures(&dispatch->walk);
    if (is_guarded && tape->is_checkpoint &&
        (kernel->settings.is_library || kernel->settings.mode == MODE_KERNEL))
        capture_report_to_checkpoint(&dispatch->walk);
    if (kernel->compiled.draws_random)
        binding->stream =
            kernel->settings.is_part ? call->state->group.stream : run_take_stream(L, call->state->run);
    const int first_temporary = lua_gettop(L) + 1;
    bind_captures(dispatch, kernel);
    launch_bind_own_memory(L, call->state, kernel, binding);
    const int temporaries_end = lua_gettop(L) + 1;
    (void)launch_push_results(dispatch);
    prepare_writes(&dispatch->walk, kernel);

    Error error;
    if (!kernel_launch(kernel, binding, &error))
        state_raise(L, &error);
    if (binding->prints)
        prints_show(L, kernel, binding->prints);

    free_arrays(call, first_temporary, temporaries_end);
    if (call->work.tables)
        free_arrays(call, dispatch->first_upload, dispatch->first_upload + call->work.settings.operand_count);
    return kernel->compiled.result_count;
}
