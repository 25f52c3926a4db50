/* The option `lazy`: a call of the user's function as a step of an expression. It is translated at once, so
 * that refusals and dtypes come at the call, but that kernel is never built. */
#include "bind/call/dispatch.h"
#include "bind/call/lazy.h"
#include "bind/values/replica.h"

/* With more, the step alone would fill an expression. */
enum { MOST_LAZY_OPERANDS = 16 };

typedef struct Deferral {
    const Call *call;
    const Dispatch *dispatch;
    int first, count; /* of the operands */
    FormulaStep step;
    int array_count;
    uint64_t stream;
} Deferral;

static void read_kernel(Deferral *deferral, const Kernel *kernel) {
    const Call *call = deferral->call;
    const Compiled *compiled = &kernel->compiled;
    for (int i = 0; i < compiled->source.parameters.count; i++) {
        const Parameter *parameter = &compiled->source.parameters.items[i];
        if (!parameter->is_array || kernel_role(kernel, parameter->capture) == ROLE_RESULT)
            continue;
        if (parameter->is_written || compiled->prints)
            check_fail(call->L, "the option 'lazy' needs a function that writes nothing, and this one %s%s",
                       compiled->prints ? "prints" : "writes to ",
                       compiled->prints ? "" : compiled->captures.items[parameter->capture].name);
        deferral->array_count += kernel_role(kernel, parameter->capture) == ROLE_CAPTURED;
    }
    const int count = call->work.settings.mode == MODE_GENERATE ? call->work.rank : deferral->count;
    deferral->step = (FormulaStep){OPERATION_CALL,
                                   .working = (uint8_t)kernel->placement.float_dtype,
                                   .count = (uint8_t)(count + (compiled->draws_random ? 2 : 0)),
                                   .is_unchecked = call->work.settings.unchecked,
                                   .draws_random = compiled->draws_random,
                                   .has_float_option = call->work.settings.float_dtype != DTYPE_NONE,
                                   .has_dtype_option = call->work.settings.dtype_count > 0};
}

static Expression *argument_of(const Deferral *deferral, int i) {
    const Call *call = deferral->call;
    const Layout *layout = &deferral->dispatch->layout;
    const int from_end = deferral->step.draws_random ? deferral->step.count - i : 0;
    if (from_end == 2)
        return expression_of_number(
            (Captured){.signature.kind = CAPTURE_INTEGER, .integer = (int64_t)deferral->stream}, DTYPE_INT64);
    if (from_end == 1 || call->work.settings.mode == MODE_GENERATE)
        return expression_of_indices(layout->shape_rank, layout->shape, from_end == 1 ? -1 : i);
    const Array *array = call->work.tables ? deferral->dispatch->work.operands[i]
                                           : array_test(call->L, call->state, deferral->first + i);
    if (array)
        return lazy_operand(call->L, call->state, array);
    Captured number;
    capture_describe(call->L, call->state, deferral->first + i, &number);
    return expression_of_number(number, DTYPE_NONE);
}

/* An expression could not go back to the table for its integers. */
static bool has_mixed_operand(const Work *work) {
    for (int i = 0; i < work->settings.operand_count; i++) {
        if (work->operands[i] && work->operands[i]->traits & TRAIT_MIXED)
            return true;
    }
    return false;
}

int call_defer(const Call *call, int first, int count) {
    lua_State *L = call->L;
    Dispatch dispatch;
    Deferral deferral = {.call = call, .dispatch = &dispatch, .first = first, .count = count};
    if (call->work.settings.out_count > 0)
        check_fail(L, "the options 'lazy' and 'out' exclude each other; use out:assign(x)");
    const Kernel *kernel = dispatch_find(&dispatch, call);
    read_kernel(&deferral, kernel);
    if (count > MOST_LAZY_OPERANDS || has_mixed_operand(&dispatch.work) || kernel->compiled.parts.count > 0 ||
        call->work.settings.record_rank > 0)
        return dispatch_launch(&dispatch);
    const int result_count = kernel->compiled.result_count;
    luaL_checkstack(L, result_count + CAPTURE_WORKSPACE, "too many results");
    if (!replica_push(L, call->state, call->function, &kernel->compiled.captures))
        return dispatch_launch(&dispatch);
    if (deferral.step.draws_random)
        deferral.stream = run_take_stream(L, call->state->run);
    const int replica = lua_gettop(L);
    for (int result = 0; result < result_count; result++) {
        deferral.step.result = (uint8_t)result;
        deferral.step.dtype = (uint8_t)kernel_result_signature(kernel, result)->dtype;
        Expression *expression = lazy_push(L, call->state, deferral.step, kernel->placement.device,
                                           dispatch.layout.shape_rank, dispatch.layout.shape);
        expression->array_count = deferral.array_count;
        lua_pushvalue(L, replica);
        expression->function = luaL_ref(L, LUA_REGISTRYINDEX);
        for (int i = 0; i < deferral.step.count; i++)
            lazy_set_argument(L, expression, i, argument_of(&deferral, i));
        lazy_bound(L, call->state);
    }
    dispatch_end(&dispatch);
    return result_count;
}
