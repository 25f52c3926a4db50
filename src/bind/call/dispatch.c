/* Finds the kernel for a call and launches it. A call that has been seen before only reads its captures,
 * compares their forms, and enqueues. */
#include "bind/call/lazy.h"
#include "bind/core/memory.h"
#include "bind/values/capture.h"

#include <string.h>

enum { LOCAL_CAPTURES = 128, MAX_TRANSLATIONS = 4 };

typedef struct Dispatch {
    Call *call;
    Digest key;
    Captured function;
    Kernel *kernel;
    Hold *hold;
    Walk walk;
    Layout layout;
    Binding binding;
    Captured local_values[LOCAL_CAPTURES];
} Dispatch;

static Digest key_of(const Call *call, const Form *function) {
    Digest key = function->digest;
    key.high ^= (uint64_t)function->builtin;
    key = hash_bytes(key, &call->settings, offsetof(Settings, dtypes) + call->settings.dtype_count);
    if (call->fusion)
        key = formula_hash(key, &call->fusion->formula);
    return call->name ? hash_bytes(key, call->name, strlen(call->name)) : key;
}

static int first_result(const Kernel *kernel) {
    return kernel->compiled.captures.count - kernel->compiled.result_count;
}

static bool captures_match(Dispatch *dispatch) {
    const Call *call = dispatch->call;
    lua_State *L = call->L;
    const CaptureList *captures = &dispatch->kernel->compiled.captures;
    const int end = first_result(dispatch->kernel);
    Walk *walk = &dispatch->walk;
    luaL_checkstack(L, captures->count + CAPTURE_WORKSPACE, "too many captured values");
    walk->call = call;
    walk->captures = captures->items;
    walk->resolved_count = end;
    walk->values = captures->count <= LOCAL_CAPTURES
                       ? dispatch->local_values
                       : compat_new_userdata(L, (size_t)captures->count * sizeof(Captured));
    walk->base = lua_gettop(L) + 1;
    walk->values[0] = dispatch->function;
    lua_pushvalue(L, call->function);
    /* Captures may lead on from an operand that is passed whole, or that a formula calls. */
    const bool passes_whole = call_passes_whole(call);
    for (int i = 0; i < call->settings.operand_count && (passes_whole || call->fusion); i++) {
        lua_pushvalue(L, call->first_operand + i);
        walk->values[1 + i].form = (Form){0};
        if (!passes_whole && call->operands[i])
            continue;
        walk->values[1 + i] = call_operand_value(call, NULL, i);
        if (!form_equal(&walk->values[1 + i].form, &captures->items[1 + i].form))
            return false;
    }
    lua_settop(L, walk->base + call->settings.operand_count);
    for (int i = 1 + call->settings.operand_count; i < end; i++) {
        capture_resolve(walk, i);
        if (!form_equal(&walk->values[i].form, &captures->items[i].form))
            return false;
    }
    return true;
}

static bool layout_matches(Dispatch *dispatch) {
    Call *call = dispatch->call;
    const Kernel *kernel = dispatch->kernel;
    const Layout *layout = &dispatch->layout;
    Captured *values = dispatch->walk.values;
    call_lay_out(call, kernel->parameter_count, &dispatch->layout);
    if (layout->rank != kernel->rank || layout->passes_operands != kernel->passes_operands ||
        layout->passes_indices != kernel->passes_indices || layout->in_place != kernel->in_place)
        return false;
    for (int i = 0; i < call->settings.operand_count && !call_passes_whole(call); i++) {
        values[1 + i] = call_operand_value(call, layout, i);
        if (!form_equal(&values[1 + i].form, &kernel->compiled.captures.items[1 + i].form))
            return false;
    }
    for (int i = 0; i < call->settings.out_count; i++) {
        const Array *out = &layout->arrays[layout->first_out + i];
        values[first_result(kernel) + i] = (Captured){kernel_array_form(out), .identity = out};
        if (!form_equal(&values[first_result(kernel) + i].form,
                        &kernel->compiled.captures.items[first_result(kernel) + i].form))
            return false;
    }
    /* The threads of a library kernel would mean nothing to the user. */
    const bool names_elements = !call->settings.is_library || kernel->compiled.result_count > 0;
    dispatch->binding = (Binding){values,          layout->rank,
                                  layout->extents, names_elements ? call->rank : 0,
                                  call->shape,     call->settings.is_cooperative ? &call->grid : NULL};
    /* The place of one pick may depend on the value of an earlier one. */
    for (int i = 0; i < first_result(kernel); i++) {
        const Capture *capture = &kernel->compiled.captures.items[i];
        if (capture->step == STEP_PICK)
            capture_pick_value(&dispatch->walk, i,
                               kernel_derive(kernel, &dispatch->binding, (int)capture->key));
    }
    return kernel_accepts(kernel, &dispatch->binding);
}

static bool kernel_matches(Dispatch *dispatch) {
    const Kernel *kernel = dispatch->kernel;
    if (!captures_match(dispatch))
        return false;
    const Placement placement = call_placement(dispatch->call, dispatch->walk.values, first_result(kernel));
    if (placement.device != kernel->device || placement.float_dtype != kernel->float_dtype ||
        placement.default_dtype != kernel->default_dtype)
        return false;
    call_upload_operands(dispatch->call, placement);
    return layout_matches(dispatch);
}

/* Leaves the captured values on the stack. */
static void find_kernel(Dispatch *dispatch) {
    Call *call = dispatch->call;
    KernelCache *cache = &call->state->run->kernels;
    const int top = lua_gettop(call->L);
    dispatch->key = key_of(call, &dispatch->function.form);
    for (int translations = 0; translations < MAX_TRANSLATIONS; translations++) {
        for (Kernel *kernel = NULL; (kernel = kernel_cache_next(cache, dispatch->key, kernel)) != NULL;) {
            dispatch->kernel = kernel;
            hold_set(dispatch->hold, kernel);
            if (kernel_matches(dispatch)) {
                kernel_cache_touch(cache, kernel);
                return;
            }
            lua_settop(call->L, top);
        }
        Kernel **owner = call_translate(call);
        (*owner)->key = dispatch->key;
        kernel_cache_add(cache, *owner);
        *owner = NULL;
        lua_settop(call->L, top);
    }
    check_fail(call->L, "the values that the function captures keep changing while it is translated");
}

static bool is_captured_array(const Dispatch *dispatch, const Parameter *parameter) {
    return parameter->is_array && parameter->capture > dispatch->call->settings.operand_count &&
           parameter->capture < first_result(dispatch->kernel);
}

static bool outs_overlap(const Dispatch *dispatch) {
    const Call *call = dispatch->call;
    const Source *source = &dispatch->kernel->compiled.source;
    bool overlap = dispatch->layout.overlaps;
    for (int out = 0; out < call->settings.out_count; out++) {
        for (int i = 0; i < source->parameters.count && !overlap; i++) {
            const Parameter *parameter = &source->parameters.items[i];
            const Array *array = is_captured_array(dispatch, parameter)
                                     ? dispatch->walk.values[parameter->capture].identity
                                     : NULL;
            overlap = array && array_overlaps(call->outs[out], array);
        }
    }
    return overlap;
}

static void upload_tables(Dispatch *dispatch) {
    const Source *source = &dispatch->kernel->compiled.source;
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (is_captured_array(dispatch, parameter) && !dispatch->walk.values[parameter->capture].identity)
            capture_upload(&dispatch->walk, parameter->capture, dispatch->kernel->device, parameter->dtype);
    }
}

static void prepare_writes(const Dispatch *dispatch) {
    const Call *call = dispatch->call;
    const Source *source = &dispatch->kernel->compiled.source;
    const int results = first_result(dispatch->kernel);
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        const int capture = parameter->capture;
        if (!parameter->is_written || capture < 0 || (capture >= results && call->settings.out_count == 0))
            continue;
        const Array *array =
            capture >= results ? call->outs[capture - results] : dispatch->walk.values[capture].identity;
        memory_prepare_write(call->L, &array->buffer);
    }
}

/* The kernel sees a new array in the launch's own dimensions, which may be fewer. */
static void push_results(Dispatch *dispatch) {
    const Call *call = dispatch->call;
    const Kernel *kernel = dispatch->kernel;
    Layout *layout = &dispatch->layout;
    luaL_checkstack(call->L, kernel->compiled.result_count + LUA_MINSTACK, "too many results");
    for (int i = 0; i < kernel->compiled.result_count; i++) {
        if (call->settings.out_count > 0) {
            lua_pushvalue(call->L, call->first_out + i);
            continue;
        }
        const DType dtype = kernel->compiled.captures.items[first_result(kernel) + i].form.dtype;
        const Array *result =
            array_push_new(call->L, call->state, kernel->device, dtype, call->rank, call->shape);
        Array *seen = &layout->arrays[layout->count++];
        array_describe(seen, dtype, layout->rank, layout->extents);
        seen->buffer = result->buffer;
        dispatch->walk.values[first_result(kernel) + i] = (Captured){.identity = seen};
    }
}

/* The layout only borrows buffers, and a finalizer may have freed any array since it was made. */
static void check_arrays_live(const Dispatch *dispatch) {
    const Call *call = dispatch->call;
    const Source *source = &dispatch->kernel->compiled.source;
    for (int i = 0; i < call->settings.operand_count; i++) {
        if (call->operands[i])
            array_check_live(call->L, call->operands[i]);
    }
    for (int i = 0; i < call->settings.out_count; i++)
        array_check_live(call->L, call->outs[i]);
    for (int i = 0; i < source->parameters.count; i++) {
        if (is_captured_array(dispatch, &source->parameters.items[i]))
            array_check_live(call->L, dispatch->walk.values[source->parameters.items[i].capture].identity);
    }
}

static void free_arrays(const Call *call, int first, int end) {
    for (int index = first; index < end; index++) {
        Array *array = array_test(call->L, call->state, index);
        if (array)
            array_free(array);
    }
}

static int launch(Dispatch *dispatch) {
    const Call *call = dispatch->call;
    lua_State *L = call->L;
    RunState *run = call->state->run;
    Kernel *kernel = dispatch->kernel;
    Binding *binding = &dispatch->binding;
    const int first_temporary = lua_gettop(L) + 1;
    const int64_t packed_bytes = kernel->compiled.source.packed_bytes;
    if (kernel->compiled.draws_random)
        binding->stream = run_take_stream(L, run);
    upload_tables(dispatch);
    if (kernel->compiled.source.packing == PACKING_IN_MEMORY)
        binding->inputs = array_push_new(L, call->state, kernel->device, DTYPE_UINT8, 1, &packed_bytes);
    if (kernel->compiled.prints)
        binding->prints = prints_push_new(L, call->state, kernel->device);
    if (kernel->compiled.races.has_global_shadow)
        shadow_push(L, call->state, kernel, binding);
    const int temporaries_end = lua_gettop(L) + 1;
    push_results(dispatch);
    prepare_writes(dispatch);
    check_arrays_live(dispatch);

    Error error;
    const int result_count = kernel->compiled.result_count;
    if (!kernel_launch(kernel, binding, &error))
        state_raise(L, &error);
    if (binding->prints)
        prints_show(L, kernel, binding->prints);
    free_arrays(call, first_temporary, temporaries_end);
    if (call->has_tables)
        free_arrays(call, call->uploads, call->uploads + call->settings.operand_count);
    if (call->fusion)
        call_unfuse(call);
    return result_count;
}

/* Outs that overlap what the kernel reads are written afterwards, from new arrays of their dtypes. */
static int launch_through_temporaries(Dispatch *dispatch) {
    Call *call = dispatch->call;
    lua_State *L = call->L;
    const int count = call->settings.out_count;
    call->settings.out_count = 0;
    call->device = dispatch->kernel->device;
    find_kernel(dispatch);
    launch(dispatch);
    const int first = lua_gettop(L) - count + 1;
    for (int i = 0; i < count; i++) {
        Array *temporary = array_test(L, call->state, first + i);
        Error error;
        memory_prepare_write(L, &call->outs[i]->buffer);
        array_check_live(L, call->outs[i]);
        if (!array_copy(call->outs[i], temporary, &error))
            state_raise(L, &error);
        array_free(temporary);
        lua_pushvalue(L, call->first_out + i);
        lua_replace(L, first + i);
    }
    return count;
}

static void begin_dispatch(Dispatch *dispatch, Call *call) {
    lua_State *L = call->L;
    dispatch->call = call;
    call->stretches_to = call->settings.out_count > 0 ? call->outs[0] : NULL;
    luaL_checkstack(L, call->settings.operand_count + CAPTURE_WORKSPACE, "too many operands");
    if (call->has_tables && call->uploads == 0) {
        call->uploads = lua_gettop(L) + 1;
        lua_settop(L, lua_gettop(L) + call->settings.operand_count);
    }
    capture_describe(L, call->state, call->function, &dispatch->function);
}

const Kernel *call_find_kernel(Call *call) {
    Dispatch dispatch;
    begin_dispatch(&dispatch, call);
    dispatch.hold = hold_push_new(call->L);
    const int top = lua_gettop(call->L);
    find_kernel(&dispatch);
    lua_settop(call->L, top);
    return dispatch.kernel;
}

int call_run(Call *call) {
    lua_State *L = call->L;
    Dispatch dispatch;
    begin_dispatch(&dispatch, call);
    dispatch.hold = hold_push_spare(L, call->state->run);
    const int top = lua_gettop(L);
    find_kernel(&dispatch);
    const bool overlaps = outs_overlap(&dispatch);
    if (overlaps)
        lua_settop(L, top);
    const int count = overlaps ? launch_through_temporaries(&dispatch) : launch(&dispatch);
    hold_make_spare(L, call->state->run, dispatch.hold);
    return count;
}
