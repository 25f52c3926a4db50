/* The OpenCL driver, and what its files share. */
#ifndef LUA_GPU_DRIVER_OPENCL_OPENCL_H
#define LUA_GPU_DRIVER_OPENCL_OPENCL_H

#include "driver/driver.h"
#include "driver/opencl/opencl_api.h"

#include <stdatomic.h>

typedef struct OpenclContext {
    void *device, *context;
    void *queue; /* one of the next two; the other is idle */
    void *plain_queue, *timed_queue;
    void **event;      /* where the next piece of work leaves its event, or NULL */
    void **last_event; /* likewise, for the last command of work that has several */
    void *marker;      /* the event behind the work that `is_idle` last asked for, or NULL */
    bool is_cpu, is_pocl, exact_divide;
    atomic_bool has_library_to_load; /* a newer PoCL, until its first build from source */
    size_t uncounted_bytes;          /* allocated since the host last had memory to spare */
    char *record_room;               /* host memory that holds the FailureArea of a CPU */
    unsigned launches;
    uint64_t deallocations; /* after one, a new memory object may have an old one's address */
} OpenclContext;

static inline OpenclContext *opencl_context(DriverContext *context) {
    return (OpenclContext *)context;
}

static inline void opencl_deallocate(DriverContext *context, DriverMemory *memory) {
    opencl_context(context)->deallocations++;
    (void)opencl_api.clReleaseMemObject(memory);
}

bool opencl_may_have_gpu(void);
bool opencl_list(DeviceInfo *devices, int capacity, int *count, Error *error);

const char *opencl_options(DriverContext *context, bool fast);
bool opencl_build(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                  DriverKernel **result, int *max_block, Error *error);
bool opencl_find(DriverContext *context, DriverKernel *whole, const char *entry, DriverKernel **result,
                 int *max_block, Error *error);
void opencl_rehearse(DriverContext *context, DriverKernel *kernel, const Rehearsal *rehearsal);
void *opencl_save(DriverContext *context, DriverKernel *kernel, size_t *size);
void opencl_unload(DriverContext *context, DriverKernel *kernel);
bool opencl_launch(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                   const DriverArgument *arguments, int argument_count, Error *error);

typedef struct HostRun {
    bool has_started; /* so the kernel may have written, even if the run has failed */
    Nanoseconds duration;
} HostRun;

/* Launches and waits. Each argument's `memory` is an address of the host's. Timing must be on. */
bool opencl_run_on_host_memory(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                               const DriverArgument *arguments, int argument_count, HostRun *run,
                               Error *error);
/* Whether such memory is used where it lies, however it is aligned. */
bool opencl_shares_any_address(DriverContext *context);

bool opencl_set_timing(DriverContext *context, bool is_on, Error *error);
bool opencl_start_timer(DriverContext *context, DriverTimer *timer, Error *error);
void opencl_stop_timer(DriverContext *context, DriverTimer *timer);
bool opencl_read_timer(DriverContext *context, const DriverTimer *origin, const DriverTimer *timer,
                       Nanoseconds *start, Nanoseconds *duration);
void opencl_drop_timer(DriverContext *context, DriverTimer *timer);

bool opencl_is_pocl(const DeviceInfo *info);
/* Comes before PoCL starts its threads, too. */
bool opencl_check_pocl_memory(Error *error);
/* Whether the allocation that was just made leaves enough of the host's memory to go on building kernels. */
bool opencl_spares_compiler(OpenclContext *self, size_t bytes);
bool opencl_can_save(const OpenclContext *self);
bool opencl_check_compiler(DriverContext *context, Error *error);
/* PoCL does not say when a build has failed for this reason. To ask beforehand would be too strict: what is
 * in a read-only cache still loads. */
bool opencl_check_pocl_folder(Error *error);

/* Gives the driver's own program object, or NULL. */
void *opencl_build_program(DriverContext *context, const DriverSource *source, const unsigned char *binary,
                           size_t binary_size, Error *error);
/* The program has just been built from `source`. */
bool opencl_read_signatures(DriverContext *context, const char *source, void *program, Signatures *signatures,
                            Error *error);

#endif
