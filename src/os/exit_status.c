#include "os/system.h"

#include "os/exit_status.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process that has asked. A child inherits its exit handlers, but not its errors. */
static _Atomic pid_t failed_process;

static const char *program_name(void) {
#ifdef __linux__
    return program_invocation_short_name;
#else
    return getprogname();
#endif
}

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : text;
}

/* A host may set up its state just as an interpreter does, so only the name tells them apart: lua or luajit,
 * with or without a version, as in lua5.4, lua54 and luajit-2.1.0-beta3. */
static bool is_interpreter(void) {
    const char *name = program_name(), *rest = after(name, "lua");
    if (rest == name)
        return false;
    rest = after(after(rest, "jit"), "-");
    return *rest == '\0' || (*rest >= '0' && *rest <= '9');
}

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

#endif

void exit_status_fail(void) {
    if (is_interpreter() && atomic_exchange(&failed_process, getpid()) == 0)
        add_handler();
}
