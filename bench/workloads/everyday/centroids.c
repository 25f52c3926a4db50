#include "../twin.h"

enum { CLUSTERS = 20, DIMENSIONS = 6 };

void run(const float points[restrict N][DIMENSIONS], const int32_t *restrict labels,
         float centres[restrict CLUSTERS][DIMENSIONS], int32_t *restrict counts) {
    float sums[CLUSTERS][DIMENSIONS] = {{0}};
    memset(counts, 0, CLUSTERS * sizeof *counts);
#pragma omp parallel for reduction(+ : sums, counts[:CLUSTERS])
    for (int i = 0; i < N; i++) {
        int c = labels[i] - 1;
        counts[c]++;
        for (int d = 0; d < DIMENSIONS; d++)
            sums[c][d] += points[i][d];
    }
    for (int c = 0; c < CLUSTERS; c++)
        for (int d = 0; d < DIMENSIONS; d++)
            centres[c][d] = sums[c][d] / (counts[c] ? counts[c] : 1);
}
