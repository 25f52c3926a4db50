/* Finds the kernel for a call, and sees the call through. One that has been seen before only reads its
 * captures, compares their signatures, and enqueues. */
#include "bind/call/dispatch.h"

#include "bind/core/memory.h"
#include "bind/values/table.h"

enum { MAX_TRANSLATIONS = 4, MAX_PLACEMENTS = 4 };

/* Preparing the operands */

static void begin(Dispatch *dispatch, const Call *call) {
    lua_State *L = call->L;
    const int operand_count = call->work.settings.operand_count;
    luaL_checkstack(L, operand_count + CAPTURE_WORKSPACE, "too many operands");
    dispatch->call = call;
    dispatch->work = call->work;
    dispatch->hold = call->hold ? call->hold : hold_push(L, call->state->run);
    dispatch->top = lua_gettop(L);
    dispatch->uploaded_for = (Placement){0};
    dispatch->differing = 0;
    dispatch->layout.has_variants = false;
    if (call->work.tables) {
        dispatch->first_upload = dispatch->top + 1;
        dispatch->top += operand_count;
        lua_settop(L, dispatch->top);
    }
    Walk *walk = &dispatch->walk;
    walk->L = L;
    walk->values = NULL;
    walk->key = 0;
    walk->state = call->state;
    walk->work = &dispatch->work;
    walk->layout = &dispatch->layout;
    walk->function = call->function;
    walk->first_operand = call->first_operand;
    capture_describe(L, call->state, call->function, &walk->described_function);
}

static void borrow_arrays(Dispatch *dispatch) {
    Work *work = &dispatch->work;
    for (int i = 0; i < work->settings.operand_count && !work->fusion; i++) {
        if (work->operands[i])
            work->operands[i] = launch_borrow(dispatch, work->operands[i]);
    }
    for (int i = 0; i < work->settings.out_count; i++)
        work->outs[i] = launch_borrow(dispatch, work->outs[i]);
}

/* Goes by the options, the operands, the outs, and the first `count` captures of the walk. */
static Placement place(const Dispatch *dispatch, int count) {
    const Call *call = dispatch->call;
    Census census;
    Error error;
    if (!census_take(&census, &dispatch->work, count > 0 ? dispatch->walk.values : NULL, count, &error))
        state_raise(call->L, &error);
    Placement placement = {.device = census.device};
    if (!placement.device && call->work.settings.mode != MODE_TRANSLATE)
        placement.device = state_current_device(call->L, call->state);
    placement.default_dtype = state_default_dtype(call->state, placement.device);
    if (!placement_choose(&placement, &dispatch->work, &census, &error))
        state_raise(call->L, &error);
    return placement;
}

static bool has_tables_for(const Dispatch *dispatch, Placement placement) {
    return !dispatch->work.tables || (dispatch->uploaded_for.device == placement.device &&
                                      dispatch->uploaded_for.float_dtype == placement.float_dtype);
}

/* Only reading all of a table tells its dtype, on which the kernel depends, so operands go up before that is
 * chosen. A table that is given twice goes up once. */
static void upload_tables(Dispatch *dispatch, Placement placement) {
    const Call *call = dispatch->call;
    Work *work = &dispatch->work;
    if (has_tables_for(dispatch, placement))
        return;
    for (int i = 0; i < work->settings.operand_count; i++) {
        if (!work_has_table_at(work, i))
            continue;
        int same = 0;
        while (!lua_rawequal(call->L, call->first_operand + same, call->first_operand + i))
            same++;
        if (same == i) {
            work->operands[i] =
                table_push_operand(call->L, call->state, call->first_operand + i, placement.device,
                                   placement.float_dtype, TRAIT_LONG | TRAIT_EXTREME);
            lua_replace(call->L, dispatch->first_upload + i);
        }
        work->operands[i] = work->operands[same];
    }
    dispatch->uploaded_for = placement;
}

static void lay_out(Dispatch *dispatch, int parameter_count, Merging merging) {
    Error error;
    const Layout *layout = &dispatch->layout;
    Captured *function = &dispatch->walk.described_function;
    if (layout_plan(&dispatch->layout, &dispatch->work, parameter_count, merging, &error)) {
        function->integer = dispatch->call->state->group.origin;
        if (function->integer > 0)
            function->key_count = function->integer * product_of(layout->shape_rank - 1, layout->shape + 1);
        return;
    }
    /* Of two mistakes, an array on the wrong device is the one to report. */
    (void)place(dispatch, 0);
    state_raise(dispatch->call->L, &error);
}

/* Matching, which only reads */

/* A last dimension of size 1 is never stepped along, so code for any stride serves it. A size of 1 elsewhere
 * may make the last stride 1, as in a transposed column, and small work then does with general code. */
static bool has_signature(const Dispatch *dispatch, const Captured *value, const Signature *wanted) {
    if (signature_equal(&value->signature, wanted))
        return true;
    Signature restrided = value->signature;
    restrided.stride = wanted->stride;
    if ((wanted->kind != CAPTURE_ARRAY && wanted->kind != CAPTURE_COUNTER) || !value->shape ||
        !signature_equal(&restrided, wanted))
        return false;
    const bool is_small = dispatch->layout.has_variants ||
                          (dispatch->work.fusion && dispatch->work.fusion->merging == MERGE_EVEN);
    return value->shape[wanted->rank - 1] == 1 || (is_small && wanted->stride == STRIDE_ANY);
}

/* Holds the kernel, and leaves the captured values on the stack. */
static bool captures_match(Dispatch *dispatch, Kernel *kernel) {
    lua_State *L = dispatch->call->L;
    const CaptureList *captures = &kernel->compiled.captures;
    Walk *walk = &dispatch->walk;
    hold_set_kernel(dispatch->hold, kernel_retain(kernel));
    lua_settop(L, dispatch->top);
    luaL_checkstack(L, captures->count + CAPTURE_WORKSPACE, "too many captured values");
    walk->captures = captures->items;
    capture_begin(walk, kernel, false);
    walk->resolved_count = kernel_first_result(kernel);
    walk->values = captures->count <= LOCAL_CAPTURES
                       ? dispatch->local_values
                       : compat_new_userdata(L, (size_t)captures->count * sizeof(Captured));
    walk->base = lua_gettop(L) + 1;
    for (int i = 0; i < walk->resolved_count; i++) {
        capture_resolve(walk, i);
        if (captures->items[i].takes_any_number
                ? is_small_or_float(&walk->values[i]) &&
                      walk->values[i].signature.traits == captures->items[i].signature.traits
                : has_signature(dispatch, &walk->values[i], &captures->items[i].signature))
            continue;
        dispatch->differing = i;
        /* A table that is not uploaded yet may turn out to have any signature. */
        if (kernel_role(kernel, i) != ROLE_OPERAND || walk->values[i].signature.kind != CAPTURE_TABLE ||
            !work_has_table_at(walk->work, i - 1))
            return false;
    }
    return true;
}

static bool outs_match(Dispatch *dispatch, const Kernel *kernel) {
    if (kernel->settings.has_room)
        lua_settop(dispatch->call->L, -1 - launch_push_results(dispatch));
    for (int i = 0; i < kernel->settings.out_count; i++) {
        dispatch->differing = kernel_first_result(kernel) + i;
        Captured *value = &dispatch->walk.values[dispatch->differing];
        capture_describe_array(&dispatch->layout.outs[i], value);
        if (!has_signature(dispatch, value, kernel_result_signature(kernel, i)))
            return false;
    }
    return true;
}

static bool numbers_match(Dispatch *dispatch, Kernel *kernel) {
    Walk *walk = &dispatch->walk;
    dispatch->binding = (Binding){.values = walk->values, .layout = &dispatch->layout};
    /* The place of one pick may depend on the value of an earlier one. */
    int done = 0;
    for (int i = 0; i < walk->resolved_count; i++) {
        if (walk->captures[i].step == STEP_PICK)
            capture_pick_value(walk, i,
                               kernel_derive(kernel, &dispatch->binding, (int)walk->captures[i].key, &done));
    }
    if (done > 0)
        (void)kernel_derive(kernel, &dispatch->binding, kernel->compiled.host_code.count - 1, &done);
    if (kernel->settings.is_adjoint)
        kernel_describe_companions(
            kernel, &dispatch->layout, walk->values,
            compat_new_userdata(walk->L, (size_t)kernel->compiled.result_count * sizeof(Array)));
    return kernel_accepts(kernel, &dispatch->binding) &&
           (!kernel->sequel || kernel_accepts(kernel->sequel, &dispatch->binding));
}

static bool placement_matches(const Dispatch *dispatch, const Kernel *kernel) {
    return placement_equal(place(dispatch, dispatch->walk.resolved_count), kernel->placement);
}

static Match match(Dispatch *dispatch, Kernel *kernel) {
    if (!kernel_fits(kernel, &dispatch->layout))
        return MATCH_NOT_CONVENTION;
    if (!has_tables_for(dispatch, kernel->placement))
        return MATCH_NOT_PLACEMENT;
    if (!captures_match(dispatch, kernel))
        return MATCH_NOT_CAPTURE;
    if (!placement_matches(dispatch, kernel))
        return MATCH_NOT_PLACEMENT;
    if (!outs_match(dispatch, kernel))
        return MATCH_NOT_OUT;
    return numbers_match(dispatch, kernel) ? MATCH_WHOLE : MATCH_NOT_NUMBERS;
}

/* The kernel that comes closest tells best what has changed. The library's functions go unexplained, since
 * one operation makes several kernels of them by design. */
static void explain_miss(Dispatch *dispatch, const Kernel *kernel, Match found) {
    if (!dispatch->call->state->profiler.profiles || kernel->settings.is_library ||
        found <= dispatch->why.match)
        return;
    const Binding binding = {.values = dispatch->walk.values, .layout = &dispatch->layout};
    kernel_explain(kernel, &binding, found, dispatch->differing, &dispatch->why);
}

static bool find_for_layout(Dispatch *dispatch, KernelCache *cache, Digest key) {
    for (Kernel *kernel = NULL; (kernel = kernel_cache_next(cache, key, kernel)) != NULL;) {
        const Match found = match(dispatch, kernel);
        if (found == MATCH_WHOLE) {
            kernel_cache_touch(cache, kernel);
            return true;
        }
        explain_miss(dispatch, kernel, found);
    }
    return false;
}

/* Strides cannot tell whether a dimension of size 1 stands for one that is broadcast or for one that is not,
 * so a kernel for either may serve. */
static bool find_cached(Dispatch *dispatch, KernelCache *cache, Digest key) {
    static const Merging others[] = {MERGE_MOST, MERGE_NOTHING};
    dispatch->why.match = MATCH_UNTRIED;
    if (!kernel_cache_next(cache, key, NULL))
        return false;
    bool is_found = find_for_layout(dispatch, cache, key);
    for (size_t i = 0; !is_found && dispatch->layout.has_variants && i < sizeof others / sizeof *others;
         i++) {
        lay_out(dispatch, dispatch->layout.convention.parameter_count, others[i]);
        is_found = find_for_layout(dispatch, cache, key);
    }
    return is_found;
}

static bool has_array_operand(const Work *work) {
    bool has = false;
    for (int i = 0; i < work->settings.operand_count; i++)
        has = has || work->operands[i];
    return has;
}

/* Where the tables are to go. A captured array may draw a call of nothing but tables to its own device. That
 * takes a walk to find out, which is only worth while if the function has run elsewhere before. */
static Placement foresee_placement(Dispatch *dispatch, KernelCache *cache, Digest key) {
    const Placement own = place(dispatch, 0);
    bool has_run_elsewhere = false;
    for (Kernel *kernel = NULL; (kernel = kernel_cache_next(cache, key, kernel)) != NULL;)
        has_run_elsewhere = has_run_elsewhere || kernel->placement.device != own.device;
    if (!has_run_elsewhere || has_array_operand(&dispatch->work))
        return own;
    for (Kernel *kernel = NULL; (kernel = kernel_cache_next(cache, key, kernel)) != NULL;) {
        if (captures_match(dispatch, kernel) && placement_matches(dispatch, kernel))
            return kernel->placement;
    }
    return own;
}

/* Translating */

/* Captured arrays have a say in the device and the float type, but only translating finds them. Code that one
 * float type rules out and the other does not could make the choice go back and forth. */
static void translate(Dispatch *dispatch, const Digest *key, const char *reason) {
    const Call *call = dispatch->call;
    const int parameter_count = translate_outline(call, dispatch->hold).parameter_count;
    Placement placement = place(dispatch, 0);
    for (int attempt = 0; attempt < MAX_PLACEMENTS; attempt++) {
        Error error;
        lua_settop(call->L, dispatch->top);
        if (call->work.settings.mode == MODE_KERNEL &&
            !launch_check_grid(placement.device, &call->work.grid, &error))
            state_raise(call->L, &error);
        upload_tables(dispatch, placement);
        lay_out(dispatch, parameter_count, MERGE_EVEN);
        translate_kernel(&dispatch->walk, dispatch->hold, placement, key, reason);
        const Placement wanted = place(dispatch, dispatch->walk.resolved_count);
        hold_clear_translation(dispatch->hold);
        if (wanted.device == placement.device && wanted.float_dtype == placement.float_dtype)
            return;
        placement = wanted;
    }
    check_fail(call->L, "cannot choose the kernel's float type; give it with the option 'float'");
}

/* The whole way */

static void add_kernel(Dispatch *dispatch, KernelCache *cache, Digest key, const char *reason) {
    translate(dispatch, &key, reason);
    dispatch->hold->kernel->key = key;
    kernel_cache_add(cache, kernel_retain(dispatch->hold->kernel));
}

/* A new kernel is matched like any other, since that is what fills in the binding. */
static void choose_kernel(Dispatch *dispatch) {
    KernelCache *cache = &dispatch->call->state->run->kernels;
    const Digest key = kernel_key(&dispatch->work, &dispatch->walk.described_function.signature);
    dispatch->walk.key = key.low;
    const Kernel *relative = kernel_cache_next(cache, key, NULL);
    if (relative) {
        const int parameter_count = relative->convention.parameter_count;
        if (dispatch->work.tables)
            upload_tables(dispatch, foresee_placement(dispatch, cache, key));
        lay_out(dispatch, parameter_count, MERGE_EVEN);
    }
    for (int translations = 0; !find_cached(dispatch, cache, key); translations++) {
        if (translations == MAX_TRANSLATIONS)
            check_fail(dispatch->call->L,
                       "the values that the function captures keep changing while it is translated");
        const char *first = dispatch->work.settings.is_library ? profile_library_call : profile_first_call;
        add_kernel(dispatch, cache, key,
                   relative && dispatch->why.match != MATCH_UNTRIED ? dispatch->why.text : first);
    }
}

const Kernel *dispatch_find(Dispatch *dispatch, const Call *call) {
    begin(dispatch, call);
    borrow_arrays(dispatch);
    choose_kernel(dispatch);
    return dispatch->hold->kernel;
}

const Kernel *dispatch_translate(Dispatch *dispatch, const Call *call) {
    begin(dispatch, call);
    translate(dispatch, NULL, NULL);
    lua_settop(call->L, dispatch->top);
    return dispatch->hold->kernel;
}

static bool has_code(const Kernel *kernel) {
    return kernel->program || kernel->prepared;
}

/* A launch of no elements builds nothing, so its kernel must not take later calls from one that is built. */
static void give_way_if_unbuilt(KernelCache *cache, Kernel *kernel) {
    if (has_code(kernel) || kernel->is_spare)
        return;
    const Kernel *other = kernel_cache_next(cache, kernel->key, NULL);
    while (other && !has_code(other))
        other = kernel_cache_next(cache, kernel->key, other);
    if (other)
        kernel_cache_make_spare(cache, kernel);
}

/* A preparation also builds a spare kernel, for the changes that play is likely to bring. That one may be
 * slower. */
static int launch_chosen(Dispatch *dispatch) {
    KernelCache *cache = &dispatch->call->state->run->kernels;
    Kernel *kernel = dispatch->hold->kernel;
    if (dispatch->call->preparation && !kernel->is_spare &&
        capture_expect_changes(&dispatch->walk, &kernel->compiled)) {
        add_kernel(dispatch, cache, kernel->key, profile_spare_kernel);
        choose_kernel(dispatch);
        launch_start_build(dispatch);
        kernel_cache_make_spare(cache, dispatch->hold->kernel);
        choose_kernel(dispatch);
    }
    const int count = launch_kernel(dispatch);
    give_way_if_unbuilt(cache, dispatch->hold->kernel);
    return count;
}

/* Outs that overlap what the kernel reads are written afterwards, from new arrays of their dtypes. */
static int launch_through_temporaries(Dispatch *dispatch) {
    const Call *call = dispatch->call;
    lua_State *L = call->L;
    Work *work = &dispatch->work;
    work->settings.out_count = 0;
    work->device = dispatch->hold->kernel->placement.device;
    work->rank = dispatch->layout.shape_rank;
    memcpy(work->shape, dispatch->layout.shape, sizeof work->shape);
    choose_kernel(dispatch);
    const int count = launch_chosen(dispatch), first = lua_gettop(L) - count + 1;
    for (int i = 0; i < count; i++) {
        Array *temporary = array_test(L, call->state, first + i);
        Array out = *work->outs[i];
        memory_prepare_write(L, call->state, &out.buffer);
        array_copy_live(L, &out, temporary);
        array_free(temporary);
        lua_pushvalue(L, call->first_out + i);
        lua_replace(L, first + i);
    }
    return count;
}

int dispatch_queue(Dispatch *dispatch) {
    const bool overlaps = kernel_overlaps_outs(dispatch->hold->kernel, &dispatch->binding);
    return overlaps ? launch_through_temporaries(dispatch) : launch_chosen(dispatch);
}

int dispatch_conclude(const Dispatch *dispatch, int count) {
    if (dispatch->hold->kernel->compiled.parts.count > 0 && (count > 0 || !dispatch->call->preparation))
        count = results_assemble(dispatch, count);
    dispatch_end(dispatch);
    return count;
}

int dispatch_launch(Dispatch *dispatch) {
    return dispatch_conclude(dispatch, dispatch_queue(dispatch));
}

void dispatch_end(const Dispatch *dispatch) {
    hold_release(dispatch->call->L, dispatch->call->state->run, dispatch->hold);
}

int call_run(const Call *call) {
    Dispatch dispatch;
    dispatch_find(&dispatch, call);
    return dispatch_launch(&dispatch);
}
