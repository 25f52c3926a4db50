/* A thread that calls a function at intervals. It blocks every signal, so none of the host's handlers runs on
 * it. */
#ifndef LUA_GPU_OS_TICKER_H
#define LUA_GPU_OS_TICKER_H

#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* Only os/ticker.c looks inside. A ticker must not move while it runs. */
typedef struct Ticker {
    _Alignas(max_align_t) unsigned char room[192];
} Ticker;

/* The first call of `tick` comes at once. Gives false if no thread is to be had. */
bool ticker_start(Ticker *ticker, Nanoseconds interval, void (*tick)(void *data), void *data);
/* Waits for the thread to end. */
void ticker_stop(Ticker *ticker);
/* No call of `tick` is under way between these two. */
void ticker_pause(Ticker *ticker);
void ticker_resume(Ticker *ticker);

#endif
