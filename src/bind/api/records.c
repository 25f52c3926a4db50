/* What lua/gpu/records.lua needs in order to make gpu.records, and to look inside them. */
#include "bind/values/records.h"
#include "bind/api/parts.h"
#include "bind/core/field.h"
#include "bind/values/cdata.h"

static int wrap(lua_State *L) {
    int64_t shape[MAX_RANK];
    const int rank = check_shape(L, 2, shape);
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    records_wrap(L, state_get(L), rank, shape);
    return 1;
}

static int unwrap(lua_State *L) {
    const Array *records = records_test(L, state_get(L), 1);
    if (!records)
        check_fail(L, "expected gpu.records, got %s; call it as r:totable()", check_describe(L, 1).text);
    records_push_fields(L, 1);
    field_push_shape(L, records->rank, records->shape);
    return 2;
}

static int shape_of_list(lua_State *L) {
    int64_t shape[MAX_RANK];
    const int rank = records_shape_of_table(L, 1, shape);
    field_push_shape(L, rank, shape);
    return 1;
}

/* The id of the type of a struct or an array, or nil. */
static int aggregate_id(lua_State *L) {
    const CType *type = cdata_aggregate_type(L, state_get(L), 1);
    if (type)
        lua_pushinteger(L, type->id);
    return type != NULL;
}

static bool has_finalizer(lua_State *L, State *state, const CType *type) {
    ctype_push_metatype(L, state, type->raw_id);
    if (!lua_istable(L, -1))
        return false;
    lua_pushliteral(L, "__gc");
    lua_rawget(L, -2);
    return !lua_isnil(L, -1);
}

/* The ctype of an aggregate and the list of its keys; or else nil, and why records cannot hold it. */
static int aggregate_keys(lua_State *L) {
    State *state = state_get(L);
    const CType *type = cdata_aggregate_type(L, state, 1);
    const char *problem = NULL;
    if (!type || type->is_variable)
        problem = "is no struct or array of a fixed size";
    else if (has_finalizer(L, state, type))
        problem = "has a __gc";
    for (int64_t i = 0; !problem && i < type->count; i++) {
        if (ctype_part(type, i)->kind == CTYPE_UNSUPPORTED)
            problem = lua_pushfstring(L, "has a part that is %s", ctype_part(type, i)->problem);
    }
    if (problem) {
        lua_pushnil(L);
        lua_pushstring(L, problem);
        return 2;
    }
    ctype_push(L, state, type->id);
    lua_newtable(L);
    for (int i = 0; i < type->count; i++) {
        if (type->kind == CTYPE_ARRAY)
            lua_pushinteger(L, i);
        else
            lua_pushstring(L, type->members[i].name.bytes);
        lua_rawseti(L, -2, i + 1);
    }
    return 2;
}

void records_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"wrap_records", wrap},         {"unwrap_records", unwrap},         {"records_shape", shape_of_list},
        {"aggregate_id", aggregate_id}, {"aggregate_keys", aggregate_keys}, {NULL, NULL}};
    static const luaL_Reg no_metamethods[] = {{NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->records_metatable = state_push_metatable(L, "gpu.records", MODULE_STATE, no_metamethods);
    lua_setfield(L, MODULE_TABLE, "records_metatable");
}
