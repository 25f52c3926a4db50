#include "runtime/device_list.h"

#include "os/environment.h"
#include "os/signals.h"
#include "runtime/program/disk_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_memory_limit(uint64_t *limit, Error *error) {
    const char *text = environment_get("LUA_GPU_MEMORY_LIMIT");
    *limit = UINT64_MAX;
    if (!text)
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
    device->interrupter.source = list->interrupts;
    device->driver = driver_for(info->backend);
    (void)snprintf(device->info.id, sizeof device->info.id, "%s:%d", device->driver->name, number);
    const char *float64 = environment_get("LUA_GPU_FLOAT64");
    if (float64 && strcmp(float64, "off") == 0)
        device->info.target.has_float64 = false;
    return blas_configure(&device->blas, info, error) && fft_library_configure(&device->fft, info, error) &&
           dense_configure(&device->dense, info, error) && device_set_limit(device, limit, error);
}

bool device_list_add_group(DeviceList *list, const DeviceInfo *info, Device **added, Error *error) {
    int number = 1;
    for (int i = 0; i < list->count; i++)
        number += device_is_group(list->devices[i]);
    if (number > MAX_DEVICES / 2 || list->count == MAX_DEVICES)
        return error_set(error, "a script can make at most %d different groups", number - 1);
    Device *device = *added = calloc(1, sizeof *device);
    if (!device)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a group");
    list->devices[list->count++] = device_retain(device);
    device->info = *info;
    device->driver = &hollow_driver;
    (void)snprintf(device->info.id, sizeof device->info.id, "%s:%d", device->driver->name, number);
    return device_set_limit(device, UINT64_MAX, error);
}

static bool ask_driver(const Driver *driver, DeviceInfo *found, int capacity, int *count, Error *error) {
    if (driver->is_immediate) {
        process_watch_forks();
        return driver->list(found, capacity, count, error);
    }
    if (!process_check(error))
        return false;
    process_begin_driver_start();
    signals_remember();
    const bool has_all = driver->list(found, capacity, count, error);
    signals_restore();
    process_end_driver_start(*count > 0);
    return has_all;
}

static bool has_backend(const DeviceList *list, Backend backend) {
    for (int i = 0; i < list->count; i++) {
        if (list->devices[i]->info.backend == backend)
            return true;
    }
    return false;
}

static bool add_backend(DeviceList *list, Backend backend, Error *error) {
    const int known = list->count;
    uint64_t limit = 0;
    if (has_backend(list, backend))
        return true;
    if (!read_memory_limit(&limit, error))
        return false;
    DeviceInfo *found = malloc(MAX_DEVICES * sizeof *found);
    if (!found)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to list devices");
    int count = 0;
    list->missing[backend][0] = '\0';
    if (!ask_driver(driver_for(backend), found, MAX_DEVICES - known, &count, error))
        (void)snprintf(list->missing[backend], sizeof list->missing[backend], "%.1023s", error->message);

    bool ok = true;
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int i = 0; ok && i < count; i++) {
            if (found[i].kind == (DeviceKind)kind &&
                (!found[i].needs_warm_cache || disk_cache_has_tagged_entry()))
                ok = add_device(list, &found[i], list->count - known + 1, limit, error);
        }
    }
    free(found);
    while (!ok && list->count > known)
        device_release(list->devices[--list->count]);
    list->is_tried[backend] = ok;
    return ok;
}

bool device_list_load(DeviceList *list, Error *error) {
    for (Backend backend = 0; backend < BACKEND_COUNT; backend++) {
        if (!add_backend(list, backend, error))
            return false;
    }
    return true;
}

/* The lower, the better. */
static int rank_of(Backend backend, bool is_gpu) {
    return (is_gpu ? 0 : BACKEND_COUNT) + (int)backend;
}

/* One that can build no new kernel comes after all that can. */
static int rank_of_device(const Device *device) {
    return device->info.needs_warm_cache ? 2 * BACKEND_COUNT
                                         : rank_of(device->info.backend, device->info.kind == DEVICE_GPU);
}

int device_list_rank(const DeviceList *list, Device *ranked[MAX_DEVICES]) {
    int count = 0;
    for (int rank = 0; rank <= 2 * BACKEND_COUNT; rank++) {
        for (int i = 0; i < list->count; i++) {
            if (rank_of_device(list->devices[i]) == rank && !device_is_group(list->devices[i]))
                ranked[count++] = list->devices[i];
        }
    }
    return count;
}

static Device *best_match(const DeviceList *list, const char *which) {
    Device *best = NULL;
    for (int i = 0; i < list->count; i++) {
        Device *device = list->devices[i];
        if (device_is_group(device) && (!which || strcmp(which, device->info.id) != 0))
            continue;
        const bool matches = !which || strcmp(which, device->info.id) == 0 ||
                             strcmp(which, device->driver->name) == 0 ||
                             strcmp(which, device_kind_name(device->info.kind)) == 0;
        if (matches && (!best || rank_of_device(device) < rank_of_device(best)))
            best = device;
    }
    return best;
}

/* Whether the back end might have a match of that rank. */
static bool may_match(Backend backend, bool is_gpu, const char *which) {
    const Driver *driver = driver_for(backend);
    if (which && strncmp(which, driver->name, strlen(driver->name)) == 0)
        return true;
    const bool is_wanted = !which || strcmp(which, device_kind_name(is_gpu ? DEVICE_GPU : DEVICE_CPU)) == 0;
    return is_wanted && (!is_gpu || (driver->may_have_gpu && driver->may_have_gpu()));
}

/* A driver that found nothing earlier may only have been short of memory, so before giving up, it is asked
 * again. */
bool device_list_find(DeviceList *list, const char *which, Device **found, Error *error) {
    *found = best_match(list, which);
    if (*found && device_is_group(*found))
        return true;
    for (int rank = 0; rank < (*found ? rank_of_device(*found) : 2 * BACKEND_COUNT); rank++) {
        const Backend backend = (Backend)(rank % BACKEND_COUNT);
        if (list->is_tried[backend] || !may_match(backend, rank < BACKEND_COUNT, which))
            continue;
        if (!add_backend(list, backend, error))
            return false;
        *found = best_match(list, which);
    }
    if (!*found && !device_list_load(list, error))
        return false;
    *found = best_match(list, which);
    return true;
}

void device_list_close(DeviceList *list) {
    for (int i = 0; i < list->count; i++) {
        interrupter_end(&list->devices[i]->interrupter);
        device_report_uncollected(list->devices[i]);
        device_release(list->devices[i]);
    }
    list->count = 0;
}
