/* The part of OpenCL 1.2 that we use, declared here so that building needs no OpenCL headers. Each list is
 * written once; expand it with a macro of your own. */
#ifndef LUA_GPU_DRIVER_OPENCL_OPENCL_API_H
#define LUA_GPU_DRIVER_OPENCL_OPENCL_API_H

#include "os/library.h"

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define OPENCL_CONSTANTS(X)                         \
    X(CL_PLATFORM_VERSION, 0x0901)                  \
    X(CL_PLATFORM_NAME, 0x0902)                     \
    X(CL_DEVICE_TYPE_CPU, 1 << 1)                   \
    X(CL_DEVICE_TYPE_GPU, 1 << 2)                   \
    X(CL_DEVICE_TYPE, 0x1000)                       \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)          \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)        \
    X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)        \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)         \
    X(CL_DEVICE_MAX_PARAMETER_SIZE, 0x1017)         \
    X(CL_DEVICE_MEM_BASE_ADDR_ALIGN, 0x1019)        \
    X(CL_DEVICE_SINGLE_FP_CONFIG, 0x101B)           \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)            \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)             \
    X(CL_DEVICE_ENDIAN_LITTLE, 0x1026)              \
    X(CL_DEVICE_AVAILABLE, 0x1027)                  \
    X(CL_DEVICE_COMPILER_AVAILABLE, 0x1028)         \
    X(CL_DEVICE_NAME, 0x102B)                       \
    X(CL_DRIVER_VERSION, 0x102D)                    \
    X(CL_DEVICE_VERSION, 0x102F)                    \
    X(CL_DEVICE_EXTENSIONS, 0x1030)                 \
    X(CL_DEVICE_PLATFORM, 0x1031)                   \
    X(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032)           \
    X(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 0x103A)  \
    X(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7)  \
    X(CL_CONTEXT_PLATFORM, 0x1084)                  \
    X(CL_QUEUE_PROFILING_ENABLE, 1 << 1)            \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)    \
    X(CL_COMPLETE, 0)                               \
    X(CL_PROFILING_COMMAND_START, 0x1282)           \
    X(CL_PROFILING_COMMAND_END, 0x1283)             \
    X(CL_MEM_READ_WRITE, 1 << 0)                    \
    X(CL_MEM_USE_HOST_PTR, 1 << 3)                  \
    X(CL_MEM_ALLOC_HOST_PTR, 1 << 4)                \
    X(CL_MEM_COPY_HOST_PTR, 1 << 5)                 \
    X(CL_MAP_READ, 1 << 0)                          \
    X(CL_MAP_WRITE_INVALIDATE_REGION, 1 << 2)       \
    X(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 1 << 1) \
    X(CL_PROGRAM_BINARY_SIZES, 0x1165)              \
    X(CL_PROGRAM_BINARIES, 0x1166)                  \
    X(CL_PROGRAM_BUILD_LOG, 0x1183)                 \
    X(CL_BUFFER_CREATE_TYPE_REGION, 0x1220)         \
    X(CL_KERNEL_FUNCTION_NAME, 0x1190)              \
    X(CL_KERNEL_NUM_ARGS, 0x1191)                   \
    X(CL_KERNEL_ARG_ADDRESS_QUALIFIER, 0x1196)      \
    X(CL_KERNEL_ARG_ACCESS_QUALIFIER, 0x1197)       \
    X(CL_KERNEL_ARG_TYPE_NAME, 0x1198)              \
    X(CL_KERNEL_ARG_ADDRESS_LOCAL, 0x119C)          \
    X(CL_KERNEL_ARG_ADDRESS_PRIVATE, 0x119E)        \
    X(CL_KERNEL_ARG_ACCESS_NONE, 0x11A3)            \
    X(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1)    \
    X(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)             \
    X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)

#define OPENCL_STATUSES(X)                   \
    X(CL_SUCCESS, 0)                         \
    X(CL_DEVICE_NOT_FOUND, -1)               \
    X(CL_DEVICE_NOT_AVAILABLE, -2)           \
    X(CL_COMPILER_NOT_AVAILABLE, -3)         \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)  \
    X(CL_OUT_OF_RESOURCES, -5)               \
    X(CL_OUT_OF_HOST_MEMORY, -6)             \
    X(CL_BUILD_PROGRAM_FAILURE, -11)         \
    X(CL_INVALID_VALUE, -30)                 \
    X(CL_INVALID_COMMAND_QUEUE, -36)         \
    X(CL_INVALID_BINARY, -42)                \
    X(CL_INVALID_BUILD_OPTIONS, -43)         \
    X(CL_INVALID_PROGRAM_EXECUTABLE, -45)    \
    X(CL_INVALID_KERNEL_NAME, -46)           \
    X(CL_INVALID_ARG_VALUE, -50)             \
    X(CL_INVALID_ARG_SIZE, -51)              \
    X(CL_INVALID_KERNEL_ARGS, -52)           \
    X(CL_INVALID_WORK_GROUP_SIZE, -54)       \
    X(CL_INVALID_BUFFER_SIZE, -61)           \
    X(CL_INVALID_GLOBAL_WORK_SIZE, -63)

/* Every object is a `void *`. The wait list and the event, which end each clEnqueue call. */
#define OPENCL_EVENTS uint32_t, void *const *, void **
#define OPENCL_FUNCTIONS(X)                                                                                  \
    X(int32_t, clGetPlatformIDs, (uint32_t, void **, uint32_t *))                                            \
    X(int32_t, clGetPlatformInfo, (void *, uint32_t, size_t, void *, size_t *))                              \
    X(int32_t, clGetDeviceIDs, (void *, uint64_t, uint32_t, void **, uint32_t *))                            \
    X(int32_t, clGetDeviceInfo, (void *, uint32_t, size_t, void *, size_t *))                                \
    X(void *, clCreateContext, (const intptr_t *, uint32_t, void *const *,                                   \
                                void (*)(const char *, const void *, size_t, void *), void *, int32_t *))    \
    X(int32_t, clReleaseContext, (void *))                                                                   \
    X(void *, clCreateCommandQueue, (void *, void *, uint64_t, int32_t *))                                   \
    X(int32_t, clReleaseCommandQueue, (void *))                                                              \
    X(int32_t, clFlush, (void *))                                                                            \
    X(int32_t, clFinish, (void *))                                                                           \
    X(int32_t, clGetEventProfilingInfo, (void *, uint32_t, size_t, void *, size_t *))                        \
    X(int32_t, clEnqueueMarkerWithWaitList, (void *, OPENCL_EVENTS))                                         \
    X(int32_t, clGetEventInfo, (void *, uint32_t, size_t, void *, size_t *))                                 \
    X(int32_t, clReleaseEvent, (void *))                                                                     \
    X(void *, clCreateBuffer, (void *, uint64_t, size_t, void *, int32_t *))                                 \
    X(void *, clCreateSubBuffer, (void *, uint64_t, uint32_t, const void *, int32_t *))                      \
    X(int32_t, clReleaseMemObject, (void *))                                                                 \
    X(int32_t, clEnqueueMigrateMemObjects, (void *, uint32_t, void *const *, uint64_t, OPENCL_EVENTS))       \
    X(int32_t, clEnqueueWriteBuffer, (void *, void *, uint32_t, size_t, size_t, const void *, OPENCL_EVENTS))\
    X(int32_t, clEnqueueReadBuffer, (void *, void *, uint32_t, size_t, size_t, void *, OPENCL_EVENTS))       \
    X(void *, clEnqueueMapBuffer, (void *, void *, uint32_t, uint64_t, size_t, size_t, OPENCL_EVENTS,        \
                                   int32_t *))                                                               \
    X(int32_t, clEnqueueUnmapMemObject, (void *, void *, void *, OPENCL_EVENTS))                             \
    X(int32_t, clEnqueueCopyBuffer, (void *, void *, void *, size_t, size_t, size_t, OPENCL_EVENTS))         \
    X(int32_t, clEnqueueFillBuffer, (void *, void *, const void *, size_t, size_t, size_t, OPENCL_EVENTS))   \
    X(void *, clCreateProgramWithSource, (void *, uint32_t, const char **, const size_t *, int32_t *))       \
    X(void *, clCreateProgramWithBinary, (void *, uint32_t, void *const *, const size_t *,                   \
                                          const unsigned char **, int32_t *, int32_t *))                     \
    X(int32_t, clBuildProgram, (void *, uint32_t, void *const *, const char *, void (*)(void *, void *),     \
                                void *))                                                                     \
    X(int32_t, clGetProgramInfo, (void *, uint32_t, size_t, void *, size_t *))                               \
    X(int32_t, clGetProgramBuildInfo, (void *, void *, uint32_t, size_t, void *, size_t *))                  \
    X(int32_t, clReleaseProgram, (void *))                                                                   \
    X(void *, clCreateKernel, (void *, const char *, int32_t *))                                             \
    X(int32_t, clCreateKernelsInProgram, (void *, uint32_t, void **, uint32_t *))                            \
    X(int32_t, clGetKernelArgInfo, (void *, uint32_t, uint32_t, size_t, void *, size_t *))                   \
    X(int32_t, clGetKernelInfo, (void *, uint32_t, size_t, void *, size_t *))                                \
    X(int32_t, clGetKernelWorkGroupInfo, (void *, void *, uint32_t, size_t, void *, size_t *))               \
    X(int32_t, clSetKernelArg, (void *, uint32_t, size_t, const void *))                                     \
    X(int32_t, clReleaseKernel, (void *))                                                                    \
    X(int32_t, clEnqueueNDRangeKernel, (void *, void *, uint32_t, const size_t *, const size_t *,            \
                                        const size_t *, OPENCL_EVENTS))
/* clang-format on */

enum { OPENCL_CONSTANTS(LIBRARY_ENUMERATOR) OPENCL_STATUSES(LIBRARY_ENUMERATOR) };
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFU

typedef struct OpenclApi {
    OPENCL_FUNCTIONS(LIBRARY_MEMBER)
} OpenclApi;

/* Constant once opencl_load has succeeded. */
extern OpenclApi opencl_api;

/* Calls must not overlap. */
bool opencl_load(Error *error);

void opencl_describe(int32_t status, const char *action, Error *error);

/* Whether a query or a build failed for the moment's sake, and so says nothing of the device or the source.
 */
static inline bool opencl_lacks_resources(int32_t status) {
    return status == CL_OUT_OF_HOST_MEMORY || status == CL_OUT_OF_RESOURCES;
}

/* `action` completes "could not ...". */
static inline bool opencl_check(int32_t status, const char *action, Error *error) {
    if (status != CL_SUCCESS)
        opencl_describe(status, action, error);
    return status == CL_SUCCESS;
}

#endif
