#include "../elements.h"

void run(const int *restrict paths, real *restrict out) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int path = 0; path < N; path++)
        sum += payoff(path);
    *out = sum / N;
}
