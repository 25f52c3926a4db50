/* The native driver runs kernels on the host's own cores, with no vendor's library. It builds their C with
 * the system's compiler, and opens the result as a shared library.
 *
 * A DriverMemory is the address of plain memory. Nothing is queued: all work is done by the time that its
 * call returns, with the calling thread taking part. So there is nothing to wait for at exit, or to lose in a
 * fork. */
#ifndef LUA_GPU_DRIVER_NATIVE_NATIVE_H
#define LUA_GPU_DRIVER_NATIVE_NATIVE_H

#include "driver/driver.h"
#include "driver/native/guest.h"
#include "driver/native/toolchain.h"
#include "driver/native/workers.h"

typedef struct NativeContext {
    Toolchain toolchain;
    Workers *workers;
    FailureArea *failures; /* which the runtime owns, and gives to every kernel */
    Guest *_Atomic guest;  /* NULL until a source needs it; another thread may look at exit */
} NativeContext;

static inline NativeContext *native_context(DriverContext *context) {
    return (NativeContext *)context;
}

/* The host raises it for Ctrl-C. Besides the loops that watch it, it keeps any further work item from
 * starting.
 */
static inline volatile int32_t *native_stop_flag(FailureArea *area) {
    return (volatile int32_t *)(area + 1);
}

/* devices.c */

bool native_list(DeviceInfo *devices, int capacity, int *count, Error *error);
/* Reads LUA_GPU_THREADS, and leaves `threads` as it is if that is not set or not valid. */
bool native_read_threads(int *threads, Error *error);
/* Lowers the device's threads to that many, unless LUA_GPU_THREADS is set. The context is NULL unless it is
 * open. */
void native_limit_threads(DeviceInfo *info, DriverContext *context, int threads);

/* kernel.c */

bool native_build(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                  DriverKernel **result, int *max_block, Error *error);
void *native_save(DriverContext *context, DriverKernel *kernel, size_t *size);
void native_unload(DriverContext *context, DriverKernel *kernel);
bool native_launch(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                   const DriverArgument *arguments, int argument_count, Error *error);

#endif
