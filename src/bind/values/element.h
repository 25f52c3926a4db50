/* One element of an array, to and from a Lua value. These are inline for the sake of table conversion. */
#ifndef LUA_GPU_BIND_VALUES_ELEMENT_H
#define LUA_GPU_BIND_VALUES_ELEMENT_H

#include "base/dtype.h"
#include "bind/core/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Room for an element of any dtype. */
typedef struct Element {
    unsigned char bytes[8];
} Element;

/* Element `at` of `elements`, which need not be aligned. */
#define ELEMENT_PUT(type, value) memcpy((char *)elements + at * sizeof(type), &(type){value}, sizeof(type))

/* Stores the value at `index`, whose Lua type is `type`, as element `at` of `elements`. False if the dtype
 * cannot hold it. Numbers and booleans never stand in for each other, since 0 is true in Lua. */
static ALWAYS_INLINE bool element_store_rounded(lua_State *L, int index, int type, DType dtype,
                                                void *elements, size_t at) {
    if (type != (dtype == DTYPE_BOOL ? LUA_TBOOLEAN : LUA_TNUMBER))
        return false;
    if (dtype == DTYPE_FLOAT64) {
        ELEMENT_PUT(double, lua_tonumber(L, index));
        return true;
    }
    if (dtype == DTYPE_FLOAT32) {
        double number = lua_tonumber(L, index);
        float narrow = (float)number;
        ELEMENT_PUT(float, narrow);
        return !isinf(narrow) || isinf(number);
    }
    int64_t value = 0;
    if (dtype_table[dtype].is_half) {
        const bool fits = dtype_write_half(dtype, elements, at, lua_tonumber(L, index));
        /* As a double, a long integer has been rounded already. */
        if (compat_as_integer(L, index, &value) && value != 0)
            dtype_write_integer(dtype, elements, at, value);
        return fits;
    }
    if (dtype == DTYPE_BOOL)
        value = lua_toboolean(L, index);
    else if (!compat_to_integer(L, index, &value) || value < dtype_table[dtype].min ||
             value > dtype_table[dtype].max)
        return false;
    dtype_write_integer(dtype, elements, at, value);
    return true;
}

/* Whether the number at `index` is an integer that would lose digits in an array of floats. */
static inline bool element_loses_digits(lua_State *L, int index, DType dtype) {
    int64_t integer;
    return compat_as_integer(L, index, &integer) && !dtype_holds_integer(dtype, integer);
}

/* The same as element_store_rounded, but that float64 takes no integer that it cannot hold. */
static ALWAYS_INLINE bool element_store(lua_State *L, int index, int type, DType dtype, void *elements,
                                        size_t at) {
    return element_store_rounded(L, index, type, dtype, elements, at) &&
           (dtype != DTYPE_FLOAT64 || fabs(dtype_read_double(DTYPE_FLOAT64, elements, at)) < 0x1p53 ||
            !element_loses_digits(L, index, dtype));
}

/* For a STEP_INTEGERS. */
static inline bool element_store_integer_twin(lua_State *L, int index, void *elements, size_t at) {
    int64_t integer;
    if (lua_type(L, index) != LUA_TNUMBER)
        return false;
    if (!compat_as_integer(L, index, &integer))
        integer = fabs(lua_tonumber(L, index)) < 0.5;
    ELEMENT_PUT(int64_t, integer);
    return true;
}

static inline void element_check(lua_State *L, int index, DType dtype, Element *element) {
    if (!element_store(L, index, lua_type(L, index), dtype, element, 0))
        check_fail(L, "an array of %s cannot hold %s", dtype_table[dtype].name,
                   check_describe(L, index).text);
}

static inline void element_push_int64(lua_State *L, int64_t value) {
    if (!COMPAT_HAS_INTEGERS && !dtype_holds_integer(DTYPE_FLOAT64, value))
        check_fail(L,
                   "LuaJIT's numbers cannot hold the int64 %" PRId64
                   "; read it with a:tobytes(), or round it with a:astype(\"float64\")",
                   value);
    compat_push_integer(L, value);
}

static inline void element_push(lua_State *L, DType dtype, const void *elements, size_t at) {
    if (dtype_table[dtype].is_float)
        lua_pushnumber(L, dtype_read_double(dtype, elements, at));
    else if (dtype == DTYPE_BOOL)
        lua_pushboolean(L, (int)dtype_read_integer(dtype, elements, at));
    else
        element_push_int64(L, dtype_read_integer(dtype, elements, at));
}

#undef ELEMENT_PUT

#endif
