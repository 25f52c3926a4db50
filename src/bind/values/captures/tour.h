/* Captures that stand for many values: lists, matrices and lists of records. Each field that a kernel reads
 * becomes one dense array, so records may hold anything else besides.
 *
 * The values are not kept. A *tour* goes to each of them from the last single table, once to survey them for
 * a signature, and again to upload them. A finalizer may change the tables in between, so a tour only goes by
 * the shape that was surveyed, and checks whatever it finds. */
#ifndef LUA_GPU_BIND_VALUES_CAPTURES_TOUR_H
#define LUA_GPU_BIND_VALUES_CAPTURES_TOUR_H

#include "base/sizes.h"
#include "bind/values/capture.h"
#include "bind/values/marks.h"

typedef struct Tour Tour;

/* Values within an aggregate of the FFI. */
typedef struct MemoryRun {
    const char *address;
    int64_t stride, count;
} MemoryRun;

/* The value is on top of the stack, and stays there; or else the tour has a run. False stops the tour. */
typedef bool Visit(Tour *tour, void *context);

struct Tour {
    Walk *walk;
    lua_State *L;
    int root;
    int steps[MAX_STEPS];
    int step_count, rank;
    int64_t shape[MAX_RANK];
    int memory_at;   /* the first step within an aggregate, or -1 */
    bool has_absent; /* a STEP_VARIANT leaves some places without a visit */
    int64_t padding; /* how many, for each value that it passes over */
    bool is_pick;    /* it visits only the value at `keys` */

    Visit *visit;
    void *context;
    int visit_at; /* after this many steps */
    /* These locate the value that is being visited. Its place counts row by row, from 0. */
    int64_t keys[MAX_STEPS], place;
    MemoryRun run;
    int64_t mark; /* of a number that gpu.grad tracks, which is visited as the plain one; else 0 */
};

/* captures/tour.c */

bool tour_plan(Tour *tour, Walk *walk, int index);
/* Plans the tour that resolves a capture, and pushes nil for it. Until the caller describes it, the capture
 * is irregular, for the reason that the tour stops with. */
bool tour_begin(Tour *tour, Walk *walk, int index);
bool tour_values(Tour *tour, Visit *visit, void *context);
/* Visits the tables that the last step would be taken from. */
bool tour_tables(Tour *tour, Visit *visit, void *context);
/* Sets the reason, with the position of the value that is being visited, and gives false. */
bool tour_stop(Tour *tour, const char *format, ...) PRINTF_LIKE(2, 3);
bool tour_stop_for_change(Tour *tour);
/* The operand that is the very table that the tour covers, or -1. */
int tour_operand(const Tour *tour);

/* Puts a plain number in the place of a tracked one on top of the stack, and sets the tour's mark. */
static inline void tour_unwrap(Tour *tour) {
    const State *state = tour->walk->state;
    tour->mark = 0;
    if (state->tape.mode != TAPE_OFF && mark_push_number(tour->L, state, -1, &tour->mark))
        lua_replace(tour->L, -2);
}

static inline const Captured *parent_of(const Walk *walk, int index) {
    return &walk->values[walk->captures[index].parent];
}

static inline void push_element(lua_State *L, int table, int64_t key) {
    if (key >= INT32_MIN && key <= INT32_MAX) {
        compat_rawgeti(L, table, key);
        return;
    }
    compat_push_integer(L, key);
    lua_rawget(L, table);
}

/* Of the value on top of the stack. */
static inline Tag tag_of_value(lua_State *L) {
    switch (lua_type(L, -1)) {
    case LUA_TNIL: return TAG_NIL;
    case LUA_TBOOLEAN: return lua_toboolean(L, -1) ? TAG_TRUE : TAG_FALSE;
    case LUA_TNUMBER: return TAG_NUMBER;
    case LUA_TTABLE: return TAG_TABLE;
    default: return TAG_DISTINCT;
    }
}

/* The capture that a tour is for. */
static inline int tour_capture(const Tour *tour) {
    return tour->steps[tour->step_count - 1];
}

/* Gives many values the signature of an array with the tour's shape. */
static inline void tour_lay_out(const Tour *tour, Captured *value) {
    int64_t count = value->key_count > 0 ? value->key_count : 1;
    count *= product_of(tour->rank - (value->key_count > 0), tour->shape);
    value->signature.rank = tour->rank;
    value->signature.stride = STRIDE_ONE;
    value->signature.wide = count > (int64_t)1 << 30;
}

/* Pushes what the table of a CAPTURE_VARIED knows the value on top of the stack by. */
static inline void push_distinct_key(const Tour *tour) {
    const CType *type = cdata_aggregate_type(tour->L, tour->walk->state, -1);
    if (type)
        lua_pushinteger(tour->L, -type->id);
    else
        lua_pushvalue(tour->L, -1);
}

/* captures/memory.c */

/* Of a step from an aggregate. */
void memory_resolve(Walk *walk, int index);
/* Stores the tour's run from its place on. */
bool memory_store_run(Tour *tour, DType dtype, void *elements);

/* captures/columns.c */

/* The numbers of one field, in the order of a tour. `numbers` is NULL if they have not been read. */
typedef struct Column {
    const double *numbers;
    const uint8_t *is_integer;
    int64_t length;
} Column;

/* Reads the field whose place is on top of the stack, and with it any later ones of the same records. Gives
 * whether that field has a column now. */
bool columns_read(Tour *tour, int index);
Column columns_find(const Walk *walk, int index);

/* captures/survey.c */

/* Of the number on top of the stack. Calls into Lua are most of the cost of a survey, so it is only asked for
 * the type of a number that may be an integer. */
static inline bool survey_is_integer(lua_State *L, double number) {
    const bool may_be = compat_counts_as_integer(number, &(int64_t){0});
    return COMPAT_HAS_INTEGERS && (may_be || fabs(number) > 0x1p53) ? compat_is_integer(L, -1) : may_be;
}

/* Pushes the first of values that are alike. For a CAPTURE_VARIED it pushes a table that maps each distinct
 * value to its tag, and back. */
void survey_resolve(Walk *walk, int index);

/* captures/variants.c */

/* Describes values that are not alike, and replaces the capture's place on the stack, `slot`. With
 * `has_classes`, tables count as distinct. */
bool variants_describe(Tour *tour, int slot, Captured *found, bool has_classes);

/* captures/widen.c */

/* The signature that the kernel has for a capture, or that an earlier one had. It is nil if there is none. */
const Signature *widen_wanted(const Walk *walk, int index);
void widen_numbers(const Walk *walk, int index, Signature *found);
/* Describes a capture that has no values, such as a field of the elements of an empty list, as one that had.
 * Gives false if it cannot. */
bool widen_absent(Walk *walk, int index, int slot);
/* Whether values that are alike, of which one is at `slot`, should count as some of a greater variety. */
bool widen_to_variants(Walk *walk, int index, int slot);
/* An *example* is the value that all of many have, or one of their distinct ones. `tag` is 0 for the first.
 */
void example_keep(Walk *walk, int index, int tag, int slot);
/* Pushes it, or nil if it has been collected. */
void example_push(Walk *walk, int index, int tag);

/* captures/entries.c */

/* Pushes the joined list. */
void entries_resolve(Walk *walk, int index);
int64_t entries_length(const Captured *entries);
void entries_resolve_index(Walk *walk, int index);

/* The integers of a STEP_INDEX. They last as long as its parent is on the stack. */
typedef struct IndexColumn {
    const int64_t *integers, *shape;
    int rank;
} IndexColumn;

IndexColumn entries_column(const Walk *walk, int index);

/* captures/keys.c */

void keys_resolve(Walk *walk, int index);
void keys_resolve_is_list(Walk *walk, int index);

#endif
