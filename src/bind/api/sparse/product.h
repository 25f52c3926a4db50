/* Launching passes over the rows of a sparse matrix, and over its vectors. */
#ifndef LUA_GPU_BIND_API_SPARSE_PRODUCT_H
#define LUA_GPU_BIND_API_SPARSE_PRODUCT_H

#include "bind/api/sparse/sparse.h"
#include "bind/call/job.h"

enum { SPREAD_MOST_BLOCKS = 1024 };

/* How a pass over rows or elements is spread over blocks. */
typedef struct Spread {
    bool is_for_cpu;
    int64_t count, share, blocks;
    int team; /* threads for each row */
} Spread;

/* `entries` is the count again for a pass without a matrix. The count is above 0. */
Spread spread_plan(const State *state, const Device *device, int64_t count, int64_t entries);
/* Launches a job of kernels/lua/vectors.lua. */
void spread_launch(Job *job, const Spread *spread);
/* Gives a job of kernels/lua/sparse.lua the arrays of the matrix at `index`. */
void sparse_set_matrix(const Job *job, int index);
/* Launches `times_vector` of kernels/lua/sparse.lua for the matrix at `index`. */
void sparse_launch(Job *job, int index);
/* The same for `bands_times_vector`, and a matrix that has bands. */
void sparse_launch_bands(Job *job, int index);

#endif
