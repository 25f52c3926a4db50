/* The CUDA driver's table and contexts. */
#include "driver/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

static bool cuda_finish(DriverContext *context, Error *error) {
    const CudaContext *self = cuda_context(context);
    return cuda_enter(self, error) &&
           cuda_leave(cuda_api.cuStreamSynchronize(self->stream), "finish queued work", error);
}

static bool cuda_is_idle(DriverContext *context, bool has_new_work) {
    (void)has_new_work;
    const CudaContext *self = cuda_context(context);
    Error ignored;
    if (!cuda_enter(self, &ignored))
        return true;
    const bool is_idle = cuda_api.cuStreamQuery(self->stream) != CUDA_ERROR_NOT_READY;
    (void)cuda_leave(CUDA_SUCCESS, "ask for queued work", &ignored);
    return is_idle;
}

/* The primary context is shared with the host program and with other Lua states, so it is never reset.
 * Failures do not matter here: the device may be lost, or the driver already shut down. */
static void cuda_close(DriverContext *context) {
    CudaContext *self = cuda_context(context);
    Error ignored;
    if (self->stream && cuda_enter(self, &ignored)) {
        (void)cuda_api.cuStreamSynchronize(self->stream);
        cuda_drop_stages(self);
        if (self->stop_flag)
            (void)cuda_api.cuMemFreeHost(self->stop_flag);
        (void)cuda_leave(cuda_api.cuStreamDestroy_v2(self->stream), "close the device", &ignored);
    }
    if (self->context)
        (void)cuda_api.cuDevicePrimaryCtxRelease_v2(self->device);
    free(self);
}

/* All of our work goes to the one stream, which need not wait for what the host program puts on stream 0. */
static bool start(CudaContext *self, Error *error) {
    void *context = NULL, *stream = NULL;
    if (!cuda_find_compiler(self->device, &self->nvrtc, error) ||
        !cuda_check(cuda_api.cuDevicePrimaryCtxRetain(&context, self->device), "open the device", error))
        return false;
    self->context = context;
    if (!cuda_enter(self, error) ||
        !cuda_leave(cuda_api.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "open the device", error))
        return false;
    self->stream = stream;
    (void)snprintf(self->options, sizeof self->options, "NVRTC %d.%d, %s %d",
                   CUDA_VERSION_PARTS(self->nvrtc.version), self->nvrtc.makes_machine_code ? "CUBIN" : "PTX",
                   self->nvrtc.architecture);
    return true;
}

static bool cuda_open(const DeviceInfo *info, DriverContext **context, Error *error) {
    CudaContext *self = calloc(1, sizeof *self);
    if (!self)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to open %s", info->id);
    self->device = (int)(uintptr_t)info->handle;
    if (!start(self, error)) {
        cuda_close((DriverContext *)self);
        return false;
    }
    *context = (DriverContext *)self;
    return true;
}

static bool cuda_may_have_gpu(void) {
    return true;
}

const Driver cuda_driver = {
    .name = "cuda",
    .source_extension = "cu",
    .empty_source = "extern \"C\" __global__ void lua_empty() {}",
    .naming_rule = "A kernel keeps its name only if it is declared extern \"C\" __global__",
    .max_pattern_size = 4,
    .build_threads = BUILDS_ANYWHERE_ONCE_WARM,
    .may_have_gpu = cuda_may_have_gpu,
    .list = cuda_list,
    .open = cuda_open,
    .close = cuda_close,
    .finish = cuda_finish,
    .is_idle = cuda_is_idle,
    .allocate = cuda_allocate,
    .allocate_record = cuda_allocate_record,
    .deallocate = cuda_deallocate,
    .allocate_host = cuda_allocate_host,
    .deallocate_host = cuda_deallocate_host,
    .write = cuda_write,
    .read = cuda_read,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .options = cuda_options,
    .build = cuda_build,
    .find = cuda_find,
    .save = cuda_save,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .start_timer = cuda_start_timer,
    .stop_timer = cuda_stop_timer,
    .read_timer = cuda_read_timer,
    .drop_timer = cuda_drop_timer,
};
