/* One step of coarsening by smoothed aggregation. */
#ifndef LUA_GPU_ALGORITHMS_SPARSE_AGGREGATE_H
#define LUA_GPU_ALGORITHMS_SPARSE_AGGREGATE_H

#include "algorithms/sparse/csr.h"

enum { NO_AGGREGATE = -1 };

typedef struct Aggregates {
    const Csr *matrix;
    bool *is_strong; /* for each entry: whether it ties its row to its column */
    int32_t *of_row; /* NO_AGGREGATE for a row with no ties */
    int32_t count;   /* at most half of the rows */
} Aggregates;

/* A row whose weight is 0 has no ties. The caller frees the result either way. */
bool aggregates_find(Aggregates *aggregates, const Csr *matrix, const double *weights, Error *error);
void aggregates_free(Aggregates *aggregates);

/* The matrix that spreads a value for each aggregate over the rows. Unsmoothed, it only copies them. */
bool aggregates_prolongation(const Aggregates *aggregates, bool is_smoothed, Csr *result, Error *error);

#endif
