/* The devices of all back ends, as one Lua state has found them. */
#ifndef LUA_GPU_RUNTIME_DEVICE_LIST_H
#define LUA_GPU_RUNTIME_DEVICE_LIST_H

#include "runtime/device.h"

enum { MAX_DEVICES = 64 };

typedef struct DeviceList {
    Device *devices[MAX_DEVICES]; /* in the order of finding; the list holds a reference to each */
    int count;
    char missing[BACKEND_COUNT][1024]; /* why a back end has no device, or left one out; else empty */
    bool is_tried[BACKEND_COUNT];
    InterruptSource interrupts; /* for the devices that are listed from now on */
} DeviceList;

/* Adds the devices of each back end that has none in the list, which starts zeroed. Finding no device is not
 * a failure. Reads LUA_GPU_MEMORY_LIMIT, LUA_GPU_BLAS, LUA_GPU_FFT, LUA_GPU_SOLVER, and LUA_GPU_FLOAT64,
 * which makes every device one without doubles when it is "off". */
bool device_list_load(DeviceList *list, Error *error);
/* Finds the best device with this id, back end or kind, or the best of all for NULL. It starts no driver that
 * could not have a better one. If none matches, `*found` is NULL, and all have been tried. */
bool device_list_find(DeviceList *list, const char *which, Device **found, Error *error);
/* Adds a group, which is only ever found by its id. */
bool device_list_add_group(DeviceList *list, const DeviceInfo *info, Device **added, Error *error);
/* Puts the devices other than groups in `ranked`, best first, and gives their number. */
int device_list_rank(const DeviceList *list, Device *ranked[MAX_DEVICES]);
/* Waits for queued work, and prints an error that nothing collected. */
void device_list_close(DeviceList *list);

#endif
