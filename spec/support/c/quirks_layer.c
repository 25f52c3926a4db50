/* A layer for the OpenCL loader that gives a driver the habits of others. Each has a variable:
 *
 *   QUIRK_ROUGH      float32 quotients and square roots are not correctly rounded, as on Mesa
 *   QUIRK_NARROW     there are no 64-bit atomics, as on Mesa
 *   QUIRK_NVIDIA     the platform has that name; leave to contract holds across statements; kernels claim a
 *                    limit of 256 threads, and run with more
 *   QUIRK_THREADS=n  kernels claim a limit of n threads, and have it
 *   QUIRK_BLOCK=n    so does the device */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

static size_t number_of(const char *variable) {
    return getenv(variable) ? strtoul(getenv(variable), NULL, 10) : 0;
}

static size_t real_limit(void) {
    return number_of("QUIRK_THREADS") + number_of("QUIRK_BLOCK");
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *to,
                            size_t *used) {
    const cl_int status = below->clGetPlatformInfo(platform, name, size, to, used);
    if (to && name == CL_PLATFORM_NAME && getenv("QUIRK_NVIDIA"))
        (void)snprintf(to, size, "NVIDIA CUDA");
    return status;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *to, size_t *used) {
    const cl_int status = below->clGetDeviceInfo(device, name, size, to, used);
    if (to && name == CL_DEVICE_SINGLE_FP_CONFIG && getenv("QUIRK_ROUGH"))
        *(cl_device_fp_config *)to &= ~(cl_device_fp_config)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (to && name == CL_DEVICE_EXTENSIONS && getenv("QUIRK_NARROW"))
        (void)snprintf(to, size, "cl_khr_fp64");
    if (to && name == CL_DEVICE_MAX_WORK_GROUP_SIZE && getenv("QUIRK_BLOCK"))
        *(size_t *)to = real_limit();
    return status;
}

static cl_int kernel_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                          void *to, size_t *used) {
    const cl_int status = below->clGetKernelWorkGroupInfo(kernel, device, name, size, to, used);
    if (to && name == CL_KERNEL_WORK_GROUP_SIZE && (real_limit() > 0 || getenv("QUIRK_NVIDIA")))
        *(size_t *)to = real_limit() > 0 ? real_limit() : 256;
    return status;
}

/* The module passes one string. */
static cl_program create_program(cl_context context, cl_uint count, const char **texts, const size_t *sizes,
                                 cl_int *status) {
    static const char allows[] = "#pragma OPENCL FP_CONTRACT ON\n";
    if (!getenv("QUIRK_NVIDIA") || strncmp(texts[0], allows, strlen(allows)) != 0)
        return below->clCreateProgramWithSource(context, count, texts, sizes, status);
    const char *parts[] = {"#pragma clang fp contract(fast)\n", texts[0] + strlen(allows)};
    return below->clCreateProgramWithSource(context, 2, parts, NULL, status);
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data) {
    char all[256];
    (void)snprintf(all, sizeof all, "%s%s", options,
                   getenv("QUIRK_ROUGH") ? " -cl-unsafe-math-optimizations" : "");
    return below->clBuildProgram(program, count, devices, all, notify, data);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offsets,
                     const size_t *items, const size_t *block, cl_uint count, const cl_event *after,
                     cl_event *event) {
    if (real_limit() > 0 && block[0] * block[1] * block[2] > real_limit())
        return CL_INVALID_WORK_GROUP_SIZE;
    return below->clEnqueueNDRangeKernel(queue, kernel, axes, offsets, items, block, count, after, event);
}

static const cl_icd_dispatch *layer_functions(void) {
    static const cl_icd_dispatch ours = {.clGetPlatformInfo = platform_info,
                                         .clGetDeviceInfo = device_info,
                                         .clGetKernelWorkGroupInfo = kernel_info,
                                         .clCreateProgramWithSource = create_program,
                                         .clBuildProgram = build_program,
                                         .clEnqueueNDRangeKernel = launch};
    return &ours;
}
