/* What lua/gpu/linalg/ needs of LAPACK and cuSOLVER. lua/gpu/meta/linalg.lua says what each function does. */
#include "bind/api/parts.h"
#include "bind/values/array.h"

enum { TASK = 1, OPERANDS };

static int64_t size_field(lua_State *L, const char *key) {
    lua_getfield(L, TASK, key);
    const int64_t size = lua_isnil(L, -1) ? 0 : (int64_t)check_size(L, -1, key);
    lua_pop(L, 1);
    return size;
}

static DenseTask read_task(lua_State *L) {
    static const char *const routines[] = {"getrf", "getrs", "potrf", "geqrf",
                                           "orgqr", "gesvd", "syevd", NULL};
    luaL_checktype(L, TASK, LUA_TTABLE);
    DenseTask task = {.count = 1, .m = size_field(L, "m"), .n = size_field(L, "n"), .k = size_field(L, "k")};
    lua_getfield(L, TASK, "routine");
    task.routine = (DenseRoutine)luaL_checkoption(L, -1, NULL, routines);
    lua_getfield(L, TASK, "option");
    task.has_option = lua_toboolean(L, -1);
    lua_pop(L, 2);
    Error error;
    if (!dense_check(&task, &error))
        state_raise(L, &error);
    return task;
}

static int check_dense(lua_State *L) {
    (void)read_task(L);
    return 0;
}

static int has_dense(lua_State *L) {
    Device *device = state_check_device(L, state_get(L), 2);
    bool has_library = device->dense.is_chosen;
    if (!has_library && lua_toboolean(L, 3)) {
        const DenseTask task = read_task(L);
        Error error;
        if (!dense_has_library(device, &task, &has_library, &error))
            state_raise(L, &error);
    }
    lua_pushboolean(L, has_library);
    return 1;
}

static int run_dense(lua_State *L) {
    State *state = state_get(L);
    DenseTask task = read_task(L);
    const Array *matrices = array_check(L, state, OPERANDS);
    task.count = matrices->shape[0];
    task.is_double = matrices->dtype == DTYPE_FLOAT64;
    Buffer *buffers[DENSE_OPERANDS] = {0};
    for (int i = 0; i < DENSE_OPERANDS; i++) {
        const size_t bytes = dense_operand(&task, i).bytes * (size_t)task.count;
        if (bytes == 0 && i > 0)
            continue;
        const Array *array = array_check(L, state, OPERANDS + i);
        luaL_argcheck(L,
                      bytes > 0 && array->buffer->size == bytes && array_bytes(array) == bytes &&
                          array_is_contiguous(array) && array_device(array) == array_device(matrices),
                      OPERANDS + i, "not an operand of this task");
        buffers[i] = array->buffer;
    }
    DenseFailure failure;
    Error error;
    if (!dense_run(&task, buffers, &failure, &error))
        state_raise(L, &error);
    compat_push_integer(L, failure.matrix);
    compat_push_integer(L, failure.info);
    return failure.matrix > 0 ? 2 : 0;
}

void dense_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"check_dense", check_dense}, {"has_dense", has_dense}, {"run_dense", run_dense}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
