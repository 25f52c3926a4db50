/* a:sum and its kin, a:reduce, a:cumsum and a:scan: their arguments, dtypes and empty cases. */
#include "bind/capture.h"
#include "bind/element.h"
#include "bind/fold.h"
#include "bind/job.h"
#include "bind/lazy.h"
#include "bind/module.h"

#include <string.h>

typedef enum Totals { TOTALS_NUMBERS, TOTALS_FLOATS, TOTALS_TRUTHS, TOTALS_KEPT, TOTALS_POSITIONS } Totals;

typedef struct Method {
    Fold fold;
    Array source; /* only its dtype and shape */
    Device *device;
    bool flag; /* the option `keepdim` or `exclusive` */
} Method;

static void read_option(Method *method, const char *flag) {
    lua_State *L = method->fold.L;
    const char *option = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    if (strcmp(option, "dim") == 0)
        method->fold.dimension = array_check_dimension(L, -1, &method->source);
    else if (strcmp(option, flag) == 0)
        method->flag = check_flag(L, -1, flag);
    else if (*option)
        check_fail(L, "unknown option '%.80s' for a:%s, which has 'dim' and '%s'", option, method->fold.name,
                   flag);
    else
        check_fail(L, "a:%s takes one dimension, or {dim =, %s =}; got a table with the key %s",
                   method->fold.name, flag, check_describe(L, -2).text);
}

/* The array is argument 1, and the dimension or the options are the last, at `index`. */
static Method begin(lua_State *L, const char *name, const char *operation, int index, const char *flag) {
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    Method method = {{L, state, name, operation, .dimension = FOLD_ALL}, .device = array_device(array)};
    array_describe(&method.source, array->dtype, array->rank, array->shape);
    if (lua_gettop(L) > index)
        check_fail(L, "too many arguments for a:%s; give options as {dim =, %s =}", name, flag);
    lua_settop(L, index);
    if (lua_istable(L, index)) {
        check_plain_options(L, index, "a:", name);
        for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
            read_option(&method, flag);
    } else if (!lua_isnil(L, index)) {
        method.fold.dimension = array_check_dimension(L, index, &method.source);
    }
    return method;
}

static DType float_dtype(const Method *method) {
    const DType own = method->source.dtype;
    return dtype_table[own].is_float ? own : state_default_dtype(method->fold.state, method->device);
}

/* Kernels read any integer as an int64. */
static int push_elements(Method *method, int source, DType dtype) {
    const DType own = array_peek(method->fold.L, method->fold.state, source)->dtype;
    method->fold.dtype = dtype;
    lazy_push_converted(method->fold.L, method->fold.state, source,
                        dtype_table[own].is_integer && dtype_table[dtype].is_integer ? own : dtype);
    return lua_gettop(method->fold.L);
}

static int push_for_totals(Method *method, int source, Totals totals) {
    const DType own = array_peek(method->fold.L, method->fold.state, source)->dtype;
    const bool is_kept = totals == TOTALS_KEPT || (totals == TOTALS_POSITIONS && own != DTYPE_BOOL);
    return push_elements(method, source,
                         totals == TOTALS_TRUTHS                ? DTYPE_BOOL
                         : is_kept || dtype_table[own].is_float ? own
                         : totals == TOTALS_FLOATS              ? float_dtype(method)
                                                                : DTYPE_INT64);
}

static int64_t folded_count(const Method *method) {
    const int dimension = method->fold.dimension;
    return dimension == FOLD_ALL ? array_count(&method->source) : method->source.shape[dimension];
}

static bool gives_value(const Method *method) {
    return method->fold.dimension == FOLD_ALL && !method->flag;
}

static int reduced_shape(const Method *method, int64_t *shape) {
    int rank = 0;
    shape[0] = 1;
    for (int dimension = 0; dimension < method->source.rank; dimension++) {
        const bool is_folded = method->fold.dimension == FOLD_ALL || method->fold.dimension == dimension;
        if (!is_folded || method->flag)
            shape[rank++] = is_folded ? 1 : method->source.shape[dimension];
    }
    return rank > 0 ? rank : 1;
}

/* Pushes an array or a value. `of_none` is the place of what no elements come to, or 0 if that is an error.
 */
static void push_reduced(const Method *method, int source, int of_none) {
    lua_State *L = method->fold.L;
    State *state = method->fold.state;
    int64_t shape[MAX_RANK];
    const int rank = reduced_shape(method, shape);
    Array *result = NULL;
    if (array_count(&method->source) > 0) {
        result = fold_reduce(&method->fold, source);
        (void)array_reshape(result, rank, shape);
    } else {
        if (of_none == 0 && folded_count(method) == 0)
            check_fail(L, "a:%s needs at least one element", method->fold.name);
        result = array_push_new(L, state, method->device,
                                method->fold.locates ? DTYPE_INT64 : method->fold.dtype, rank, shape);
        if (of_none != 0)
            array_assign(L, state, -1, of_none);
    }
    if (!gives_value(method))
        return;
    Element element;
    array_download(L, state, result, &element);
    array_free(result);
    element_push(L, result->dtype, &element, 0);
    lua_replace(L, -2);
}

static void push_total(Method *method, int source, Totals totals) {
    const int elements = push_for_totals(method, source, totals);
    lua_pushinteger(method->fold.L, strcmp(method->fold.operation, "multiply") == 0);
    push_reduced(method, elements, elements + 1);
}

/* The host finishes a single value, rounding as the device would. */
static void finish_total(const Method *method, Operation operation, int64_t divisor) {
    lua_State *L = method->fold.L;
    if (gives_value(method)) {
        const double total = lua_tonumber(L, -1);
        const double value = operation == OPERATION_SQRT ? sqrt(total) : total / (double)divisor;
        lua_pushnumber(L, float_dtype(method) == DTYPE_FLOAT32 ? (float)value : value);
        return;
    }
    const int total = lua_gettop(L);
    compat_push_integer(L, divisor);
    lazy_push_step(L, method->fold.state, operation, total);
}

static int sum(lua_State *L) {
    Method method = begin(L, "sum", "add", 2, "keepdim");
    push_total(&method, 1, TOTALS_NUMBERS);
    return 1;
}

static int product(lua_State *L) {
    Method method = begin(L, "prod", "multiply", 2, "keepdim");
    push_total(&method, 1, TOTALS_NUMBERS);
    return 1;
}

/* Narrow integers add up exactly, and int64 ones might wrap. */
static void push_mean(Method *method) {
    push_total(method, 1, method->source.dtype == DTYPE_INT64 ? TOTALS_FLOATS : TOTALS_NUMBERS);
    finish_total(method, OPERATION_DIVIDE, folded_count(method));
}

static int mean(lua_State *L) {
    Method method = begin(L, "mean", "add", 2, "keepdim");
    push_mean(&method);
    return 1;
}

/* Of the array on top of the stack. */
static void push_sum_of_squares(Method *method) {
    lua_State *L = method->fold.L;
    lua_pushvalue(L, -1);
    lazy_push_step(L, method->fold.state, OPERATION_MULTIPLY, -2);
    push_total(method, lua_gettop(L), TOTALS_FLOATS);
}

/* Two passes, since the mean of the squares cancels badly against the square of the mean. */
static int deviation(lua_State *L) {
    Method method = begin(L, "std", "add", 2, "keepdim");
    Method of_mean = method;
    luaL_checkstack(L, 2 * LUA_MINSTACK, "no room for a reduction");
    of_mean.flag = method.fold.dimension != FOLD_ALL;
    push_mean(&of_mean);
    push_for_totals(&method, 1, TOTALS_FLOATS);
    lua_pushvalue(L, -2);
    lazy_push_step(L, method.fold.state, OPERATION_SUBTRACT, -2);
    push_sum_of_squares(&method);
    finish_total(&method, OPERATION_DIVIDE, folded_count(&method));
    finish_total(&method, OPERATION_SQRT, 1);
    return 1;
}

static int norm(lua_State *L) {
    Method method = begin(L, "norm", "add", 2, "keepdim");
    push_for_totals(&method, 1, TOTALS_FLOATS);
    push_sum_of_squares(&method);
    finish_total(&method, OPERATION_SQRT, 1);
    return 1;
}

static int dot(lua_State *L) {
    State *state = state_get(L);
    const Array *a = array_peek(L, state, 1);
    if (!lua_istable(L, 2))
        (void)array_peek(L, state, 2);
    const int last = lua_gettop(L) > 3 ? lua_gettop(L) : 3;
    lua_settop(L, last);
    lazy_push_step(L, state, OPERATION_MULTIPLY, 1);
    const Array *b = array_peek(L, state, 2);
    if (lua_isnil(L, 3) && !array_has_shape(a, b->rank, b->shape))
        check_fail(L, "a:dot(b) needs equal shapes, got %s and %s; give a dimension to broadcast them",
                   shape_text(a->rank, a->shape).text, shape_text(b->rank, b->shape).text);
    lua_replace(L, 1);
    Method method = begin(L, "dot", "add", 3, "keepdim");
    push_total(&method, 1, TOTALS_NUMBERS);
    return 1;
}

static const struct {
    const char *name, *operation;
    Totals totals;
} EXTREMES[] = {
    {"min", "minimum", TOTALS_KEPT},         {"max", "maximum", TOTALS_KEPT},
    {"argmin", "minimum", TOTALS_POSITIONS}, {"argmax", "maximum", TOTALS_POSITIONS},
    {"all", "minimum", TOTALS_TRUTHS},       {"any", "maximum", TOTALS_TRUTHS},
};

static int extreme(lua_State *L) {
    const lua_Integer which = lua_tointeger(L, lua_upvalueindex(2));
    const Totals totals = EXTREMES[which].totals;
    Method method = begin(L, EXTREMES[which].name, EXTREMES[which].operation, 2, "keepdim");
    method.fold.locates = totals == TOTALS_POSITIONS;
    const int elements = push_for_totals(&method, 1, totals);
    lua_pushboolean(L, strcmp(method.fold.name, "all") == 0);
    push_reduced(&method, elements, totals == TOTALS_TRUTHS ? elements + 1 : 0);
    return 1;
}

/* Integers stay integers if `init` is one and the function keeps them so. */
static DType dtype_of_totals(const Method *method) {
    lua_State *L = method->fold.L;
    int64_t whole = 0;
    if (lua_isboolean(L, method->fold.init))
        return DTYPE_BOOL;
    if (dtype_table[method->source.dtype].is_float || !compat_as_integer(L, method->fold.init, &whole))
        return float_dtype(method);
    Job job;
    job_begin(&job, L, method->fold.state, "fold", "probe", method->fold.name, method->device,
              float_dtype(method));
    job_set_value(&job, "fn", method->fold.function);
    job_set_integer(&job, "sample", 1);
    return dtype_table[job_result_dtype(&job)].is_float ? float_dtype(method) : DTYPE_INT64;
}

/* The function and `init` are arguments 2 and 3. */
static int push_for_function(Method *method) {
    lua_State *L = method->fold.L;
    method->fold.function = 2;
    method->fold.init = 3;
    function_check(L, method->fold.state, 2, "a:", method->fold.name);
    if (lua_type(L, 3) != LUA_TNUMBER && !(lua_isboolean(L, 3) && method->source.dtype == DTYPE_BOOL))
        check_fail(L, "a:%s(fn, init) needs a number%s to start from, got %s", method->fold.name,
                   method->source.dtype == DTYPE_BOOL ? " or a boolean" : "", check_describe(L, 3).text);
    return push_elements(method, 1, dtype_of_totals(method));
}

static int reduce(lua_State *L) {
    Method method = begin(L, "reduce", "function", 4, "keepdim");
    push_reduced(&method, push_for_function(&method), 3);
    return 1;
}

/* With no dimension, the result is a vector of all the elements in row-major order. */
static int push_scanned(const Method *method, int elements) {
    const int64_t count = array_count(&method->source);
    const bool is_flat = method->fold.dimension == FOLD_ALL;
    const int rank = is_flat ? 1 : method->source.rank;
    const int64_t *shape = is_flat ? &count : method->source.shape;
    if (count == 0)
        array_push_new(method->fold.L, method->fold.state, method->device, method->fold.dtype, rank, shape);
    else
        (void)array_reshape(fold_scan(&method->fold, elements, method->flag), rank, shape);
    return 1;
}

static int cumulative_sum(lua_State *L) {
    Method method = begin(L, "cumsum", "add", 2, "exclusive");
    lua_pushinteger(L, 0);
    method.fold.init = lua_gettop(L);
    return push_scanned(&method, push_for_totals(&method, 1, TOTALS_NUMBERS));
}

static int scan(lua_State *L) {
    Method method = begin(L, "scan", "function", 4, "exclusive");
    return push_scanned(&method, push_for_function(&method));
}

void fold_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"sum", sum},   {"prod", product}, {"mean", mean},     {"std", deviation},
        {"norm", norm}, {"dot", dot},      {"reduce", reduce}, {"cumsum", cumulative_sum},
        {"scan", scan}, {NULL, NULL},
    };
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
    for (size_t i = 0; i < sizeof EXTREMES / sizeof *EXTREMES; i++) {
        lua_pushvalue(L, MODULE_STATE);
        lua_pushinteger(L, (lua_Integer)i);
        lua_pushcclosure(L, extreme, 2);
        lua_setfield(L, MODULE_ARRAY_METHODS, EXTREMES[i].name);
    }
}
