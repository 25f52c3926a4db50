#include "../twin.h"

void run(const int32_t weights[restrict N][N], int32_t distance[restrict N][N]) {
    memcpy(distance, weights, N * sizeof *distance);
#pragma omp parallel
    for (int k = 0; k < N; k++) {
#pragma omp for
        for (int i = 0; i < N; i++) {
            /* Row k cannot improve in this step, and the other threads are reading it. */
            if (i == k)
                continue;
            int32_t to_k = distance[i][k];
#pragma omp simd
            for (int j = 0; j < N; j++) {
                int32_t through = to_k + distance[k][j], direct = distance[i][j];
                distance[i][j] = through < direct ? through : direct;
            }
        }
    }
}
