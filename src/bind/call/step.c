/* Adds an elementwise operation to an expression, with Lua values as its arguments. */
#include "bind/call/lazy.h"
#include "bind/values/table.h"

#include <math.h>

enum { MOST_TERMS = 3 };

typedef struct Terms {
    int first, count;
    bool has_condition; /* as the first, which has no say in the dtype */
    TableUse use;
    Term items[MOST_TERMS];
    Device *device;
    int rank;
    int64_t shape[MAX_RANK];
} Terms;

static Captured read_number(lua_State *L, State *state, int index) {
    Captured number;
    if (lua_type(L, index) != LUA_TNUMBER && !lua_isboolean(L, index))
        check_fail(L, "an array expression takes arrays, tables, numbers and booleans, got %s",
                   check_describe(L, index).text);
    capture_describe(L, state, index, &number);
    if (!COMPAT_HAS_INTEGERS && number.number != 0 && compat_to_integer(L, index, &number.integer))
        number.signature.kind = CAPTURE_INTEGER;
    return number;
}

static void upload_tables(lua_State *L, State *state, const Terms *terms) {
    Device *device = NULL;
    DType floats = DTYPE_NONE;
    for (int index = terms->first; index < terms->first + terms->count; index++) {
        const Array *array = array_test(L, state, index) ? array_peek(L, state, index) : NULL;
        device = array ? array_device(array) : device;
        const bool has_say = array && !(terms->has_condition && index == terms->first);
        if (has_say && dtype_table[array->dtype].is_float && floats != DTYPE_FLOAT64)
            floats = array->dtype;
    }
    for (int index = terms->first; index < terms->first + terms->count; index++) {
        if (!lua_istable(L, index))
            continue;
        device = device ? device : state_current_device(L, state);
        const bool is_condition = terms->has_condition && index == terms->first;
        table_push_beside(L, state, index, device, floats, is_condition ? USE_IN_ARITHMETIC : terms->use);
        lua_replace(L, index);
    }
}

static void read_terms(lua_State *L, State *state, Terms *terms) {
    upload_tables(L, state, terms);
    for (int i = 0; i < terms->count; i++) {
        const Array *array = array_test(L, state, terms->first + i);
        if (!array) {
            terms->items[i] = (Term){DTYPE_NONE, .number = read_number(L, state, terms->first + i)};
            continue;
        }
        array_check_live(L, array);
        array_check_device(L, array, terms->device, false);
        array_check_broadcast(L, &terms->rank, terms->shape, array);
        terms->device = array_device(array);
        terms->items[i] = (Term){array->dtype};
    }
    if (!terms->device)
        check_fail(L, "an array expression needs an array or a table among its operands");
}

/* The exponents for which the compiler has something quicker than `pow`. Others stay operands, so that a new
 * value does not compile again. */
static bool is_simple_exponent(double value) {
    return value == 0.5 || value == -1 || (value >= 1 && value <= 8 && value == floor(value));
}

static Expression *argument_of(lua_State *L, State *state, const Terms *terms, FormulaStep step, int i) {
    const Term *term = &terms->items[i];
    const Array *array = array_test(L, state, terms->first + i);
    if (array)
        return lazy_operand(L, state, array);
    if (step.operation == OPERATION_POWER && i == 1 && is_simple_exponent(term->number.number))
        return expression_new((FormulaStep){OPERATION_CONSTANT, .dtype = term->dtype, .working = term->dtype,
                                            .halves = (int8_t)(2 * term->number.number)},
                              NULL, 0, NULL);
    return expression_of_number(term->number, term->dtype);
}

static void push_step(lua_State *L, State *state, FormulaStep step, const Terms *terms) {
    Expression *expression = lazy_push(L, state, step, terms->device, terms->rank, terms->shape);
    for (int i = 0; i < terms->count; i++)
        lazy_set_argument(L, expression, i, argument_of(L, state, terms, step, i));
    lazy_bound(L, state);
}

static TableUse use_of_tables(DTypeRule rule) {
    if (rule == DTYPES_KEPT)
        return USE_AS_IT_IS;
    return rule == DTYPES_COMPARISON ? USE_IN_COMPARISON : USE_IN_ARITHMETIC;
}

void lazy_push_step(lua_State *L, State *state, Operation operation, int first) {
    Terms terms = {.first = compat_absindex(L, first),
                   .count = operation_table[operation].count,
                   .has_condition = operation == OPERATION_WHERE,
                   .use = use_of_tables(operation_table[operation].rule)};
    FormulaStep step = {operation, .count = (uint8_t)terms.count};
    Error error;
    read_terms(L, state, &terms);
    if (!expression_choose_dtypes(&step, terms.items, state_default_dtype(state, terms.device),
                                  terms.device->info.target.has_float64, &error))
        state_raise(L, &error);
    push_step(L, state, step, &terms);
}

void lazy_push_converted(lua_State *L, State *state, int index, DType dtype) {
    Terms terms = {.first = compat_absindex(L, index), .count = 1};
    read_terms(L, state, &terms);
    if (terms.items[0].dtype == dtype)
        lua_pushvalue(L, index);
    else
        push_step(L, state, (FormulaStep){OPERATION_CONVERT, .dtype = dtype, .working = dtype, .count = 1},
                  &terms);
}
