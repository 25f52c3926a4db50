/* The part of CBLAS that we use, with 32-bit integers, and what OpenBLAS tells of its own build. */
#ifndef LUA_GPU_DRIVER_BLAS_CBLAS_API_H
#define LUA_GPU_DRIVER_BLAS_CBLAS_API_H

#include "os/library.h"

/* clang-format off */
#define CBLAS_CONSTANTS(X)  \
    X(CblasRowMajor, 101)   \
    X(CblasNoTrans, 111)    \
    X(CblasTrans, 112)

#define CBLAS_FUNCTIONS(X)                                                                                   \
    X(void, cblas_sgemm, (int, int, int, int, int, int, float, const float *, int, const float *, int,       \
                          float, float *, int))                                                              \
    X(void, cblas_dgemm, (int, int, int, int, int, int, double, const double *, int, const double *, int,    \
                          double, double *, int))

#define OPENBLAS_FUNCTIONS(X)                   \
    X(char *, openblas_get_config, (void))      \
    X(char *, openblas_get_corename, (void))    \
    X(int, openblas_get_num_threads, (void))
/* clang-format on */

enum { CBLAS_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct CblasApi {
    CBLAS_FUNCTIONS(LIBRARY_MEMBER)
} CblasApi;

typedef struct OpenblasApi {
    OPENBLAS_FUNCTIONS(LIBRARY_MEMBER)
} OpenblasApi;

#endif
