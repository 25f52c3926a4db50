/* The process's environment variables. */
#ifndef LUA_GPU_OS_ENVIRONMENT_H
#define LUA_GPU_OS_ENVIRONMENT_H

/* Gives NULL for one that is not set, or empty. The text lasts at least until the variable changes. */
const char *environment_get(const char *name);

#endif
