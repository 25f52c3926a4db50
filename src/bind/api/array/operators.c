/* The operators and elementwise methods of arrays, each of which adds a step to an expression. */
#include "bind/api/parts.h"
#include "bind/call/lazy.h"

/* Lua gives a unary operator its operand twice. */
static int apply(lua_State *L) {
    State *state = state_get(L);
    if (state_diverts_call(state))
        return state_divert_call(L, state);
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

static int push_step(lua_State *L, Operation operation) {
    lazy_push_step(L, state_get(L), operation, 1);
    return 1;
}

/* Leaves the array, and after it one argument or nil. */
static bool has_second(lua_State *L, const char *form) {
    (void)array_peek(L, state_get(L), 1);
    check_no_more(L, 2, form);
    return !lua_isnil(L, 2);
}

static int arc_tangent(lua_State *L) {
    return push_step(L, has_second(L, "a:atan(x)") ? OPERATION_ATAN2 : OPERATION_ATAN);
}

/* A base that is only known at the launch costs two logarithms more. */
static int logarithm(lua_State *L) {
    if (!has_second(L, "a:log(base)"))
        return push_step(L, OPERATION_LOG);
    const double base = lua_type(L, 2) == LUA_TNUMBER ? lua_tonumber(L, 2) : 0;
    return push_step(L, base == 2 ? OPERATION_LOG2 : base == 10 ? OPERATION_LOG10 : OPERATION_LOG_TO_BASE);
}

static int power(lua_State *L) {
    if (!has_second(L, "a:pow(b)"))
        check_fail(L, "a:pow takes 1 argument, got 0");
    return push_step(L, OPERATION_POWER);
}

static int push_parts(lua_State *L, const char *form, Operation first, Operation second) {
    (void)array_peek(L, state_get(L), 1);
    check_no_more(L, 1, form);
    push_step(L, first);
    push_step(L, second);
    return 2;
}

static int whole_and_fraction(lua_State *L) {
    return push_parts(L, "a:modf()", OPERATION_TRUNCATE, OPERATION_FRACTION);
}

static int mantissa_and_exponent(lua_State *L) {
    return push_parts(L, "a:frexp()", OPERATION_MANTISSA, OPERATION_EXPONENT);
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
    static const luaL_Reg methods[] = {
        {"eval", evaluate}, {"atan", arc_tangent},        {"log", logarithm},
        {"pow", power},     {"modf", whole_and_fraction}, {"frexp", mantissa_and_exponent},
        {NULL, NULL}};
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
