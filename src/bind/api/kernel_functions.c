/* The functions of `gpu` that are meant for kernels, such as gpu.barrier, as the host sees them. */
#include "bind/api/parts.h"
#include "bind/values/array.h"
#include "compiler/front/front.h"

#include <math.h>
#include <string.h>

static int push_float(lua_State *L, double value) {
    lua_pushnumber(L, value);
    return 1;
}

static int push_boolean(lua_State *L, bool value) {
    lua_pushboolean(L, value);
    return 1;
}

static int push_sign(lua_State *L, double x) {
    if (x == 0 || isnan(x))
        lua_pushvalue(L, 1);
    else if (compat_is_integer(L, 1))
        compat_push_integer(L, x < 0 ? -1 : 1);
    else
        lua_pushnumber(L, copysign(1, x));
    return 1;
}

typedef enum MathFunction { ERF, LOG1P, EXPM1, ISNAN, ISINF, ISFINITE, SIGN } MathFunction;
static const char *const math_names[] = {"erf", "log1p", "expm1", "isnan", "isinf", "isfinite", "sign"};

/* Of an array, it is the method of that name. */
static int call_math_function(lua_State *L) {
    State *state = state_get(L);
    if (state_diverts_call(state))
        return state_divert_call(L, state);
    const MathFunction function = (MathFunction)lua_tointeger(L, lua_upvalueindex(2));
    check_no_more(L, 1, "a function of one number");
    if (array_test(L, state, 1)) {
        lua_getfield(L, 1, math_names[function]);
        lua_insert(L, 1);
        lua_call(L, 1, 1);
        return 1;
    }
    if (lua_type(L, 1) != LUA_TNUMBER)
        check_fail(L, "gpu.%s needs a number or an array, got %s", math_names[function],
                   check_describe(L, 1).text);
    const double x = lua_tonumber(L, 1);
    switch (function) {
    case ERF: return push_float(L, erf(x));
    case LOG1P: return push_float(L, log1p(x));
    case EXPM1: return push_float(L, expm1(x));
    case ISNAN: return push_boolean(L, isnan(x));
    case ISINF: return push_boolean(L, isinf(x));
    case ISFINITE: return push_boolean(L, isfinite(x));
    case SIGN: break;
    }
    return push_sign(L, x);
}

/* Those that also have a meaning on the host get it from the Lua layer. */
static int call_on_host(lua_State *L) {
    const char *name = lua_tostring(L, lua_upvalueindex(2));
    lua_rawgeti(L, LUA_REGISTRYINDEX, state_get(L)->hooks);
    lua_getfield(L, -1, name);
    if (!lua_isfunction(L, -1))
        check_fail(L, "gpu.%s only has a meaning inside a cooperative kernel; make one with gpu.kernel",
                   name);
    lua_insert(L, 1);
    lua_pop(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
}

void kernel_functions_open(lua_State *L) {
    for (int function = 0; function <= SIGN; function++) {
        lua_pushvalue(L, MODULE_STATE);
        lua_pushinteger(L, function);
        lua_pushcclosure(L, call_math_function, 2);
        lua_setfield(L, MODULE_TABLE, math_names[function]);
    }
    for (int i = 0; builtin_name(i).library; i++) {
        const BuiltinName builtin = builtin_name(i);
        lua_getfield(L, MODULE_TABLE, builtin.name);
        const bool exists = !lua_isnil(L, -1);
        lua_pop(L, 1);
        if (strcmp(builtin.library, "gpu") != 0 || exists)
            continue;
        lua_pushvalue(L, MODULE_STATE);
        lua_pushstring(L, builtin.name);
        lua_pushcclosure(L, call_on_host, 2);
        lua_setfield(L, MODULE_TABLE, builtin.name);
    }
}
