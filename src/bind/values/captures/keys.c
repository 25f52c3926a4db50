/* The keys of a captured table, for `pairs` and `next`. Those of many tables are all that any of them has. */
#include "bind/values/captures/tour.h"

#include <stdlib.h>

typedef struct KeyUnion {
    int table; /* on the stack; it has each key, with its place from 1 in the order of meeting */
    int count, row_count;
    bool has_one_order;
} KeyUnion;

static bool add_keys(Tour *tour, void *context) {
    KeyUnion *keys = context;
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    int place = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 1)) {
        const int type = lua_type(L, table + 1);
        if (type != LUA_TSTRING && type != LUA_TNUMBER && type != LUA_TBOOLEAN)
            return tour_stop(tour, "a key must be a number, a string or a boolean, and it has a %s",
                             lua_typename(L, type));
        lua_pushvalue(L, table + 1);
        lua_rawget(L, keys->table);
        place++;
        if (keys->row_count > 0 && lua_tointeger(L, -1) != place)
            keys->has_one_order = false;
        if (!lua_isnil(L, -1))
            continue;
        if (keys->count == MAX_LISTED_KEYS)
            return tour_stop(tour, "it has over %d keys to go through; use a list and ipairs",
                             MAX_LISTED_KEYS);
        lua_pushvalue(L, table + 1);
        lua_pushinteger(L, ++keys->count);
        lua_rawset(L, keys->table);
    }
    keys->has_one_order &= place == keys->count;
    keys->row_count++;
    return true;
}

typedef struct FoundKey {
    ListedKey listed;
    String text;
} FoundKey;

static FoundKey read_key(lua_State *L, int index) {
    FoundKey key = {.listed.step = STEP_KEY, .text.bytes = ""};
    if (lua_type(L, index) == LUA_TSTRING) {
        key.text.bytes = lua_tolstring(L, index, &key.text.size);
        key.listed = (ListedKey){STEP_FIELD, .key = (int64_t)key.text.size};
    } else if (lua_type(L, index) == LUA_TBOOLEAN) {
        key.listed = (ListedKey){STEP_BOOLEAN, .key = lua_toboolean(L, index)};
    } else if (!compat_as_integer(L, index, &key.listed.key)) {
        key.listed.step = STEP_FLOAT;
        memcpy(&key.listed.key, &(double){lua_tonumber(L, index)}, sizeof key.listed.key);
    }
    return key;
}

/* The list comes first, as it does in Lua. */
static int compare_keys(const void *a, const void *b) {
    const FoundKey *first = a, *second = b;
    if (first->listed.step != second->listed.step)
        return first->listed.step == STEP_KEY ||
                       (second->listed.step != STEP_KEY && first->listed.step < second->listed.step)
                   ? -1
                   : 1;
    if (first->listed.key != second->listed.key)
        return (uint64_t)first->listed.key - 1 < (uint64_t)second->listed.key - 1 ? -1 : 1;
    return memcmp(first->text.bytes, second->text.bytes, first->text.size);
}

/* Tables that disagree on the order get one that does not depend on which of them comes first. */
static String push_listing(lua_State *L, const KeyUnion *keys) {
    FoundKey *found = compat_new_userdata(L, (size_t)keys->count * sizeof *found);
    size_t size = 0;
    for (lua_pushnil(L); lua_next(L, keys->table); lua_pop(L, 1)) {
        const FoundKey key = read_key(L, -2);
        found[lua_tointeger(L, -1) - 1] = key;
        size += sizeof key.listed + key.text.size;
    }
    if (!keys->has_one_order)
        qsort(found, (size_t)keys->count, sizeof *found, compare_keys);
    char *const listing = compat_new_userdata(L, size), *at = listing;
    for (int i = 0; i < keys->count; i++) {
        memcpy(at, &found[i].listed, sizeof found[i].listed);
        memcpy(at + sizeof found[i].listed, found[i].text.bytes, found[i].text.size);
        at += sizeof found[i].listed + found[i].text.size;
    }
    lua_replace(L, -2);
    return (String){listing, size};
}

void keys_resolve(Walk *walk, int index) {
    lua_State *L = walk->L;
    Tour tour;
    if (!tour_begin(&tour, walk, index))
        return;
    KeyUnion keys = {.table = lua_gettop(L), .has_one_order = true};
    lua_newtable(L);
    lua_replace(L, keys.table);
    if (!tour_tables(&tour, add_keys, &keys))
        return;
    /* An empty list has no table whose keys could differ from the kernel's. */
    if (keys.row_count == 0 && !walk->is_translating && widen_wanted(walk, index)->kind == CAPTURE_KEYS) {
        walk->values[index] = (Captured){.signature = *widen_wanted(walk, index)};
        return;
    }
    const String listing = push_listing(L, &keys);
    lua_replace(L, keys.table);
    walk->values[index] =
        (Captured){.signature = {CAPTURE_KEYS, .dtype = DTYPE_NONE,
                                 .digest = hash_bytes((Digest){0}, listing.bytes, listing.size)},
                   .key_count = keys.count,
                   .string = listing};
}

static bool is_list(Tour *tour, void *context) {
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    int64_t count = 0, last = 0;
    (void)context;
    if (lua_getmetatable(L, table))
        return false;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1), count++) {
        int64_t key;
        if (lua_type(L, -2) != LUA_TNUMBER || !compat_to_integer(L, -2, &key) || key < 1)
            return false;
        last = key > last ? key : last;
    }
    return last == count;
}

void keys_resolve_is_list(Walk *walk, int index) {
    Tour tour;
    bool is = tour_begin(&tour, walk, index) && tour_tables(&tour, is_list, NULL);
    if (is && tour.place == 0 && !walk->is_translating)
        is = walk->captures[index].signature.kind == CAPTURE_BOOLEAN;
    walk->values[index] =
        (Captured){.signature = {is ? CAPTURE_BOOLEAN : CAPTURE_NIL, .dtype = DTYPE_NONE}, .integer = is};
}
