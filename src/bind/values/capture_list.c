/* Captured lists, matrices and lists of records. Each field that a kernel reads becomes one dense array, so
 * records may hold anything else besides. */
#include "bind/values/capture.h"
#include "bind/values/element.h"
#include "bind/values/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* The way from the last single table down to a capture, and a visit to each value at its end. */
typedef struct Tour {
    Walk *walk;
    lua_State *L;
    int root;
    int steps[MAX_STEPS];
    int step_count, rank;
    int64_t shape[MAX_RANK];
    int64_t keys[MAX_STEPS];          /* of the value being visited */
    bool (*visit)(struct Tour *tour); /* the value is on top of the stack; false stops the tour */
    int visit_at;                     /* after this many steps */

    /* A survey's findings. The first value is kept in the capture's place on the stack. */
    Captured *found;
    int place;
    int64_t count;
    int type;
    bool has_keys, has_integers, has_floats, has_wide, has_large;
    uint8_t traits;

    /* An upload's. */
    void *elements;
    DType dtype;
    bool is_twin; /* of a STEP_INTEGERS */

    bool is_pick; /* it visits only the value at `keys` */
} Tour;

static bool is_many(const Captured *value) {
    return value->signature.kind == CAPTURE_TABLE && value->signature.rank > 0;
}

static bool plan_tour(Tour *tour, Walk *walk, int index) {
    *tour = (Tour){.walk = walk, .L = walk->L, .root = walk->captures[index].parent, .step_count = 1};
    for (; is_many(&walk->values[tour->root]); tour->root = walk->captures[tour->root].parent)
        tour->step_count++;
    if (tour->step_count > MAX_STEPS)
        return false;
    for (int step = tour->step_count - 1; step >= 0; step--, index = walk->captures[index].parent)
        tour->steps[step] = index;
    for (int step = 0; step < tour->step_count; step++) {
        if (walk->captures[tour->steps[step]].step != STEP_EACH)
            continue;
        if (tour->rank == MAX_RANK)
            return false;
        tour->shape[tour->rank++] = walk->values[tour->steps[step]].key_count;
    }
    return true;
}

static bool stop(Tour *tour, int steps, const char *format, ...) PRINTF_LIKE(3, 4);

/* Ends the tour with a reason, and the position after that many steps. */
static bool stop(Tour *tour, int steps, const char *format, ...) {
    char position[96] = "";
    for (int step = 0; step < steps; step++) {
        const Capture *capture = &tour->walk->captures[tour->steps[step]];
        const size_t used = strlen(position);
        if (capture->step == STEP_FIELD)
            (void)snprintf(position + used, sizeof position - used, ".%s", capture->field.bytes);
        else if (capture->step == STEP_EACH || capture->step == STEP_KEY)
            (void)snprintf(position + used, sizeof position - used, "[%" PRId64 "]",
                           capture->step == STEP_KEY ? capture->key : tour->keys[step]);
    }
    char *problem = tour->walk->problem;
    const int used = snprintf(problem, sizeof tour->walk->problem, steps > 0 ? "at %s, " : "%s", position);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem + used, sizeof tour->walk->problem - (size_t)used, format, arguments);
    va_end(arguments);
    return false;
}

static void push_element(lua_State *L, int table, int64_t key) {
    if (key >= INT32_MIN && key <= INT32_MAX) {
        compat_rawgeti(L, table, key);
        return;
    }
    compat_push_integer(L, key);
    lua_rawget(L, table);
}

/* From the value on top of the stack. A tour that stops leaves the stack for its caller to put right. */
static bool tour_from(Tour *tour, int step) {
    if (step == tour->visit_at)
        return tour->visit(tour);
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    const Capture *capture = &tour->walk->captures[tour->steps[step]];
    const Captured *keys = &tour->walk->values[tour->steps[step]];
    if (!lua_istable(L, table))
        return stop(tour, step, "it changed during the call");
    const bool takes_all = capture->step == STEP_EACH && !tour->is_pick;
    for (int64_t i = 0; i < (takes_all ? keys->key_count : 1); i++) {
        if (takes_all)
            tour->keys[step] = keys->integer + i;
        if (capture->step == STEP_EACH)
            push_element(L, table, tour->keys[step]);
        else
            capture_push_step(L, capture, table);
        if (!tour_from(tour, step + 1))
            return false;
        lua_pop(L, 1);
    }
    return true;
}

/* A survey counts toward the upload, since a captured array would need neither. */
static bool run_tour(Tour *tour) {
    const Walk *walk = tour->walk;
    const ProfileMark mark =
        profile_mark(walk->work->settings.mode == MODE_TRANSLATE ? NULL : &walk->state->profiler);
    const int top = lua_gettop(tour->L);
    lua_pushvalue(tour->L, tour->walk->base + tour->root);
    bool finished = tour_from(tour, 0);
    lua_settop(tour->L, top);
    profile_host_work(&mark, ACTIVITY_READ_TABLE, tour->walk->captures[tour->root].name);
    return finished;
}

/* Surveying */

/* Calls into Lua are most of the cost, so it is only asked for the type of a number that may be an integer.
 */
static void survey_number(Tour *tour) {
    const double number = lua_tonumber(tour->L, -1);
    int64_t whole;
    bool is_integer = compat_counts_as_integer(number, &whole);
    if (COMPAT_HAS_INTEGERS && (is_integer || fabs(number) > 0x1p53))
        is_integer = compat_is_integer(tour->L, -1);
    tour->traits |= traits_of_number(number);
    if (!is_integer) {
        tour->has_floats = true;
        return;
    }
    tour->has_integers = true;
    tour->has_large |= fabs(number) > FLOAT32_WHOLE_LIMIT;
    tour->has_wide |= number < INT32_MIN || number > INT32_MAX;
}

static bool survey_value(Tour *tour) {
    lua_State *L = tour->L;
    const int type = lua_type(L, -1);
    const Step step = tour->walk->captures[tour->steps[tour->step_count - 1]].step;
    const bool is_length = step == STEP_LENGTH;
    if (tour->count++ == 0) {
        tour->type = type;
        lua_pushvalue(L, -1);
        lua_replace(L, tour->place);
    }
    if (type != tour->type)
        return stop(tour, tour->step_count, "there is a %s among %s values; make all of them alike",
                    lua_typename(L, type), lua_typename(L, tour->type));
    if (type == LUA_TNUMBER && !is_length) {
        survey_number(tour);
    } else if (type != LUA_TBOOLEAN && (type != LUA_TTABLE || step == STEP_METATABLE) &&
               !lua_rawequal(L, -1, tour->place)) {
        if (is_length)
            return stop(tour, tour->step_count,
                        "the length differs from the first row's; make the table rectangular");
        return stop(tour, tour->step_count,
                    "an element may be one of several %s values, and only numbers, booleans and tables of "
                    "them can differ between elements",
                    lua_typename(L, type));
    }
    return true;
}

/* Visits a table's elements in no order, and checks that their keys are the same run of integers each time.
 */
static bool survey_table(Tour *tour) {
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    const int step = tour->visit_at;
    if (!lua_istable(L, table))
        return stop(tour, step, "it changed during the call");
    int64_t count = 0;
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const int type = lua_type(L, -2);
        int64_t *key = &tour->keys[step];
        if (type == LUA_TNUMBER && !compat_to_integer(L, -2, key))
            return stop(tour, step, "it has the key %s, and only consecutive integers will do",
                        check_describe(L, -2).text);
        if (type != LUA_TNUMBER)
            continue;
        first = *key < first ? *key : first;
        last = *key > last ? *key : last;
        count++;
        if (!survey_value(tour))
            return false;
    }
    first = count > 0 ? first : 1;
    if (count > 0 && (uint64_t)last - (uint64_t)first != (uint64_t)count - 1) {
        int64_t hole = first;
        for (push_element(L, table, hole); !lua_isnil(L, -1); push_element(L, table, ++hole))
            lua_pop(L, 1);
        return stop(tour, step, "it has a hole at [%" PRId64 "]; fill it, so that the keys are consecutive",
                    hole);
    }
    if (tour->has_keys && (first != tour->found->integer || count != tour->found->key_count))
        return stop(tour, step,
                    "the row has %" PRId64 " elements from key %" PRId64 ", and the first row %" PRId64
                    " from key %" PRId64 "; make the table rectangular",
                    count, first, tour->found->key_count, tour->found->integer);
    tour->has_keys = true;
    tour->found->integer = first;
    tour->found->key_count = count;
    return true;
}

/* The operand that is this very table, or -1. */
static int operand_of(const Tour *tour) {
    const Work *work = tour->walk->work;
    for (int i = 0; i < work->settings.operand_count && work->tables && tour->rank == tour->step_count; i++) {
        if (lua_rawequal(tour->L, tour->walk->first_operand + i, tour->walk->base + tour->root))
            return i;
    }
    return -1;
}

static Signature numbers_signature(const Tour *tour) {
    Signature signature = {CAPTURE_FLOAT, .dtype = DTYPE_NONE, .traits = TRAIT_PLAIN};
    if (!tour->has_floats) {
        /* On LuaJIT a narrow dtype keeps the numbers out of doubles. */
        bool is_narrow = !COMPAT_HAS_INTEGERS && !tour->has_wide && operand_of(tour) < 0;
        signature = (Signature){CAPTURE_INTEGER, .dtype = is_narrow ? DTYPE_INT32 : DTYPE_INT64};
    } else if (COMPAT_HAS_INTEGERS && tour->has_integers) {
        signature.traits |= TRAIT_MIXED | (tour->has_large ? TRAIT_LARGE_INTEGERS : 0);
    }
    signature.traits |= tour->traits;
    return signature;
}

void capture_resolve_many(Walk *walk, int index) {
    lua_State *L = walk->L;
    Captured *value = &walk->values[index];
    const Step step = walk->captures[index].step;
    Tour tour;
    lua_pushnil(L);
    *value = (Captured){.signature.kind = CAPTURE_IRREGULAR, .problem = "its tables are nested too deeply"};
    if (!plan_tour(&tour, walk, index))
        return;
    tour.visit = step == STEP_EACH ? survey_table : survey_value;
    tour.visit_at = tour.step_count - (step == STEP_EACH);
    tour.found = value;
    tour.place = lua_gettop(L);
    value->problem = walk->problem;
    if (!run_tour(&tour))
        return;

    /* Values that are all one and the same are captured as that one. */
    const Captured keys = *value;
    capture_describe(L, walk->state, -1, value);
    if (step == STEP_LENGTH) {
        value->key_count = value->integer;
        return;
    }
    value->integer = keys.integer;
    value->key_count = keys.key_count;
    if (tour.type == LUA_TNUMBER)
        value->signature = numbers_signature(&tour);
    else if (tour.type == LUA_TBOOLEAN)
        value->signature.dtype = DTYPE_BOOL;
    else if (tour.type != LUA_TTABLE || step == STEP_METATABLE)
        return;
    value->signature.rank = tour.rank;
    value->signature.stride = STRIDE_ONE;
    value->signature.wide = tour.count > (int64_t)1 << 30;
}

/* Uploading and picking */

static bool store_value(Tour *tour) {
    lua_State *L = tour->L;
    const int type = lua_type(L, -1);
    const size_t at = (size_t)tour->count++;
    if (tour->is_twin ? element_store_integer_twin(L, -1, tour->elements, at)
                      : element_store_rounded(L, -1, type, tour->dtype, tour->elements, at))
        return true;
    if (tour->dtype == DTYPE_FLOAT32 && type == LUA_TNUMBER)
        return stop(tour, tour->step_count, "%s does not fit in float32; give the option float = \"float64\"",
                    check_describe(L, -1).text);
    return stop(tour, tour->step_count, "it changed during the call");
}

static void store_values(Tour *tour) {
    tour->visit = store_value;
    tour->visit_at = tour->step_count;
    if (!run_tour(tour))
        check_fail(tour->L, "a kernel cannot use '%s': %s", tour->walk->captures[tour->root].name,
                   tour->walk->problem);
}

void capture_pick_value(Walk *walk, int index, int64_t place) {
    const int many = walk->captures[index].parent;
    const bool is_twin = walk->captures[many].step == STEP_INTEGERS;
    Captured *value = &walk->values[index];
    Tour tour;
    plan_tour(&tour, walk, is_twin ? walk->captures[many].parent : many);
    if (place < 0 || place >= product_of(tour.rank, tour.shape))
        return;
    for (int step = tour.step_count - 1; step >= 0; step--) {
        const Captured *keys = &walk->values[tour.steps[step]];
        if (walk->captures[tour.steps[step]].step != STEP_EACH)
            continue;
        tour.keys[step] = keys->integer + place % keys->key_count;
        place /= keys->key_count;
    }
    const CaptureKind kind = value->signature.kind;
    Element element;
    tour.dtype = kind == CAPTURE_FLOAT ? DTYPE_FLOAT64 : kind == CAPTURE_INTEGER ? DTYPE_INT64 : DTYPE_BOOL;
    tour.elements = &element;
    tour.is_twin = is_twin;
    tour.is_pick = true;
    store_values(&tour);
    value->number = dtype_read_double(tour.dtype, &element, 0);
    if (kind == CAPTURE_INTEGER)
        memcpy(&value->integer, &element, sizeof value->integer);
    else if (kind == CAPTURE_BOOLEAN)
        value->integer = value->number != 0;
}

static bool same_tour(const Tour *a, const Tour *b) {
    bool same = a->step_count == b->step_count &&
                lua_rawequal(a->L, a->walk->base + a->root, b->walk->base + b->root);
    for (int step = 0; step < a->step_count && same; step++) {
        const Capture *first = &a->walk->captures[a->steps[step]];
        const Capture *second = &b->walk->captures[b->steps[step]];
        same = first->step == second->step && first->key == second->key &&
               string_equal(first->field, second->field);
    }
    return same;
}

/* The same table may be an operand, or be reached by another path. */
static const Array *find_uploaded(const Tour *tour, int index) {
    Walk *walk = tour->walk;
    const Array *operand = operand_of(tour) < 0 ? NULL : walk->work->operands[operand_of(tour)];
    if (operand && operand->dtype == tour->dtype && array_has_shape(operand, tour->rank, tour->shape))
        return operand;
    for (int other = 0; other < walk->resolved_count; other++) {
        const Captured *value = &walk->values[other];
        Tour earlier;
        if (value->identity && signature_equal(&value->signature, &walk->values[index].signature) &&
            ((const Array *)value->identity)->dtype == tour->dtype && plan_tour(&earlier, walk, other) &&
            same_tour(tour, &earlier))
            return value->identity;
    }
    return NULL;
}

/* The integers are laid out as the launch sees the operand's floats. */
static const Array *push_operand_twin(const Walk *walk, int capture, Device *device) {
    Array *twin = table_push_integer_twin(walk->L, walk->state, walk->first_operand + capture - 1, device);
    const Array *seen = walk->values[capture].identity;
    if (array_count(twin) != array_count(walk->work->operands[capture - 1]))
        check_fail(walk->L, "a table changed during the call");
    twin->rank = seen->rank;
    memcpy(twin->shape, seen->shape, sizeof twin->shape);
    memcpy(twin->strides, seen->strides, sizeof twin->strides);
    return twin;
}

void capture_upload(Walk *walk, int index, Device *device, DType dtype) {
    lua_State *L = walk->L;
    const bool is_twin = walk->captures[index].step == STEP_INTEGERS;
    const int table = is_twin ? walk->captures[index].parent : index;
    luaL_checkstack(L, CAPTURE_WORKSPACE, "too many captured tables");
    if (walk->captures[table].step == STEP_ROOT) {
        walk->values[index].identity = push_operand_twin(walk, table, device);
        return;
    }
    Tour tour;
    plan_tour(&tour, walk, table);
    tour.dtype = dtype;
    tour.is_twin = is_twin;
    const Array *array = is_twin ? NULL : find_uploaded(&tour, index);
    if (!array) {
        array = array_push_new(L, walk->state, device, dtype, tour.rank, tour.shape);
        tour.elements = compat_new_userdata(L, array_bytes(array));
        store_values(&tour);
        array_upload(L, array, tour.elements);
        lua_pop(L, 1);
    }
    walk->values[index].identity = array;
}
