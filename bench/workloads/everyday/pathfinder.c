#include "../twin.h"

enum { ROWS = 100 };

static int32_t spare[N];

static inline int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

void run(const int32_t costs[ROWS][N], int32_t *out) {
    const int32_t *best = costs[0];
    for (int row = 1; row < ROWS; row++) {
        int32_t *next = (ROWS - row) % 2 ? out : spare;
        next[0] = costs[row][0] + least(best[0], best[1]);
#pragma omp parallel for simd
        for (int j = 1; j < N - 1; j++)
            next[j] = costs[row][j] + least(least(best[j - 1], best[j]), best[j + 1]);
        next[N - 1] = costs[row][N - 1] + least(best[N - 2], best[N - 1]);
        best = next;
    }
}
