/* A layer for the OpenCL loader, without which Oclgrind's check of uninitialised values cannot be used.
 *
 * After a store from the host, Oclgrind 21.10 takes only as many bytes of the buffer as were stored to be
 * initialised, now or later; and a new buffer inherits that length from a freed one. So each new buffer is
 * written whole, and so is each that the host has changed. Global memory then always counts as initialised,
 * and what is checked is every private and shared value that reaches memory, an address or a branch. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

static cl_int write_whole(cl_command_queue queue, cl_mem buffer, cl_bool is_new) {
    size_t size = 0;
    cl_int status = below->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    void *bytes = status == CL_SUCCESS ? malloc(size) : NULL;
    if (!bytes)
        return CL_OUT_OF_HOST_MEMORY;
    if (is_new)
        memset(bytes, 0xCD, size);
    else
        status = below->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = below->clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL);
    free(bytes);
    return status;
}

static cl_int after_store(cl_int status, cl_command_queue queue, cl_mem buffer) {
    return status == CL_SUCCESS ? write_whole(queue, buffer, CL_FALSE) : status;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *from, cl_int *status) {
    cl_mem buffer = below->clCreateBuffer(context, flags, size, from, status);
    if (!buffer)
        return NULL;
    cl_device_id device = NULL;
    below->clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, NULL);
    cl_command_queue queue = below->clCreateCommandQueue(context, device, 0, NULL);
    if (!queue || write_whole(queue, buffer, !from) != CL_SUCCESS)
        abort();
    below->clReleaseCommandQueue(queue);
    return buffer;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset, size_t size,
                           const void *from, cl_uint count, const cl_event *after, cl_event *event) {
    return after_store(
        below->clEnqueueWriteBuffer(queue, to, blocks, offset, size, from, count, after, event), queue, to);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem to, const void *pattern, size_t pattern_size,
                          size_t offset, size_t size, cl_uint count, const cl_event *after, cl_event *event) {
    return after_store(
        below->clEnqueueFillBuffer(queue, to, pattern, pattern_size, offset, size, count, after, event),
        queue, to);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, cl_uint count, const cl_event *after,
                          cl_event *event) {
    return after_store(
        below->clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, count, after, event), queue,
        to);
}

static const cl_icd_dispatch *layer_functions(void) {
    static const cl_icd_dispatch ours = {.clCreateBuffer = create_buffer,
                                         .clEnqueueWriteBuffer = write_buffer,
                                         .clEnqueueFillBuffer = fill_buffer,
                                         .clEnqueueCopyBuffer = copy_buffer};
    return &ours;
}
