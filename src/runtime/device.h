/* runtime/ turns a driver into what the layers above want: counted buffers, cached programs, and a queue that
 * reports a kernel's failure. Each Lua state has its own `Device`, so nothing here is shared or locked.
 *
 * A caller makes buffers with buffer_create and a program with program_obtain, and passes them to
 * launch_enqueue. That only queues the work, so it may release them all at once. A failure inside the kernel
 * comes later, from buffer_read or device_sync. docs/runtime.md gives the modules' order and the reasons. */
#ifndef LUA_GPU_RUNTIME_DEVICE_H
#define LUA_GPU_RUNTIME_DEVICE_H

#include "base/error.h"
#include "driver/driver.h"
#include "os/process.h"
#include "runtime/backlog.h"
#include "runtime/blas.h"
#include "runtime/dense/library.h"
#include "runtime/fft/library.h"
#include "runtime/garbage.h"
#include "runtime/interrupt.h"
#include "runtime/pool.h"
#include "runtime/program/gate.h"
#include "runtime/queue.h"

typedef struct DeviceStats {
    uint64_t launches, compiles, disk_hits, bytes_uploaded, bytes_downloaded;
} DeviceStats;

/* Layers above the runtime read `info`, `stats` and the counters of the pool and the garbage, and leave the
 * rest alone. */
typedef struct Device {
    DeviceInfo info;
    DeviceStats stats;
    Pool pool;
    Garbage garbage;

    int references;
    unsigned forks; /* the process's count when the device was last used */
    const Driver *driver;
    DriverContext *context; /* NULL until the first use */
    Queue queue;
    Backlog backlog;
    Interrupter interrupter;
    struct Buffer *buffers;       /* all that have memory */
    struct Buffer *spare_buffers; /* headers to use again */
    int spare_buffer_count;
    int running_builds;      /* for the backlog */
    struct Binary *binaries; /* most recently obtained first */
    Gate gate;               /* for builds in the background */
    bool has_warm_compiler;
    unsigned saves; /* of binaries to the disk */
    Blas blas;
    FftLibrary fft;
    DenseLibraries dense;
    ExitWatch exit_watch;
    struct Profiler *profiler; /* NULL unless a profile is open */
    struct Timing *timing;     /* and NULL until it has work to time */
} Device;

const char *device_kind_name(DeviceKind kind);

static inline bool device_is_group(const Device *device) {
    return device->driver == &hollow_driver;
}

/* The threads of a library kernel's block: a power of two, lowered to what the device allows. */
static inline int device_block(const Device *device, int wanted) {
    while (wanted > device->info.max_block || (size_t)wanted > device->info.largest.block[0])
        wanted /= 2;
    return wanted;
}

static inline Device *device_retain(Device *device) {
    device->references++;
    return device;
}

/* This does nothing for NULL. */
void device_release(Device *device);

static inline Runner device_runner(const Device *device) {
    return (Runner){.driver = device->driver, .context = device->context, .info = &device->info};
}

bool device_open(Device *device, Error *error);

/* Whether a fork has left the device without its driver's threads. Any call into that driver may hang. */
static inline bool device_is_lost(const Device *device) {
    return process_is_forked() && !device->driver->is_immediate;
}

/* Comes before every use of the driver. */
static inline bool device_ready(Device *device, Error *error) {
    return device->context && device->forks == process_fork_count() ? queue_heed_interrupt(device, error)
                                                                    : device_open(device, error);
}

/* Comes before the driver is given any work but a held launch. */
static inline bool device_flush(Device *device, Error *error) {
    return !device->backlog.first || queue_flush(device, error);
}

/* Waits for queued work and reports its failure, once. */
bool device_sync(Device *device, Error *error);

/* Whether device_sync would return or fail without waiting for queued work. */
bool device_is_idle(Device *device);

/* Does what device_sync does where no call is left to raise the failure, which goes to standard error and
 * fails a stand-alone interpreter. */
void device_report_uncollected(Device *device);
/* Gives idle memory back to the driver. */
bool device_trim(Device *device, Error *error);
/* Caps live and idle memory together. Buffers that are already live stay. */
bool device_set_limit(Device *device, uint64_t bytes, Error *error);

#endif
