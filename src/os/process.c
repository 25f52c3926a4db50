#include "os/system.h"

#include "os/process.h"

#include "os/choice.h"
#include "os/library.h"
#include "os/lifetime.h"
#include "os/signals.h"

#include <stdatomic.h>
#include <string.h>

/* A compiler has set itself up long before this many kernels, and each handler takes memory until exit. */
enum { MAX_EXIT_HANDLERS = 1024 };

bool process_forked;
unsigned process_forks;

static atomic_bool watches_forks;
static atomic_long driver_starts; /* that are under way, or have found a device */
static int exit_handlers;
static ExitWatch *watches;

bool process_check(Error *error) {
    if (process_forked)
        return error_set(
            error,
            BY_SYSTEM(
                "this process was forked after its parent had used a device's driver, and drivers do not "
                "survive a fork: fork before the first use, start a new process, or use native:1",
                "this process is ending, and Windows has stopped its drivers' threads"));
    return true;
}

static void note_fork(void) {
    process_forked = driver_starts > 0;
    process_forks++;
    signals_forget();
}

/* Two threads may both add the handler, to no harm. */
void process_watch_forks(void) {
    if (!watches_forks) {
        library_pin_self();
        watches_forks = lifetime_on_lost_threads(note_fork);
    }
}

void process_begin_driver_start(void) {
    process_watch_forks();
    driver_starts++;
    lifetime_lock();
}

void process_end_driver_start(bool has_devices) {
    lifetime_unlock();
    if (!has_devices)
        driver_starts--;
}

static void run_watches(void) {
    lifetime_lock();
    for (ExitWatch *watch = watches; watch; watch = watch->next)
        watch->action(watch->data, watch->thread == lifetime_thread());
    watches = NULL;
    lifetime_unlock();
}

void process_renew_exit_handler(void) {
    lifetime_lock();
    if (exit_handlers < MAX_EXIT_HANDLERS && lifetime_at_exit(run_watches))
        exit_handlers++;
    lifetime_unlock();
}

void process_watch(ExitWatch *watch, ExitAction action, void *data) {
    lifetime_lock();
    *watch = (ExitWatch){.next = watches, .action = action, .data = data, .thread = lifetime_thread()};
    watches = watch;
    lifetime_unlock();
    process_renew_exit_handler();
}

void process_unwatch(ExitWatch *watch) {
    lifetime_lock();
    ExitWatch **link = &watches;
    while (*link && *link != watch)
        link = &(*link)->next;
    if (*link)
        *link = watch->next;
    lifetime_unlock();
}

void process_at_exit(void (*handler)(int status)) {
    library_pin_self();
    lifetime_at_exit_with_status(handler);
}

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : text;
}

/* A host may set up its state just as an interpreter does, so only the name tells them apart: lua or luajit,
 * with or without a version, as in lua5.4, lua54 and luajit-2.1.0-beta3. */
static bool is_interpreter(void) {
    const char *name = lifetime_program_name(), *rest = after(name, "lua");
    if (rest == name)
        return false;
    rest = after(after(rest, "jit"), "-");
    return *rest == '\0' || (*rest >= '0' && *rest <= '9');
}

void process_fail_at_exit(void) {
    if (is_interpreter())
        lifetime_fail_at_exit();
}
