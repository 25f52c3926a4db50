#include "runtime/queue.h"

#include "base/sizes.h"
#include "runtime/buffer.h"
#include "runtime/device.h"
#include "runtime/profile/profile.h"

#include <stdlib.h>
#include <string.h>

enum { STAGING_BYTES = 8 * QUEUE_STAGE_BYTES, STAGING_ALIGNMENT = 16 };

static bool clear_record(Device *device, Error *error) {
    static const FailureArea blank;
    return device->driver->write(device->context, device->queue.record_memory, 0, sizeof blank, &blank,
                                 error);
}

bool queue_open(Device *device, Error *error) {
    Queue *queue = &device->queue;
    queue->log = malloc(QUEUE_DEPTH * sizeof *queue->log);
    queue->staging = device->driver->allocate_host(device->context, STAGING_BYTES);
    volatile int32_t *flag = NULL;
    if (!queue->log || !queue->staging) {
        error_format(error, ERROR_NO_MEMORY, "not enough host memory to open %s", device->info.id);
    } else if (device->driver->allocate_record(device->context, &queue->record_memory, &flag, error) &&
               clear_record(device, error)) {
        interrupter_start(&device->interrupter, flag);
        return true;
    }
    queue_close(device);
    return false;
}

void queue_close(Device *device) {
    Queue *queue = &device->queue;
    interrupter_end(&device->interrupter);
    if (queue->record_memory)
        device->driver->deallocate(device->context, queue->record_memory);
    if (queue->staging)
        device->driver->deallocate_host(device->context, queue->staging);
    free(queue->log);
    queue->record_memory = NULL;
    queue->log = NULL;
    queue->staging = NULL;
}

bool queue_make_room(Device *device, Error *error) {
    Queue *queue = &device->queue;
    if (queue->ticket - queue->waited_ticket >= QUEUE_DEPTH && !queue_wait(device, error))
        return false;
    if (queue->is_record_stale && !clear_record(device, error))
        return false;
    queue->is_record_stale = false;
    queue->ticket++;
    return true;
}

bool queue_stage(Device *device, size_t bytes, void **memory, Error *error) {
    Queue *queue = &device->queue;
    if ((queue->staged + bytes > STAGING_BYTES && !queue_wait(device, error)) ||
        !queue_make_room(device, error))
        return false;
    *memory = queue->staging + queue->staged;
    queue->staged += (size_t)round_up((int64_t)bytes, STAGING_ALIGNMENT);
    return true;
}

static void spoil_from(Device *device, uint64_t ticket) {
    for (Buffer *buffer = device->buffers; buffer; buffer = buffer->next)
        buffer->is_spoiled |= buffer->written_by >= ticket;
    /* The work that made a table may have been dropped too. */
    pool_forget(device);
}

bool queue_flush(Device *device, Error *error) {
    uint64_t dropped = 0;
    if (backlog_submit(device, &dropped, error))
        return true;
    spoil_from(device, dropped);
    /* Unlike a kernel's failure, this one may come while a table that was never made is still in use. */
    for (Buffer *buffer = device->buffers; buffer; buffer = buffer->next)
        buffer->block->key = 0;
    return false;
}

void queue_begin_operation(Device *device) {
    device->backlog.is_open = true;
    device->backlog.operation++;
}

bool queue_end_operation(Device *device, Error *error) {
    Backlog *backlog = &device->backlog;
    backlog->is_open = false;
    if (!backlog->has_held)
        return true;
    (void)queue_flush(device, error);
    if (!device_is_lost(device))
        process_renew_exit_handler();
    const bool ok = !backlog->has_failed;
    if (!ok) {
        pool_forget(device);
        *error = backlog->failure;
    }
    backlog->has_held = backlog->has_failed = false;
    return ok;
}

/* A wait that fails may not have waited, and the caller is about to reuse the memory of its transfers. If it
 * fails twice, the device is lost and touches nothing more. */
static bool finish(Device *device, Error *error) {
    if (device->driver->finish(device->context, error))
        return true;
    Error second;
    (void)device->driver->finish(device->context, &second);
    return false;
}

/* Few messages have more values than the record, so every other wait is spared reading them. If the read
 * fails, its error stands for the kernel's. */
static void describe_failure(Device *device, const LoggedLaunch *launch) {
    Queue *queue = &device->queue;
    const FailureMessage *message = program_message(launch->program, &queue->record);
    memcpy(queue->values, queue->record.values, sizeof queue->record.values);
    if (message && message_is_long(message)) {
        const bool is_read = device->driver->read(device->context, queue->record_memory, MORE_VALUES_OFFSET,
                                                  FAILURE_BYTES - MORE_VALUES_OFFSET,
                                                  queue->values + RECORD_VALUES, &queue->failure);
        if (!finish(device, &queue->failure) || !is_read)
            return;
    }
    program_describe_failure(launch->program, &queue->record, queue->values, launch->rank, launch->shape,
                             launch->origin, &queue->failure);
}

static void keep_kernel_failure(Device *device) {
    Queue *queue = &device->queue;
    int32_t number = queue->record.launch;
    if (number < 1 || number > queue->log_count) {
        queue->failed_ticket = queue->waited_ticket + 1;
        error_format(&queue->failure, ERROR_GENERAL, "a kernel wrote outside its arrays");
        return;
    }
    const LoggedLaunch *launch = &queue->log[number - 1];
    queue->failed_ticket = launch->ticket;
    if (queue->record.element == ELEMENT_INTERRUPTED)
        error_format(&queue->failure, ERROR_INTERRUPTED, "interrupted!");
    else
        describe_failure(device, launch);
}

bool queue_wait(Device *device, Error *error) {
    Queue *queue = &device->queue;
    const Driver *driver = device->driver;
    const bool is_flushed = device_flush(device, error);
    const ProfileMark mark = profile_mark(device->profiler);
    queue->record.launch = 0;
    bool ok = queue->log_count == 0 || driver->read(device->context, queue->record_memory, 0,
                                                    sizeof queue->record, &queue->record, error);
    ok = finish(device, error) && ok;
    interrupter_lower(&device->interrupter);
    queue->is_record_stale = queue->is_record_stale || !ok;
    if (!ok)
        spoil_from(device, queue->waited_ticket + 1);
    else if (queue->record.launch != 0)
        keep_kernel_failure(device);
    if (device->profiler)
        profile_after_wait(device, &mark);

    queue->waited_ticket = queue->ticket;
    queue->fallible_ticket = 0;
    queue->last_fallible_number = 0;
    queue->staged = 0;
    while (queue->log_count > 0)
        program_drop(queue->log[--queue->log_count].program);
    /* If that were kept for later, the script would get the host's error now, and ours at its next wait. */
    const bool was_stopped = queue->failed_ticket != 0 && queue->failure.kind == ERROR_INTERRUPTED;
    return ok && (!was_stopped || queue_report(device, error)) && is_flushed;
}

/* The caller may be about to queue staged memory, which must not be given out again. */
bool queue_heed_interrupt(Device *device, Error *error) {
    if (!interrupter_is_raised(&device->interrupter))
        return true;
    const size_t staged = device->queue.staged;
    const bool ok = queue_wait(device, error);
    device->queue.staged = staged;
    return ok || (error->kind == ERROR_INTERRUPTED && !interrupter_is_pending(&device->interrupter));
}

bool queue_report(Device *device, Error *error) {
    Queue *queue = &device->queue;
    if (queue->failed_ticket == 0)
        return true;
    /* Until the record is blank the device drops every launch, so the failure stands if this does not work.
     */
    if (!clear_record(device, error))
        return false;
    spoil_from(device, queue->failed_ticket);
    queue->failed_ticket = 0;
    *error = queue->failure;
    return false;
}
