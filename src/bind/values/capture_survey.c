/* Finds the signature of many values. They are first taken to be alike, which is the usual and the fast
 * case, and only surveyed for their variants if they turn out not to be. */
#include "bind/values/capture_tour.h"

#include <stdlib.h>

/* With more, each object probably has a metatable to itself, so they are read like any other tables. */
enum { MAX_CLASSES = 32 };

typedef struct Survey {
    Step step;
    Captured *found;
    int slot;               /* the capture's place on the stack */
    int type;               /* of the first value, or LUA_TNONE */
    const CType *aggregate; /* its C type, if it is one */
    bool has_keys, differs, has_integers, has_floats, has_wide, has_large, passes_int16;
    uint8_t traits;
} Survey;

/* Values that are alike */

static void survey_number(Survey *survey, double number, bool is_integer) {
    survey->traits |= traits_of_number(number);
    if (!is_integer) {
        survey->has_floats = true;
        return;
    }
    survey->has_integers = true;
    survey->has_large |= fabs(number) > FLOAT32_WHOLE_LIMIT;
    survey->passes_int16 |= number < INT16_MIN || number > INT16_MAX;
    survey->has_wide |= number < INT32_MIN || number > INT32_MAX;
}

static bool survey_value(Tour *tour, void *context) {
    Survey *survey = context;
    lua_State *L = tour->L;
    const int type = lua_type(L, -1);
    if (survey->type == LUA_TNONE) {
        survey->type = type;
        lua_pushvalue(L, -1);
        lua_replace(L, survey->slot);
        survey->aggregate = cdata_aggregate_type(L, tour->walk->state, -1);
    }
    if (survey->aggregate) {
        survey->differs = cdata_aggregate_type(L, tour->walk->state, -1) != survey->aggregate;
        return !survey->differs;
    }
    if (type == LUA_TNUMBER && survey->type == type) {
        const double number = lua_tonumber(L, -1);
        survey_number(survey, number, survey_is_integer(L, number));
        if (survey->step == STEP_LENGTH)
            survey->differs |= !lua_rawequal(L, -1, survey->slot);
        return true;
    }
    const bool may_differ = type == LUA_TBOOLEAN || (type == LUA_TTABLE && survey->step != STEP_METATABLE);
    survey->differs = type != survey->type || !(may_differ || lua_rawequal(L, -1, survey->slot));
    return !survey->differs;
}

/* Visits a table's elements in no order, and checks that their keys are the same run of integers each time.
 */
static bool survey_table(Tour *tour, void *context) {
    Survey *survey = context;
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    int64_t count = 0, first = INT64_MAX, last = INT64_MIN;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        int64_t key;
        if (lua_type(L, -2) != LUA_TNUMBER)
            continue;
        if (!compat_to_integer(L, -2, &key) || !survey_value(tour, survey))
            return false;
        first = key < first ? key : first;
        last = key > last ? key : last;
        count++;
    }
    first = count > 0 ? first : 1;
    if ((count > 0 && (uint64_t)last - (uint64_t)first != (uint64_t)count - 1) ||
        (survey->has_keys && (first != survey->found->integer || count != survey->found->key_count)))
        return false;
    survey->has_keys = true;
    survey->found->integer = first;
    survey->found->key_count = count;
    return true;
}

/* With 16 bits, sums of offsets or flags are known to fit 32. With 32, LuaJIT's stay out of doubles. */
static DType dtype_of_integers(const Tour *tour, const Survey *survey) {
    if (tour_operand(tour) >= 0 || survey->has_wide)
        return DTYPE_INT64;
    if (!survey->passes_int16)
        return DTYPE_INT16;
    return COMPAT_HAS_INTEGERS ? DTYPE_INT64 : DTYPE_INT32;
}

static Signature numbers_signature(const Tour *tour, const Survey *survey) {
    Signature signature = {CAPTURE_FLOAT, .dtype = DTYPE_NONE, .traits = TRAIT_PLAIN};
    if (!survey->has_floats) {
        signature = (Signature){CAPTURE_INTEGER, .dtype = dtype_of_integers(tour, survey)};
    } else if (COMPAT_HAS_INTEGERS && survey->has_integers) {
        signature.traits |= TRAIT_MIXED | (survey->has_large ? TRAIT_LARGE_INTEGERS : 0);
    }
    signature.traits |= survey->traits;
    return signature;
}

static void lay_out(const Tour *tour, Captured *value) {
    int64_t count = value->key_count > 0 ? value->key_count : 1;
    count *= product_of(tour->rank - (value->key_count > 0), tour->shape);
    value->signature.rank = tour->rank;
    value->signature.stride = STRIDE_ONE;
    value->signature.wide = count > (int64_t)1 << 30;
}

/* Values that are all one and the same are captured as that one. */
static void describe_alike(const Tour *tour, const Survey *survey) {
    Captured *value = survey->found;
    const int64_t first = value->integer, key_count = value->key_count;
    capture_describe(tour->L, tour->walk->state, survey->slot, value);
    if (survey->step == STEP_LENGTH && !survey->differs) {
        value->key_count = value->integer;
        return;
    }
    value->integer = first;
    value->key_count = key_count;
    if (survey->step == STEP_LENGTH)
        value->signature.dtype = survey->has_wide ? DTYPE_INT64 : DTYPE_INT32;
    else if (survey->type == LUA_TNUMBER)
        value->signature = numbers_signature(tour, survey);
    else if (survey->type == LUA_TBOOLEAN)
        value->signature.dtype = DTYPE_BOOL;
    else if (!survey->aggregate && (survey->type != LUA_TTABLE || survey->step == STEP_METATABLE))
        return;
    lay_out(tour, value);
}

static bool describe_column(Tour *tour, Survey *survey, int index) {
    Column column = columns_find(tour->walk, index);
    if (!column.numbers && columns_read(tour, index))
        column = columns_find(tour->walk, index);
    if (!column.numbers)
        return false;
    for (int64_t i = 0; i < column.length; i++)
        survey_number(survey, column.numbers[i], column.is_integer[i]);
    *survey->found = (Captured){.signature = numbers_signature(tour, survey)};
    lay_out(tour, survey->found);
    return true;
}

/* Values that vary */

typedef struct Variants {
    int slot;
    bool has_classes; /* tables are distinct */
    unsigned tags;
    int distinct_count;
} Variants;

static bool survey_variant(Tour *tour, void *context) {
    Variants *variants = context;
    lua_State *L = tour->L;
    const Tag tag = tag_of_value(L);
    if (tag != TAG_DISTINCT && !(tag == TAG_TABLE && variants->has_classes)) {
        variants->tags |= 1U << tag;
        return true;
    }
    push_distinct_key(tour);
    lua_rawget(L, variants->slot);
    const bool is_known = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (is_known)
        return true;
    if (variants->distinct_count == (variants->has_classes ? MAX_CLASSES : MAX_DISTINCT))
        return tour_stop(tour,
                         "there are over %d different strings, functions or arrays to choose from; store "
                         "numbers in their place",
                         MAX_DISTINCT);
    lua_pushvalue(L, -1);
    lua_rawseti(L, variants->slot, TAG_DISTINCT + variants->distinct_count++);
    push_distinct_key(tour);
    lua_pushboolean(L, 1);
    lua_rawset(L, variants->slot);
    return true;
}

/* A value's rank goes by its signature before its address, so that new closures of the same functions, or new
 * arrays, come in the same order as the old ones did. */
typedef struct Ranked {
    uint64_t order[5];
    int tag;
} Ranked;

static int compare_ranked(const void *a, const void *b) {
    const Ranked *first = a, *second = b;
    for (size_t i = 0; i < sizeof first->order / sizeof *first->order; i++) {
        if (first->order[i] != second->order[i])
            return first->order[i] < second->order[i] ? -1 : 1;
    }
    return 0;
}

/* The tags must not depend on the order of the list, or sorting it would cost a build. */
static void assign_tags(const Tour *tour, const Variants *variants) {
    lua_State *L = tour->L;
    Ranked ranked[MAX_DISTINCT];
    for (int i = 0; i < variants->distinct_count; i++) {
        Captured value;
        lua_rawgeti(L, variants->slot, TAG_DISTINCT + i);
        capture_describe(L, tour->walk->state, -1, &value);
        const Signature *is = &value.signature;
        const uint64_t type =
            (uint64_t)is->kind << 32 | (uint64_t)(uint8_t)is->dtype << 8 | (uint64_t)is->rank;
        ranked[i] = (Ranked){.order = {type, (uint64_t)is->builtin, is->digest.high, is->digest.low,
                                       (uintptr_t)lua_topointer(L, -1)},
                             .tag = TAG_DISTINCT + i};
        lua_pop(L, 1);
    }
    qsort(ranked, (size_t)variants->distinct_count, sizeof *ranked, compare_ranked);
    lua_createtable(L, TAG_DISTINCT + variants->distinct_count, variants->distinct_count);
    for (int i = 0; i < variants->distinct_count; i++) {
        lua_rawgeti(L, variants->slot, ranked[i].tag);
        push_distinct_key(tour);
        lua_insert(L, -2);
        lua_rawseti(L, -3, TAG_DISTINCT + i);
        lua_pushinteger(L, TAG_DISTINCT + i);
        lua_rawset(L, -3);
    }
    lua_replace(L, variants->slot);
}

static bool describe_varied(Tour *tour, const Survey *survey, bool has_classes) {
    Variants variants = {.slot = survey->slot, .has_classes = has_classes};
    lua_newtable(tour->L);
    lua_replace(tour->L, variants.slot);
    if (!tour_values(tour, survey_variant, &variants))
        return false;
    assign_tags(tour, &variants);
    /* A flag that is set for the first time should not cost a build. */
    const unsigned booleans = 1U << TAG_FALSE | 1U << TAG_TRUE;
    survey->found->signature =
        (Signature){CAPTURE_VARIED, .dtype = DTYPE_UINT8,
                    .form = (uint8_t)(variants.tags & booleans ? variants.tags | booleans : variants.tags),
                    .distinct_count = (uint8_t)variants.distinct_count};
    lay_out(tour, survey->found);
    return true;
}

void survey_resolve(Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Captured *parent = &walk->values[capture->parent];
    Tour tour;
    if (!tour_begin(&tour, walk, index))
        return;
    Survey survey = {
        .step = capture->step, .found = &walk->values[index], .slot = lua_gettop(walk->L), .type = LUA_TNONE};
    if (parent->signature.kind == CAPTURE_ENTRIES) {
        survey.found->integer = 1;
        survey.found->key_count = entries_length(parent);
    } else if (capture->step == STEP_EACH) {
        survey.found->problem = "its rows differ in length or type; make them alike";
        if (tour_tables(&tour, survey_table, &survey))
            describe_alike(&tour, &survey);
        return;
    }
    if (capture->step == STEP_FIELD && describe_column(&tour, &survey, index))
        return;
    if (tour_values(&tour, survey_value, &survey))
        describe_alike(&tour, &survey);
    else if (survey.differs && !(capture->step == STEP_METATABLE && describe_varied(&tour, &survey, true)))
        describe_varied(&tour, &survey, false);
}
