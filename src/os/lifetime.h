/* What process.c needs of each system. Only os/ includes this. */
#ifndef LUA_GPU_OS_LIFETIME_H
#define LUA_GPU_OS_LIFETIME_H

#include <stdbool.h>
#include <stdint.h>

/* One lock for the whole process. */
void lifetime_lock(void);
void lifetime_unlock(void);
uintptr_t lifetime_thread(void);

/* Runs the handler when the process finds itself without its other threads: in a forked child, or on Windows
 * when the system has ended them for an exit. The lock is free again by then. */
bool lifetime_on_lost_threads(void (*handler)(void));
/* Runs the handler at exit, while the other threads still run. Every call must give the same one. */
bool lifetime_at_exit(void (*handler)(void));
/* The same for one more handler, which gets the status, or 0 where the system does not tell it. */
void lifetime_at_exit_with_status(void (*handler)(int status));

/* The program's name, without its folder. On Windows it is in lower case, and has no extension. */
const char *lifetime_program_name(void);
/* Turns this process's exit status of 0 into 1. */
void lifetime_fail_at_exit(void);

#endif
