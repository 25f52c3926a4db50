/* The system's LAPACK, on the host's memory. */
#ifndef LUA_GPU_DRIVER_DENSE_LAPACK_H
#define LUA_GPU_DRIVER_DENSE_LAPACK_H

#include "driver/dense/dense.h"
#include "driver/dense/lapack_api.h"

/* Reads LUA_GPU_LAPACK. */
bool lapack_load(LapackApi *api, Error *error);
/* The elements must be finite: some routines never end otherwise. */
bool lapack_run(const LapackApi *api, const DenseTask *task, void *const *operands, DenseFailure *failure,
                Error *error);

#endif
