/* Choosing between the two forms of the sort. */
#include "algorithms/sort/forms.h"

#include "algorithms/template.h"

#include <inttypes.h>

/* The kernels count within a row in 32 bits, with room to step past its end. */
#define MAX_LENGTH (INT64_C(1) << 31)

bool sort_plan(Device *device, const Array *layout, SortRequest request, SortPlan *plan, Error *error) {
    const int64_t length = layout->shape[layout->rank - 1];
    if (length > MAX_LENGTH)
        return error_set(error, "cannot sort %" PRId64 " elements in one row: the limit is %" PRId64, length,
                         MAX_LENGTH);
    *plan = (SortPlan){.request = request,
                       .element_size = dtype_table[layout->dtype].size,
                       .rows = array_count(layout) / length,
                       .length = length};
    if (template_gpu_threads(device, request.schedule == SCHEDULE_CPU, INT32_MAX) == SORT_GPU_THREADS) {
        SortPlan for_gpu = *plan;
        sort_gpu_plan(&for_gpu, &device->info);
        bool fits = true;
        if (!device->info.target.rations_registers && !sort_gpu_try(device, &for_gpu, &fits, error))
            return false;
        if (fits) {
            *plan = for_gpu;
            return true;
        }
    }
    /* On a GPU the CPU form is slow, but asks nothing of a block. */
    plan->request.schedule = SCHEDULE_CPU;
    sort_cpu_plan(plan, &device->info);
    return true;
}

bool sort_run(const Sort *sort, Error *error) {
    return (sort->plan.request.schedule == SCHEDULE_CPU ? sort_cpu_run : sort_gpu_run)(sort, error);
}
