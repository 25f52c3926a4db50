/* Sparse matrices on the host, as compressed rows. Positions count from 0, and values are doubles whatever
 * the matrix's dtype. A function that fills a struct takes a zeroed one, which the caller frees either way.
 */
#ifndef LUA_GPU_ALGORITHMS_SPARSE_CSR_H
#define LUA_GPU_ALGORITHMS_SPARSE_CSR_H

#include "base/dtype.h"
#include "base/error.h"

#include <float.h>
#include <stddef.h>

/* This bounds the rows, the columns and the entries alike. */
enum { SPARSE_MAX_SIZE = INT32_MAX - 1 };

/* Entries in any order, all inside the matrix. */
typedef struct Triplets {
    int32_t count;
    int32_t *rows, *columns;
    double *values;
    bool keeps_integers; /* they are all integers, and a sum of them that would be rounded is a failure */
} Triplets;

typedef struct Csr {
    int32_t height, width;
    int32_t *starts; /* of each row's entries, and then their number */
    int32_t *columns;
    double *values;
} Csr;

/* This is calloc, but never gives NULL for a count of 0. */
void *sparse_allocate(int64_t count, size_t size);

static inline bool sparse_fail_for_memory(Error *error) {
    return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a sparse matrix");
}

static inline double sparse_epsilon(DType dtype) {
    return dtype == DTYPE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

/* Gives whether the dtype holds the integer exactly. Either way, `value` then rounds to the nearest. */
bool sparse_convert_integer(int64_t integer, DType dtype, double *value);

/* Takes the dtype's name twice. */
#define SPARSE_LOSES_DIGITS "would lose digits as %s; pass {dtype = \"%s\"} to round"

/* Makes room, and leaves the count at 0. */
bool triplets_create(Triplets *triplets, int32_t capacity, Error *error);
void triplets_free(Triplets *triplets);

static inline int32_t csr_count(const Csr *matrix) {
    return matrix->starts[matrix->height];
}

/* The rows start empty, with room for `capacity` entries in all. */
bool csr_create(Csr *matrix, int32_t height, int32_t width, int32_t capacity, Error *error);
void csr_free(Csr *matrix);

/* Entries of one place add, in their order, and are then rounded to the dtype. Zeros are left out, and each
 * row's columns ascend. */
bool csr_from_triplets(Csr *matrix, int32_t height, int32_t width, const Triplets *triplets, DType dtype,
                       Error *error);
bool csr_transpose(Csr *result, const Csr *matrix, Error *error);
/* Leaves `result` zeroed if it would have over `most` entries. Columns come in no order. */
bool csr_multiply(Csr *result, const Csr *left, const Csr *right, int64_t most, Error *error);
/* The matrix's columns must ascend. */
double csr_element(const Csr *matrix, int32_t row, int32_t column);

#endif
