#include "../elements.h"

void run(const int *restrict order, const real *restrict heights, real *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
#pragma omp simd
        for (int j = 0; j < N; j++)
            noise(i, j, N, order, heights, out);
}
