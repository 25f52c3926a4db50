#include "bind/call/lazy.h"

#include "bind/call/library.h"

_Noreturn static void fail_for_memory(lua_State *L) {
    check_fail(L, "not enough host memory for an array expression");
}

Expression *lazy_push(lua_State *L, State *state, FormulaStep step, Device *device, int rank,
                      const int64_t *shape) {
    Array *array = array_push_layout(L, state, device, (DType)step.dtype, rank, shape);
    array->pending = expression_new(step, device, rank, shape);
    if (!array->pending)
        fail_for_memory(L);
    array->pending->owner = array;
    return array->pending;
}

Expression *lazy_operand(lua_State *L, State *state, const Array *array) {
    array_check_live(L, array);
    if (!fusion_wants_copy(array))
        return expression_of_array(array);
    luaL_checkstack(L, LUA_MINSTACK, "array expressions are nested too deeply");
    Array *copy = array_push_clone(L, state, array);
    Expression *operand = expression_of_array(copy);
    array_release(copy);
    lua_pop(L, 1);
    return operand;
}

void lazy_set_argument(lua_State *L, Expression *expression, int index, Expression *argument) {
    expression->arguments[index] = argument;
    if (!argument)
        fail_for_memory(L);
}

static void fuse(Call *call, Fusion *fusion, FusedValues values, const Expression *storing);

typedef struct StoreOptions {
    const Expression *expression; /* that is being computed, or NULL */
    bool casts;                   /* a value that does not fit is no error */
    Preparation *preparation;     /* as in a Call */
} StoreOptions;

/* Stores the array at `source` in the one at `target`, or for 0 in a new one, which it pushes. */
static void store(lua_State *L, State *state, int target, int source, StoreOptions storing) {
    const bool casts = storing.casts;
    Call call;
    Fusion fusion;
    luaL_checkstack(L, CAPTURE_WORKSPACE, "array expressions are nested too deeply");
    const DType from = array_test(L, state, source)->dtype;
    const DType to = target ? array_test(L, state, target)->dtype : from;
    library_begin_call(&call, L, state, MODE_MAP, "elements", casts ? dtype_table[to].name : "identity");
    call.preparation = storing.preparation;
    call.work.name = casts ? "astype" : array_test(L, state, source)->pending ? "expression" : "assign";
    call.work.settings.dtype_count = 1;
    call.work.settings.dtypes[0] = (uint8_t)to;
    call.work.settings.unchecked = casts || from == to;
    call.work.settings.float_dtype =
        from == DTYPE_FLOAT64 || to == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    if (target) {
        call.first_out = target;
        call.work.outs[call.work.settings.out_count++] = array_test(L, state, target);
    }
    fuse(&call, &fusion, (FusedValues){.first = source, .count = 1}, storing.expression);
    call_run(&call);
}

void array_store(lua_State *L, State *state, int target, int source, Preparation *preparation) {
    const int top = lua_gettop(L);
    const Array *array = array_test(L, state, target);
    const int extra = array_test(L, state, source)->rank - array->rank;
    /* The source's extra dimensions have size 1, and a map's result would have them too. */
    if (extra > 0) {
        int64_t shape[MAX_RANK];
        for (int dimension = 0; dimension < extra + array->rank; dimension++)
            shape[dimension] = dimension < extra ? 1 : array->shape[dimension - extra];
        (void)array_broadcast(array_push_view(L, state, array), extra + array->rank, shape);
    }
    store(L, state, extra > 0 ? top + 1 : target, source, (StoreOptions){.preparation = preparation});
    if (extra > 0)
        array_release(array_test(L, state, top + 1));
    lua_settop(L, top);
}

void array_push_cast(lua_State *L, State *state, int source, DType dtype) {
    const Array *array = array_peek(L, state, source);
    array_push_new(L, state, array_device(array), dtype, array->rank, array->shape);
    const int result = lua_gettop(L);
    store(L, state, result, source, (StoreOptions){.casts = true});
    lua_settop(L, result);
}

/* The reference that `holder` takes keeps the expression, whatever finalizers do. */
static void compute(lua_State *L, State *state, Expression *expression, Array *holder, int holder_index) {
    array_describe(holder, expression->layout.dtype, expression->layout.rank, expression->layout.shape);
    holder->pending = expression;
    expression->references++;
    store(L, state, 0, holder_index, (StoreOptions){.expression = expression});
    Array *computed = array_test(L, state, -1);
    if (expression_is_pending(expression) && !expression_settle(expression, computed, array_function_sink(L)))
        fail_for_memory(L);
    array_release(computed);
    array_drop(L, holder);
    lua_settop(L, holder_index);
}

/* Pushing may run finalizers, so it comes ahead of choosing what to compute. */
static Array *push_holder(lua_State *L, State *state) {
    luaL_checkstack(L, LUA_MINSTACK, "array expressions are nested too deeply");
    return array_push_blank(L, state);
}

void lazy_compute(lua_State *L, State *state, const Array *array) {
    Array *holder = push_holder(L, state);
    if (array->pending)
        compute(L, state, array->pending, holder, lua_gettop(L));
    lua_pop(L, 1);
}

void lazy_bound(lua_State *L, State *state) {
    const Array *array = array_test(L, state, -1);
    while (fusion_find_excess(array->pending)) {
        Array *holder = push_holder(L, state);
        Expression *excess = fusion_find_excess(array->pending);
        if (excess)
            compute(L, state, excess, holder, lua_gettop(L));
        lua_pop(L, 1);
    }
}

/* Finds the device and the shape that the values have together. */
static Array survey(Call *call, int first, int count) {
    Array together = {0};
    Device *const given = call->work.device;
    for (int index = first; index < first + count; index++) {
        const Array *array = array_test(call->L, call->state, index);
        if (!array)
            continue;
        array_check_live(call->L, array);
        array_check_device(call->L, array, call->work.device, given != NULL);
        call->work.device = array_device(array);
        array_check_broadcast(call->L, &together.rank, together.shape, array);
    }
    if (shape_count(together.rank, together.shape) < 0)
        check_fail(call->L, "the operands broadcast to too many elements");
    return together;
}

/* Lays the values out, or gives an expression to compute before trying again. Allocates nothing. */
static Expression *try_to_fuse(Call *call, Fusion *fusion, FusedValues values, const Expression *storing) {
    const int first = values.first, count = values.count;
    const Array together = survey(call, first, count);
    const Array *covered = call->work.settings.out_count > 0 ? call->work.outs[0] : &together;
    Expression *largest = NULL;
    fusion_begin(fusion);
    for (int index = first; index < first + count; index++) {
        const Array *array = array_test(call->L, call->state, index);
        Expression *pending = array ? array->pending : NULL;
        Expression *repeated = pending && !call->is_lazy && !values.repeats_use
                                   ? fusion_find_repeated(pending, array_count(covered))
                                   : NULL;
        if (repeated && repeated != storing)
            return repeated;
        if (pending && (!largest || pending->approximate_size > largest->approximate_size))
            largest = pending;
        Captured number;
        if (array) {
            fusion_add_array(fusion, array);
        } else {
            capture_describe(call->L, call->state, index, &number);
            fusion_add_number(fusion, number);
        }
    }
    if (fusion->overflows)
        return largest == storing ? fusion_largest_argument(storing) : largest;
    fusion_broadcast(fusion, together.rank, together.shape);
    return NULL;
}

static void fuse(Call *call, Fusion *fusion, FusedValues values, const Expression *storing) {
    lua_State *L = call->L;
    luaL_checkstack(L, FUSION_OPERANDS + CAPTURE_WORKSPACE, "too many operands");
    call->hold = hold_push(L, call->state->run);
    while (try_to_fuse(call, fusion, values, storing)) {
        Array *holder = push_holder(L, call->state);
        Expression *part = try_to_fuse(call, fusion, values, storing);
        if (part)
            compute(L, call->state, part, holder, lua_gettop(L));
        lua_pop(L, 1);
    }
    if (!call->is_lazy && !call->preparation)
        fusion_note_use(fusion);
    call->work.fusion = fusion;
    call->first_operand = lua_gettop(L) + 1;
    call->work.settings.operand_count = 0;
    if (values.leading) {
        lua_pushvalue(L, values.leading);
        call->work.operands[call->work.settings.operand_count++] = NULL;
        fusion->formula.first_capture++;
    }
    for (int i = 0; i < fusion->operand_count; i++) {
        FusedOperand *operand = &fusion->operands[i];
        if (operand->function != 0)
            lua_rawgeti(L, LUA_REGISTRYINDEX, operand->function);
        else
            lua_pushnil(L);
        if (operand->array.buffer)
            hold_buffer(call->hold, operand->array.buffer);
        call->work.operands[call->work.settings.operand_count++] =
            operand->array.rank > 0 ? &operand->array : NULL;
    }
}

void call_fuse(Call *call, Fusion *fusion, FusedValues values) {
    fuse(call, fusion, values, NULL);
}
