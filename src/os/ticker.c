#include "os/system.h"

#include "os/ticker.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { SECOND = 1000000000 };

typedef struct TickerThread {
    Nanoseconds interval;
    void (*tick)(void *data);
    void *data;
    bool should_end;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
} TickerThread;

_Static_assert(sizeof(TickerThread) <= sizeof(Ticker), "a Ticker has room for the system's types");

static void sleep_until_next_tick(TickerThread *self) {
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    const Nanoseconds later = until.tv_nsec + self->interval;
    until.tv_sec += later / SECOND;
    until.tv_nsec = later % SECOND;
    while (!self->should_end && pthread_cond_timedwait(&self->wake, &self->lock, &until) == 0)
        continue;
}

static void *run(void *data) {
    TickerThread *self = data;
    (void)pthread_mutex_lock(&self->lock);
    for (; !self->should_end; sleep_until_next_tick(self))
        self->tick(self->data);
    (void)pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool ticker_start(Ticker *ticker, Nanoseconds interval, void (*tick)(void *data), void *data) {
    TickerThread *self = (TickerThread *)ticker;
    *self = (TickerThread){.interval = interval,
                           .tick = tick,
                           .data = data,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .wake = PTHREAD_COND_INITIALIZER};
    sigset_t all, before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool is_running = pthread_create(&self->thread, NULL, run, self) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_running;
}

void ticker_stop(Ticker *ticker) {
    TickerThread *self = (TickerThread *)ticker;
    ticker_pause(ticker);
    self->should_end = true;
    (void)pthread_cond_signal(&self->wake);
    ticker_resume(ticker);
    (void)pthread_join(self->thread, NULL);
}

void ticker_pause(Ticker *ticker) {
    (void)pthread_mutex_lock(&((TickerThread *)ticker)->lock);
}

void ticker_resume(Ticker *ticker) {
    (void)pthread_mutex_unlock(&((TickerThread *)ticker)->lock);
}
