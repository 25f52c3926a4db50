/* Stable sorting along the last dimension. A plan names the scratch memory, so that its caller can allocate
 * it.
 */
#ifndef LUA_GPU_ALGORITHMS_SORT_SORT_H
#define LUA_GPU_ALGORITHMS_SORT_SORT_H

#include "compiler/compile.h"
#include "exec/array.h"

typedef struct SortRequest {
    bool descending;
    bool gives_positions; /* argsort */
    Schedule schedule;
} SortRequest;

typedef enum SortScratch {
    SORT_VALUES, /* for argsort: sort has its result in their place */
    SORT_SPARE_VALUES,
    SORT_SPARE_POSITIONS,
    SORT_TABLES,
    SORT_SCRATCH_COUNT
} SortScratch;

typedef struct SortPlan {
    SortRequest request;
    int element_size;
    int64_t rows, length;
    int64_t chunks;        /* into which the work is cut: see each form */
    int buckets, bin_bits; /* of the CPU form; 0 for short rows */
    int64_t scratch_bytes[SORT_SCRATCH_COUNT];
} SortPlan;

typedef struct Sort {
    SortPlan plan;
    const Array *source;                 /* contiguous */
    Array *result;                       /* new, of the same shape */
    Buffer *scratch[SORT_SCRATCH_COUNT]; /* NULL where the plan asks for no bytes */
} Sort;

/* The layout is not empty. This may build the kernels, and fails if the rows are too long. */
bool sort_plan(Device *device, const Array *layout, SortRequest request, SortPlan *plan, Error *error);
/* Only queues the work. The scratch memory may be freed at once. */
bool sort_run(const Sort *sort, Error *error);

#endif
