#include "bind/values/records.h"

#include <inttypes.h>
#include <string.h>

const Array *records_test(lua_State *L, State *state, int index) {
    const ArrayObject *object = state_test_object(L, index, &state->records_metatable, sizeof *object);
    return object ? &object->array : NULL;
}

void records_wrap(lua_State *L, State *state, int rank, const int64_t *shape) {
    ArrayObject *object = compat_new_holder(L, sizeof *object);
    *object = (ArrayObject){.tag = &state->records_metatable, .array.rank = rank};
    memcpy(object->array.shape, shape, (size_t)rank * sizeof *shape);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->records_metatable);
    lua_setmetatable(L, -2);
    lua_insert(L, -2);
    compat_set_held(L, -2);
}

void records_push_fields(lua_State *L, int index) {
    compat_push_held(L, index);
}

/* Of the table on top of the stack. */
static bool has_names(lua_State *L) {
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            lua_pop(L, 2);
            return true;
        }
    }
    return false;
}

static bool has_metatable(lua_State *L) {
    if (!lua_getmetatable(L, -1))
        return false;
    lua_pop(L, 1);
    return true;
}

/* A list with operators, such as a complex number kept as `{re, im}`, is an object and no row. */
static bool has_operators(lua_State *L) {
    static const char *const events[] = {"__add", "__sub", "__mul", "__div", "__unm"};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        if (luaL_getmetafield(L, -1, events[i])) {
            lua_pop(L, 1);
            return true;
        }
    }
    return false;
}

/* A longer row would silently lose its end. The list is on top of the stack. */
static void check_rows(lua_State *L, int rank, const int64_t *shape) {
    for (int64_t key = 1; rank > 1 && key <= shape[0]; key++) {
        if (compat_rawgeti(L, -1, key) != LUA_TTABLE || (int64_t)compat_rawlen(L, -1) != shape[1])
            check_fail(L,
                       "row %" PRId64 " is not a list of %" PRId64
                       ", as the first is; make the table rectangular",
                       key, shape[1]);
        check_rows(L, rank - 1, shape + 1);
        lua_pop(L, 1);
    }
}

int records_shape_of_table(lua_State *L, int index, int64_t shape[MAX_RANK]) {
    const int top = lua_gettop(L);
    int rank = 0;
    luaL_checkstack(L, MAX_RANK + LUA_MINSTACK, "to read a table");
    lua_pushvalue(L, index);
    while (rank < MAX_RANK && lua_istable(L, -1) && compat_rawlen(L, -1) > 0 &&
           (rank == 0 || !has_operators(L))) {
        shape[rank++] = (int64_t)compat_rawlen(L, -1);
        compat_rawgeti(L, -1, 1);
    }
    if (lua_type(L, -1) != COMPAT_TCDATA && !(lua_istable(L, -1) && (has_names(L) || has_operators(L))))
        rank = 0;
    /* A list of records that has a class or names of its own is a record too, as a matrix of vectors is. */
    for (int depth = rank - 1; depth > 0; depth--) {
        lua_pop(L, 1);
        rank = has_metatable(L) || has_names(L) ? depth : rank;
    }
    lua_settop(L, top + 1);
    check_rows(L, rank, shape);
    lua_pop(L, 1);
    return rank;
}
