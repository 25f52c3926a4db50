#include "os/system.h"

#ifdef _WIN32

#include "os/thread.h"

#include <process.h>
#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

enum { MILLISECOND = 1000000 };

typedef struct WindowsThread {
    void (*run)(void *data);
    void *data;
    HANDLE handle;
} WindowsThread;

typedef struct WindowsMonitor {
    SRWLOCK lock;
    CONDITION_VARIABLE condition;
} WindowsMonitor;

_Static_assert(sizeof(WindowsThread) <= sizeof(Thread) && sizeof(WindowsMonitor) <= sizeof(Monitor),
               "there is room for the system's types");

static unsigned __stdcall enter(void *data) {
    const WindowsThread *self = data;
    self->run(self->data);
    return 0;
}

bool thread_start(Thread *thread, size_t stack_bytes, void (*run)(void *data), void *data) {
    WindowsThread *self = (WindowsThread *)thread;
    *self = (WindowsThread){.run = run, .data = data};
    self->handle = (HANDLE)_beginthreadex(NULL, (unsigned)stack_bytes, enter, self,
                                          STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return self->handle != NULL;
}

void thread_yield(void) {
    (void)SwitchToThread();
}

void thread_sleep(Nanoseconds time) {
    Sleep((DWORD)(time / MILLISECOND));
}

void thread_join(Thread *thread) {
    HANDLE handle = ((WindowsThread *)thread)->handle;
    (void)WaitForSingleObject(handle, INFINITE);
    (void)CloseHandle(handle);
}

size_t thread_stack_room(void) {
    ULONG_PTR lowest = 0, highest = 0;
    GetCurrentThreadStackLimits(&lowest, &highest);
    const size_t room = (uintptr_t)__builtin_frame_address(0) - lowest;
    return room <= highest - lowest ? room : 0;
}

struct SpareStack {
    void *fiber, *caller;
    void (*run)(void *data);
    void *data;
};

static void WINAPI serve_calls(void *data) {
    for (const SpareStack *self = data;; SwitchToFiber(self->caller))
        self->run(self->data);
}

SpareStack *spare_stack_new(size_t bytes) {
    SpareStack *self = calloc(1, sizeof *self);
    if (self)
        self->fiber = CreateFiberEx(0, bytes, FIBER_FLAG_FLOAT_SWITCH, serve_calls, self);
    if (self && self->fiber)
        return self;
    free(self);
    return NULL;
}

/* gcc 12 takes the read of the thread's block for one through a null pointer. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
static void *current_fiber(void) {
    return GetCurrentFiber();
}
#pragma GCC diagnostic pop

/* The host's thread is left as it was found, since the host may want to make a fiber of it too. */
bool spare_stack_call(SpareStack *self, void (*run)(void *data), void *data) {
    const bool was_fiber = IsThreadAFiber();
    self->caller = was_fiber ? current_fiber() : ConvertThreadToFiberEx(NULL, FIBER_FLAG_FLOAT_SWITCH);
    if (!self->caller)
        return false;
    self->run = run;
    self->data = data;
    SwitchToFiber(self->fiber);
    if (!was_fiber)
        (void)ConvertFiberToThread();
    return true;
}

void spare_stack_free(SpareStack *self) {
    if (self)
        DeleteFiber(self->fiber);
    free(self);
}

void monitor_init(Monitor *monitor) {
    *(WindowsMonitor *)monitor = (WindowsMonitor){.lock = SRWLOCK_INIT, .condition = CONDITION_VARIABLE_INIT};
}

void monitor_lock(Monitor *monitor) {
    AcquireSRWLockExclusive(&((WindowsMonitor *)monitor)->lock);
}

void monitor_unlock(Monitor *monitor) {
    ReleaseSRWLockExclusive(&((WindowsMonitor *)monitor)->lock);
}

static bool sleep_on(Monitor *monitor, DWORD milliseconds) {
    WindowsMonitor *self = (WindowsMonitor *)monitor;
    return SleepConditionVariableSRW(&self->condition, &self->lock, milliseconds, 0);
}

void monitor_wait(Monitor *monitor) {
    (void)sleep_on(monitor, INFINITE);
}

bool monitor_wait_for(Monitor *monitor, Nanoseconds time) {
    return sleep_on(monitor, (DWORD)((time + MILLISECOND - 1) / MILLISECOND));
}

void monitor_wake_all(Monitor *monitor) {
    WakeAllConditionVariable(&((WindowsMonitor *)monitor)->condition);
}

#endif
