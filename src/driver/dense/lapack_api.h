/* The part of LAPACK that we use, by its Fortran names and with 32-bit integers. */
#ifndef LUA_GPU_DRIVER_DENSE_LAPACK_API_H
#define LUA_GPU_DRIVER_DENSE_LAPACK_API_H

#include "os/library.h"

#include <stddef.h>

/* An array of floats is a `void *`, so that both precisions have one kind of table. Fortran passes the length
 * of each string after all else. */
/* clang-format off */
#define LAPACK_ROUTINES(X, p)                                                                                \
    X(void, p##getrf_, (const int *, const int *, void *, const int *, int *, int *))                        \
    X(void, p##getrs_, (const char *, const int *, const int *, const void *, const int *, const int *,      \
                        void *, const int *, int *, size_t))                                                 \
    X(void, p##potrf_, (const char *, const int *, void *, const int *, int *, size_t))                      \
    X(void, p##geqrf_, (const int *, const int *, void *, const int *, void *, void *, const int *, int *))  \
    X(void, p##orgqr_, (const int *, const int *, const int *, void *, const int *, const void *, void *,    \
                        const int *, int *))                                                                 \
    X(void, p##gesdd_, (const char *, const int *, const int *, void *, const int *, void *, void *,         \
                        const int *, void *, const int *, void *, const int *, int *, int *, size_t))        \
    X(void, p##syevd_, (const char *, const char *, const int *, void *, const int *, void *, void *,        \
                        const int *, int *, const int *, int *, size_t, size_t))

#define LAPACK_FUNCTIONS(X)                     \
    LAPACK_ROUTINES(X, s)                       \
    LAPACK_ROUTINES(X, d)                       \
    X(void, ilaver_, (int *, int *, int *))
/* clang-format on */

typedef struct LapackRoutines {
    LAPACK_ROUTINES(LIBRARY_MEMBER, )
} LapackRoutines;

typedef struct LapackApi {
    LapackRoutines of[2]; /* floats and doubles */
    void (*ilaver_)(int *, int *, int *);
} LapackApi;

#endif
