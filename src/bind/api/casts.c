/* gpu.int32 and its kin on the host, where they give what they give in a kernel. */
#include "bind/api/parts.h"

static int64_t wrap(const DTypeInfo *info, int64_t value) {
    if (info->size == 8)
        return value;
    const uint64_t span = (uint64_t)(info->max - info->min);
    return (int64_t)(((uint64_t)value - (uint64_t)info->min) & span) + info->min;
}

/* A boolean counts as 0 or 1. */
static double check_argument(lua_State *L, const char *name) {
    check_at_most(L, 1, "a cast, which takes one value");
    const int type = lua_type(L, 1);
    if (type != LUA_TNUMBER && type != LUA_TBOOLEAN)
        check_fail(L, "gpu.%s needs a number or a boolean, got %s", name, check_describe(L, 1).text);
    return type == LUA_TNUMBER ? lua_tonumber(L, 1) : lua_toboolean(L, 1);
}

/* It does not go by the thread's rounding mode, which a kernel ignores too. */
static int saturate_uint8(lua_State *L) {
    const double number = check_argument(L, "saturate_uint8");
    const double clamped = number > 0 ? fmin(number, UINT8_MAX) : 0;
    const int below = (int)clamped;
    compat_push_integer(L, below + (clamped - below > 0.5 || (clamped - below == 0.5 && below % 2 == 1)));
    return 1;
}

static int cast(lua_State *L) {
    const DType dtype = (DType)lua_tointeger(L, lua_upvalueindex(1));
    const double number = check_argument(L, dtype_table[dtype].name);
    const bool is_integer = compat_is_integer(L, 1);
    int64_t integer = number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : 0;
    if (is_integer)
        compat_to_integer(L, 1, &integer);
    switch (dtype) {
    case DTYPE_BOOL: lua_pushboolean(L, number != 0); break;
    case DTYPE_FLOAT32: lua_pushnumber(L, is_integer ? (float)integer : (float)number); break;
    case DTYPE_FLOAT64: lua_pushnumber(L, number); break;
    case DTYPE_FLOAT16:
    case DTYPE_BFLOAT16:
        lua_pushnumber(L, is_integer && integer != 0
                              ? half_as_double(dtype, half_from_integer(dtype, integer))
                              : half_round(dtype, number));
        break;
    default: compat_push_integer(L, wrap(&dtype_table[dtype], integer)); break;
    }
    return 1;
}

void casts_open(lua_State *L) {
    lua_pushcfunction(L, saturate_uint8);
    lua_setfield(L, MODULE_TABLE, "saturate_uint8");
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        lua_pushinteger(L, dtype);
        lua_pushcclosure(L, cast, 1);
        lua_setfield(L, MODULE_TABLE, dtype_table[dtype].name);
    }
}
