/* The exit status of a stand-alone interpreter, which knows nothing of an error that no call could raise. */
#ifndef LUA_GPU_OS_EXIT_STATUS_H
#define LUA_GPU_OS_EXIT_STATUS_H

/* Turns a status of 0 into 1. Any other program's status is its own business, and stays. It may be called
 * from an exit handler. */
void exit_status_fail(void);

#endif
