#include "../twin.h"

void run(const double a[restrict N][N], const double *restrict x, const double *restrict y,
         double *restrict by_row, double *restrict by_column) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < N; j++)
            sum += a[i][j] * x[j];
        by_row[i] = sum;
    }
    memset(by_column, 0, N * sizeof *by_column);
#pragma omp parallel for reduction(+ : by_column[:N])
    for (int i = 0; i < N; i++)
#pragma omp simd
        for (int j = 0; j < N; j++)
            by_column[j] += a[i][j] * y[i];
}
