/* Device memory for Lua objects. */
#ifndef LUA_GPU_BIND_CORE_MEMORY_H
#define LUA_GPU_BIND_CORE_MEMORY_H

#include "bind/core/state.h"
#include "runtime/buffer.h"

/* Creates a buffer in `*owner`, which lies in a userdata whose finalizer releases it, or goes into one
 * before anything else may raise. */
void memory_acquire(lua_State *L, State *state, Device *device, size_t bytes, Buffer **owner);
/* The same, for a caller that words the failure itself. */
bool memory_try_acquire(lua_State *L, State *state, Device *device, size_t bytes, Buffer **owner,
                        Error *error);
/* A buffer that a pending expression reads takes a second block when it is written. This collects garbage as
 * for any allocation, which often ends the expression. `holder` lies in a userdata. */
void memory_prepare_write(lua_State *L, State *state, Buffer *const *holder);
/* After a failure: collects garbage if another try may then succeed, given the collections so far. */
void memory_collect_or_raise(lua_State *L, Device *device, const Error *error, int collections);

/* For a caller who has just left much garbage, and whose purpose is to save memory. */
void memory_collect_early(lua_State *L, State *state);

#endif
