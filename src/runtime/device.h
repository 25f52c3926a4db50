/* A device as one Lua state sees it. Nothing here is shared between states, so nothing is locked. */
#ifndef LUA_GPU_RUNTIME_DEVICE_H
#define LUA_GPU_RUNTIME_DEVICE_H

#include "base/error.h"
#include "driver/driver.h"
#include "runtime/blas.h"
#include "runtime/pool.h"
#include "runtime/process.h"
#include "runtime/queue.h"

enum { MAX_DEVICES = 64 };

typedef struct DeviceStats {
    uint64_t launches, compiles, disk_hits, bytes_uploaded, bytes_downloaded;
} DeviceStats;

/* Layers above the runtime read `info`, `stats` and the pool's counters, and leave the rest alone. */
typedef struct Device {
    DeviceInfo info;
    DeviceStats stats;
    Pool pool;

    int references;
    const Driver *driver;
    DriverContext *context; /* NULL until the first use */
    Queue queue;
    struct Buffer *buffers;       /* all that have memory */
    struct Buffer *spare_buffers; /* headers to use again */
    int spare_buffer_count;
    struct Binary *binaries; /* most recently obtained first */
    Blas blas;
    ExitWatch exit_watch;
    struct Profiler *profiler; /* NULL unless a profile is open */
    struct Timing *timing;     /* and NULL until it has work to time */
} Device;

typedef struct DeviceList {
    Device *devices[MAX_DEVICES]; /* best first; the list holds a reference to each */
    int count;
    char missing[BACKEND_COUNT][1024]; /* why a back end has no device, or left one out; else empty */
} DeviceList;

/* Adds the devices of each back end that has none in the list, which starts zeroed. Finding no device is not
 * a failure. Reads LUA_GPU_MEMORY_LIMIT, LUA_GPU_BLAS, and LUA_GPU_FLOAT64, which makes every device one
 * without doubles when it is "off". */
bool device_list_load(DeviceList *list, Error *error);
/* Waits for queued work, and prints an error that nothing collected. */
void device_list_close(DeviceList *list);
/* The best device with this id, back end or kind; or NULL. */
Device *device_list_find(const DeviceList *list, const char *which);

const char *device_kind_name(DeviceKind kind);

static inline Device *device_retain(Device *device) {
    device->references++;
    return device;
}

/* Takes NULL. */
void device_release(Device *device);

bool device_open(Device *device, Error *error);

/* Comes before every use of the driver. */
static inline bool device_ready(Device *device, Error *error) {
    return (device->context && !process_is_forked()) || device_open(device, error);
}

/* Waits for queued work and reports its failure, once. */
bool device_sync(Device *device, Error *error);

/* Gives idle memory back to the driver. */
bool device_trim(Device *device, Error *error);
/* Caps live and idle memory together. Buffers that are already live stay. */
bool device_set_limit(Device *device, uint64_t bytes, Error *error);

#endif
