/* The functions that a kernel can call: Lua's own, those of its libraries, and gpu.cfunction objects. */
#ifndef LUA_GPU_BIND_VALUES_FUNCTIONS_H
#define LUA_GPU_BIND_VALUES_FUNCTIONS_H

#include "bind/core/state.h"
#include "compiler/compile.h"

typedef struct FunctionObject {
    const int *tag;
    DeviceFunction function;
    char text[]; /* the names and bodies that `function` points to */
} FunctionObject;

/* NULL for any other value. */
const DeviceFunction *cfunction_test(lua_State *L, State *state, int index);

/* The module's own builtins are in its table by now. */
void functions_open(lua_State *L, State *state);
/* Pops a C function, which kernels then take for that builtin. */
void function_declare_builtin(lua_State *L, State *state, int builtin);
const HostRules *host_rules(lua_State *L, State *state);
/* Sets the kind, and the digest or builtin. */
void function_describe(lua_State *L, State *state, int index, Signature *signature);
/* Of a Lua function. It is good until the next call of this or of function_describe. */
String function_dump(lua_State *L, State *state, int index);

#endif
