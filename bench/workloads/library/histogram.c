#include "../elements.h"

void run(const real *restrict values, int *restrict counts) {
    memset(counts, 0, BINS * sizeof *counts);
#pragma omp parallel for reduction(+ : counts[:BINS])
    for (int i = 0; i < N; i++)
        if (values[i] >= 0 && values[i] <= 1)
            counts[bin_of(values[i])]++;
}
