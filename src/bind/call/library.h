/* The library's own kernels in kernels/NAME.lua, which are translated like a user's. */
#ifndef LUA_GPU_BIND_CALL_LIBRARY_H
#define LUA_GPU_BIND_CALL_LIBRARY_H

#include "bind/call/call.h"

/* Begins a call of a function of that file, which it pushes. */
void library_begin_call(Call *call, lua_State *L, State *state, Mode mode, const char *file,
                        const char *function);

/* Whether work on the device is best spread as for a CPU. */
bool library_plans_for_cpu(const State *state, const Device *device);

#endif
