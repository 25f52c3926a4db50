/* Matrix products by a device's tuned library, as work in its queue.
 *
 * A library that LUA_GPU_BLAS names does every product that it can, and its failures are errors. Any other is
 * only a way to be faster: if it is absent or fails, the caller's own kernel does the work. */
#ifndef LUA_GPU_RUNTIME_BLAS_H
#define LUA_GPU_RUNTIME_BLAS_H

#include "driver/blas/blas.h"

struct Buffer;
struct Device;

typedef struct Blas {
    const BlasLibrary *library; /* NULL if there is none to try */
    void *session;              /* NULL until the first use */
    bool is_chosen, has_failed;
    bool is_warm[DTYPE_COUNT], refuses[DTYPE_COUNT];
} Blas;

/* Reads LUA_GPU_BLAS, and loads nothing. */
bool blas_configure(Blas *blas, const DeviceInfo *info, Error *error);

/* The library to use for `count` products of floats of these sizes, or NULL. */
bool blas_choose(struct Device *device, int64_t count, int64_t rows, int64_t columns, int64_t depth,
                 const BlasLibrary **library, Error *error);
/* Whether a library would take two factors of this float dtype as they are. */
bool blas_takes(const Blas *blas, DType dtype);
/* By the library that was just chosen, with the rules of launch_enqueue. The product's memory is that of the
 * buffers, of which `result` is new. `*is_done` is false where the library has given up. */
bool blas_multiply(struct Buffer *result, struct Buffer *a, struct Buffer *b, BlasProduct product,
                   bool *is_done, Error *error);

#endif
