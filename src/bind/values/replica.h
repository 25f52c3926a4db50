/* A copy of a function and of all that its kernel reads through it, which later changes do not reach. */
#ifndef LUA_GPU_BIND_VALUES_REPLICA_H
#define LUA_GPU_BIND_VALUES_REPLICA_H

#include "bind/call/call.h"

/* `kernel` has just been found for the call. It may be gone afterwards. */
/* False if the copy would not behave the same. */
bool replica_push(const Call *call, const Kernel *kernel);

#endif
