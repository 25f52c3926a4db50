/* What belongs to the process and not to a Lua state: exit, fork and its limits. */
#ifndef LUA_GPU_OS_PROCESS_H
#define LUA_GPU_OS_PROCESS_H

#include "base/error.h"

#include <stdint.h>

typedef void (*ExitAction)(void *data, bool is_own_thread);

typedef struct ExitWatch {
    struct ExitWatch *next;
    ExitAction action;
    void *data;
    uintptr_t thread; /* the one that set the watch */
} ExitWatch;

/* These are written only in a new child, while it has one thread. Windows has no fork, but it ends all other
 * threads before it runs the destructors of libraries. From then on, the process counts as such a child. */
extern bool process_forked;
extern unsigned process_forks;

/* From this call on, the count goes up in each new child, which has none of its parent's other threads. */
void process_watch_forks(void);
static inline unsigned process_fork_count(void) {
    return process_forks;
}

/* Whether this is a child, forked after a driver had started. Such a driver has lost its threads. */
static inline bool process_is_forked(void) {
    return process_forked;
}

/* Fails in such a child. */
bool process_check(Error *error);

/* These stand around the loading and starting of a driver, which not all can do on two threads at once. One
 * that has no devices leaves a later child free to try for itself. */
void process_begin_driver_start(void);
void process_end_driver_start(bool has_devices);

/* Runs the action if the process exits before process_unwatch, as it does with os.exit. */
void process_watch(ExitWatch *watch, ExitAction action, void *data);
void process_unwatch(ExitWatch *watch);

/* Exit handlers run newest first, and a driver's compiler registers its destructors as it goes. Call this
 * after it has compiled, so that queued work finishes while the compiler is still whole. */
void process_renew_exit_handler(void);

/* Runs one handler at exit, with the status. Only the GNU C library tells that, and elsewhere it is 0. */
void process_at_exit(void (*handler)(int status));

/* A stand-alone interpreter knows nothing of an error that no call could raise, so this turns its exit status
 * of 0 into 1. Any other program's status is its own business, and stays. An exit handler may call it. */
void process_fail_at_exit(void);

/* These ask whether the process's limits allow something, and say yes if they cannot be read. */
bool process_may_write_file_of(uint64_t bytes);
bool process_may_open_files(int count);

#endif
