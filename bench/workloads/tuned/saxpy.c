#include "../elements.h"

void run(const real *restrict x, const real *restrict y, real *restrict z) {
#pragma omp parallel for simd
    for (int j = 0; j < N; j++)
        saxpy(j, N, x, y, z);
}
