#include "os/system.h"

#ifndef _WIN32

#include "os/lifetime.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lifetime_lock(void) {
    (void)pthread_mutex_lock(&lock);
}

void lifetime_unlock(void) {
    (void)pthread_mutex_unlock(&lock);
}

uintptr_t lifetime_thread(void) {
    return (uintptr_t)pthread_self();
}

/* The thread that held the lock is not in the child. */
static void renew_lock(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

bool lifetime_on_lost_threads(void (*handler)(void)) {
    return pthread_atfork(NULL, NULL, renew_lock) == 0 && pthread_atfork(NULL, NULL, handler) == 0;
}

bool lifetime_at_exit(void (*handler)(void)) {
    return atexit(handler) == 0;
}

const char *lifetime_program_name(void) {
#ifdef __linux__
    return program_invocation_short_name;
#else
    return getprogname();
#endif
}

/* The process that has asked. A child inherits its exit handlers, but not its errors. */
static _Atomic pid_t failed_process;
static void (*status_handler)(int status);

#ifdef __GLIBC__

/* This C library lets a handler call `exit`, and still runs the handlers that are left. */
static void replace_status(int status, void *unused) {
    (void)unused;
    if (status == EXIT_SUCCESS && failed_process == getpid())
        exit(EXIT_FAILURE);
}

static void add_handler(void) {
    (void)on_exit(replace_status, NULL);
}

/* A parent sees only the lowest byte. */
static void tell_status(int status, void *unused) {
    (void)unused;
    status_handler(status & 0xFF);
}

void lifetime_at_exit_with_status(void (*handler)(int status)) {
    status_handler = handler;
    (void)on_exit(tell_status, NULL);
}

#else

/* Others do not tell the status, and allow no second `exit`. */
static void replace_status(void) {
    if (failed_process != getpid())
        return;
    (void)fflush(NULL);
    _Exit(EXIT_FAILURE);
}

static void add_handler(void) {
    (void)atexit(replace_status);
}

static void tell_status(void) {
    status_handler(0);
}

void lifetime_at_exit_with_status(void (*handler)(int status)) {
    status_handler = handler;
    (void)atexit(tell_status);
}

#endif

void lifetime_fail_at_exit(void) {
    if (atomic_exchange(&failed_process, getpid()) == 0)
        add_handler();
}

#endif
