#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX 2008 */
#endif

#include "runtime/interrupt.h"

#include "os/process.h"

#include <signal.h>
#include <time.h>

/* Work that ends within a few looks is left to end, so a script that catches the error keeps its arrays. */
enum { LOOK_NANOSECONDS = 100000000, LOOKS_OF_GRACE = 3, SECOND = 1000000000 };

static void sleep_until_next_look(Interrupter *self) {
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += LOOK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    while (!self->should_end && pthread_cond_timedwait(&self->wake, &self->lock, &until) == 0)
        continue;
}

static void *watch(void *data) {
    Interrupter *self = data;
    (void)pthread_mutex_lock(&self->lock);
    for (int looks = 0; !self->should_end; sleep_until_next_look(self)) {
        looks = self->source.is_pending(self->source.host) ? looks + 1 : 0;
        if (looks > LOOKS_OF_GRACE) {
            self->is_raised = true;
            *self->flag = 1;
        }
    }
    (void)pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* The thread blocks every signal, so that none of the host's handlers runs on it. */
void interrupter_start(Interrupter *self, volatile int32_t *flag) {
    if (!flag || !self->source.is_pending)
        return;
    *flag = 0;
    *self = (Interrupter){self->source, flag, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .wake = PTHREAD_COND_INITIALIZER};
    sigset_t all, before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    self->is_running = pthread_create(&self->thread, NULL, watch, self) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A forked child has no such thread. */
void interrupter_end(Interrupter *self) {
    if (!self->is_running || process_is_forked())
        return;
    (void)pthread_mutex_lock(&self->lock);
    self->should_end = true;
    (void)pthread_cond_signal(&self->wake);
    (void)pthread_mutex_unlock(&self->lock);
    (void)pthread_join(self->thread, NULL);
    self->is_running = false;
}

void interrupter_lower(Interrupter *self) {
    if (!interrupter_is_raised(self))
        return;
    (void)pthread_mutex_lock(&self->lock);
    *self->flag = 0;
    self->is_raised = false;
    (void)pthread_mutex_unlock(&self->lock);
}
