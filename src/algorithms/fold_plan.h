/* How a reduction or a scan is cut into chunks. That depends on the shape and the kind of device alone, so a
 * float result is the same from run to run, whatever the strides, and fused or not. */
#ifndef LUA_GPU_ALGORITHMS_FOLD_PLAN_H
#define LUA_GPU_ALGORITHMS_FOLD_PLAN_H

#include "exec/array.h"

typedef struct FoldPlan {
    int first, end;              /* the dimensions that are folded */
    int64_t outer, along, inner; /* the elements before, in and after them */
    int threads;                 /* in a block, which takes a chunk; 0 if each thread takes its own */
    int rounds;                  /* elements for each thread */
    int64_t chunks;              /* in each line */
} FoldPlan;

typedef struct FoldKind {
    bool is_for_cpu, commutes, scans;
    const Device *device;
} FoldKind;

/* The array is not empty. */
FoldPlan fold_plan(const Array *array, int first, int end, FoldKind kind);
/* For a reduction of everything: the dimension from which its first level folds. */
int fold_first_dimension(const Array *array, FoldKind kind);

#endif
