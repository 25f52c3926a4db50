/* The seam to a tuned library for matrix products. Like a driver, each is mechanism only. */
#ifndef LUA_GPU_DRIVER_BLAS_BLAS_H
#define LUA_GPU_DRIVER_BLAS_BLAS_H

#include "base/dtype.h"
#include "driver/driver.h"

/* Row-major, or column-major if it is transposed. Numbers count elements. */
typedef struct BlasMatrix {
    DriverMemory *memory;
    int64_t offset;
    int64_t pitch;  /* from one row, or column, to the next; it fits an int */
    int64_t stride; /* from one matrix of a stack to the next; it is not negative, but may be 0 */
    int64_t extent; /* from the first element of the stack to past the last */
    bool is_transposed;
} BlasMatrix;

/* `count` products, in each of which `a` is rows x depth, and `b` is depth x columns. The result is row-major
 * from the start of its memory, with no gaps, and may hold anything beforehand. No size is 0. */
typedef struct BlasProduct {
    DType dtype;      /* of both factors. Halves give float32. */
    bool allows_tf32; /* which only floats of 32 bits do */
    int rows, columns, depth, count;
    BlasMatrix a, b;
    DriverMemory *result;
} BlasProduct;

/* Of a factor's elements. */
static inline size_t blas_bytes(const BlasProduct *product, int64_t elements) {
    return (size_t)elements * (size_t)dtype_table[product->dtype].size;
}

/* The elements in one matrix of the result. */
static inline int64_t blas_area(const BlasProduct *product) {
    return (int64_t)product->rows * product->columns;
}

typedef struct BlasLibrary {
    const char *key;       /* its value of LUA_GPU_BLAS */
    const char *label;     /* in profiles */
    Backend backend;       /* on all of whose devices it works */
    DeviceKind kind;       /* of those on which it is worth using */
    double least_work;     /* the products of elements below which it is not */
    bool has_batches;      /* a stack is one call, and so counts as a whole towards that */
    bool has_halves;       /* on some devices at least */
    int64_t most_elements; /* that it can address in one memory object */
    size_t session_size;

    /* The session is zeroed memory of that size, for one context. With `is_chosen`, a slow build is accepted
     * too. */
    bool (*open)(void *session, DriverContext *context, const DeviceInfo *info, bool is_chosen, Error *error);
    /* This may be NULL. */
    void (*close)(void *session, DriverContext *context);
    /* This runs in order with the driver's other work, as one piece for its timers. It may wait. */
    bool (*multiply)(void *session, DriverContext *context, const BlasProduct *product, Error *error);
} BlasLibrary;

extern const BlasLibrary cublas_library, clblast_library, opencl_cblas_library, native_cblas_library;

#endif
