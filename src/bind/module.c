/* require "gpu.core". Opening the module touches no driver. */
#include "bind/api/parts.h"
#include "os/library.h"

#include <string.h>

#define REGISTRY_KEY "gpu.core"

typedef enum Bytecode { BYTECODE_UNSEEN, BYTECODE_OF_LUAJIT, BYTECODE_OTHER } Bytecode;

static int note_signature(lua_State *L, const void *bytes, size_t size, void *bytecode) {
    (void)L;
    *(Bytecode *)bytecode =
        size >= 3 && memcmp(bytes, "\x1bLJ", 3) == 0 ? BYTECODE_OF_LUAJIT : BYTECODE_OTHER;
    return 1; /* the first piece is enough */
}

/* Goes by bytecode, which is what matters to us, and which a sandbox cannot hide as it can the `jit` table.
 */
static bool runs_luajit(lua_State *L) {
    Bytecode bytecode = BYTECODE_UNSEEN;
    if (luaL_loadstring(L, "") != 0)
        check_throw(L);
    (void)compat_dump(L, note_signature, &bytecode);
    lua_pop(L, 1);
    if (bytecode == BYTECODE_UNSEEN)
        check_fail(L, "not enough host memory to open lua-gpu");
    return bytecode == BYTECODE_OF_LUAJIT;
}

static void create_module(lua_State *L, bool is_luajit) {
    lua_settop(L, 0);
    State *state = state_push_new(L);
    state->is_luajit = is_luajit;
    lua_newtable(L);
    lua_newtable(L);

    /* The Lua layer fills in the hooks, and may add methods. */
    lua_pushvalue(L, MODULE_ARRAY_METHODS);
    lua_setfield(L, MODULE_TABLE, "array_methods");
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->hooks);
    lua_setfield(L, MODULE_TABLE, "hooks");

    device_object_open(L, state);
    buffer_object_open(L, state);
    array_convolve_open(L);
    array_make_open(L);
    array_matmul_open(L);
    array_methods_open(L);
    array_sort_open(L);
    array_views_open(L);
    array_index_open(L, state);
    lazy_operators_open(L, state);
    bin_edges_open(L);
    program_object_open(L, state);
    primitives_open(L);
    casts_open(L);
    files_open(L);
    fourier_open(L);
    sparse_open(L, state);
    sparse_make_open(L);
    solver_open(L);
    dense_open(L);
    kernel_functions_open(L);
    records_open(L, state);
    run_open(L, state);
    kernel_object_open(L, state);
    prepare_open(L, state);
    cfunction_open(L, state);
    tape_open(L);
    mpi_open(L);
    group_open(L);
    translate_open(L);
    profile_caller_open(L, state);
    profile_object_open(L, state);
    profile_script_open(L, state);
    lua_settop(L, MODULE_TABLE);
}

LIBRARY_EXPORT int luaopen_gpu_core(lua_State *L);

int luaopen_gpu_core(lua_State *L) {
    bool is_luajit = runs_luajit(L);
    if (LUA_VERSION_NUM != 504 && LUA_VERSION_NUM != 505 && !is_luajit)
        check_fail(L, "lua-gpu needs Lua 5.4, Lua 5.5 or LuaJIT 2.1, and this is Lua %d.%d",
                   LUA_VERSION_NUM / 100, LUA_VERSION_NUM % 100);
#if LUA_VERSION_NUM >= 504
    luaL_checkversion(L);
    _Static_assert(sizeof(lua_Integer) == 8 && sizeof(lua_Number) == 8,
                   "lua-gpu needs a Lua with 64-bit numbers");
#endif
    /* A script that clears package.loaded gets the same module again, so its arrays stay arrays. */
    lua_getfield(L, LUA_REGISTRYINDEX, REGISTRY_KEY);
    if (lua_isnil(L, -1)) {
        create_module(L, is_luajit);
        lua_pushvalue(L, MODULE_TABLE);
        lua_setfield(L, LUA_REGISTRYINDEX, REGISTRY_KEY);
    }
    return 1;
}
