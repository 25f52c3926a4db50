#include "../twin.h"

void run(const double *restrict a, double *restrict lu) {
    memcpy(lu, a, sizeof *lu * N * N);
#pragma omp parallel
    for (int k = 0; k < N - 1; k++) {
        const double *pivot = lu + k * N;
#pragma omp for
        for (int i = k + 1; i < N; i++) {
            double *row = lu + i * N;
            const double factor = row[k] /= pivot[k];
#pragma omp simd
            for (int j = k + 1; j < N; j++)
                row[j] -= factor * pivot[j];
        }
    }
}
