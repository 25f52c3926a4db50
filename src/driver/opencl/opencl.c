/* The OpenCL driver's table, contexts and memory. */
#include "driver/opencl/opencl.h"

#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

static void drop_marker(OpenclContext *self) {
    if (self->marker)
        (void)opencl_api.clReleaseEvent(self->marker);
    self->marker = NULL;
}

static void opencl_close(DriverContext *context) {
    OpenclContext *self = opencl_context(context);
    drop_marker(self);
    if (self->queue) {
        (void)opencl_api.clFinish(self->queue);
        (void)opencl_api.clReleaseCommandQueue(self->plain_queue);
    }
    if (self->timed_queue)
        (void)opencl_api.clReleaseCommandQueue(self->timed_queue);
    if (self->context)
        (void)opencl_api.clReleaseContext(self->context);
    free(self->record_room);
    free(self);
}

static bool opencl_open(const DeviceInfo *info, DriverContext **context, Error *error) {
    OpenclContext *self = calloc(1, sizeof *self);
    if (!self)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to open %s", info->id);
    self->device = info->handle;
    self->is_cpu = info->kind == DEVICE_CPU;
    self->is_pocl = opencl_is_pocl(info);
    self->has_library_to_load = self->is_pocl && !strstr(info->version, "PoCL 3.");
    self->exact_divide = info->target.divides_exactly;

    void *platform = NULL;
    int32_t status =
        opencl_api.clGetDeviceInfo(self->device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    if (status == CL_SUCCESS)
        self->context = opencl_api.clCreateContext(properties, 1, &self->device, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        self->queue = self->plain_queue =
            opencl_api.clCreateCommandQueue(self->context, self->device, 0, &status);
    if (!opencl_check(status, "open the device", error)) {
        opencl_close((DriverContext *)self);
        return false;
    }
    *context = (DriverContext *)self;
    return true;
}

static bool opencl_finish(DriverContext *context, Error *error) {
    return opencl_check(opencl_api.clFinish(opencl_context(context)->queue), "finish queued work", error);
}

/* A driver that cannot be asked is waited for instead, and a failure then shows again at the next wait. */
static bool opencl_is_idle(DriverContext *context, bool has_new_work) {
    OpenclContext *self = opencl_context(context);
    int32_t status = CL_SUCCESS, progress = CL_COMPLETE;
    if (has_new_work || !self->marker) {
        drop_marker(self);
        status = opencl_api.clEnqueueMarkerWithWaitList(self->queue, 0, NULL, &self->marker);
        if (status == CL_SUCCESS)
            status = opencl_api.clFlush(self->queue);
    }
    if (status == CL_SUCCESS)
        status = opencl_api.clGetEventInfo(self->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress,
                                           &progress, NULL);
    if (status != CL_SUCCESS)
        (void)opencl_api.clFinish(self->queue);
    return status != CL_SUCCESS || progress <= CL_COMPLETE;
}

static bool opencl_allocate(DriverContext *context, size_t bytes, DriverMemory **memory, Error *error) {
    OpenclContext *self = opencl_context(context);
    int32_t status = CL_SUCCESS;
    /* Drivers allocate at first use, and PoCL ends the process if it then cannot. So the memory is claimed
     * now, while the caller can still collect and retry. A CPU's is the host's own. */
    const uint64_t flags = CL_MEM_READ_WRITE | (self->is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    void *object = opencl_api.clCreateBuffer(self->context, flags, bytes, NULL, &status);
    if (status == CL_SUCCESS) {
        if (!self->is_cpu)
            status = opencl_api.clEnqueueMigrateMemObjects(
                self->queue, 1, &object, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
        else if (!opencl_spares_compiler(self, bytes))
            status = CL_OUT_OF_HOST_MEMORY;
        if (status != CL_SUCCESS)
            opencl_deallocate(context, object);
    }
    if (status == CL_OUT_OF_RESOURCES)
        status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (!opencl_check(status, "allocate device memory", error))
        return false;
    *memory = object;
    return true;
}

/* A CPU's driver uses a whole page of the host's where it lies. One that took a copy instead would still be
 * right, and only never see the flag. */
static bool opencl_allocate_record(DriverContext *context, DriverMemory **memory, volatile int32_t **flag,
                                   Error *error) {
    OpenclContext *self = opencl_context(context);
    _Static_assert((int)FAILURE_BYTES <= PAGE_BYTES, "one page holds them");
    if (!self->is_cpu)
        return opencl_allocate(context, FAILURE_BYTES, memory, error);
    self->record_room = calloc(2, PAGE_BYTES);
    if (!self->record_room)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to open a device");
    char *page = self->record_room + -(uintptr_t)self->record_room % PAGE_BYTES;
    int32_t status = CL_SUCCESS;
    *memory = opencl_api.clCreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, PAGE_BYTES,
                                        page, &status);
    *flag = (volatile int32_t *)(page + sizeof(FailureArea));
    return opencl_check(status, "allocate device memory", error);
}

static void *opencl_allocate_host(DriverContext *context, size_t bytes) {
    (void)context;
    return malloc(bytes);
}

static void opencl_deallocate_host(DriverContext *context, void *memory) {
    (void)opencl_api.clFinish(opencl_context(context)->queue);
    free(memory);
}

static bool opencl_write(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                         const void *from, Error *error) {
    const OpenclContext *self = opencl_context(context);
    return opencl_check(
        opencl_api.clEnqueueWriteBuffer(self->queue, to, false, offset, bytes, from, 0, NULL, self->event),
        "write to device memory", error);
}

static bool opencl_map(DriverContext *context, DriverMemory *memory, size_t bytes, void **host,
                       Error *error) {
    int32_t status = CL_SUCCESS;
    *host = opencl_api.clEnqueueMapBuffer(opencl_context(context)->queue, memory, true,
                                          CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        memory_prefer_large_pages(*host, bytes);
    return opencl_check(status, "map device memory", error);
}

static bool opencl_unmap(DriverContext *context, DriverMemory *memory, void *host, Error *error) {
    const OpenclContext *self = opencl_context(context);
    return opencl_check(opencl_api.clEnqueueUnmapMemObject(self->queue, memory, host, 0, NULL, self->event),
                        "unmap device memory", error);
}

static bool opencl_read(DriverContext *context, DriverMemory *from, size_t offset, size_t bytes, void *to,
                        Error *error) {
    const OpenclContext *self = opencl_context(context);
    return opencl_check(
        opencl_api.clEnqueueReadBuffer(self->queue, from, false, offset, bytes, to, 0, NULL, self->event),
        "read device memory", error);
}

static bool opencl_copy(DriverContext *context, DriverMemory *to, size_t to_offset, DriverMemory *from,
                        size_t from_offset, size_t bytes, Error *error) {
    const OpenclContext *self = opencl_context(context);
    return opencl_check(opencl_api.clEnqueueCopyBuffer(self->queue, from, to, from_offset, to_offset, bytes,
                                                       0, NULL, self->event),
                        "copy device memory", error);
}

static bool opencl_fill(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                        const void *pattern, size_t pattern_size, Error *error) {
    const OpenclContext *self = opencl_context(context);
    return opencl_check(opencl_api.clEnqueueFillBuffer(self->queue, to, pattern, pattern_size, offset, bytes,
                                                       0, NULL, self->event),
                        "fill device memory", error);
}

const Driver opencl_driver = {
    .name = "opencl",
    .source_extension = "cl",
    .empty_source = "__kernel void lua_empty() {}",
    .max_pattern_size = 8,
    .build_threads = BUILDS_IN_TURN_ONCE_WARM,
    .may_have_gpu = opencl_may_have_gpu,
    .list = opencl_list,
    .open = opencl_open,
    .close = opencl_close,
    .finish = opencl_finish,
    .is_idle = opencl_is_idle,
    .allocate = opencl_allocate,
    .allocate_record = opencl_allocate_record,
    .deallocate = opencl_deallocate,
    .allocate_host = opencl_allocate_host,
    .deallocate_host = opencl_deallocate_host,
    .write = opencl_write,
    .map = opencl_map,
    .unmap = opencl_unmap,
    .read = opencl_read,
    .copy = opencl_copy,
    .fill = opencl_fill,
    .options = opencl_options,
    .check_compiler = opencl_check_compiler,
    .build = opencl_build,
    .rehearse = opencl_rehearse,
    .find = opencl_find,
    .save = opencl_save,
    .unload = opencl_unload,
    .launch = opencl_launch,
    .set_timing = opencl_set_timing,
    .start_timer = opencl_start_timer,
    .stop_timer = opencl_stop_timer,
    .read_timer = opencl_read_timer,
    .drop_timer = opencl_drop_timer,
};
