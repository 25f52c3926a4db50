#include "../twin.h"

enum { READ = 50, GENE = 100, MATCH = 2, MISMATCH = -1, GAP = -2 };

static inline int max(int a, int b) {
    return a > b ? a : b;
}

void run(const uint8_t *restrict reads, const uint8_t *restrict gene, int32_t *restrict scores) {
#pragma omp parallel for
    for (int r = 0; r < N; r++) {
        int above[GENE] = {0}, best = 0;
        for (int i = 0; i < READ; i++) {
            const uint8_t base = reads[r * READ + i];
            int diagonal = 0, left = 0;
            for (int j = 0; j < GENE; j++) {
                const int pair = base == gene[j] ? MATCH : MISMATCH;
                const int score = max(max(max(0, diagonal + pair), above[j] + GAP), left + GAP);
                diagonal = above[j];
                above[j] = left = score;
                best = max(best, score);
            }
        }
        scores[r] = best;
    }
}
