/* The part of the CUDA driver API that we use, declared here so that building needs no CUDA headers. Each
 * list is written once; expand it with a macro of your own.
 *
 * Names are the library's literal symbols. A name without its "_v2" still resolves, to a function with 32-bit
 * pointers and sizes, and other "_v2" functions take more arguments than the plain ones: never guess. */
#ifndef LUA_GPU_DRIVER_CUDA_CUDA_API_H
#define LUA_GPU_DRIVER_CUDA_CUDA_API_H

#include "os/library.h"

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define CUDA_CONSTANTS(X)                                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                 \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                       \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                        \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)           \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                 \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20)                         \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)             \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)             \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)    \
    X(CU_COMPUTEMODE_PROHIBITED, 2)                                 \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                   \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)           \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                   \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                        \
    X(CU_STREAM_NON_BLOCKING, 1)                                    \
    X(CU_EVENT_DEFAULT, 0)                                          \
    X(CU_EVENT_DISABLE_TIMING, 2)

#define CUDA_STATUSES(X)                                \
    X(CUDA_SUCCESS, 0)                                  \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                      \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                    \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                      \
    X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                \
    X(CUDA_ERROR_NO_DEVICE, 100)                        \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                \
    X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)           \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)          \
    X(CUDA_ERROR_JIT_COMPILATION_DISABLED, 223)         \
    X(CUDA_ERROR_CONTAINED, 226)                        \
    X(CUDA_ERROR_NOT_READY, 600)                        \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                  \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                   \
    X(CUDA_ERROR_ASSERT, 710)                           \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)             \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)              \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)               \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)            \
    X(CUDA_ERROR_INVALID_PC, 718)                       \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                    \
    X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)               \
    X(CUDA_ERROR_SYSTEM_NOT_READY, 802)                 \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)           \
    X(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)   \
    X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)            \
    X(CUDA_ERROR_EXTERNAL_DEVICE, 911)                  \
    X(CUDA_ERROR_UNKNOWN, 999)

/* Every object is a `void *`, but a device is an `int` and a device address a `uint64_t`. */
#define CUDA_FUNCTIONS(X)                                                                                    \
    X(int, cuInit, (unsigned))                                                                               \
    X(int, cuDriverGetVersion, (int *))                                                                      \
    X(int, cuGetErrorName, (int, const char **))                                                             \
    X(int, cuGetErrorString, (int, const char **))                                                           \
    X(int, cuDeviceGetCount, (int *))                                                                        \
    X(int, cuDeviceGet, (int *, int))                                                                        \
    X(int, cuDeviceGetName, (char *, int, int))                                                              \
    X(int, cuDeviceGetAttribute, (int *, int, int))                                                          \
    X(int, cuDeviceTotalMem_v2, (size_t *, int))                                                             \
    X(int, cuDevicePrimaryCtxRetain, (void **, int))                                                         \
    X(int, cuDevicePrimaryCtxRelease_v2, (int))                                                              \
    X(int, cuCtxPushCurrent_v2, (void *))                                                                    \
    X(int, cuCtxPopCurrent_v2, (void **))                                                                    \
    X(int, cuStreamCreate, (void **, unsigned))                                                              \
    X(int, cuStreamDestroy_v2, (void *))                                                                     \
    X(int, cuStreamQuery, (void *))                                                                          \
    X(int, cuStreamSynchronize, (void *))                                                                    \
    X(int, cuEventCreate, (void **, unsigned))                                                               \
    X(int, cuEventRecord, (void *, void *))                                                                  \
    X(int, cuEventSynchronize, (void *))                                                                     \
    X(int, cuEventElapsedTime, (float *, void *, void *))                                                    \
    X(int, cuEventDestroy_v2, (void *))                                                                      \
    X(int, cuMemAlloc_v2, (uint64_t *, size_t))                                                              \
    X(int, cuMemFree_v2, (uint64_t))                                                                         \
    X(int, cuMemHostAlloc, (void **, size_t, unsigned))                                                      \
    X(int, cuMemFreeHost, (void *))                                                                          \
    X(int, cuMemcpyHtoDAsync_v2, (uint64_t, const void *, size_t, void *))                                   \
    X(int, cuMemcpyDtoHAsync_v2, (void *, uint64_t, size_t, void *))                                         \
    X(int, cuMemcpyDtoDAsync_v2, (uint64_t, uint64_t, size_t, void *))                                       \
    X(int, cuMemsetD8Async, (uint64_t, unsigned char, size_t, void *))                                       \
    X(int, cuMemsetD16Async, (uint64_t, unsigned short, size_t, void *))                                     \
    X(int, cuMemsetD32Async, (uint64_t, unsigned, size_t, void *))                                           \
    X(int, cuModuleLoadDataEx, (void **, const void *, unsigned, int *, void **))                            \
    X(int, cuModuleGetFunction, (void **, void *, const char *))                                             \
    X(int, cuModuleUnload, (void *))                                                                         \
    X(int, cuFuncGetAttribute, (int *, int, void *))                                                         \
    X(int, cuFuncSetAttribute, (void *, int, int))                                                           \
    X(int, cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
                            void *, void **, void **))
/* clang-format on */

enum { CUDA_CONSTANTS(LIBRARY_ENUMERATOR) CUDA_STATUSES(LIBRARY_ENUMERATOR) };

typedef struct CudaApi {
    CUDA_FUNCTIONS(LIBRARY_MEMBER)
} CudaApi;

/* Constant once cuda_start has succeeded. */
extern CudaApi cuda_api;

/* Loads and initialises the driver, and gives the CUDA version that it supports, as 1000 * major + 10 *
 * minor. Calls must not overlap. */
bool cuda_start(int *version, Error *error);

void cuda_describe(int status, const char *action, Error *error);

/* `action` completes "could not ...". */
static inline bool cuda_check(int status, const char *action, Error *error) {
    if (status != CUDA_SUCCESS)
        cuda_describe(status, action, error);
    return status == CUDA_SUCCESS;
}

#endif
