#include "../twin.h"

static const float ALPHA = 1.5f, BETA = 0.75f;

void run(const float a[restrict N][N], const float b[restrict N][N], const float c[restrict N][N],
         float out[restrict N][N]) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        float sum[N] = {0};
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                sum[j] += a[i][k] * b[k][j];
        for (int j = 0; j < N; j++)
            out[i][j] = ALPHA * sum[j] + BETA * c[i][j];
    }
}
