/* Answers the compiler's questions about Lua values. The answers only read: they launch nothing, and raise
 * only for want of memory. */
#include "bind/call/dispatch.h"

#include <stdlib.h>

typedef struct Session {
    Walk *walk;
    Hold *hold;
} Session;

_Noreturn static void fail_for_memory(lua_State *L) {
    check_fail(L, "out of memory while translating a function");
}

static bool make_room(const Session *session, int index) {
    Hold *hold = session->hold;
    if (index >= hold->capacity) {
        const int capacity = 2 * index + 64;
        Captured *larger = realloc(hold->values, (size_t)capacity * sizeof *larger);
        if (!larger)
            fail_for_memory(session->walk->L);
        session->walk->values = hold->values = larger;
        hold->capacity = capacity;
    }
    return lua_checkstack(session->walk->L, CAPTURE_WORKSPACE) != 0;
}

static Captured resolve(void *context, const Capture *captures, int index) {
    Walk *walk = ((Session *)context)->walk;
    if (index != walk->resolved_count || !make_room(context, index))
        return (Captured){.signature.kind = CAPTURE_IRREGULAR,
                          .problem = "there is no room for more captured values, in memory or on the stack"};
    walk->captures = captures;
    capture_resolve(walk, walk->resolved_count++);
    /* A dry run's samples are arrays without memory, which would otherwise count as freed. */
    const Array *sample = walk->work->settings.mode == MODE_TRANSLATE && walk->work->dry_run
                              ? array_test(walk->L, walk->state, walk->base + index)
                              : NULL;
    if (sample)
        capture_describe_array(sample, &walk->values[index]);
    Captured value = walk->values[index];
    if (value.signature.kind == CAPTURE_ARRAY) {
        value.strides = ((const Array *)value.identity)->strides;
        value.span = array_reach(value.identity).span;
    }
    return value;
}

static Captured pick(void *context, int index, int64_t place) {
    Walk *walk = ((Session *)context)->walk;
    capture_pick_value(walk, index, place);
    return walk->values[index];
}

static String dump(void *context, int index) {
    const Walk *walk = ((Session *)context)->walk;
    return function_dump(walk->L, walk->state, walk->base + index);
}

static const CType *parse_ctype(void *context, String declaration) {
    const Walk *walk = ((Session *)context)->walk;
    return ctype_parse(walk->L, walk->state, declaration);
}

static ArrayLayout layout_of(void *context, int index) {
    Walk *walk = ((Session *)context)->walk;
    if (walk->values[index].signature.kind != CAPTURE_ARRAY)
        return (ArrayLayout){.span = capture_count(walk, index)};
    return kernel_array_layout(walk->values[index].identity);
}

Outline translate_outline(const Call *call, Hold *hold) {
    lua_State *L = call->L;
    const Mode mode = (Mode)call->work.settings.mode;
    Outline outline = {.parameter_count = 1, .may_return_values = true};
    if ((mode != MODE_RUN_ON_GPU && mode != MODE_KERNEL && mode != MODE_TRANSLATE) ||
        !lua_isfunction(L, call->function) || lua_iscfunction(L, call->function))
        return outline;
    Error error;
    const bool is_read =
        compile_outline(&hold->scratch, function_dump(L, call->state, call->function), &outline, &error);
    hold_clear_translation(hold);
    if (!is_read)
        state_raise(L, &error);
    return outline;
}

static bool try_translating(Walk *walk, Hold *hold, Placement placement, const HostRules *rules,
                            const Circumstances *circumstances, Error *error) {
    hold_clear_translation(hold);
    hold_set_kernel(hold, kernel_new(placement));
    if (!hold->kernel)
        fail_for_memory(walk->L);
    lua_settop(walk->L, walk->base - 1);
    walk->resolved_count = 0;
    hold->kernel->floats_serve_wholes = circumstances->floats_serve_wholes;
    capture_begin(walk, hold->kernel, true);
    Session session = {.walk = walk, .hold = hold};
    const Host host = {.context = &session,
                       .rules = rules,
                       .resolve = resolve,
                       .dump = dump,
                       .layout = layout_of,
                       .pick = pick,
                       .parse_ctype = parse_ctype};
    return kernel_translate(hold->kernel, walk->work, walk->layout, circumstances, &host, &hold->scratch,
                            error);
}

/* On LuaJIT, code for a double is right for a whole number, unless there is float32 to round it to. */
static bool may_round_wholes(const Compiled *compiled) {
    bool has_floats = false;
    for (int i = 0; i < compiled->captures.count; i++) {
        const Capture *capture = &compiled->captures.items[i];
        has_floats |= capture->signature.kind == CAPTURE_FLOAT || capture->kinds_seen == BOTH_KINDS;
    }
    return has_floats && compiled->has_float32;
}

void translate_kernel(Walk *walk, Hold *hold, Placement placement, const Digest *key, const char *reason) {
    State *state = walk->state;
    /* This may run a finalizer, which could take a precedent out of the cache. */
    const HostRules *rules = host_rules(walk->L, state);
    Circumstances circumstances = {.forced = state->run->forced,
                                   .floats_serve_wholes =
                                       !COMPAT_HAS_INTEGERS && key && placement.float_dtype == DTYPE_FLOAT64};
    if (key && !walk->work->settings.is_library)
        kernel_cache_find_precedents(&state->run->kernels, *key, &circumstances);
    walk->base = lua_gettop(walk->L) + 1;
    const ProfileMark mark = profile_mark(&state->profiler);
    Error error;
    bool is_translated = try_translating(walk, hold, placement, rules, &circumstances, &error);
    if (is_translated && circumstances.floats_serve_wholes && may_round_wholes(&hold->kernel->compiled)) {
        circumstances.floats_serve_wholes = false;
        /* Translating may have run a finalizer too. */
        if (key && circumstances.precedent_count > 0)
            kernel_cache_find_precedents(&state->run->kernels, *key, &circumstances);
        is_translated = try_translating(walk, hold, placement, rules, &circumstances, &error);
    }
    /* Earlier calls must not get this one refused, or make floats of its integer results. */
    if (circumstances.precedent_count > 0 && (!is_translated || hold->kernel->compiled.needs_exact_kinds)) {
        circumstances.precedent_count = 0;
        circumstances.floats_serve_wholes = false;
        is_translated = try_translating(walk, hold, placement, rules, &circumstances, &error);
    }
    profile_host_work(&mark, ACTIVITY_TRANSLATE, reason);
    if (!is_translated) {
        hold_clear_translation(hold);
        state_raise(walk->L, &error);
    }
}
