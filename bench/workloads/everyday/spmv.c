#include "../twin.h"

/* The matrix numbers its entries and columns from 1. */
void run(const int32_t *restrict first, const int32_t *restrict columns, const double *restrict values,
         const double *restrict x, double *restrict y) {
#pragma omp parallel for
    for (int row = 0; row < N; row++) {
        double sum = 0;
        for (int k = first[row] - 1; k < first[row + 1] - 1; k++)
            sum += values[k] * x[columns[k] - 1];
        y[row] = sum;
    }
}
