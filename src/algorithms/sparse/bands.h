/* A square matrix as a few whole diagonals. Its product needs no index for each entry, and reads neighbouring
 * rows from neighbouring memory. */
#ifndef LUA_GPU_ALGORITHMS_SPARSE_BANDS_H
#define LUA_GPU_ALGORITHMS_SPARSE_BANDS_H

#include "algorithms/sparse/csr.h"

enum { MOST_BANDS = 32 };

/* Row i has values[origin + i] in column i + offset, wherever that column is inside the matrix. */
typedef struct Band {
    int32_t offset, origin;
} Band;

typedef struct Bands {
    int count;
    Band items[MOST_BANDS];
    int32_t reach; /* the greatest magnitude of an offset */
    int32_t value_count;
    double *values;
} Bands;

/* Leaves the count at 0 for a matrix that they do not suit. The caller frees `values` either way. */
bool bands_from_csr(Bands *bands, const Csr *matrix, Error *error);

#endif
