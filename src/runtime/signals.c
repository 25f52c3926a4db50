#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for dladdr */
#endif

#include "runtime/signals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

enum { LAST_SIGNAL = 31 }; /* no driver takes a real-time one */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int open_pairs;
static struct sigaction remembered[LAST_SIGNAL + 1];

void signals_remember(void) {
    (void)pthread_mutex_lock(&lock);
    for (int number = 1; number <= LAST_SIGNAL && open_pairs == 0; number++)
        (void)sigaction(number, NULL, &remembered[number]);
    open_pairs++;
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
    open_pairs--;
    (void)pthread_mutex_unlock(&lock);
}
