#include "../elements.h"

void run(const real *restrict values, real *restrict out) {
    real result = values[0];
#pragma omp parallel for simd reduction(max : result)
    for (int i = 0; i < N; i++)
        result = values[i] > result ? values[i] : result;
    *out = result;
}
