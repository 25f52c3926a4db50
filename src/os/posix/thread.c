#include "os/system.h"

#ifndef _WIN32

#include "os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

enum { SECOND = 1000000000 };

typedef struct SystemThread {
    void (*run)(void *data);
    void *data;
    pthread_t handle;
} SystemThread;

typedef struct SystemMonitor {
    pthread_mutex_t lock;
    pthread_cond_t condition;
} SystemMonitor;

_Static_assert(sizeof(SystemThread) <= sizeof(Thread) && sizeof(SystemMonitor) <= sizeof(Monitor),
               "there is room for the system's types");

static void *enter(void *data) {
    const SystemThread *self = data;
    self->run(self->data);
    return NULL;
}

bool thread_start(Thread *thread, size_t stack_bytes, void (*run)(void *data), void *data) {
    SystemThread *self = (SystemThread *)thread;
    *self = (SystemThread){.run = run, .data = data};
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    sigset_t all, before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool is_running = (stack_bytes == 0 || pthread_attr_setstacksize(&attributes, stack_bytes) == 0) &&
                            pthread_create(&self->handle, &attributes, enter, self) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)pthread_attr_destroy(&attributes);
    return is_running;
}

void thread_join(Thread *thread) {
    (void)pthread_join(((SystemThread *)thread)->handle, NULL);
}

void thread_yield(void) {
    (void)sched_yield();
}

void thread_sleep(Nanoseconds time) {
    (void)nanosleep(&(struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND}, NULL);
}

typedef struct StackBounds {
    uintptr_t lowest;
    size_t size;
} StackBounds;

static StackBounds find_stack(void) {
    void *lowest = NULL;
    size_t size = 0;
#ifdef __APPLE__
    size = pthread_get_stacksize_np(pthread_self());
    lowest = (char *)pthread_get_stackaddr_np(pthread_self()) - size;
#else
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        (void)pthread_attr_getstack(&attributes, &lowest, &size);
        (void)pthread_attr_destroy(&attributes);
    }
#endif
    return (StackBounds){.lowest = (uintptr_t)lowest, .size = size};
}

/* For the main thread, the C library reads the process's whole map of memory. */
size_t thread_stack_room(void) {
    static _Thread_local StackBounds stack;
    static _Thread_local bool has_looked;
    if (!has_looked)
        stack = find_stack();
    has_looked = true;
    const size_t room = (uintptr_t)__builtin_frame_address(0) - stack.lowest;
    return room <= stack.size ? room : 0;
}

/* POSIX has withdrawn its contexts, and a main thread's usual stack is large enough. */
SpareStack *spare_stack_new(size_t bytes) {
    (void)bytes;
    return NULL;
}

bool spare_stack_call(SpareStack *stack, void (*run)(void *data), void *data) {
    (void)stack, (void)run, (void)data;
    return false;
}

void spare_stack_free(SpareStack *stack) {
    (void)stack;
}

void monitor_init(Monitor *monitor) {
    *(SystemMonitor *)monitor =
        (SystemMonitor){.lock = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER};
}

void monitor_lock(Monitor *monitor) {
    (void)pthread_mutex_lock(&((SystemMonitor *)monitor)->lock);
}

void monitor_unlock(Monitor *monitor) {
    (void)pthread_mutex_unlock(&((SystemMonitor *)monitor)->lock);
}

void monitor_wait(Monitor *monitor) {
    SystemMonitor *self = (SystemMonitor *)monitor;
    (void)pthread_cond_wait(&self->condition, &self->lock);
}

bool monitor_wait_for(Monitor *monitor, Nanoseconds time) {
    SystemMonitor *self = (SystemMonitor *)monitor;
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    const Nanoseconds later = until.tv_nsec + time;
    until.tv_sec += later / SECOND;
    until.tv_nsec = later % SECOND;
    return pthread_cond_timedwait(&self->condition, &self->lock, &until) == 0;
}

void monitor_wake_all(Monitor *monitor) {
    (void)pthread_cond_broadcast(&((SystemMonitor *)monitor)->condition);
}

#endif
