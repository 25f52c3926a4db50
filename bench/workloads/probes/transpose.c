#include "../twin.h"

enum { TILE = 40 };

void run(const float *restrict a, float *restrict out) {
#pragma omp parallel for collapse(2)
    for (int top = 0; top < N; top += TILE)
        for (int left = 0; left < N; left += TILE)
            for (int i = top; i < top + TILE; i++)
                for (int j = left; j < left + TILE; j++)
                    out[i * N + j] = a[j * N + i];
}
