/* The parts of the module, each of which adds its functions to tables on the stack. */
#ifndef LUA_GPU_BIND_MODULE_H
#define LUA_GPU_BIND_MODULE_H

#include "bind/core/state.h"

/* Where those values are while the module opens. */
enum { MODULE_STATE = 1, MODULE_TABLE, MODULE_ARRAY_METHODS };

void array_index_open(lua_State *L, State *state);
void array_convolve_open(lua_State *L);
void array_make_open(lua_State *L);
void array_matmul_open(lua_State *L);
void array_methods_open(lua_State *L);
void array_sort_open(lua_State *L);
void buffer_object_open(lua_State *L, State *state);
void casts_open(lua_State *L);
void cfunction_open(lua_State *L, State *state);
void files_open(lua_State *L);
void filter_open(lua_State *L);
void histogram_open(lua_State *L);
void move_open(lua_State *L);
void fold_open(lua_State *L);
void fourier_open(lua_State *L);
void lazy_operators_open(lua_State *L, State *state); /* after array_index_open */
void kernel_functions_open(lua_State *L);
void kernel_object_open(lua_State *L, State *state);
void device_object_open(lua_State *L, State *state);
void profile_caller_open(lua_State *L, State *state);
void profile_object_open(lua_State *L, State *state);
void profile_script_open(lua_State *L, State *state); /* after profile_caller_open */
void program_object_open(lua_State *L, State *state);
void run_open(lua_State *L, State *state); /* after the casts and the kernel functions */
void solver_open(lua_State *L);
void sparse_open(lua_State *L, State *state);
void translate_open(lua_State *L);

/* dev:buffer(bytes) */
int buffer_object_create(lua_State *L);
/* Whether the value is a raw buffer. `*buffer` is NULL for one that has been freed. */
bool buffer_object_test(lua_State *L, int index, struct Buffer **buffer);
/* Where a raw buffer's object keeps it; NULL for any other value. */
struct Buffer *const *buffer_object_holder(lua_State *L, int index);

/* Sets `__index` in the metatable on top of the stack. Its upvalue 2 is the table of methods at `methods`. */
void module_set_index(lua_State *L, lua_CFunction index, int methods);

/* Gives the reference of a new metatable. `index` is such a function, or NULL for a class that has only
 * methods. */
int module_define_class(lua_State *L, const char *name, const luaL_Reg *metamethods, const luaL_Reg *methods,
                        lua_CFunction index);

/* In such a function: pushes the method that argument 2 names, and says whether there is one. */
static inline bool module_push_method(lua_State *L) {
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(2));
    return !lua_isnil(L, -1);
}

#endif
