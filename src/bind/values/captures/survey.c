/* Finds the signature of many values. They are first taken to be alike, which is the usual and the fast
 * case, and only surveyed for their variants if they turn out not to be. */
#include "bind/values/captures/tour.h"

typedef struct Survey {
    Step step;
    Captured *found;
    int slot;               /* the capture's place on the stack */
    int type;               /* of the first value, or LUA_TNONE */
    const CType *aggregate; /* its C type, if it is one */
    bool has_keys, differs, has_integers, has_floats, has_wide, has_large, passes_int16, has_tracked;
    uint8_t traits;
} Survey;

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
        survey_number(survey, number, tour->mark == 0 && survey_is_integer(L, number));
        survey->has_tracked |= tour->mark > 0;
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
        tour_unwrap(tour);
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
        signature.traits |= TRAIT_MIXED;
    }
    signature.traits |= survey->traits;
    if (survey->has_large)
        signature.traits |= TRAIT_LARGE_INTEGERS;
    widen_numbers(tour->walk, tour_capture(tour), &signature);
    if (!(signature.traits & TRAIT_MIXED))
        signature.traits &= (uint8_t)~TRAIT_LARGE_INTEGERS;
    return signature;
}

/* Values that are all one and the same are captured as that one. */
static void describe_alike(const Tour *tour, const Survey *survey) {
    Captured *value = survey->found;
    Walk *walk = tour->walk;
    const int index = tour_capture(tour);
    const int64_t first = value->integer, key_count = value->key_count;
    const bool is_absent = survey->type == LUA_TNONE;
    const bool is_adopted = is_absent && widen_absent(walk, index, survey->slot);
    if (!is_adopted)
        capture_describe(tour->L, walk->state, survey->slot, value);
    const bool has_one_length =
        survey->step == STEP_LENGTH && !survey->differs && widen_wanted(walk, index)->rank == 0;
    if (has_one_length) {
        value->key_count = value->integer;
        example_keep(walk, index, 0, survey->slot);
        return;
    }
    value->integer = first;
    value->key_count = key_count;
    value->mark = survey->has_tracked;
    if (is_absent)
        return;
    if (survey->step == STEP_LENGTH)
        value->signature.dtype = survey->has_wide ? DTYPE_INT64 : DTYPE_INT32;
    else if (survey->type == LUA_TNUMBER)
        value->signature = numbers_signature(tour, survey);
    else if (survey->type == LUA_TBOOLEAN)
        value->signature.dtype = DTYPE_BOOL;
    else if (!survey->aggregate && (survey->type != LUA_TTABLE || survey->step == STEP_METATABLE)) {
        example_keep(walk, index, 0, survey->slot);
        return;
    }
    tour_lay_out(tour, value);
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
    tour_lay_out(tour, survey->found);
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
        survey.found->integer = 1;
        /* The index of an irregular table serves a regular one too. */
        if (widen_wanted(walk, index)->kind != CAPTURE_IRREGULAR && tour_tables(&tour, survey_table, &survey))
            describe_alike(&tour, &survey);
        return;
    }
    if (capture->step == STEP_FIELD && describe_column(&tour, &survey, index))
        return;
    const bool are_alike = tour_values(&tour, survey_value, &survey);
    if (are_alike && !widen_to_variants(walk, index, survey.slot))
        describe_alike(&tour, &survey);
    else if ((are_alike || survey.differs) &&
             !(capture->step == STEP_METATABLE && variants_describe(&tour, survey.slot, survey.found, true)))
        variants_describe(&tour, survey.slot, survey.found, false);
}
