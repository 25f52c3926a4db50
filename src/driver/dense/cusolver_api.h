/* The part of cuSOLVER that we use, all of which CUDA 11 has. */
#ifndef LUA_GPU_DRIVER_DENSE_CUSOLVER_API_H
#define LUA_GPU_DRIVER_DENSE_CUSOLVER_API_H

#include "os/library.h"

/* clang-format off */
#define CUSOLVER_CONSTANTS(X)           \
    X(CUSOLVER_STATUS_SUCCESS, 0)       \
    X(CUSOLVER_STATUS_ALLOC_FAILED, 2)  \
    X(CUSOLVER_EIG_MODE_NOVECTOR, 0)    \
    X(CUSOLVER_EIG_MODE_VECTOR, 1)      \
    X(CUBLAS_FILL_MODE_LOWER, 0)

/* A handle and a stream are each a `void *`. So is an array of floats, so that both precisions have one kind
 * of table. */
#define CUSOLVER_ROUTINES(X, p)                                                                              \
    X(int, p##getrf_bufferSize, (void *, int, int, void *, int, int *))                                      \
    X(int, p##getrf, (void *, int, int, void *, int, void *, int *, int *))                                  \
    X(int, p##getrs, (void *, int, int, int, const void *, int, const int *, void *, int, int *))            \
    X(int, p##potrf_bufferSize, (void *, int, int, void *, int, int *))                                      \
    X(int, p##potrf, (void *, int, int, void *, int, void *, int, int *))                                    \
    X(int, p##geqrf_bufferSize, (void *, int, int, void *, int, int *))                                      \
    X(int, p##geqrf, (void *, int, int, void *, int, void *, void *, int, int *))                            \
    X(int, p##orgqr_bufferSize, (void *, int, int, int, const void *, int, const void *, int *))             \
    X(int, p##orgqr, (void *, int, int, int, void *, int, const void *, void *, int, int *))                 \
    X(int, p##gesvd_bufferSize, (void *, int, int, int *))                                                   \
    X(int, p##gesvd, (void *, signed char, signed char, int, int, void *, int, void *, void *, int, void *,  \
                      int, void *, int, void *, int *))                                                      \
    X(int, p##syevd_bufferSize, (void *, int, int, int, const void *, int, const void *, int *))             \
    X(int, p##syevd, (void *, int, int, int, void *, int, void *, void *, int, int *))

#define CUSOLVER_FUNCTIONS(X)                       \
    CUSOLVER_ROUTINES(X, cusolverDnS)               \
    CUSOLVER_ROUTINES(X, cusolverDnD)               \
    X(int, cusolverDnCreate, (void **))             \
    X(int, cusolverDnDestroy, (void *))             \
    X(int, cusolverDnSetStream, (void *, void *))
/* clang-format on */

enum { CUSOLVER_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct CusolverRoutines {
    CUSOLVER_ROUTINES(LIBRARY_MEMBER, )
} CusolverRoutines;

typedef struct CusolverApi {
    CusolverRoutines of[2]; /* floats and doubles */
    int (*cusolverDnCreate)(void **);
    int (*cusolverDnDestroy)(void *);
    int (*cusolverDnSetStream)(void *, void *);
} CusolverApi;

#endif
