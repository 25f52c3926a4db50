/* Defining the module's classes while it opens. */
#ifndef LUA_GPU_BIND_CORE_CLASS_H
#define LUA_GPU_BIND_CORE_CLASS_H

#include "bind/core/state.h"

/* Where the State, the module's table and the methods of arrays are on the stack while the module opens. */
enum { MODULE_STATE = 1, MODULE_TABLE, MODULE_ARRAY_METHODS };

/* Sets `__index` in the metatable on top of the stack. Its upvalue 2 is the table of methods at `methods`. */
void class_set_index(lua_State *L, lua_CFunction index, int methods);

/* Gives the reference of a new metatable. `index` is such a function, or NULL for a class that has only
 * methods. */
int class_define(lua_State *L, const char *name, const luaL_Reg *metamethods, const luaL_Reg *methods,
                 lua_CFunction index);

/* In such a function: pushes the method that argument 2 names, and says whether there is one. */
static inline bool class_push_method(lua_State *L) {
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(2));
    return !lua_isnil(L, -1);
}

#endif
