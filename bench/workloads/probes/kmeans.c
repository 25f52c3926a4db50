#include "../twin.h"

enum { K = 32, D = 16 };

void run(const float *points, const float *centres, int *labels) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        float best = INFINITY;
        int nearest = 0;
        for (int k = 0; k < K; k++) {
            float distance = 0;
#pragma omp simd reduction(+ : distance)
            for (int d = 0; d < D; d++) {
                float apart = points[i * D + d] - centres[k * D + d];
                distance += apart * apart;
            }
            if (distance < best)
                best = distance, nearest = k + 1;
        }
        labels[i] = nearest;
    }
}
