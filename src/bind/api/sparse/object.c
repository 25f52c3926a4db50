/* The class of sparse matrices. */
#include "bind/api/parts.h"
#include "bind/api/sparse/sparse.h"
#include "bind/core/field.h"

#include <stdio.h>
#include <string.h>

Sparse *sparse_test(lua_State *L, State *state, int index) {
    return state_test_object(L, index, &state->sparse_metatable, sizeof(Sparse));
}

static Sparse *check_object(lua_State *L, State *state, int index) {
    Sparse *matrix = sparse_test(L, state, index);
    if (!matrix)
        check_fail(L, "expected a sparse matrix, got %s", check_describe(L, index).text);
    return matrix;
}

Sparse *sparse_check(lua_State *L, State *state, int index) {
    Sparse *matrix = check_object(L, state, index);
    if (matrix->is_freed)
        check_fail(L, "attempt to use a sparse matrix that has been freed");
    (void)state_devices(L, state); /* a closing state has let go of the matrix's device */
    return matrix;
}

bool sparse_push_kept(lua_State *L, int index, const char *name) {
    compat_push_held(L, index);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
    return !lua_isnil(L, -1);
}

void sparse_keep(lua_State *L, int index, const char *name) {
    compat_push_held(L, index);
    lua_insert(L, -2);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

/* Of the value on top of the stack. */
static void free_contents(lua_State *L, State *state) {
    luaL_checkstack(L, LUA_MINSTACK, "no room to free a sparse matrix");
    Array *array = array_test(L, state, -1);
    Sparse *matrix = sparse_test(L, state, -1);
    if (array) {
        array_free(array);
    } else if (matrix && !matrix->is_freed) {
        matrix->is_freed = true;
        compat_push_held(L, -1);
        free_contents(L, state);
        lua_pop(L, 1);
    } else if (lua_istable(L, -1)) {
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
            free_contents(L, state);
    }
}

static int release(lua_State *L) {
    State *state = state_get(L);
    (void)check_object(L, state, 1);
    lua_settop(L, 1);
    free_contents(L, state);
    return 0;
}

static int free_method(lua_State *L) {
    check_at_most(L, 1, "A:free()");
    return release(L);
}

static int get_field(lua_State *L) {
    State *state = state_get(L);
    if (class_push_method(L))
        return 1;
    const Sparse *matrix = sparse_check(L, state, 1);
    const char *name = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : NULL;
    if (!name)
        check_fail(L, "a sparse matrix cannot be indexed; A:matmul(gpu.eye(n)) gives its elements");
    if (strcmp(name, "shape") == 0) {
        field_push_shape(L, 2, (int64_t[]){matrix->height, matrix->width});
    } else if (strcmp(name, "dtype") == 0) {
        lua_pushstring(L, dtype_table[matrix->dtype].name);
    } else if (strcmp(name, "device") == 0) {
        state_push_device(L, state, matrix->device);
    } else if (strcmp(name, "nonzeros") == 0) {
        compat_push_integer(L, matrix->count);
    }
    return 1;
}

static int to_string(lua_State *L) {
    const Sparse *matrix = check_object(L, state_get(L), 1);
    char text[128];
    (void)snprintf(text, sizeof text, "sparse %s {%d, %d}, %d nonzero%s", dtype_table[matrix->dtype].name,
                   matrix->height, matrix->width, matrix->count, matrix->count == 1 ? "" : "s");
    lua_pushstring(L, matrix->is_freed ? "sparse matrix (freed)" : text);
    return 1;
}

void sparse_open(lua_State *L, State *state) {
    static const luaL_Reg methods[] = {{"matmul", sparse_multiply}, {"free", free_method}, {NULL, NULL}};
    static const luaL_Reg metamethods[] = {{"__tostring", to_string}, {"__close", release}, {NULL, NULL}};
    state->sparse_metatable = class_define(L, "gpu.sparse", metamethods, methods, get_field);
}
