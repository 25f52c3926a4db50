#include "../elements.h"

void run(const unsigned *restrict keys, unsigned *restrict out) {
#pragma omp parallel for simd
    for (int j = 0; j < N; j++)
        hashing(j, N, keys, out);
}
