#include "runtime/device.h"

#include "runtime/binary.h"
#include "runtime/buffer.h"
#include "runtime/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *device_kind_name(DeviceKind kind) {
    static const char *const names[DEVICE_KIND_COUNT] = {"gpu", "cpu", "other"};
    return names[kind];
}

/* A lost device fails every wait, which is no news unless it has been given work since the last. */
static void report_uncollected(Device *device) {
    const Queue *queue = &device->queue;
    const bool is_news = queue->log_count > 0 || queue->failed_ticket != 0;
    Error error;
    if (!process_is_forked() && !device_sync(device, &error) && is_news)
        (void)fprintf(stderr, "lua-gpu: uncollected error: %s\n", error.message);
}

/* A driver's threads crash if the process is torn down under them, so even another thread's queue is waited
 * for. Only the driver's own call is safe there. */
static void finish_at_exit(void *data, bool is_own_thread) {
    Device *device = data;
    Error ignored;
    if (is_own_thread)
        report_uncollected(device);
    else
        (void)device->driver->finish(device->context, &ignored);
}

bool device_open(Device *device, Error *error) {
    if (!process_check(error))
        return false;
    if (device->context)
        return true;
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

void device_release(Device *device) {
    if (!device || --device->references > 0)
        return;
    /* In a forked child the driver's threads are gone, and any call into it may hang. The device stays as it
     * is, on the exit handler's list. */
    if (device->context && process_is_forked())
        return;
    if (device->context) {
        report_uncollected(device);
        process_unwatch(&device->exit_watch);
        blas_close(device);
        binary_unload_all(device);
        pool_trim(device);
        queue_close(device);
        device->driver->close(device->context);
    }
    buffer_drop_spares(device);
    free(device);
}

bool device_sync(Device *device, Error *error) {
    return !device->context ||
           (process_check(error) && queue_wait(device, error) && queue_report(device, error));
}

bool device_trim(Device *device, Error *error) {
    if (!device->context)
        return true;
    if (!process_check(error))
        return false;
    pool_trim(device);
    buffer_drop_spares(device);
    return true;
}

bool device_set_limit(Device *device, uint64_t bytes, Error *error) {
    Pool *pool = &device->pool;
    pool->limit = bytes < device->info.memory ? bytes : device->info.memory;
    return pool->bytes_live + pool->bytes_idle <= pool->limit || device_trim(device, error);
}

static bool read_memory_limit(uint64_t *limit, Error *error) {
    const char *text = getenv("LUA_GPU_MEMORY_LIMIT");
    *limit = UINT64_MAX;
    if (!text || !*text)
        return true;
    char *end = NULL;
    double bytes = strtod(text, &end);
    if (*end != '\0' || !(bytes >= 0))
        return error_set(error, "LUA_GPU_MEMORY_LIMIT must be a number of bytes, not '%.80s'", text);
    if (bytes < 0x1p63)
        *limit = (uint64_t)bytes;
    return true;
}

static bool add_device(DeviceList *list, const DeviceInfo *info, int number, uint64_t limit, Error *error) {
    Device *device = calloc(1, sizeof *device);
    if (!device)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to list devices");
    list->devices[list->count++] = device_retain(device);
    device->info = *info;
    device->driver = driver_for(info->dialect);
    (void)snprintf(device->info.id, sizeof device->info.id, "%s:%d", device->driver->name, number);
    const char *float64 = getenv("LUA_GPU_FLOAT64");
    if (float64 && strcmp(float64, "off") == 0)
        device->info.float64 = false;
    return blas_configure(&device->blas, info, error) && device_set_limit(device, limit, error);
}

static bool add_backend(DeviceList *list, Backend backend, uint64_t limit, Error *error) {
    DeviceInfo *found = malloc(MAX_DEVICES * sizeof *found);
    if (!found)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to list devices");
    int count = 0;
    list->missing[backend][0] = '\0';
    signals_remember();
    process_lock();
    if (!driver_for(backend)->list(found, MAX_DEVICES - list->count, &count, error))
        (void)snprintf(list->missing[backend], sizeof list->missing[backend], "%.1023s", error->message);
    if (count > 0)
        process_note_driver_started();
    process_unlock();
    signals_restore();

    bool ok = true;
    int number = 0;
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int i = 0; ok && i < count; i++) {
            if (found[i].kind == (DeviceKind)kind)
                ok = add_device(list, &found[i], ++number, limit, error);
        }
    }
    free(found);
    return ok;
}

static bool has_backend(const DeviceList *list, Backend backend) {
    for (int i = 0; i < list->count; i++) {
        if (list->devices[i]->info.dialect == backend)
            return true;
    }
    return false;
}

bool device_list_load(DeviceList *list, Error *error) {
    const int known = list->count;
    uint64_t limit = 0;
    if (!process_check(error) || !read_memory_limit(&limit, error))
        return false;
    for (Backend backend = 0; backend < BACKEND_COUNT; backend++) {
        if (!has_backend(list, backend) && !add_backend(list, backend, limit, error)) {
            while (list->count > known)
                device_release(list->devices[--list->count]);
            return false;
        }
    }
    return true;
}

void device_list_close(DeviceList *list) {
    for (int i = 0; i < list->count; i++) {
        report_uncollected(list->devices[i]);
        device_release(list->devices[i]);
    }
    list->count = 0;
}

Device *device_list_find(const DeviceList *list, const char *which) {
    for (int i = 0; i < list->count; i++) {
        Device *device = list->devices[i];
        if (strcmp(which, device->info.id) == 0 || strcmp(which, device->driver->name) == 0 ||
            strcmp(which, device_kind_name(device->info.kind)) == 0)
            return device;
    }
    return NULL;
}
