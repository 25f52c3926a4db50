/* What gpu.grad needs to know of a launch's captures. */
#include "bind/values/captures/tour.h"

static uint8_t form_of(const Array *array, const Layout *layout) {
    const int extra = array->rank - layout->rank;
    const size_t bytes = (size_t)layout->rank * sizeof(int64_t);
    uint8_t form = array_distinct_bytes(array) < array_bytes(array) ? FORM_BROADCAST : 0;
    if (extra >= 0 && memcmp(array->shape, layout->extents, bytes) == 0)
        form |= FORM_FITS_FIRST;
    if (extra >= 0 && memcmp(array->shape + extra, layout->extents, bytes) == 0)
        form |= FORM_FITS_LAST;
    return form;
}

static bool is_same_view(const Array *a, const Array *b) {
    return a->dtype == b->dtype && a->offset == b->offset && array_has_shape(a, b->rank, b->shape) &&
           memcmp(a->strides, b->strides, (size_t)a->rank * sizeof(int64_t)) == 0;
}

static void describe_sharing(const Walk *walk, int index) {
    Signature *signature = &walk->values[index].signature;
    const Array *array = walk->values[index].identity;
    const ArrayLayout own = kernel_array_layout(array);
    signature->builtin = index;
    for (int other = index - 1; other > 0; other--) {
        const Array *earlier = walk->values[other].identity;
        if (walk->values[other].signature.kind != CAPTURE_ARRAY || earlier->buffer != array->buffer)
            continue;
        const ArrayLayout theirs = kernel_array_layout(earlier);
        if (!layouts_overlap(&own, &theirs))
            continue;
        signature->digest = hash_bytes(signature->digest, &other, sizeof other);
        signature->builtin = is_same_view(array, earlier) ? other : signature->builtin;
    }
}

void capture_describe_tracked(Walk *walk, int index) {
    Captured *value = &walk->values[index];
    const Capture *capture = &walk->captures[index];
    bool is_tracked = value->mark > 0;
    if (capture->step == STEP_PICK)
        is_tracked = walk->values[capture->parent].signature.traits & TRAIT_TRACKED;
    if (value->signature.kind == CAPTURE_ARRAY) {
        is_tracked = mark_of_array(walk->L, walk->state, value->identity) > 0;
        value->signature.form = form_of(value->identity, walk->layout);
        describe_sharing(walk, index);
    }
    value->signature.traits |= is_tracked ? TRAIT_TRACKED : 0;
}

int64_t capture_count(Walk *walk, int index) {
    Tour tour;
    tour_plan(&tour, walk, index);
    return product_of(tour.rank, tour.shape);
}

static bool list_mark(Tour *tour, void *list) {
    compat_push_integer(tour->L, tour->mark);
    lua_rawseti(tour->L, *(const int *)list, (int)tour->place + 1);
    return true;
}

void capture_push_marks(Walk *walk, int index) {
    lua_State *L = walk->L;
    Tour tour;
    tour_plan(&tour, walk, index);
    lua_newtable(L);
    int list = lua_gettop(L);
    for (int64_t place = 0; place < product_of(tour.rank, tour.shape); place++) {
        lua_pushinteger(L, 0);
        lua_rawseti(L, list, (int)place + 1);
    }
    if (!tour_values(&tour, list_mark, &list))
        check_fail(L, "a kernel cannot use '%s': %s", walk->captures[tour.root].name, walk->problem);
}

typedef struct Summary {
    Digest digest;
    bool has_marks;
} Summary;

static bool add_to_digest(Tour *tour, void *context) {
    Summary *summary = context;
    Digest *digest = &summary->digest;
    if (tour->memory_at >= 0) {
        const int size = dtype_table[tour->walk->values[tour_capture(tour)].ctype->dtype].size;
        for (int64_t i = 0; i < tour->run.count; i++)
            *digest = hash_bytes(*digest, tour->run.address + i * tour->run.stride, (size_t)size);
        return true;
    }
    const int64_t mark = summary->has_marks ? tour->mark : 0;
    const double parts[] = {mark > 0 ? 0 : lua_tonumber(tour->L, -1), lua_toboolean(tour->L, -1),
                            (double)mark, (double)tour->place};
    *digest = hash_bytes(*digest, parts, sizeof parts);
    return true;
}

uint64_t capture_digest(Walk *walk, int index, Digest seed, bool has_marks) {
    const Captured *value = &walk->values[index];
    const Step step = walk->captures[index].step;
    const CaptureKind kind = value->signature.kind;
    if (kind == CAPTURE_STRING || kind == CAPTURE_FUNCTION || kind == CAPTURE_BUILTIN)
        return hash_mix(seed.low + value->signature.digest.low + (uint64_t)value->signature.builtin);
    if ((kind != CAPTURE_BOOLEAN && kind != CAPTURE_INTEGER && kind != CAPTURE_FLOAT) || step == STEP_PICK ||
        step == STEP_IDENTITY || step == STEP_INDEX || step == STEP_SAME || step == STEP_LENGTH)
        return 0;
    /* A tracked number is known by its mark alone, since a sum's last digits may differ between two runs. */
    const int64_t mark = has_marks ? value->mark : 0;
    const double number = kind == CAPTURE_BOOLEAN ? (double)value->integer : value->number;
    const double parts[] = {mark > 0 ? 0 : number, (double)mark};
    if (value->signature.rank == 0)
        return hash_bytes(seed, parts, sizeof parts).low;
    Tour tour;
    tour_plan(&tour, walk, index);
    Summary summary = {seed, has_marks};
    (void)tour_values(&tour, add_to_digest, &summary);
    return summary.digest.low;
}

/* A job of the library has the script's function as its field `fn`. All else in it is an argument of the
 * call, or the library's own. */
static bool is_scripts(const Walk *walk, int index) {
    for (; index > 0 && walk->work->settings.is_library; index = walk->captures[index].parent) {
        const String field = walk->captures[index].field;
        if (walk->values[index].signature.kind == CAPTURE_FUNCTION && field.size == 2 &&
            memcmp(field.bytes, "fn", 2) == 0)
            return true;
    }
    return !walk->work->settings.is_library;
}

/* The kernels of one function may list their captures in other orders, so the digests are added up. The
 * checkpoint has seen the operands itself. */
void capture_report_to_checkpoint(Walk *walk) {
    Tape *tape = &walk->state->tape;
    const TapeMode mode = tape->mode;
    uint64_t sum = is_scripts(walk, 0) ? walk->values[0].signature.digest.low : 0;
    tape->mode = TAPE_LAUNCHING;
    for (int i = 1 + walk->work->settings.operand_count; i < walk->resolved_count; i++) {
        if (!is_scripts(walk, i))
            continue;
        const Array *array =
            walk->values[i].signature.kind == CAPTURE_ARRAY ? walk->values[i].identity : NULL;
        Digest digest = {.low = walk->captures[i].path};
        if (array) {
            state_push_hook(walk->L, walk->state, "touch");
            lua_pushvalue(walk->L, walk->base + i);
            lua_call(walk->L, 1, 1);
            const double identity[] = {lua_tonumber(walk->L, -1), (double)array->offset};
            lua_pop(walk->L, 1);
            digest = hash_bytes(digest, identity, sizeof identity);
            digest = hash_bytes(digest, array->shape, (size_t)array->rank * sizeof(int64_t));
            sum += hash_bytes(digest, array->strides, (size_t)array->rank * sizeof(int64_t)).low;
        } else {
            sum += capture_digest(walk, i, digest, true);
        }
    }
    tape->mode = mode;
    if (sum != 0)
        tape->digest = hash_mix(tape->digest + sum);
}
