/* Threads of our own, and what they wait for. They block every signal, so none of the host's handlers runs on
 * one.
 */
#ifndef LUA_GPU_OS_THREAD_H
#define LUA_GPU_OS_THREAD_H

#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* Only os/ looks inside these. They must not move while they are in use. */
typedef struct Thread {
    _Alignas(max_align_t) unsigned char room[32];
} Thread;

/* A lock with one condition. */
typedef struct Monitor {
    _Alignas(max_align_t) unsigned char room[128];
} Monitor;

/* A `stack_bytes` of 0 asks for the system's usual stack. Gives false if no thread is to be had. */
bool thread_start(Thread *thread, size_t stack_bytes, void (*run)(void *data), void *data);
void thread_join(Thread *thread);
/* What is left of the calling thread's stack, or 0 if that cannot be told, as on a fiber's. */
size_t thread_stack_room(void);
/* Lets another thread have this core, if one is waiting for it. */
void thread_yield(void);
/* A signal may cut it short. */
void thread_sleep(Nanoseconds time);
/* One step of a busy wait. */
static inline void thread_spin(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* A second stack, on which any thread may call a function, though only one at a time. */
typedef struct SpareStack SpareStack;

/* Gives NULL without memory, and on a system that has no such thing. */
SpareStack *spare_stack_new(size_t bytes);
/* Gives false if the function could not be called. The floating-point mode there is not the caller's. */
bool spare_stack_call(SpareStack *stack, void (*run)(void *data), void *data);
/* Does nothing for NULL. */
void spare_stack_free(SpareStack *stack);

/* A monitor needs no closing. A forked child makes it anew. */
void monitor_init(Monitor *monitor);
void monitor_lock(Monitor *monitor);
void monitor_unlock(Monitor *monitor);
/* These need the lock. A wait may end for no reason. */
void monitor_wait(Monitor *monitor);
/* Gives false once the time is up. */
bool monitor_wait_for(Monitor *monitor, Nanoseconds time);
void monitor_wake_all(Monitor *monitor);

#endif
