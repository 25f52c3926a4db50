/* This folder has the functions that scripts call. Each checks its arguments, words the errors, and leaves
 * the work to the layers below. A file is one part of the module: its `open` function, which bind/module.c
 * calls, adds what it offers to the tables at MODULE_TABLE and MODULE_ARRAY_METHODS. */
#ifndef LUA_GPU_BIND_API_PARTS_H
#define LUA_GPU_BIND_API_PARTS_H

#include "bind/core/class.h"

void array_index_open(lua_State *L, State *state);
void array_convolve_open(lua_State *L);
void array_make_open(lua_State *L);
void array_matmul_open(lua_State *L);
void array_methods_open(lua_State *L);
void array_sort_open(lua_State *L);
void array_views_open(lua_State *L);
void bin_edges_open(lua_State *L);
void buffer_object_open(lua_State *L, State *state);
void casts_open(lua_State *L);
void cfunction_open(lua_State *L, State *state);
void dense_open(lua_State *L);
void files_open(lua_State *L);
void fourier_open(lua_State *L);
void lazy_operators_open(lua_State *L, State *state); /* after array_index_open */
void kernel_functions_open(lua_State *L);             /* after the casts */
void kernel_object_open(lua_State *L, State *state);
void device_object_open(lua_State *L, State *state);
void mpi_open(lua_State *L);
void prepare_open(lua_State *L, State *state);
void primitives_open(lua_State *L);
void profile_object_open(lua_State *L, State *state);
void program_object_open(lua_State *L, State *state);
void records_open(lua_State *L, State *state);
void run_open(lua_State *L, State *state); /* after the casts and the kernel functions */
void solver_open(lua_State *L);
void sparse_make_open(lua_State *L);
void sparse_open(lua_State *L, State *state);
void tape_open(lua_State *L);
void group_open(lua_State *L);
void translate_open(lua_State *L);

/* Adds a table of private functions to the module. They get the State, and gpu.grad does not see their calls.
 */
static inline void parts_add_private(lua_State *L, const char *name, const luaL_Reg *functions) {
    lua_newtable(L);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushvalue(L, MODULE_STATE);
        lua_pushcclosure(L, function->func, 1);
        lua_setfield(L, -2, function->name);
    }
    lua_setfield(L, MODULE_TABLE, name);
}

/* Reads a constructor's last argument, a dtype or {dtype =, device =}, and fills in the defaults. `*device`
 * is the one to take if none is given, or NULL for the current one. */
DType array_check_placement(lua_State *L, State *state, int index, Device **device);

/* Host memory that a script points to: a light userdata, or a LuaJIT pointer, array or struct. `*capacity` is
 * SIZE_MAX where it is not known. */
void *pointer_check(lua_State *L, State *state, int index, size_t *capacity);

/* Does what a public function does with the arguments on the stack, or only prepares that. */
struct Preparation;
typedef int (*Starter)(lua_State *L, struct Preparation *preparation);
/* Of gpu.map or one of its kin, or else NULL. */
Starter run_starter(lua_CFunction function);
/* kernel:launch, and its Starter. */
int kernel_object_launch(lua_State *L);
int kernel_object_start(lua_State *L, struct Preparation *preparation);
/* a:assign */
int array_assign_method(lua_State *L);

/* dev:buffer(bytes) */
int buffer_object_create(lua_State *L);
/* Whether the value is a raw buffer. `*buffer` is NULL for one that has been freed. */
bool buffer_object_test(lua_State *L, int index, struct Buffer **buffer);
/* Where a raw buffer's object keeps it; NULL for any other value. */
struct Buffer *const *buffer_object_holder(lua_State *L, int index);

#endif
