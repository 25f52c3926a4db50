/* What belongs to the process and not to a Lua state: exit and fork. */
#ifndef LUA_GPU_RUNTIME_PROCESS_H
#define LUA_GPU_RUNTIME_PROCESS_H

#include "base/error.h"

#include <pthread.h>

typedef void (*ExitAction)(void *data, bool is_own_thread);

typedef struct ExitWatch {
    struct ExitWatch *next;
    ExitAction action;
    void *data;
    pthread_t thread; /* the one that set the watch */
} ExitWatch;

/* Written only in a new child, while it has one thread. */
extern bool process_forked;

/* Whether this is a child, forked after a driver had started. Such a driver has lost its threads. */
static inline bool process_is_forked(void) {
    return process_forked;
}

/* Fails in such a child. */
bool process_check(Error *error);

/* Held while drivers load and start, which not all of them can do on two threads at once. */
void process_lock(void);
void process_unlock(void);
/* Needs the lock. */
void process_note_driver_started(void);

/* Runs the action if the process exits before process_unwatch, as it does with os.exit. */
void process_watch(ExitWatch *watch, ExitAction action, void *data);
void process_unwatch(ExitWatch *watch);

/* Exit handlers run newest first, and a driver's compiler registers its destructors as it goes. Call this
 * after it has compiled, so that queued work finishes while the compiler is still whole. */
void process_renew_exit_handler(void);

#endif
