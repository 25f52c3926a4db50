/* Reads all the numeric fields that a kernel uses of a list of records, in one tour. A tour for each field,
 * and another to upload it, would fetch every record from memory again and again.
 *
 * The numbers are kept as doubles, in a userdata that takes the first field's place on the stack. A field
 * that turns out to hold anything else gets no column, and is left to tours of its own. */
#include "base/sizes.h"
#include "bind/values/captures/tour.h"

/* A short list is in the cache anyway. */
enum { MOST_COLUMNS = 16, LEAST_RECORDS = 64 };

struct Columns {
    Columns *next;
    int count, first_key; /* the keys are on the stack while the tour lasts */
    int captures[MOST_COLUMNS];
    bool is_complete[MOST_COLUMNS];
    int64_t length;
    double numbers[]; /* column after column, and then a byte for each that tells an integer */
};

static uint8_t *flags_of(const Columns *columns) {
    return (uint8_t *)(columns->numbers + columns->count * columns->length);
}

static bool read_record(Tour *tour, void *context) {
    Columns *columns = context;
    lua_State *L = tour->L;
    const int record = lua_gettop(L);
    for (int i = 0; i < columns->count; i++) {
        const int64_t at = i * columns->length + tour->place;
        lua_pushvalue(L, columns->first_key + i);
        lua_rawget(L, record);
        const bool is_number = lua_type(L, -1) == LUA_TNUMBER;
        const double number = columns->numbers[at] = is_number ? lua_tonumber(L, -1) : 0;
        const bool is_integer = is_number && survey_is_integer(L, number);
        flags_of(columns)[at] = is_integer;
        columns->is_complete[i] &= is_number && !(is_integer && fabs(number) >= 0x1p53);
    }
    lua_settop(L, record);
    return columns->is_complete[0];
}

/* The signature is the one that the kernel was made for. A translation does not know of later fields. */
static bool expects_numbers(const Walk *walk, int index, int parent) {
    const Capture *capture = &walk->captures[index];
    return !walk->is_translating && capture->step == STEP_FIELD && capture->parent == parent &&
           (capture->signature.kind == CAPTURE_INTEGER || capture->signature.kind == CAPTURE_FLOAT);
}

bool columns_read(Tour *tour, int index) {
    Walk *walk = tour->walk;
    lua_State *L = tour->L;
    const int parent = walk->captures[index].parent;
    Columns wanted = {.next = walk->columns, .length = product_of(tour->rank, tour->shape)};
    if (tour->memory_at >= 0 || tour->has_absent || wanted.length < LEAST_RECORDS ||
        !expects_numbers(walk, index, parent) || wanted.length > INT32_MAX ||
        !lua_checkstack(L, CAPTURE_WORKSPACE + 2 * MOST_COLUMNS))
        return false;
    for (int other = index; other < walk->resolved_count && wanted.count < MOST_COLUMNS; other++) {
        if (expects_numbers(walk, other, parent)) {
            wanted.is_complete[wanted.count] = true;
            wanted.captures[wanted.count++] = other;
        }
    }
    const int top = lua_gettop(L);
    Columns *columns =
        compat_new_userdata(L, sizeof wanted + (size_t)(wanted.count * wanted.length) * (sizeof(double) + 1));
    *columns = wanted;
    columns->first_key = top + 2;
    for (int i = 0; i < wanted.count; i++)
        capture_push_key(L, &walk->captures[wanted.captures[i]]);
    const bool is_read = tour_tables(tour, read_record, columns);
    lua_settop(L, top + is_read);
    if (!is_read)
        return false;
    lua_replace(L, top);
    walk->columns = columns;
    return true;
}

Column columns_find(const Walk *walk, int index) {
    for (const Columns *columns = walk->columns; columns; columns = columns->next) {
        for (int i = 0; i < columns->count; i++) {
            if (columns->captures[i] == index && columns->is_complete[i])
                return (Column){.numbers = columns->numbers + i * columns->length,
                                .is_integer = flags_of(columns) + i * columns->length,
                                .length = columns->length};
        }
    }
    return (Column){0};
}
