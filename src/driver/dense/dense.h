/* What is asked of a library that factors dense matrices: LAPACK on the host, or cuSOLVER on a device. */
#ifndef LUA_GPU_DRIVER_DENSE_DENSE_H
#define LUA_GPU_DRIVER_DENSE_DENSE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* These have LAPACK's meanings. The first operand is an m x n matrix, and the others are listed. */
typedef enum DenseRoutine {
    DENSE_GETRF, /* pivots; m is n */
    DENSE_GETRS, /* pivots, and k right-hand sides; with the option, of the transpose */
    DENSE_POTRF, /* in the lower triangle */
    DENSE_GEQRF, /* tau */
    DENSE_ORGQR, /* tau, for k reflectors */
    DENSE_GESVD, /* s, and with the option k columns of u, and vt; m is at least n, and k is either */
    DENSE_SYEVD, /* w; with the option, the vectors replace the matrix */
} DenseRoutine;

enum { DENSE_OPERANDS = 4 };

/* Each operand is a stack of `count` column-major matrices with no gaps. No size is 0. */
typedef struct DenseTask {
    DenseRoutine routine;
    bool is_double, has_option;
    int64_t count, m, n, k;
} DenseTask;

typedef struct DenseOperand {
    int64_t elements; /* for one matrix; 0 if the routine has no such operand */
    size_t bytes;
    bool is_read, is_written;
} DenseOperand;

DenseOperand dense_operand(const DenseTask *task, int index);
/* The elements of workspace that LAPACK documents as the least. */
int64_t dense_least_work(const DenseTask *task);
/* Fails unless the sizes suit the routine, and 32-bit integers can count all that it needs. LAPACK answers a
 * wrong argument by ending the process, so this comes before any of the others. */
bool dense_check(const DenseTask *task, Error *error);

/* The first matrix for which the routine's `info` is above 0, which ends the work. */
typedef struct DenseFailure {
    int64_t matrix; /* from 1, or 0 if there is none */
    int info;
} DenseFailure;

#endif
