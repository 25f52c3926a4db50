/* The operators and elementwise methods of arrays, each of which adds a step to an expression. */
#include "bind/api/parts.h"
#include "bind/call/lazy.h"

/* Lua gives a unary operator its operand twice. */
static int apply(lua_State *L) {
    State *state = state_get(L);
    const Operation operation = (Operation)lua_tointeger(L, lua_upvalueindex(2));
    const OperationInfo *info = &operation_table[operation];
    const bool is_method = info->method && info->method[0] != '_';
    if (is_method)
        (void)array_peek(L, state, 1);
    if (is_method && lua_gettop(L) != info->count)
        check_fail(L, "a:%s takes %d argument%s, got %d", info->method, info->count - 1,
                   info->count == 2 ? "" : "s", lua_gettop(L) - 1);
    if (!info->method && lua_gettop(L) != info->count)
        check_fail(L, "gpu.where takes a condition and two values, got %d argument%s", lua_gettop(L),
                   lua_gettop(L) == 1 ? "" : "s");
    lua_settop(L, info->count);
    lazy_push_step(L, state, operation, 1);
    return 1;
}

static int evaluate(lua_State *L) {
    (void)array_check(L, state_get(L), 1);
    check_no_more(L, 1, "a:eval()");
    return 1;
}

static int refuse_comparison(lua_State *L) {
    check_fail(L, "Lua's comparisons can only give one boolean; compare elements with a:lt(b), le, gt or ge");
}

static void set_operation(lua_State *L, int table, const char *name, Operation operation) {
    lua_pushvalue(L, MODULE_STATE);
    lua_pushinteger(L, operation);
    lua_pushcclosure(L, apply, 2);
    lua_setfield(L, table, name);
}

void lazy_operators_open(lua_State *L, State *state) {
    static const luaL_Reg methods[] = {{"eval", evaluate}, {NULL, NULL}};
    static const luaL_Reg metamethods[] = {
        {"__lt", refuse_comparison}, {"__le", refuse_comparison}, {NULL, NULL}};
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->array_metatable);
    const int metatable = lua_gettop(L);
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        const char *name = operation_table[operation].method;
        if (name)
            set_operation(L, name[0] == '_' ? metatable : MODULE_ARRAY_METHODS, name, (Operation)operation);
    }
    set_operation(L, MODULE_TABLE, "where", OPERATION_WHERE);
    state_register(L, metatable, MODULE_STATE, metamethods);
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
    lua_pop(L, 1);
}
