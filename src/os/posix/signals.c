#include "os/system.h"

#ifndef _WIN32

#include "os/signals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

enum { LAST_SIGNAL = 31 }; /* no driver takes a real-time one */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int open_pairs;
static struct sigaction remembered[LAST_SIGNAL + 1];

static bool discards_children(const struct sigaction *action) {
    return action->sa_handler == SIG_IGN || (action->sa_flags & SA_NOCLDWAIT);
}

/* PoCL waits for its linker, and aborts if the system has already disposed of that process. */
static void keep_children(void) {
    struct sigaction action = remembered[SIGCHLD];
    if (!discards_children(&action))
        return;
    if (action.sa_handler == SIG_IGN)
        action = (struct sigaction){.sa_handler = SIG_DFL};
    action.sa_flags &= ~SA_NOCLDWAIT;
    (void)sigaction(SIGCHLD, &action, NULL);
}

/* Those of the host's own children that ended meanwhile go now, as it had asked. */
static void discard_children_again(void) {
    const struct sigaction *before = &remembered[SIGCHLD];
    struct sigaction action;
    if (!discards_children(before) || sigaction(SIGCHLD, NULL, &action) != 0 ||
        action.sa_handler != (before->sa_handler == SIG_IGN ? SIG_DFL : before->sa_handler))
        return;
    (void)sigaction(SIGCHLD, before, NULL);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

void signals_remember(void) {
    (void)pthread_mutex_lock(&lock);
    for (int number = 1; number <= LAST_SIGNAL && open_pairs == 0; number++)
        (void)sigaction(number, NULL, &remembered[number]);
    if (open_pairs++ == 0)
        keep_children();
    (void)pthread_mutex_unlock(&lock);
}

/* Another thread of the host may have set a handler meanwhile, so a change is not enough to go by. PoCL's
 * handler of SIGFPE stays: without it, a division by zero in an unchecked kernel would end the process. */
static bool is_a_compilers(int number, const struct sigaction *action) {
    void *handler = NULL;
    memcpy((void *)&handler, (const void *)&action->sa_handler, sizeof handler);
    Dl_info found;
    if (!dladdr(handler, &found) || !found.dli_fname)
        return false;
    const char *slash = strrchr(found.dli_fname, '/'), *file = slash ? slash + 1 : found.dli_fname;
    return strstr(file, "LLVM") || strstr(file, "clang") || strstr(file, "libintelocl") ||
           (strstr(file, "libpocl") && number != SIGFPE);
}

void signals_restore(void) {
    (void)pthread_mutex_lock(&lock);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != remembered[number].sa_handler &&
            is_a_compilers(number, &action))
            (void)sigaction(number, &remembered[number], NULL);
    }
    if (--open_pairs == 0)
        discard_children_again();
    (void)pthread_mutex_unlock(&lock);
}

void signals_forget(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (open_pairs > 0)
        discard_children_again();
    open_pairs = 0;
}

SignalAction signals_interrupt_action(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0)
        return SIGNAL_HANDLED;
    if (action.sa_handler == SIG_DFL)
        return SIGNAL_DEFAULT;
    return action.sa_handler == SIG_IGN ? SIGNAL_IGNORED : SIGNAL_HANDLED;
}

#endif
