/* Tables that are not regular: ragged or absent rows, holes, and values that differ. Their elements are
 * copied into one list, with an index that tells where each row's keys are. Both grow only as the data does.
 */
#include "bind/values/captures/tour.h"

#include <stdlib.h>

/* Holes are padded while that takes at most this many places for each element, and a few besides. */
enum { PLACES_PER_ELEMENT = 4, SPARE_PLACES = 64 };
/* A table of this many elements is only copied once, however many rows it is. */
enum { WORTH_SHARING = 16 };
/* The keys at which the joined list keeps its index alive. */
enum { KEY_OF_ENTRIES = -1, KEY_OF_SORTED = -2 };

typedef struct Entries {
    int rank;
    int64_t shape[MAX_RANK]; /* of the rows */
    int64_t length;
    bool has_wide_keys;
    int64_t *columns[INDEX_KEY + 1];
    int64_t *spans, *originals; /* each row's last key less its first, and the first row that is its table */
    int64_t memory[];
} Entries;

enum { WORDS_PER_ROW = 5 };

typedef struct Joining {
    Entries *entries;
    int table; /* on the stack: first the rows that may be shared, and then the joined list */
    Spacing spacing;
    int64_t first, element_count;
    double padded_count;
} Joining;

static Entries *push_entries(const Tour *tour) {
    const size_t rows = (size_t)product_of(tour->rank, tour->shape);
    const size_t size = sizeof(Entries) + WORDS_PER_ROW * rows * sizeof(int64_t);
    Entries *entries = memset(compat_new_userdata(tour->L, size), 0, size);
    entries->rank = tour->rank;
    memcpy(entries->shape, tour->shape, sizeof entries->shape);
    for (size_t part = 0; part < INDEX_KEY; part++)
        entries->columns[part] = entries->memory + part * rows;
    entries->spans = entries->memory + INDEX_KEY * rows;
    entries->originals = entries->spans + rows;
    return entries;
}

static bool measure_row(Tour *tour, void *context) {
    Joining *joining = context;
    Entries *entries = joining->entries;
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    const int64_t row = tour->place;
    lua_pushvalue(L, table);
    lua_rawget(L, joining->table);
    entries->originals[row] = lua_isnil(L, -1) ? row : (int64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (entries->originals[row] != row)
        return true;
    int64_t count = 0, first = INT64_MAX, last = INT64_MIN;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        int64_t key;
        if (lua_type(L, -2) != LUA_TNUMBER)
            continue;
        if (!compat_to_integer(L, -2, &key))
            return tour_stop(tour, "it has the key %s, and only integers will do",
                             check_describe(L, -2).text);
        first = key < first ? key : first;
        last = key > last ? key : last;
        count++;
    }
    if (count == 0)
        return true;
    if (count >= WORTH_SHARING) {
        lua_pushvalue(L, table);
        compat_push_integer(L, row);
        lua_rawset(L, joining->table);
    }
    const uint64_t span = (uint64_t)last - (uint64_t)first;
    entries->columns[INDEX_COUNT][row] = count;
    entries->columns[INDEX_FIRST][row] = first;
    entries->spans[row] = (int64_t)span;
    entries->has_wide_keys |= first < INT32_MIN || last > INT32_MAX;
    if (joining->element_count > 0 && first != joining->first)
        joining->spacing = SPACING_OWN_FIRST;
    joining->first = first;
    joining->element_count += count;
    joining->padded_count += (double)span + 1;
    return true;
}

/* Gives the most places that a row has. */
static int64_t place_rows(Entries *entries, Spacing spacing) {
    int64_t *const *columns = entries->columns;
    int64_t longest = 0;
    for (int64_t row = 0, rows = product_of(entries->rank, entries->shape); row < rows; row++) {
        int64_t *count = &columns[INDEX_COUNT][row];
        if (*count == 0)
            continue;
        *count = spacing == SPACING_SORTED ? *count : entries->spans[row] + 1;
        columns[INDEX_START][row] = entries->length;
        entries->length += *count;
        longest = *count > longest ? *count : longest;
    }
    return longest;
}

static int compare_integers(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* False unless the table on top of the stack still has that many. */
static bool sort_keys(lua_State *L, int64_t *keys, int64_t count) {
    const int table = lua_gettop(L);
    int64_t found = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TNUMBER && (found == count || !compat_to_integer(L, -2, &keys[found++])))
            return false;
    }
    qsort(keys, (size_t)found, sizeof *keys, compare_integers);
    return found == count;
}

static bool copy_row(Tour *tour, void *context) {
    const Joining *joining = context;
    int64_t *const *columns = joining->entries->columns;
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    const int64_t row = tour->place, original = joining->entries->originals[row];
    if (original != row) {
        for (int part = 0; part < INDEX_KEY; part++)
            columns[part][row] = columns[part][original];
        return true;
    }
    const int64_t start = columns[INDEX_START][row], count = columns[INDEX_COUNT][row];
    int64_t *keys = joining->spacing == SPACING_SORTED ? columns[INDEX_KEY] + start : NULL;
    if (keys && !sort_keys(L, keys, count))
        return tour_stop_for_change(tour);
    for (int64_t i = 0; i < count; i++) {
        push_element(L, table, keys ? keys[i] : columns[INDEX_FIRST][row] + i);
        lua_rawseti(L, joining->table, (int)(start + i + 1));
    }
    return true;
}

/* Has room for the list, and holds the Entries, which are on top of the stack. */
static void make_list(lua_State *L, const Joining *joining) {
    Entries *entries = joining->entries;
    lua_createtable(L, (int)entries->length, 2);
    lua_replace(L, joining->table);
    lua_rawseti(L, joining->table, KEY_OF_ENTRIES);
    if (joining->spacing != SPACING_SORTED)
        return;
    entries->columns[INDEX_KEY] = compat_new_userdata(L, (size_t)entries->length * sizeof(int64_t));
    memset(entries->columns[INDEX_KEY], 0, (size_t)entries->length * sizeof(int64_t));
    lua_rawseti(L, joining->table, KEY_OF_SORTED);
}

void entries_resolve(Walk *walk, int index) {
    lua_State *L = walk->L;
    Tour tour;
    if (!tour_begin(&tour, walk, index))
        return;
    Joining joining = {.table = lua_gettop(L), .first = 1};
    lua_newtable(L);
    lua_replace(L, joining.table);
    joining.entries = push_entries(&tour);
    const bool is_measured = tour_tables(&tour, measure_row, &joining);
    if (joining.padded_count > (double)joining.element_count * PLACES_PER_ELEMENT + SPARE_PLACES)
        joining.spacing = SPACING_SORTED;
    const Signature *wanted = widen_wanted(walk, index);
    if (wanted->kind == CAPTURE_ENTRIES && wanted->form > joining.spacing)
        joining.spacing = (Spacing)wanted->form;
    const int64_t longest = place_rows(joining.entries, joining.spacing);
    if (joining.entries->length > 1 << 30)
        walk->values[index].problem = "it has over 2^30 elements; put them in a gpu array";
    if (!is_measured || joining.entries->length > 1 << 30) {
        lua_pop(L, 1);
        return;
    }
    make_list(L, &joining);
    if (tour_tables(&tour, copy_row, &joining))
        walk->values[index] =
            (Captured){.signature = {CAPTURE_ENTRIES, .dtype = DTYPE_NONE, .form = (uint8_t)joining.spacing},
                       .integer = joining.spacing == SPACING_SAME_FIRST ? joining.first : 1,
                       .key_count = longest,
                       .identity = joining.entries};
}

int64_t entries_length(const Captured *entries) {
    return ((const Entries *)entries->identity)->length;
}

IndexColumn entries_column(const Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Entries *entries = walk->values[capture->parent].identity;
    const int64_t *integers = entries->columns[capture->key];
    if (capture->key == INDEX_KEY)
        return (IndexColumn){.integers = integers, .shape = &entries->length, .rank = 1};
    return (IndexColumn){.integers = integers, .shape = entries->shape, .rank = entries->rank};
}

void entries_resolve_index(Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Entries *entries = walk->values[capture->parent].identity;
    const IndexColumn column = entries_column(walk, index);
    const bool is_wide = capture->key >= INDEX_FIRST && entries->has_wide_keys;
    lua_pushnil(walk->L);
    walk->values[index] = (Captured){
        .signature = {CAPTURE_INTEGER, .dtype = is_wide ? DTYPE_INT64 : DTYPE_INT32, .rank = column.rank,
                      .stride = STRIDE_ONE, .wide = product_of(column.rank, column.shape) > 1 << 30}};
}
