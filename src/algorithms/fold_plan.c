#include "algorithms/fold_plan.h"

/* No thread adds more than a few hundred values in a row, which is what keeps float32 sums accurate. */
enum {
    SHORT_ROW = 64,
    CPU_LANES = 16,
    CPU_ROUNDS = 256,
    CPU_ORDERED_ROUNDS = 512,
    CPU_COLUMN_ROUNDS = 32, /* each is a stream for the prefetcher to follow */
    GPU_BLOCK = 256,
    GPU_WARP = 32,
    GPU_STRETCH = 7, /* odd, so that neighbouring threads' stretches start in different banks */
    GPU_LEAST_ROUNDS = 8,
    GPU_ROUNDS = 64,
    GPU_BLOCKS_WANTED = 2048,
};

static void plan_rows(FoldPlan *plan, FoldKind kind) {
    if (kind.is_for_cpu) {
        plan->threads = kind.commutes ? CPU_LANES : 1;
        plan->rounds = kind.commutes ? CPU_ROUNDS : CPU_ORDERED_ROUNDS;
        return;
    }
    plan->threads =
        plan->outer == 1 || plan->along >= (int64_t)GPU_BLOCK * GPU_LEAST_ROUNDS ? GPU_BLOCK : GPU_WARP;
    plan->threads = device_block(kind.device, plan->threads);
    const int64_t share = plan->outer * plan->along / ((int64_t)plan->threads * GPU_BLOCKS_WANTED);
    const bool fits_one_block = plan->along <= (int64_t)plan->threads * GPU_ROUNDS;
    plan->rounds = kind.scans || !kind.commutes           ? GPU_STRETCH
                   : fits_one_block || share > GPU_ROUNDS ? GPU_ROUNDS
                   : share < GPU_LEAST_ROUNDS             ? GPU_LEAST_ROUNDS
                                                          : (int)share;
}

FoldPlan fold_plan(const Array *array, int first, int end, FoldKind kind) {
    FoldPlan plan = {first, end, product_of(first, array->shape),
                     product_of(end - first, array->shape + first),
                     product_of(array->rank - end, array->shape + end)};
    if (plan.inner == 1 && (plan.along >= SHORT_ROW || plan.outer == 1))
        plan_rows(&plan, kind);
    else
        plan.rounds = !kind.is_for_cpu ? GPU_ROUNDS : plan.inner < CPU_LANES ? CPU_ROUNDS : CPU_COLUMN_ROUNDS;
    plan.chunks = divide_up(plan.along, (int64_t)plan.rounds * (plan.threads > 0 ? plan.threads : 1));
    return plan;
}

/* A CPU reads a view or a broadcast row by row in vectors, where it would otherwise divide at each element.
 */
int fold_first_dimension(const Array *array, FoldKind kind) {
    int first = array->rank - 1;
    while (first > 0 &&
           (!kind.is_for_cpu || product_of(array->rank - first, array->shape + first) < CPU_ROUNDS))
        first--;
    return first;
}
