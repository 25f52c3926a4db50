#include "../elements.h"

void run(const real *restrict spots, const real *restrict strikes, const real *restrict times,
         real *restrict calls, real *restrict puts) {
#pragma omp parallel for simd
    for (int j = 0; j < N; j++)
        blackscholes(j, N, spots, strikes, times, calls, puts);
}
