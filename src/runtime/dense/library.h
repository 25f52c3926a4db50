/* Factorizations of a device's matrices, by cuSOLVER where that suits, and else by LAPACK on the host.
 *
 * A library that LUA_GPU_SOLVER names does them all, and its absence is an error. */
#ifndef LUA_GPU_RUNTIME_DENSE_LIBRARY_H
#define LUA_GPU_RUNTIME_DENSE_LIBRARY_H

#include "driver/dense/cusolver.h"
#include "driver/dense/lapack.h"

struct Buffer;
struct Device;

typedef struct DenseLibraries {
    bool allows_lapack, allows_cusolver, is_chosen;
    bool has_lapack, lacks_lapack, lacks_cusolver; /* as far as loading has shown */
    LapackApi lapack;
    Cusolver cusolver;
} DenseLibraries;

/* Reads LUA_GPU_SOLVER, and loads nothing. */
bool dense_configure(DenseLibraries *libraries, const DeviceInfo *info, Error *error);

/* Whether dense_run would find a library for the task. */
bool dense_has_library(struct Device *device, const DenseTask *task, bool *has_library, Error *error);
/* The task has passed dense_check, and each buffer has the size of its operand, or is NULL for none. This
 * waits for the device, and reports a kernel's failure. */
bool dense_run(const DenseTask *task, struct Buffer *const *buffers, DenseFailure *failure, Error *error);

#endif
