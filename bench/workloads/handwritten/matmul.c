#include "../twin.h"

enum { ROWS = 8 };

void run(const float *restrict a, const float *restrict b, float *restrict c) {
#pragma omp parallel for
    for (int top = 0; top < N; top += ROWS) {
        memset(c + top * N, 0, ROWS * N * sizeof *c);
        for (int k = 0; k < N; k++)
            for (int i = top; i < top + ROWS; i++)
                for (int j = 0; j < N; j++)
                    c[i * N + j] += a[i * N + k] * b[k * N + j];
    }
}
