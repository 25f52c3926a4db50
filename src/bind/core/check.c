#include "bind/core/check.h"

#include "base/number.h"
#include "base/text.h"
#include "bind/core/blame.h"
#include "bind/core/tape.h"
#include "exec/array.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void check_throw(lua_State *L) {
    for (;;)
        (void)lua_error(L);
}

void check_fail(lua_State *L, const char *format, ...) {
    char message[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    luaL_checkstack(L, 2, NULL);
    luaL_where(L, blame_level(L));
    lua_pushstring(L, message);
    lua_concat(L, 2);
    check_throw(L);
}

static bool is_tracked_number(lua_State *L, int index) {
    index = compat_absindex(L, index);
    if (!lua_checkstack(L, 2))
        return false;
    const int top = lua_gettop(L);
    lua_getfield(L, LUA_REGISTRYINDEX, TAPE_NUMBERS);
    if (lua_istable(L, -1)) {
        lua_pushvalue(L, index);
        lua_rawget(L, -2);
    }
    const bool is_number = !lua_isnil(L, -1);
    lua_settop(L, top);
    return is_number;
}

static ValueText describe_userdata(lua_State *L, int index) {
    if (!lua_checkstack(L, 2) || !luaL_getmetafield(L, index, "__name"))
        return (ValueText){"a userdata"};
    const char *name = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    const bool is_array = strcmp(name, "gpu.array") == 0, is_sparse = strcmp(name, "gpu.sparse") == 0;
    lua_pop(L, 1);
    return is_array    ? (ValueText){"an array"}
           : is_sparse ? (ValueText){"a sparse matrix"}
                       : (ValueText){"a userdata"};
}

ValueText check_describe(lua_State *L, int index) {
    ValueText value;
    size_t size = sizeof value.text;
    int64_t integer = 0;
    if (!lua_isnone(L, index) && is_tracked_number(L, index))
        return (ValueText){"a tracked number"};
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return (ValueText){"nil"};
    case LUA_TBOOLEAN: return lua_toboolean(L, index) ? (ValueText){"true"} : (ValueText){"false"};
    case LUA_TNUMBER:
        if (compat_to_integer(L, index, &integer))
            (void)snprintf(value.text, size, "%" PRId64, integer);
        else
            (void)snprintf(value.text, size, "%s", number_text(lua_tonumber(L, index), false).text);
        break;
    case LUA_TSTRING: (void)snprintf(value.text, size, "the string '%.40s'", lua_tostring(L, index)); break;
    case LUA_TUSERDATA: return describe_userdata(L, index);
    default: (void)snprintf(value.text, size, "a %s", luaL_typename(L, index)); break;
    }
    return value;
}

int64_t check_integer(lua_State *L, int index, const char *what) {
    int64_t value = 0;
    if (!check_is_whole(L, index, &value))
        check_fail(L, "%s must be an integer, got %s", what, check_describe(L, index).text);
    return value;
}

size_t check_size(lua_State *L, int index, const char *what) {
    int64_t value = check_integer(L, index, what);
    if (value < 0)
        check_fail(L, "%s must not be negative, got %" PRId64, what, value);
    if ((uint64_t)value > SIZE_MAX)
        check_fail(L, "%s is too large for this host: %" PRId64, what, value);
    return (size_t)value;
}

void check_at_most(lua_State *L, int last, const char *form) {
    for (int index = last + 1; index <= lua_gettop(L); index++) {
        if (!lua_isnil(L, index))
            check_fail(L, "too many arguments for %s", form);
    }
}

void check_no_more(lua_State *L, int last, const char *form) {
    check_at_most(L, last, form);
    lua_settop(L, last);
}

bool check_flag(lua_State *L, int index, const char *option) {
    if (!lua_isboolean(L, index))
        check_fail(L, "the option '%s' must be true or false, got %s", option, check_describe(L, index).text);
    return lua_toboolean(L, index) != 0;
}

void check_plain_options(lua_State *L, int index, const char *prefix, const char *caller) {
    if (!lua_istable(L, index))
        check_fail(L, "the options of %s%s must be a table, got %s", prefix, caller,
                   check_describe(L, index).text);
    if (luaL_getmetafield(L, index, "__index"))
        check_fail(L, "the options of %s%s must be a plain table, with no __index", prefix, caller);
}

void check_refuse_option(lua_State *L, const char *prefix, const char *caller) {
    if (lua_type(L, -2) == LUA_TSTRING)
        check_fail(L, "unknown option '%s' for %s%s", lua_tostring(L, -2), prefix, caller);
    check_fail(L, "unknown option %s for %s%s", check_describe(L, -2).text, prefix, caller);
}

bool check_push_sole_option(lua_State *L, int index, const char *option, const char *prefix,
                            const char *caller) {
    const bool has_options = !lua_isnoneornil(L, index);
    lua_pushnil(L);
    if (!has_options)
        return false;
    check_plain_options(L, index, prefix, caller);
    for (lua_pushnil(L); lua_next(L, index); lua_replace(L, -3)) {
        if (!check_is_text(L, -2, option))
            check_refuse_option(L, prefix, caller);
    }
    return !lua_isnil(L, -1);
}

DType check_dtype(lua_State *L, int index) {
    const char *name = check_to_text(L, index);
    const DType named = name ? dtype_from_name(name) : DTYPE_NONE;
    if (named != DTYPE_NONE)
        return named;
    char names[16 * DTYPE_COUNT] = "";
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        string_append(names, sizeof names, "%s%s", dtype ? ", " : "", dtype_table[dtype].name);
    check_fail(L, "unknown dtype: got %s, expected one of %s", check_describe(L, index).text, names);
}

int check_list_length(lua_State *L, int index, int most) {
    index = compat_absindex(L, index);
    int64_t count = 0, highest = 0;
    for (lua_pushnil(L); lua_next(L, index); count++) {
        int64_t key = 0;
        lua_pop(L, 1);
        if (!check_is_whole(L, -1, &key) || key < 1 || key > most) {
            lua_pop(L, 1);
            return -1;
        }
        highest = key > highest ? key : highest;
    }
    return count == highest ? (int)count : -1;
}

int check_shape(lua_State *L, int index, int64_t shape[MAX_RANK]) {
    int rank = 1;
    if (lua_type(L, index) == LUA_TNUMBER) {
        shape[0] = (int64_t)check_size(L, index, "the size in a shape");
    } else if (lua_istable(L, index)) {
        rank = check_list_length(L, index, MAX_RANK);
        if (rank < 1)
            check_fail(L, "a shape must be a list of 1 to %d sizes, one for each dimension", MAX_RANK);
        for (int dimension = 0; dimension < rank; dimension++) {
            lua_rawgeti(L, index, dimension + 1);
            shape[dimension] = (int64_t)check_size(L, -1, "each size in a shape");
            lua_pop(L, 1);
        }
    } else {
        check_fail(L, "a shape must be a number or a list of sizes, got %s", check_describe(L, index).text);
    }
    if (shape_count(rank, shape) < 0)
        check_fail(L, "the shape %s is too large: an array has at most 2^56 elements",
                   shape_text(rank, shape).text);
    return rank;
}
