/* Where Lua 5.4, Lua 5.5 and LuaJIT differ. A LuaJIT build may have been compiled against Lua 5.1's headers,
 * so on that side only the 5.1 API is used. */
#ifndef LUA_GPU_BIND_CORE_COMPAT_H
#define LUA_GPU_BIND_CORE_COMPAT_H

#include <lauxlib.h>
#include <lua.h>

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether numbers have an integer subtype. */
#define COMPAT_HAS_INTEGERS (LUA_VERSION_NUM >= 503)

/* LuaJIT has it, and Lua 5.1's header does not. */
#ifndef LUA_GCISRUNNING
#define LUA_GCISRUNNING 9
#endif

/* What lua_type gives for LuaJIT's cdata. */
enum { COMPAT_TCDATA = 10 };

#if COMPAT_HAS_INTEGERS

static inline size_t compat_rawlen(lua_State *L, int index) {
    return (size_t)lua_rawlen(L, index);
}

/* Gives the type of what it pushes. */
static inline int compat_rawgeti(lua_State *L, int index, int64_t key) {
    return lua_rawgeti(L, index, (lua_Integer)key);
}

static inline bool compat_is_integer(lua_State *L, int index) {
    return lua_isinteger(L, index) != 0;
}

static inline void compat_push_integer(lua_State *L, int64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
}

/* For a value that is a number: whether it is whole and fits. */
static inline bool compat_to_integer(lua_State *L, int index, int64_t *value) {
    int is_whole = 0;
    *value = (int64_t)lua_tointegerx(L, index, &is_whole);
    return is_whole != 0;
}

static inline int compat_dump(lua_State *L, lua_Writer writer, void *data) {
    return lua_dump(L, writer, data, 0);
}

#else

static inline size_t compat_rawlen(lua_State *L, int index) {
    return lua_objlen(L, index);
}

static inline int compat_rawgeti(lua_State *L, int index, int64_t key) {
    lua_rawgeti(L, index, (int)key);
    return lua_type(L, -1);
}

static inline bool compat_is_integer(lua_State *L, int index) {
    (void)L;
    (void)index;
    return false;
}

static inline void compat_push_integer(lua_State *L, int64_t value) {
    lua_pushnumber(L, (lua_Number)value);
}

static inline bool compat_to_integer(lua_State *L, int index, int64_t *value) {
    double number = lua_tonumber(L, index);
    *value = number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : 0;
    return (double)*value == number;
}

static inline int compat_dump(lua_State *L, lua_Writer writer, void *data) {
    return lua_dump(L, writer, data);
}

#endif

/* The numbers that LuaJIT's kernels take for integers: whole, within 2^53, and not -0. Bits are
 * compared, since a host's floating-point mode may make a subnormal number equal to 0. */
static inline bool compat_counts_as_integer(double number, int64_t *value) {
    *value = fabs(number) <= 0x1p53 ? (int64_t)number : 0;
    const union {
        double number;
        uint64_t bits;
    } given = {number}, whole = {(double)*value};
    return given.bits == whole.bits;
}

/* For a value that is a number: whether kernels on this host take it for an integer. */
static inline bool compat_as_integer(lua_State *L, int index, int64_t *integer) {
    if (COMPAT_HAS_INTEGERS)
        return compat_is_integer(L, index) && compat_to_integer(L, index, integer);
    return compat_counts_as_integer(lua_tonumber(L, index), integer);
}

/* Of a function. Lua 5.4 and 5.5 keep it in an upvalue, so their bytecode never asks. */
static inline void compat_push_environment(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 502
    (void)index;
    lua_pushnil(L);
#else
    lua_getfenv(L, index);
#endif
}

/* Pops it. */
static inline void compat_set_environment(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 502
    (void)index;
    lua_pop(L, 1);
#else
    (void)lua_setfenv(L, index);
#endif
}

/* With no user value. */
static inline void *compat_new_userdata(lua_State *L, size_t size) {
#if LUA_VERSION_NUM >= 504
    return lua_newuserdatauv(L, size, 0);
#else
    return lua_newuserdata(L, size);
#endif
}

/* A userdata that holds one table. */
static inline void *compat_new_holder(lua_State *L, size_t size) {
    return lua_newuserdata(L, size);
}

/* Pops the table. */
static inline void compat_set_held(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 502
    (void)lua_setuservalue(L, index);
#else
    (void)lua_setfenv(L, index);
#endif
}

static inline void compat_push_held(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 502
    (void)lua_getuservalue(L, index);
#else
    lua_getfenv(L, index);
#endif
}

static inline int compat_absindex(lua_State *L, int index) {
    return index < 0 && index > LUA_REGISTRYINDEX ? lua_gettop(L) + index + 1 : index;
}

/* Runs LUA_GCCOLLECT, or one LUA_GCSTEP, for which it gives whether that ended a cycle. A stopped collector
 * stays stopped, which LuaJIT's by itself does not. */
static inline bool compat_run_collector(lua_State *L, int what) {
    const bool was_stopped = lua_gc(L, LUA_GCISRUNNING, 0) == 0;
#if LUA_VERSION_NUM >= 505
    const int has_ended = lua_gc(L, what, (size_t)0);
#else
    const int has_ended = lua_gc(L, what, 0);
#endif
    if (was_stopped)
        (void)lua_gc(L, LUA_GCSTOP, 0);
    return has_ended > 0;
}

#endif
