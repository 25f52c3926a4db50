/* Brings many captured values to a kernel: all of them as an array, or the one that a launch picks. */
#include "bind/values/captures/tour.h"
#include "bind/values/element.h"
#include "bind/values/table.h"

typedef struct UploadTarget {
    void *elements;
    DType dtype;
    bool is_twin; /* of a STEP_INTEGERS */
} UploadTarget;

static bool store_value(Tour *tour, void *context) {
    const UploadTarget *to = context;
    lua_State *L = tour->L;
    if (tour->memory_at >= 0)
        return memory_store_run(tour, to->dtype, to->elements);
    const int type = lua_type(L, -1);
    const size_t at = (size_t)tour->place;
    if (to->is_twin && tour->mark > 0) {
        ((int64_t *)to->elements)[at] = lua_tonumber(L, -1) == 0;
        return true;
    }
    if (to->is_twin ? element_store_integer_twin(L, -1, to->elements, at)
                    : element_store_rounded(L, -1, type, to->dtype, to->elements, at))
        return true;
    if (to->dtype == DTYPE_FLOAT32 && type == LUA_TNUMBER)
        return tour_stop(tour, "%s does not fit in float32; give the option float = \"float64\"",
                         check_describe(L, -1).text);
    return tour_stop_for_change(tour);
}

static bool store_tag(Tour *tour, void *context) {
    const UploadTarget *to = context;
    lua_State *L = tour->L;
    const int capture = tour_capture(tour);
    int tag = tag_of_value(L);
    if (!(tour->walk->values[capture].signature.form & 1U << tag)) {
        push_distinct_key(tour);
        lua_rawget(L, tour->walk->base + capture);
        const bool is_known = tag >= TAG_TABLE && !lua_isnil(L, -1);
        if (!is_known)
            return tour_stop_for_change(tour);
        tag = (int)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    dtype_write_integer(to->dtype, to->elements, (size_t)tour->place, tag);
    return true;
}

static void store_values(Tour *tour, UploadTarget to) {
    const Walk *walk = tour->walk;
    const bool is_varied = walk->values[tour_capture(tour)].signature.kind == CAPTURE_VARIED;
    if (!tour_values(tour, is_varied ? store_tag : store_value, &to))
        check_fail(tour->L, "a kernel cannot use '%s': %s", walk->captures[tour->root].name, walk->problem);
}

/* The dtype holds every number that the survey saw, unless it is float32. A tour reports that. */
static bool store_column(Column column, UploadTarget to) {
    bool fits = column.numbers && !to.is_twin;
    for (int64_t i = 0; i < column.length && fits; i++) {
        const double number = column.numbers[i];
        if (to.dtype == DTYPE_FLOAT64)
            ((double *)to.elements)[i] = number;
        else if (to.dtype == DTYPE_FLOAT32)
            fits = !isinf(((float *)to.elements)[i] = (float)number) || isinf(number);
        else
            dtype_write_integer(to.dtype, to.elements, (size_t)i, (int64_t)number);
    }
    return fits;
}

static void pick_from_index(Walk *walk, int index, int64_t place) {
    const IndexColumn column = entries_column(walk, walk->captures[index].parent);
    if (place < 0 || place >= product_of(column.rank, column.shape))
        return;
    walk->values[index].integer = column.integers[place];
    walk->values[index].number = (double)column.integers[place];
}

void capture_pick_value(Walk *walk, int index, int64_t place) {
    const int many = walk->captures[index].parent;
    if (walk->captures[many].step == STEP_INDEX) {
        pick_from_index(walk, index, place);
        return;
    }
    const bool is_twin = walk->captures[many].step == STEP_INTEGERS;
    Captured *value = &walk->values[index];
    Tour tour;
    tour_plan(&tour, walk, is_twin ? walk->captures[many].parent : many);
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
    Element element = {0};
    DType dtype = kind == CAPTURE_FLOAT ? DTYPE_FLOAT64 : DTYPE_INT64;
    dtype = kind == CAPTURE_BOOLEAN ? DTYPE_BOOL : dtype;
    tour.is_pick = true;
    store_values(&tour, (UploadTarget){.elements = &element, .dtype = dtype, .is_twin = is_twin});
    value->number = dtype_read_double(dtype, &element, 0);
    value->mark = kind == CAPTURE_FLOAT ? tour.mark : 0;
    if (kind == CAPTURE_INTEGER)
        memcpy(&value->integer, &element, sizeof value->integer);
    else if (kind == CAPTURE_BOOLEAN)
        value->integer = value->number != 0;
}

static bool same_tour(const Tour *a, const Tour *b) {
    bool same = a->step_count == b->step_count && capture_are_same(a->walk, a->root, b->root);
    for (int step = 0; step < a->step_count && same; step++) {
        const Capture *first = &a->walk->captures[a->steps[step]];
        const Capture *second = &b->walk->captures[b->steps[step]];
        same = first->step == second->step && first->key == second->key &&
               string_equal(first->field, second->field);
    }
    return same;
}

/* The same table may be an operand, or be reached by another path. */
static const Array *find_uploaded(const Tour *tour, int index, DType dtype) {
    Walk *walk = tour->walk;
    const Array *operand = tour_operand(tour) < 0 ? NULL : walk->work->operands[tour_operand(tour)];
    if (operand && operand->dtype == dtype && array_has_shape(operand, tour->rank, tour->shape))
        return operand;
    for (int other = 0; other < walk->resolved_count; other++) {
        const Captured *value = &walk->values[other];
        Tour earlier;
        if (value->identity && signature_equal(&value->signature, &walk->values[index].signature) &&
            ((const Array *)value->identity)->dtype == dtype && tour_plan(&earlier, walk, other) &&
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

static const Array *push_index(const Walk *walk, int index, Device *device, DType dtype) {
    const IndexColumn column = entries_column(walk, index);
    const Array *array = array_push_new(walk->L, walk->state, device, dtype, column.rank, column.shape);
    void *elements = compat_new_userdata(walk->L, array_bytes(array));
    for (size_t i = 0, count = (size_t)array_count(array); i < count; i++)
        dtype_write_integer(dtype, elements, i, column.integers[i]);
    array_upload(walk->L, array, elements);
    lua_pop(walk->L, 1);
    return array;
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
    if (walk->captures[index].step == STEP_INDEX) {
        walk->values[index].identity = push_index(walk, index, device, dtype);
        return;
    }
    Tour tour;
    tour_plan(&tour, walk, table);
    const Array *array = is_twin ? NULL : find_uploaded(&tour, index, dtype);
    if (!array) {
        array = array_push_new(L, walk->state, device, dtype, tour.rank, tour.shape);
        void *elements = compat_new_userdata(L, array_bytes(array));
        if (tour.has_absent)
            memset(elements, 0, array_bytes(array));
        const UploadTarget to = {.elements = elements, .dtype = dtype, .is_twin = is_twin};
        if (!store_column(columns_find(walk, table), to))
            store_values(&tour, to);
        array_upload(L, array, elements);
        lua_pop(L, 1);
    }
    walk->values[index].identity = array;
}
