/* Finds the signature of many values that are not alike, and gives each distinct one its tag. */
#include "bind/values/captures/tour.h"

#include <stdlib.h>

/* With more, each object probably has a metatable to itself, so they are read like any other tables. */
enum { MAX_CLASSES = 32 };

/* A list whose strings keep changing would otherwise drag all the old ones along. */
enum { MOST_WITH_EXAMPLES = 32 };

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

/* Strings and classes that the list has had, and may well have again, keep their tags. Functions and arrays
 * are too often new each time. */
static void add_examples(Tour *tour, Variants *variants) {
    lua_State *L = tour->L;
    const Signature *wanted = widen_wanted(tour->walk, tour_capture(tour));
    const bool is_varied = wanted->kind == CAPTURE_VARIED;
    if (tour->walk->keeps_kinds || wanted->kind == CAPTURE_NIL ||
        (!tour->walk->is_translating && variants->distinct_count >= wanted->distinct_count))
        return;
    for (int i = 0;
         i < (is_varied ? wanted->distinct_count : 1) && variants->distinct_count < MOST_WITH_EXAMPLES; i++) {
        example_push(tour->walk, tour_capture(tour), is_varied ? TAG_DISTINCT + i : 0);
        if (lua_type(L, -1) == (variants->has_classes ? LUA_TTABLE : LUA_TSTRING))
            (void)survey_variant(tour, variants);
        lua_pop(L, 1);
    }
}

static void keep_examples(Tour *tour, const Variants *variants) {
    for (int tag = TAG_DISTINCT; tag < TAG_DISTINCT + variants->distinct_count && tour->walk->is_translating;
         tag++) {
        lua_rawgeti(tour->L, variants->slot, tag);
        example_keep(tour->walk, tour_capture(tour), tag, lua_gettop(tour->L));
        lua_pop(tour->L, 1);
    }
}

bool variants_describe(Tour *tour, int slot, Captured *found, bool has_classes) {
    Variants variants = {.slot = slot, .has_classes = has_classes};
    lua_newtable(tour->L);
    lua_replace(tour->L, variants.slot);
    if (!tour_values(tour, survey_variant, &variants))
        return false;
    add_examples(tour, &variants);
    assign_tags(tour, &variants);
    keep_examples(tour, &variants);
    const Signature *wanted = widen_wanted(tour->walk, tour_capture(tour));
    if (wanted->kind == CAPTURE_VARIED && !tour->walk->keeps_kinds)
        variants.tags |= wanted->form & ~(has_classes ? 1U << TAG_TABLE : 0);
    /* A flag that is set for the first time should not cost a build. */
    const unsigned booleans = 1U << TAG_FALSE | 1U << TAG_TRUE;
    found->signature =
        (Signature){CAPTURE_VARIED, .dtype = DTYPE_UINT8,
                    .form = (uint8_t)(variants.tags & booleans ? variants.tags | booleans : variants.tags),
                    .distinct_count = (uint8_t)variants.distinct_count};
    tour_lay_out(tour, found);
    return true;
}
