/* Reading arguments, and refusing bad ones. Strings never count as numbers, and whole floats count as
 * integers. */
#ifndef LUA_GPU_BIND_CORE_CHECK_H
#define LUA_GPU_BIND_CORE_CHECK_H

#include "abi/grid.h"
#include "base/dtype.h"
#include "base/error.h"
#include "bind/core/compat.h"

#include <string.h>

/* lua_error, for a compiler that should know it does not return. */
_Noreturn void check_throw(lua_State *L);
/* luaL_error with all of printf's formats, at the line that blame_level finds. */
_Noreturn void check_fail(lua_State *L, const char *format, ...) PRINTF_LIKE(2, 3);

typedef struct ValueText {
    char text[64];
} ValueText;

/* For messages: "0.5", "true", "nil", "the string 'x'", "a table". */
ValueText check_describe(lua_State *L, int index);

static inline bool check_is_whole(lua_State *L, int index, int64_t *value) {
    return lua_type(L, index) == LUA_TNUMBER && compat_to_integer(L, index, value);
}

/* NULL unless the value is a string that C can hold: one with no zero byte. */
static inline const char *check_to_text(lua_State *L, int index) {
    size_t size = 0;
    const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &size) : NULL;
    return text && strlen(text) == size ? text : NULL;
}

static inline bool check_is_text(lua_State *L, int index, const char *text) {
    const char *given = check_to_text(L, index);
    return given && strcmp(given, text) == 0;
}

/* `what` starts the message: "a dimension". */
int64_t check_integer(lua_State *L, int index, const char *what);
/* An integer from 0 up. */
size_t check_size(lua_State *L, int index, const char *what);

bool check_flag(lua_State *L, int index, const char *option);
/* A table with no inherited options, which would go unseen. Messages name the caller after the prefix. */
void check_plain_options(lua_State *L, int index, const char *prefix, const char *caller);

/* For the key that lua_next has given. */
_Noreturn void check_refuse_option(lua_State *L, const char *prefix, const char *caller);
/* For options at an absolute `index` that may be nil, or have only this one. Pushes its value, and says
 * whether there is one. */
bool check_push_sole_option(lua_State *L, int index, const char *option, const char *prefix,
                            const char *caller);
DType check_dtype(lua_State *L, int index);
/* A list of sizes, or one number. Gives the rank. The count is at most ARRAY_MAX_COUNT. */
int check_shape(lua_State *L, int index, int64_t shape[MAX_RANK]);

/* A launch's {grid =, block =}. No size passes INT32_MAX, and no product of sizes 2^50; only those of the
 * grid may be 0. Neither function allocates, or runs any Lua code. */
Grid check_grid(lua_State *L, int index);
/* A number, or a list of up to three. */
void check_block(lua_State *L, int index, size_t block[GRID_AXES]);

/* The number of keys of the table at `index`, which must be exactly 1, 2, ..., and at most `most`. -1 for any
 * other table. */
int check_list_length(lua_State *L, int index, int most);

/* Leaves `last` arguments on the stack. One more might be meant as a dimension, and must not be ignored. */
void check_no_more(lua_State *L, int last, const char *form);
/* The same, but leaves the stack as it is. */
void check_at_most(lua_State *L, int last, const char *form);

#endif
