#include "runtime/process.h"

#include "base/library.h"

#include <stdlib.h>

/* A compiler has set itself up long before this many kernels, and each handler takes memory until exit. */
enum { MAX_EXIT_HANDLERS = 1024 };

bool process_forked;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool driver_started;
static int exit_handlers;
static ExitWatch *watches;

bool process_check(Error *error) {
    if (process_forked)
        return error_set(error,
                         "this process was forked after its parent had used a device, and drivers do not "
                         "survive a fork: fork before the first use, or start a new process");
    return true;
}

void process_lock(void) {
    (void)pthread_mutex_lock(&lock);
}

void process_unlock(void) {
    (void)pthread_mutex_unlock(&lock);
}

static void note_fork(void) {
    process_forked = true;
}

void process_note_driver_started(void) {
    if (driver_started)
        return;
    library_pin_self();
    driver_started = pthread_atfork(NULL, NULL, note_fork) == 0;
}

static void run_watches(void) {
    if (process_forked)
        return;
    process_lock();
    for (ExitWatch *watch = watches; watch; watch = watch->next)
        watch->action(watch->data, pthread_equal(watch->thread, pthread_self()) != 0);
    watches = NULL;
    process_unlock();
}

void process_renew_exit_handler(void) {
    process_lock();
    if (exit_handlers < MAX_EXIT_HANDLERS && atexit(run_watches) == 0)
        exit_handlers++;
    process_unlock();
}

void process_watch(ExitWatch *watch, ExitAction action, void *data) {
    process_lock();
    *watch = (ExitWatch){watches, action, data, pthread_self()};
    watches = watch;
    process_unlock();
    process_renew_exit_handler();
}

void process_unwatch(ExitWatch *watch) {
    process_lock();
    ExitWatch **link = &watches;
    while (*link && *link != watch)
        link = &(*link)->next;
    if (*link)
        *link = watch->next;
    process_unlock();
}
