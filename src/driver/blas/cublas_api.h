/* The part of cuBLAS that we use, all of which version 11 has. */
#ifndef LUA_GPU_DRIVER_BLAS_CUBLAS_API_H
#define LUA_GPU_DRIVER_BLAS_CUBLAS_API_H

#include "os/library.h"

/* clang-format off */
#define CUBLAS_CONSTANTS(X)                 \
    X(CUBLAS_STATUS_SUCCESS, 0)             \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)        \
    X(CUBLAS_OP_N, 0)                       \
    X(CUBLAS_OP_T, 1)                       \
    X(CUDA_R_32F, 0)                        \
    X(CUDA_R_16F, 2)                        \
    X(CUDA_R_16BF, 14)                      \
    X(CUBLAS_COMPUTE_32F, 68)               \
    X(CUBLAS_GEMM_DEFAULT, -1)              \
    X(CUBLAS_DEFAULT_MATH, 0)               \
    X(CUBLAS_TF32_TENSOR_OP_MATH, 3)

/* A handle and a stream are each a `void *`. */
#define CUBLAS_FUNCTIONS(X)                                                                                  \
    X(int, cublasCreate_v2, (void **))                                                                       \
    X(int, cublasDestroy_v2, (void *))                                                                       \
    X(int, cublasSetStream_v2, (void *, void *))                                                             \
    X(int, cublasSetMathMode, (void *, int))                                                                 \
    X(int, cublasSgemm_v2, (void *, int, int, int, int, int, const float *, const float *, int,              \
                            const float *, int, const float *, float *, int))                                \
    X(int, cublasDgemm_v2, (void *, int, int, int, int, int, const double *, const double *, int,            \
                            const double *, int, const double *, double *, int))                             \
    X(int, cublasGemmEx, (void *, int, int, int, int, int, const void *, const void *, int, int,             \
                          const void *, int, int, const void *, void *, int, int, int, int))                 \
    X(int, cublasGemmStridedBatchedEx, (void *, int, int, int, int, int, const void *, const void *, int,    \
                                        int, long long, const void *, int, int, long long, const void *,     \
                                        void *, int, int, long long, int, int, int))                         \
    X(int, cublasSgemmStridedBatched, (void *, int, int, int, int, int, const float *, const float *, int,   \
                                       long long, const float *, int, long long, const float *, float *,     \
                                       int, long long, int))                                                 \
    X(int, cublasDgemmStridedBatched, (void *, int, int, int, int, int, const double *, const double *, int, \
                                       long long, const double *, int, long long, const double *, double *,  \
                                       int, long long, int))
/* clang-format on */

enum { CUBLAS_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct CublasApi {
    CUBLAS_FUNCTIONS(LIBRARY_MEMBER)
} CublasApi;

#endif
