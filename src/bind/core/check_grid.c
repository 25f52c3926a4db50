/* The first argument of a launch: {grid =, block =}. */
#include "bind/core/check.h"

#include <math.h>

#define MAX_THREADS 0x1p50

/* From the top of the stack. `least` is 0 for a grid and 1 for a block. */
static size_t check_axis(lua_State *L, const char *what, int least) {
    int64_t size = 0;
    if (check_is_whole(L, -1, &size) && size >= least && size <= INT32_MAX)
        return (size_t)size;
    const double number = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
    const bool is_fraction = least == 0 && number > 0 && number != floor(number);
    check_fail(L, "a size of the %s must be an integer from %d to %d, got %s%s", what, least, INT32_MAX,
               check_describe(L, -1).text,
               is_fraction ? "; round it up with math.ceil, and test the index in the kernel" : "");
}

static void check_sizes(lua_State *L, int index, const char *what, int least, size_t sizes[GRID_AXES]) {
    const bool is_list = lua_istable(L, index);
    if (!is_list && lua_type(L, index) != LUA_TNUMBER)
        check_fail(L, "the %s must be a number or a list of sizes, got %s", what,
                   check_describe(L, index).text);
    const int count = is_list ? check_list_length(L, index, GRID_AXES) : 1;
    if (count < 1)
        check_fail(L, "a list for the %s must have 1 to %d sizes, one for each axis", what, GRID_AXES);
    for (int axis = 0; axis < GRID_AXES; axis++)
        sizes[axis] = 1;
    for (int axis = 0; axis < count; axis++) {
        if (is_list)
            lua_rawgeti(L, index, axis + 1);
        else
            lua_pushvalue(L, index);
        sizes[axis] = check_axis(L, what, least);
        lua_pop(L, 1);
    }
}

/* Exact up to 2^53. Zeros are left out, so that the bound holds for every partial product too. */
static double volume(const size_t sizes[GRID_AXES]) {
    double product = 1;
    for (int axis = 0; axis < GRID_AXES; axis++)
        product *= sizes[axis] > 0 ? (double)sizes[axis] : 1;
    return product;
}

void check_block(lua_State *L, int index, size_t block[GRID_AXES]) {
    check_sizes(L, index, "block", 1, block);
    if (volume(block) > MAX_THREADS)
        check_fail(L, "the block is too large: a launch has at most 2^50 threads");
}

Grid check_grid(lua_State *L, int index) {
    if (!lua_istable(L, index))
        check_fail(L, "a launch starts with its sizes, such as {grid = 4, block = 256}, got %s",
                   check_describe(L, index).text);
    index = compat_absindex(L, index);
    Grid grid = {0};
    bool has_grid = false, has_block = false;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (check_is_text(L, -2, "grid")) {
            check_sizes(L, -1, "grid", 0, grid.groups);
            has_grid = true;
        } else if (check_is_text(L, -2, "block")) {
            check_block(L, -1, grid.block);
            has_block = true;
        } else if (lua_type(L, -2) == LUA_TSTRING) {
            check_fail(L, "unknown option '%s' for a launch, which has 'grid' and 'block'",
                       lua_tostring(L, -2));
        } else {
            check_fail(L, "unknown option %s for a launch, which has 'grid' and 'block'",
                       check_describe(L, -2).text);
        }
    }
    if (!has_grid || !has_block)
        check_fail(L, "a launch needs the option '%s', as in {grid = 4, block = 256}",
                   has_grid ? "block" : "grid");
    if (volume(grid.groups) * volume(grid.block) > MAX_THREADS)
        check_fail(L, "the grid is too large: a launch has at most 2^50 threads");
    return grid;
}
