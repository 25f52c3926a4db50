#include "../twin.h"

static inline uint8_t life_cell(const uint8_t *a, const uint8_t *b, const uint8_t *c, int l, int j, int r) {
    uint8_t n = a[l] + a[j] + a[r] + b[l] + b[r] + c[l] + c[j] + c[r];
    return (n == 3) | ((n == 2) & b[j]);
}

void run(const uint8_t *start, uint8_t *last) {
    static uint8_t *spare;
    if (!spare)
        spare = aligned_alloc(64, (N * N + 63) / 64 * 64);
    uint8_t *const boards[2] = {last, spare};
    const uint8_t *old = start;
    for (int step = 1; step <= 16; old = boards[step++ % 2]) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            const uint8_t *a = old + (i + N - 1) % N * N, *b = old + i * N, *c = old + (i + 1) % N * N;
            uint8_t *out = boards[step % 2] + i * N;
            out[0] = life_cell(a, b, c, N - 1, 0, 1);
#pragma omp simd
            for (int j = 1; j < N - 1; j++)
                out[j] = life_cell(a, b, c, j - 1, j, j + 1);
            out[N - 1] = life_cell(a, b, c, N - 2, N - 1, 0);
        }
    }
}
