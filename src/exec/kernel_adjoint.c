/* What an adjoint kernel's guards see of its companions, which have no memory until the way back. */
#include "exec/kernel.h"

/* Many values have a dimension for each STEP_EACH that leads to them. */
static void describe_table(const Kernel *kernel, const Captured *values, int capture, DType dtype,
                           Array *array) {
    const Capture *captures = kernel->compiled.captures.items;
    const int rank = captures[capture].signature.rank;
    int64_t shape[MAX_RANK];
    for (int dimension = rank; dimension > 0; capture = captures[capture].parent) {
        if (captures[capture].step == STEP_EACH)
            shape[--dimension] = values[capture].key_count;
    }
    array_describe(array, dtype, rank, shape);
}

void kernel_describe_companions(const Kernel *kernel, const Layout *layout, Captured *values, Array *arrays) {
    const Adjoint *adjoint = &kernel->compiled.adjoint;
    for (int i = 0; i < adjoint->companions.count; i++) {
        const Companion *companion = &adjoint->companions.items[i];
        const Signature *signature = kernel_result_signature(kernel, i);
        int64_t size = companion->kind == COMPANION_NUMBERS ? adjoint->numbers.count : 1;
        if (companion->kind == COMPANION_SEED)
            size = product_of(layout->rank, layout->extents) * companion->width;
        if (companion->kind == COMPANION_GRADIENT || companion->kind == COMPANION_COPY)
            arrays[i] = *(const Array *)values[companion->capture].identity;
        else if (companion->kind == COMPANION_TABLE)
            describe_table(kernel, values, companion->capture, companion->dtype, &arrays[i]);
        else
            array_describe(&arrays[i], companion->dtype, signature->rank,
                           signature->rank > 1 ? layout->extents : &size);
        values[kernel_first_result(kernel) + i] = (Captured){
            .signature = *signature, .integer = companion->kind == COMPANION_DEPTH, .identity = &arrays[i]};
    }
}
