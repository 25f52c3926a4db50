/* The sort has a form for GPUs and one for CPUs. sort.c chooses between them, and both launch through
 * stage.c. */
#ifndef LUA_GPU_ALGORITHMS_SORT_FORMS_H
#define LUA_GPU_ALGORITHMS_SORT_FORMS_H

#include "algorithms/sort/sort.h"

enum { SORT_GPU_THREADS = 256, SORT_MAX_STAGE_NUMBERS = 5 };

/* One launch. Its kernel takes the SORT_PARAMETERS of kernels/library/sort_key.cl, and then the stage's
 * numbers.
 */
typedef struct SortStage {
    const char *name;        /* in a profile, after "sort" or "argsort" */
    const char *file;        /* in kernels/ */
    const char *definitions; /* lines to put before it */
    int64_t blocks;
    int threads;
    int64_t bytes_per_element; /* read plus written, for a profile */
    int number_count;
    int64_t numbers[SORT_MAX_STAGE_NUMBERS];
} SortStage;

bool sort_launch(const Sort *sort, const SortStage *stage, Error *error);
/* Builds the stage's kernel, and clears `*fits` if that takes fewer threads than the stage has. */
bool sort_try_stage(Device *device, const SortPlan *plan, const SortStage *stage, bool *fits, Error *error);

/* These fill in the rest of a plan that has its request and sizes. */
void sort_cpu_plan(SortPlan *plan, const DeviceInfo *device);
void sort_gpu_plan(SortPlan *plan, const DeviceInfo *device);

/* sort_try_stage, for each that the plan has. */
bool sort_gpu_try(Device *device, const SortPlan *plan, bool *fits, Error *error);

bool sort_cpu_run(const Sort *sort, Error *error);
bool sort_gpu_run(const Sort *sort, Error *error);

#endif
