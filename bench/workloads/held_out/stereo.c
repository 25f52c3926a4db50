#include "../twin.h"

enum { RADIUS = 2, FARTHEST = 23, FIRST = RADIUS + FARTHEST, END = N - RADIUS };

void run(const uint8_t *restrict left, const uint8_t *restrict right, uint8_t *restrict disparities) {
    memset(disparities, 0, N * N);
#pragma omp parallel for
    for (int i = RADIUS; i < END; i++) {
        uint8_t *best = disparities + i * N;
        int least[N];
        for (int j = 0; j < N; j++)
            least[j] = INT32_MAX;
        for (int disparity = 0; disparity <= FARTHEST; disparity++) {
            int cost[N] = {0};
            for (int y = i - RADIUS; y <= i + RADIUS; y++) {
                const uint8_t *a = left + y * N, *b = right + y * N;
#pragma omp simd
                for (int j = FIRST; j < END; j++)
                    for (int dx = -RADIUS; dx <= RADIUS; dx++)
                        cost[j] += abs(a[j + dx] - b[j + dx - disparity]);
            }
#pragma omp simd
            for (int j = FIRST; j < END; j++) {
                best[j] = cost[j] < least[j] ? disparity : best[j];
                least[j] = cost[j] < least[j] ? cost[j] : least[j];
            }
        }
    }
}
