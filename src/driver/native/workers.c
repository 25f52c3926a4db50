/* Each thread has a share of the items, so that the same data meets the same cache in launch after launch.
 * One that has finished its own takes from the others'. Nobody waits for a thread that has not joined in, so
 * one that wakes late costs nothing. */
#include "driver/native/workers.h"

#include "os/choice.h"
#include "os/float_mode.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <string.h>

/* A block's shared and private arrays take up to 1 MiB each, or a work item its `spare_stack` of 4 MiB. The
 * rest is for what the compiler spills. */
enum { KERNEL_STACK_BYTES = 6 << 20, WORKER_STACK_BYTES = 8 << 20 };

/* Less work than the first is done sooner than a sleeping thread wakes. The second spans the script's own
 * work between the launches of one step. */
enum { WORTH_SHARING = 15000, SPIN_TIME = 100000 };

enum { CHUNKS_IN_SHARE = 512, CACHE_LINES = 128 };

/* One word tells which task is the latest, whether it may still be joined, and how many threads are in it. */
enum { JOINED = 0xFFFF, OPEN = 0x10000, NEXT_TASK = 0x20000 };

typedef struct Worker {
    _Alignas(CACHE_LINES) _Atomic int64_t next; /* of the share with this index */
    int64_t end;
    Workers *pool;
    Thread thread;
} Worker;

struct Workers {
    _Atomic uint64_t state;
    const WorkerTask *task;
    int64_t chunk;
    atomic_int wanted; /* the workers that may join the task */
    atomic_bool should_end;

    _Alignas(CACHE_LINES) atomic_int sleepers;
    atomic_bool caller_sleeps;
    Monitor has_task, is_done;
    int threads, started;
    unsigned forks;
    SpareStack *stack; /* for a calling thread whose own is too small; NULL until one comes */
    Worker workers[];  /* one for each of `threads`; the last only runs where the calling thread cannot */
};

/* Gives how many items this thread did. */
static int64_t take_part(Workers *self, int own) {
    const WorkerTask *task = self->task;
    int64_t done = 0;
    for (int i = 0; i < self->threads; i++) {
        Worker *share = &self->workers[(own + i) % self->threads];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            const int64_t first = atomic_fetch_add_explicit(&share->next, self->chunk, memory_order_relaxed);
            const int64_t end = share->end - first < self->chunk ? share->end : first + self->chunk;
            if (first >= end)
                break;
            task->run(task->data, first, end);
            done += end - first;
        }
    }
    self->state &= ~(uint64_t)OPEN;
    return done;
}

static void wake(Monitor *monitor) {
    monitor_lock(monitor);
    monitor_wake_all(monitor);
    monitor_unlock(monitor);
}

static bool has_news(Workers *self, uint64_t seen) {
    return self->state / NEXT_TASK != seen || self->should_end;
}

static bool is_done(Workers *self, uint64_t unused) {
    (void)unused;
    return (self->state & (OPEN | JOINED)) == 0;
}

static bool spin_until(bool (*holds)(Workers *, uint64_t), Workers *self, uint64_t argument) {
    for (const Nanoseconds start = clock_now(); !holds(self, argument); thread_spin()) {
        if (clock_now() - start > SPIN_TIME)
            return false;
    }
    return true;
}

static void await_news(Workers *self, uint64_t seen) {
    if (spin_until(has_news, self, seen))
        return;
    monitor_lock(&self->has_task);
    self->sleepers++;
    while (!has_news(self, seen))
        monitor_wait(&self->has_task);
    self->sleepers--;
    monitor_unlock(&self->has_task);
}

static void serve(void *data) {
    Workers *self = ((Worker *)data)->pool;
    const int index = (int)((Worker *)data - self->workers);
    (void)float_mode_standardize();
    for (uint64_t seen = 0; !self->should_end; await_news(self, seen)) {
        uint64_t state = self->state;
        bool has_joined = false;
        while (!has_joined && (state & OPEN) && index < self->wanted)
            has_joined = atomic_compare_exchange_weak(&self->state, &state, state + 1);
        seen = state / NEXT_TASK;
        if (!has_joined)
            continue;
        (void)take_part(self, (index + 1) % self->threads);
        if ((--self->state & JOINED) == 0 && self->caller_sleeps)
            wake(&self->is_done);
    }
}

static void await_end(Workers *self) {
    if (is_done(self, 0) || spin_until(is_done, self, 0))
        return;
    monitor_lock(&self->is_done);
    self->caller_sleeps = true;
    while (!is_done(self, 0))
        monitor_wait(&self->is_done);
    self->caller_sleeps = false;
    monitor_unlock(&self->is_done);
}

/* A forked child has the parent's locks as they stood, and none of its workers. */
static void forget_threads(Workers *self) {
    self->forks = process_fork_count();
    self->started = 0;
    self->sleepers = 0;
    monitor_init(&self->has_task);
    monitor_init(&self->is_done);
}

/* Gives whether there is any worker. */
static bool start_workers(Workers *self, int count) {
    if (self->forks != process_fork_count())
        forget_threads(self);
    while (self->started < count) {
        Worker *worker = &self->workers[self->started];
        worker->pool = self;
        if (!thread_start(&worker->thread, WORKER_STACK_BYTES, serve, worker))
            break;
        self->started++;
    }
    return self->started > 0;
}

static void publish(Workers *self, const WorkerTask *task, int64_t first, int wanted) {
    const int64_t count = task->count - first, each = count / self->threads;
    for (int i = 0; i < self->threads; i++) {
        atomic_store_explicit(&self->workers[i].next, first, memory_order_relaxed);
        first += each + (i < count % self->threads);
        self->workers[i].end = first;
    }
    self->task = task;
    self->chunk = each < CHUNKS_IN_SHARE ? 1 : each / CHUNKS_IN_SHARE;
    self->wanted = wanted;
    self->state += NEXT_TASK | OPEN;
    if (self->sleepers > 0)
        wake(&self->has_task);
}

/* Gives how many items are done by the time that the rest proves to be worth sharing. */
static int64_t start_alone(const WorkerTask *task) {
    const Nanoseconds start = clock_now();
    int64_t done = 0;
    do {
        const int64_t end = task->count - done <= done / 2 + 1 ? task->count : done + done / 2 + 1;
        task->run(task->data, done, end);
        done = end;
    } while (done < task->count && clock_now() - start < WORTH_SHARING / 3);
    return done;
}

static void run_together(Workers *self, const WorkerTask *task) {
    const int64_t first = *task->is_heavy ? 0 : start_alone(task);
    if (first == task->count)
        return;
    (void)start_workers(self, self->threads - 1);
    publish(self, task, first, self->threads - 1);
    const Nanoseconds start = clock_now();
    const int64_t own = take_part(self, 0);
    await_end(self);
    *task->is_heavy = (clock_now() - start) * (own < task->count - first ? self->threads : 1) > WORTH_SHARING;
}

typedef struct CallersPart {
    Workers *pool;
    const WorkerTask *task;
} CallersPart;

static void run_with_caller(void *data) {
    const CallersPart *part = data;
    const WorkerTask *task = part->task;
    const FloatMode mode = float_mode_standardize();
    if (task->count == 1 || part->pool->threads == 1)
        task->run(task->data, 0, task->count);
    else
        run_together(part->pool, task);
    float_mode_restore(mode);
}

/* No main thread on Windows has room for a kernel, and waking a worker takes longer than a small launch. */
static bool run_on_spare_stack(Workers *self, CallersPart *part) {
    if (!self->stack)
        self->stack = spare_stack_new(WORKER_STACK_BYTES);
    return self->stack && spare_stack_call(self->stack, run_with_caller, part);
}

bool workers_run(Workers *self, const WorkerTask *task, Error *error) {
    CallersPart part = {.pool = self, .task = task};
    if (!task->needs_stack || thread_stack_room() >= KERNEL_STACK_BYTES) {
        run_with_caller(&part);
        return true;
    }
    if (run_on_spare_stack(self, &part))
        return true;
    if (!start_workers(self, self->threads))
        return error_set_kind(
            error, ERROR_NO_MEMORY,
            "not enough host memory or threads to run a kernel" ON_POSIX("; see ulimit -v and ulimit -u"));
    publish(self, task, 0, self->threads);
    await_end(self);
    return true;
}

Workers *workers_new(int threads) {
    const size_t bytes = sizeof(Workers) + (size_t)threads * sizeof(Worker);
    Workers *self = memory_allocate_aligned(bytes);
    if (!self)
        return NULL;
    memset(self, 0, bytes);
    self->threads = threads;
    forget_threads(self);
    return self;
}

void workers_free(Workers *self) {
    if (self && self->forks == process_fork_count()) {
        self->should_end = true;
        wake(&self->has_task);
        for (int i = 0; i < self->started; i++)
            thread_join(&self->workers[i].thread);
    }
    if (self)
        spare_stack_free(self->stack);
    memory_free_aligned(self);
}
