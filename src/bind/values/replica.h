/* A copy of a function and of all that its kernel reads through it, which later changes do not reach. */
#ifndef LUA_GPU_BIND_VALUES_REPLICA_H
#define LUA_GPU_BIND_VALUES_REPLICA_H

#include "bind/values/capture.h"

/* Copies the function at `function`, whose kernel has these captures. False if the copy would not behave the
 * same, and then it may have pushed nothing. */
bool replica_push(lua_State *L, State *state, int function, const CaptureList *captures);

#endif
