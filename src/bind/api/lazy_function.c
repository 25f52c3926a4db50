/* The option `lazy`: a call of the user's function as a step of an expression. It is translated at once, so
 * that refusals and dtypes come at the call, but that kernel is never built. */
#include "bind/call/lazy.h"
#include "bind/values/capture.h"
#include "bind/values/replica.h"

/* With more, the step alone would fill an expression. */
enum { MOST_LAZY_OPERANDS = 16 };

typedef struct Deferral {
    Call *call;
    int first, count; /* of the operands */
    Device *device;
    FormulaStep step;
    int array_count;
    uint64_t stream;
} Deferral;

static void read_kernel(Deferral *deferral, const Kernel *kernel) {
    const Call *call = deferral->call;
    const Compiled *compiled = &kernel->compiled;
    const int first_result = compiled->captures.count - compiled->result_count;
    for (int i = 0; i < compiled->source.parameters.count; i++) {
        const Parameter *parameter = &compiled->source.parameters.items[i];
        if (!parameter->is_array || parameter->capture >= first_result)
            continue;
        if (parameter->is_written || compiled->prints)
            check_fail(call->L, "the option 'lazy' needs a function that writes nothing, and this one %s%s",
                       compiled->prints ? "prints" : "writes to ",
                       compiled->prints ? "" : compiled->captures.items[parameter->capture].name);
        deferral->array_count += parameter->capture > call->settings.operand_count;
    }
    const int count = call->settings.mode == MODE_GENERATE ? call->rank : deferral->count;
    deferral->device = kernel->device;
    deferral->step = (FormulaStep){OPERATION_CALL,
                                   .working = (uint8_t)kernel->float_dtype,
                                   .count = (uint8_t)(count + (compiled->draws_random ? 2 : 0)),
                                   .is_unchecked = call->settings.unchecked,
                                   .draws_random = compiled->draws_random,
                                   .has_float_option = call->settings.float_dtype != DTYPE_NONE,
                                   .has_dtype_option = call->settings.dtype_count > 0};
}

static Expression *argument_of(const Deferral *deferral, int i) {
    const Call *call = deferral->call;
    const int from_end = deferral->step.draws_random ? deferral->step.count - i : 0;
    if (from_end == 2)
        return expression_of_number((Captured){{CAPTURE_INTEGER}, (int64_t)deferral->stream}, DTYPE_INT64);
    if (from_end == 1 || call->settings.mode == MODE_GENERATE)
        return expression_of_indices(call->rank, call->shape, from_end == 1 ? -1 : i);
    const Array *array =
        call->has_tables ? call->operands[i] : array_test(call->L, call->state, deferral->first + i);
    if (array)
        return lazy_operand(call->L, call->state, array);
    Captured number;
    capture_describe(call->L, call->state, deferral->first + i, &number);
    return expression_of_number(number, DTYPE_NONE);
}

/* An expression could not go back to the table for its integers. */
static bool has_mixed_operand(const Call *call) {
    for (int i = 0; i < call->settings.operand_count; i++) {
        if (call->operands[i] && call->operands[i]->traits & TRAIT_MIXED)
            return true;
    }
    return false;
}

int call_defer(Call *call, int first, int count) {
    lua_State *L = call->L;
    Deferral deferral = {call, first, count};
    if (call->settings.out_count > 0)
        check_fail(L, "the options 'lazy' and 'out' exclude each other; use out:assign(x)");
    const Kernel *kernel = call_find_kernel(call);
    read_kernel(&deferral, kernel);
    if (count > MOST_LAZY_OPERANDS || has_mixed_operand(call))
        return call_run(call);
    const int result_count = kernel->compiled.result_count;
    const Capture *results = kernel->compiled.captures.items + kernel->compiled.captures.count - result_count;
    DType dtypes[MAX_RESULTS];
    for (int i = 0; i < result_count; i++)
        dtypes[i] = results[i].form.dtype;
    luaL_checkstack(L, result_count + CAPTURE_WORKSPACE, "too many results");
    if (!replica_push(call, kernel))
        return call_run(call);
    if (deferral.step.draws_random)
        deferral.stream = run_take_stream(L, call->state->run);
    const int replica = lua_gettop(L);
    for (int result = 0; result < result_count; result++) {
        deferral.step.result = (uint8_t)result;
        deferral.step.dtype = (uint8_t)dtypes[result];
        Expression *expression =
            lazy_push(L, call->state, deferral.step, deferral.device, call->rank, call->shape);
        expression->array_count = deferral.array_count;
        lua_pushvalue(L, replica);
        expression->function = luaL_ref(L, LUA_REGISTRYINDEX);
        for (int i = 0; i < deferral.step.count; i++)
            lazy_set_argument(L, expression, i, argument_of(&deferral, i));
        lazy_bound(L, call->state);
    }
    if (call->fusion)
        call_unfuse(call);
    return result_count;
}
