#include "runtime/device_list.h"

#include "os/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    device->interrupter.source = list->interrupts;
    device->driver = driver_for(info->backend);
    (void)snprintf(device->info.id, sizeof device->info.id, "%s:%d", device->driver->name, number);
    const char *float64 = getenv("LUA_GPU_FLOAT64");
    if (float64 && strcmp(float64, "off") == 0)
        device->info.target.has_float64 = false;
    return blas_configure(&device->blas, info, error) && device_set_limit(device, limit, error);
}

static bool add_backend(DeviceList *list, Backend backend, uint64_t limit, Error *error) {
    DeviceInfo *found = malloc(MAX_DEVICES * sizeof *found);
    if (!found)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to list devices");
    int count = 0;
    list->missing[backend][0] = '\0';
    process_begin_driver_start();
    signals_remember();
    if (!driver_for(backend)->list(found, MAX_DEVICES - list->count, &count, error))
        (void)snprintf(list->missing[backend], sizeof list->missing[backend], "%.1023s", error->message);
    signals_restore();
    process_end_driver_start(count > 0);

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
        if (list->devices[i]->info.backend == backend)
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
        interrupter_end(&list->devices[i]->interrupter);
        device_report_uncollected(list->devices[i]);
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
