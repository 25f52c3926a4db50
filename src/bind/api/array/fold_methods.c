/* a:sum and its kin, a:reduce, a:cumsum and a:scan: their arguments, dtypes and empty cases. */
#include "bind/api/array/fold.h"
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/call/job.h"
#include "bind/call/lazy.h"
#include "bind/values/capture.h"
#include "bind/values/element.h"
#include "bind/values/table.h"

#include <float.h>
#include <string.h>

/* A total of the left fold is the product of at most 16 parts, so within this limit it is an ordinary double.
 */
#define LIMIT_OF_FACTORS (INT64_C(1) << 60)

typedef enum Totals { TOTALS_NUMBERS, TOTALS_TRUTHS, TOTALS_KEPT, TOTALS_POSITIONS } Totals;

typedef struct Method {
    Fold fold;
    Array source; /* only its dtype and shape */
    Device *device;
    bool flag; /* the option `keepdim` or `exclusive` */
    bool takes_function, is_associative;
    bool has_own_range; /* the caller keeps the sum from overflowing */
    FoldShape shape;    /* of a user's function */
} Method;

static void read_option(Method *method, const char *flag) {
    lua_State *L = method->fold.L;
    const char *option = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    if (strcmp(option, "dim") == 0)
        method->fold.dimension = array_check_dimension(L, -1, &method->source);
    else if (strcmp(option, flag) == 0)
        method->flag = check_flag(L, -1, flag);
    else if (method->takes_function && strcmp(option, "associative") == 0)
        method->is_associative = check_flag(L, -1, option);
    else if (*option)
        check_fail(L, "unknown option '%.80s' for a:%s, which has 'dim'%s and '%s'", option,
                   method->fold.name, method->takes_function ? ", 'associative'" : "", flag);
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
    method.takes_function = strcmp(operation, "function") == 0;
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
                                                                : DTYPE_INT64);
}

static int64_t folded_count(const Method *method) {
    const int dimension = method->fold.dimension;
    return dimension == FOLD_ALL ? array_count(&method->source) : method->source.shape[dimension];
}

static bool gives_value(const Method *method) {
    return method->fold.dimension == FOLD_ALL && !method->flag;
}

static DType result_dtype(const Method *method) {
    return method->takes_function ? method->shape.dtype : method->fold.dtype;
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

/* Regrouping may change more than the rounding of a sum or a product of floats, so the kernels mark the
 * totals for which it might. They also mend those, unless the caller is to look at the result anyway. */
static Fold guarded(const Method *method, bool is_value) {
    Fold fold = method->fold;
    if (!dtype_table[fold.dtype].is_float || method->has_own_range)
        return fold;
    const bool is_narrow = fold.dtype == DTYPE_FLOAT32;
    const double start = fold.init != 0 ? fabs(lua_tonumber(fold.L, fold.init)) : 0;
    if (method->shape.counts) {
        fold.limit = INT64_C(1) << (is_narrow ? FLT_MANT_DIG : DBL_MANT_DIG);
    } else if (strcmp(fold.operation, "multiply") == 0) {
        fold.limit = LIMIT_OF_FACTORS;
        fold.mends = !is_value && !method->takes_function;
    } else if (strcmp(fold.operation, "add") == 0 && isfinite(start)) {
        fold.huge =
            fmax(((is_narrow ? FLT_MAX : DBL_MAX) - start) / 2 / (double)folded_count(method), FLT_MIN);
        fold.mends = !is_value;
        /* Lua adds float32 numbers in doubles, so only a part can overflow, which shows by itself. */
        fold.marks = fold.mends ? "upward" : is_narrow ? NULL : "signed";
    }
    return fold;
}

/* Of the magnitudes in the array on top of the stack; NaN if it has one. It waits for the device. */
static double largest_magnitude(const Fold *fold) {
    const int totals = lua_gettop(fold->L);
    const Array *found = array_check(fold->L, fold->state, totals);
    if (array_count(found) > 1) {
        lua_pushvalue(fold->L, totals);
        lazy_push_step(fold->L, fold->state, OPERATION_ABS, totals + 1);
        found = fold_reduce(
            &(Fold){fold->L, fold->state, fold->name, "maximum", fold->dtype, .dimension = FOLD_ALL},
            lua_gettop(fold->L));
    }
    Element element;
    array_download(fold->L, fold->state, found, &element);
    if (lua_gettop(fold->L) > totals)
        array_free_from(fold->L, fold->state, lua_gettop(fold->L));
    lua_settop(fold->L, totals);
    return fabs(element_as_double(fold->dtype, &element, 0));
}

static bool has_huge_elements(Fold fold, int source) {
    fold.marks = "finite";
    fold_reduce(&fold, source);
    const bool is_found = isinf(largest_magnitude(&fold));
    array_free_from(fold.L, fold.state, lua_gettop(fold.L));
    return is_found;
}

/* Whether the regrouped totals on top of the stack may not be the left fold's. `value` is the only one, if it
 * has been fetched. The parallel least and greatest keep a NaN, where a function that takes one would drop it
 * again. */
static bool needs_order(const Method *method, const Fold *fold, int source, const double *value) {
    if (!dtype_table[fold->dtype].is_float)
        return false;
    const bool rounds_init = fold->init != 0 && element_loses_digits(fold->L, fold->init, fold->dtype);
    if (rounds_init &&
        !((value ? fabs(*value) : largest_magnitude(fold)) < fabs(lua_tonumber(fold->L, fold->init))))
        return true;
    if (fold->huge > 0)
        return value && !isfinite(*value) && has_huge_elements(*fold, source);
    const bool takes_nan = method->shape.update.takes_nan && method->shape.dtype != DTYPE_INT64;
    return (takes_nan || (fold->limit > 0 && !fold->mends)) &&
           isnan(value ? *value : largest_magnitude(fold));
}

/* `value` gets the only total, unless it is NULL. */
static Array *push_totals(const Method *method, int source, Keeps keeps, Element *value) {
    Fold fold = guarded(method, value != NULL);
    const bool regroups = !method->takes_function || method->shape.grouping != GROUPING_NONE;
    if (regroups) {
        Array *result = keeps == KEEPS_LAST ? fold_reduce(&fold, source)
                                            : fold_scan(&fold, source, keeps == KEEPS_EXCLUSIVE);
        if (value)
            array_download(fold.L, fold.state, result, value);
        const double total =
            value && dtype_table[result->dtype].is_float ? element_as_double(result->dtype, value, 0) : 0;
        if (!needs_order(method, &fold, source, value ? &total : NULL))
            return result;
        array_free_from(fold.L, fold.state, lua_gettop(fold.L));
    }
    fold.keeps_doubles = value != NULL;
    Array *result = fold_in_order(&fold, source, keeps, regroups ? "range" : "function");
    if (value)
        array_download(fold.L, fold.state, result, value);
    return result;
}

/* LuaJIT's whole numbers are folded as the doubles that they are, and stored as integers. */
static Array *push_folded(const Method *method, int source, Keeps keeps) {
    lua_State *L = method->fold.L;
    State *state = method->fold.state;
    Array *result = push_totals(method, source, keeps, NULL);
    if (!method->takes_function || method->shape.dtype == result->dtype)
        return result;
    Array *integers = array_push_new(L, state, method->device, DTYPE_INT64, result->rank, result->shape);
    array_store(L, state, lua_gettop(L), lua_gettop(L) - 1);
    array_free(result);
    lua_replace(L, -2);
    return integers;
}

/* Pushes an array or a value. `of_none` is the place of what no elements come to, or 0 if that is an error.
 */
static void push_reduced(const Method *method, int source, int of_none) {
    lua_State *L = method->fold.L;
    State *state = method->fold.state;
    int64_t shape[MAX_RANK];
    const int rank = reduced_shape(method, shape);
    Array *result = NULL;
    Element element;
    if (array_count(&method->source) == 0) {
        if (of_none == 0 && folded_count(method) == 0)
            check_fail(L, "a:%s needs at least one element", method->fold.name);
        result = array_push_new(L, state, method->device,
                                method->fold.locates ? DTYPE_INT64 : result_dtype(method), rank, shape);
        if (of_none != 0)
            array_assign(L, state, -1, of_none);
        if (gives_value(method))
            array_download(L, state, result, &element);
    } else if (gives_value(method)) {
        result = push_totals(method, source, KEEPS_LAST, &element);
    } else {
        (void)array_reshape(push_folded(method, source, KEEPS_LAST), rank, shape);
    }
    if (!gives_value(method))
        return;
    array_free(result);
    element_push(L, result->dtype, &element, 0);
    lua_replace(L, -2);
}

static void push_total(Method *method, int source, Totals totals) {
    const int elements = push_for_totals(method, source, totals);
    lua_pushinteger(method->fold.L, strcmp(method->fold.operation, "multiply") == 0);
    push_reduced(method, elements, elements + 1);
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

/* For lua/gpu/statistics.lua. Each takes the name of the method ahead of its arguments. */

static Method begin_named(lua_State *L) {
    static const char *const names[] = {"mean", "std", "norm", NULL};
    const char *name = names[luaL_checkoption(L, 1, NULL, names)];
    lua_remove(L, 1);
    return begin(L, name, "add", 2, "keepdim");
}

/* Gives the dimension or nil, the option `keepdim`, and the dtype of the result. */
static int read_along(lua_State *L) {
    const Method method = begin_named(L);
    if (method.fold.dimension == FOLD_ALL)
        lua_pushnil(L);
    else
        lua_pushinteger(L, method.fold.dimension + 1);
    lua_pushboolean(L, method.flag);
    lua_pushstring(L, dtype_table[float_dtype(&method)].name);
    return 3;
}

static int precise_sum(lua_State *L) {
    Method method = begin_named(L);
    method.fold.keeps_doubles = method.has_own_range = true;
    push_total(&method, 1, TOTALS_NUMBERS);
    return 1;
}

static int dot(lua_State *L) {
    State *state = state_get(L);
    const Array *a = array_peek(L, state, 1);
    if (lua_istable(L, 2)) {
        table_push_beside(L, state, 2, array_device(a), a->dtype, USE_IN_SUMS);
        lua_replace(L, 2);
    }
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

static FoldShape classify(const Method *method) {
    Job job;
    job_begin(&job, method->fold.L, method->fold.state, "fold", "probe", method->fold.name, method->device,
              DTYPE_FLOAT32);
    job_set_value(&job, "fn", method->fold.function);
    job_set_value(&job, "init", method->fold.init);
    job_set_text(&job, "elements", dtype_table[method->source.dtype].name);
    if (method->is_associative)
        job_set_text(&job, "associative", "by the user's word");
    return job_classify(&job);
}

static const char *operation_of(const FoldShape *shape) {
    static const char *const names[] = {
        [UPDATE_ADD] = "add",     [UPDATE_MULTIPLY] = "multiply", [UPDATE_MIN] = "minimum",
        [UPDATE_MAX] = "maximum", [UPDATE_AND] = "band",          [UPDATE_OR] = "bor",
        [UPDATE_XOR] = "bxor"};
    if (shape->grouping != GROUPING_UPDATE)
        return "function";
    if (shape->dtype == DTYPE_BOOL)
        return shape->update.kind == UPDATE_AND ? "minimum" : "maximum";
    return names[shape->update.kind];
}

/* With doubles, such a number makes the totals float64. */
static void check_float32_init(const Fold *fold) {
    const double init = lua_tonumber(fold->L, fold->init);
    if (traits_of_number(fabs(init)) != 0 || element_loses_digits(fold->L, fold->init, DTYPE_FLOAT32))
        check_fail(fold->L,
                   "a:%s cannot start from %s, which float32 does not hold, on a device without doubles; "
                   "start from math.huge, or round it with gpu.float32",
                   fold->name, check_describe(fold->L, fold->init).text);
}

/* The function and `init` are arguments 2 and 3. */
static int push_for_function(Method *method, bool is_scan) {
    Fold *fold = &method->fold;
    lua_State *L = fold->L;
    fold->function = 2;
    fold->init = 3;
    function_check(L, fold->state, 2, "a:", fold->name);
    if (lua_type(L, 3) != LUA_TNUMBER && !lua_isboolean(L, 3))
        check_fail(L, "a:%s(fn, init) needs a number or a boolean to start from, got %s", fold->name,
                   check_describe(L, 3).text);
    method->shape = classify(method);
    /* The integer at that end serves as well, and then no element has to pass through a float. */
    if (method->shape.leaves_init && folded_count(method) > 0 && !(is_scan && method->flag)) {
        const DTypeInfo *info = &dtype_table[DTYPE_INT64];
        compat_push_integer(L, method->shape.update.kind == UPDATE_MIN ? info->max : info->min);
        lua_replace(L, 3);
        method->shape = classify(method);
    }
    const FoldShape shape = method->shape;
    if (shape.dtype == DTYPE_FLOAT32 && !method->device->info.float64)
        check_float32_init(fold);
    fold->operation = operation_of(&shape);
    fold->lifts = shape.grouping == GROUPING_UPDATE || shape.grouping == GROUPING_KEYED;
    const bool is_value = !is_scan && gives_value(method);
    const bool needs_doubles = shape.grouping == GROUPING_UPDATE ? shape.update.kind < UPDATE_AND : is_value;
    const bool widens =
        shape.dtype == DTYPE_INT64 ? fold->state->is_luajit && needs_doubles : shape.counts && is_value;
    const DType dtype = widens && method->device->info.float64 ? DTYPE_FLOAT64 : shape.dtype;
    const int elements = push_elements(method, 1,
                                       shape.grouping == GROUPING_ASSOCIATIVE ? dtype
                                       : shape.counts_booleans                ? DTYPE_INT64
                                                                              : method->source.dtype);
    fold->dtype = dtype;
    return elements;
}

static int reduce(lua_State *L) {
    Method method = begin(L, "reduce", "function", 4, "keepdim");
    push_reduced(&method, push_for_function(&method, false), 3);
    return 1;
}

/* With no dimension, the result is a vector of all the elements in row-major order. */
static int push_scanned(const Method *method, int elements) {
    const int64_t count = array_count(&method->source);
    const bool is_flat = method->fold.dimension == FOLD_ALL;
    const int rank = is_flat ? 1 : method->source.rank;
    const int64_t *shape = is_flat ? &count : method->source.shape;
    if (count == 0)
        array_push_new(method->fold.L, method->fold.state, method->device, result_dtype(method), rank, shape);
    else
        (void)array_reshape(push_folded(method, elements, method->flag ? KEEPS_EXCLUSIVE : KEEPS_INCLUSIVE),
                            rank, shape);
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
    return push_scanned(&method, push_for_function(&method, true));
}

void fold_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"sum", sum},   {"prod", product}, {"dot", dot}, {"reduce", reduce}, {"cumsum", cumulative_sum},
        {"scan", scan}, {NULL, NULL},
    };
    static const luaL_Reg primitives[] = {
        {"read_along", read_along}, {"precise_sum", precise_sum}, {NULL, NULL}};
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
    state_register(L, MODULE_TABLE, MODULE_STATE, primitives);
    for (size_t i = 0; i < sizeof EXTREMES / sizeof *EXTREMES; i++) {
        lua_pushvalue(L, MODULE_STATE);
        lua_pushinteger(L, (lua_Integer)i);
        lua_pushcclosure(L, extreme, 2);
        lua_setfield(L, MODULE_ARRAY_METHODS, EXTREMES[i].name);
    }
}
