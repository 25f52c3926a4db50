#include "runtime/device.h"

#include "os/signals.h"
#include "runtime/buffer.h"
#include "runtime/program/binary.h"

#include <stdio.h>
#include <stdlib.h>

const char *device_kind_name(DeviceKind kind) {
    static const char *const names[DEVICE_KIND_COUNT] = {"gpu", "cpu", "other"};
    return names[kind];
}

/* A lost device fails every wait, which is no news unless it has been given work since the last. */
void device_report_uncollected(Device *device) {
    const Queue *queue = &device->queue;
    const bool is_news = queue->log_count > 0 || queue->failed_ticket != 0;
    Error error;
    /* A child inherits its parent's failures, and leaves them to the parent unless it uses the device. */
    if (device->forks != process_fork_count() || device_sync(device, &error) || !is_news)
        return;
    (void)fprintf(stderr, "lua-gpu: uncollected error: %s\n", error.message);
    process_fail_at_exit();
}

/* A driver's threads crash if the process is torn down under them, so even another thread's queue is waited
 * for. Only the driver's own call is safe there. */
static void finish_at_exit(void *data, bool is_own_thread) {
    Device *device = data;
    Error ignored;
    gate_shut(&device->gate);
    if (is_own_thread)
        device_report_uncollected(device);
    else if (!device_is_lost(device))
        (void)device->driver->finish(device->context, &ignored);
}

bool device_open(Device *device, Error *error) {
    if (device_is_lost(device))
        return process_check(error);
    device->forks = process_fork_count();
    if (device->context) {
        interrupter_revive(&device->interrupter);
        return queue_heed_interrupt(device, error);
    }
    signals_remember();
    const bool is_open = device->driver->open(&device->info, &device->context, error);
    signals_restore();
    if (!is_open)
        return false;
    if (!queue_open(device, error)) {
        device->driver->close(device->context);
        device->context = NULL;
        return false;
    }
    process_watch(&device->exit_watch, finish_at_exit, device);
    return true;
}

static void drop_spare_buffers(Device *device) {
    while (device->spare_buffers) {
        Buffer *spare = device->spare_buffers;
        device->spare_buffers = spare->next;
        free(spare);
    }
    device->spare_buffer_count = 0;
}

void device_release(Device *device) {
    if (!device || --device->references > 0)
        return;
    /* A lost device stays as it is, on the exit handler's list. */
    if (device->context && device_is_lost(device))
        return;
    if (device->context) {
        device_report_uncollected(device);
        gate_shut(&device->gate);
        process_unwatch(&device->exit_watch);
        if (device->blas.session && device->blas.library->close)
            device->blas.library->close(device->blas.session, device->context);
        free(device->blas.session);
        fft_plans_drop_all(&device->fft.plans, device->context);
        cusolver_close(&device->dense.cusolver, device->context);
        binary_unload_all(device);
        pool_trim(device);
        queue_close(device);
        device->driver->close(device->context);
    }
    drop_spare_buffers(device);
    free(device);
}

bool device_sync(Device *device, Error *error) {
    return !device->context ||
           (device_ready(device, error) && queue_wait(device, error) && queue_report(device, error));
}

bool device_is_idle(Device *device) {
    Queue *queue = &device->queue;
    if (!device->context || device_is_lost(device) || queue->ticket == queue->waited_ticket)
        return true;
    if (device->backlog.first)
        return false;
    const bool has_new_work = queue->polled_ticket != queue->ticket;
    queue->polled_ticket = queue->ticket;
    return !device->driver->is_idle || device->driver->is_idle(device->context, has_new_work);
}

bool device_trim(Device *device, Error *error) {
    if (!device->context)
        return true;
    if (device_is_lost(device))
        return process_check(error);
    pool_trim(device);
    fft_plans_drop_all(&device->fft.plans, device->context);
    drop_spare_buffers(device);
    return true;
}

bool device_set_limit(Device *device, uint64_t bytes, Error *error) {
    Pool *pool = &device->pool;
    pool->limit = bytes < device->info.memory ? bytes : device->info.memory;
    return pool->bytes_live + pool->bytes_idle <= pool->limit || device_trim(device, error);
}
