/* The part of CLBlast's C interface that we use. */
#ifndef LUA_GPU_DRIVER_BLAS_CLBLAST_API_H
#define LUA_GPU_DRIVER_BLAS_CLBLAST_API_H

#include "os/library.h"

#include <stddef.h>

/* clang-format off */
#define CLBLAST_CONSTANTS(X)                \
    X(CLBlastSuccess, 0)                    \
    X(CLBlastTempBufferAllocFailure, -4)    \
    X(CLBlastOpenCLOutOfResources, -5)      \
    X(CLBlastLayoutRowMajor, 101)           \
    X(CLBlastTransposeNo, 111)              \
    X(CLBlastTransposeYes, 112)

/* Every object of OpenCL is a `void *`. A matrix is its memory, an offset and a pitch. */
#define CLBLAST_MATRIX void *, size_t, size_t
#define CLBLAST_FUNCTIONS(X)                                                                                 \
    X(int, CLBlastClearCache, (void))                                                                        \
    X(int, CLBlastSgemm, (int, int, int, size_t, size_t, size_t, float, CLBLAST_MATRIX, CLBLAST_MATRIX,      \
                          float, CLBLAST_MATRIX, void **, void **))                                          \
    X(int, CLBlastDgemm, (int, int, int, size_t, size_t, size_t, double, CLBLAST_MATRIX, CLBLAST_MATRIX,     \
                          double, CLBLAST_MATRIX, void **, void **))
/* clang-format on */

enum { CLBLAST_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct ClblastApi {
    CLBLAST_FUNCTIONS(LIBRARY_MEMBER)
} ClblastApi;

#endif
