/* The part of NVRTC that we use, all of which version 11.2 has. */
#ifndef LUA_GPU_DRIVER_CUDA_NVRTC_API_H
#define LUA_GPU_DRIVER_CUDA_NVRTC_API_H

#include "os/library.h"

#include <stddef.h>

/* clang-format off */
#define NVRTC_STATUSES(X)               \
    X(NVRTC_SUCCESS, 0)                 \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)     \
    X(NVRTC_ERROR_COMPILATION, 6)

/* A program is a `void *`. */
#define NVRTC_FUNCTIONS(X)                                                                                   \
    X(int, nvrtcVersion, (int *, int *))                                                                     \
    X(int, nvrtcGetNumSupportedArchs, (int *))                                                               \
    X(int, nvrtcGetSupportedArchs, (int *))                                                                  \
    X(const char *, nvrtcGetErrorString, (int))                                                              \
    X(int, nvrtcCreateProgram, (void **, const char *, const char *, int, const char *const *,               \
                                const char *const *))                                                        \
    X(int, nvrtcDestroyProgram, (void **))                                                                   \
    X(int, nvrtcCompileProgram, (void *, int, const char *const *))                                          \
    X(int, nvrtcGetProgramLogSize, (void *, size_t *))                                                       \
    X(int, nvrtcGetProgramLog, (void *, char *))                                                             \
    X(int, nvrtcGetPTXSize, (void *, size_t *))                                                              \
    X(int, nvrtcGetPTX, (void *, char *))                                                                    \
    X(int, nvrtcGetCUBINSize, (void *, size_t *))                                                            \
    X(int, nvrtcGetCUBIN, (void *, char *))
/* clang-format on */

enum { NVRTC_STATUSES(LIBRARY_ENUMERATOR) };

typedef struct NvrtcApi {
    NVRTC_FUNCTIONS(LIBRARY_MEMBER)
} NvrtcApi;

#endif
