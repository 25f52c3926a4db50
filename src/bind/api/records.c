/* What lua/gpu/records.lua needs in order to make gpu.records, and to look inside them. */
#include "bind/values/records.h"
#include "bind/api/parts.h"
#include "bind/core/field.h"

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

void records_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"wrap_records", wrap}, {"unwrap_records", unwrap}, {"records_shape", shape_of_list}, {NULL, NULL}};
    static const luaL_Reg no_metamethods[] = {{NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->records_metatable = state_push_metatable(L, "gpu.records", MODULE_STATE, no_metamethods);
    lua_setfield(L, MODULE_TABLE, "records_metatable");
}
