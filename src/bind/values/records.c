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

/* Of the value on top of the stack, which has no first element. */
static bool is_record(lua_State *L) {
    if (!lua_istable(L, -1))
        return lua_type(L, -1) == COMPAT_TCDATA;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            lua_pop(L, 2);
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
    for (; rank < MAX_RANK && lua_istable(L, -1) && compat_rawlen(L, -1) > 0; compat_rawgeti(L, -1, 1))
        shape[rank++] = (int64_t)compat_rawlen(L, -1);
    rank = rank > 0 && is_record(L) ? rank : 0;
    lua_settop(L, top + 1);
    check_rows(L, rank, shape);
    lua_pop(L, 1);
    return rank;
}
