#include "../twin.h"

static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float w[9] = {4 / 9., 1 / 9., 1 / 9., 1 / 9., 1 / 9., 1 / 36., 1 / 36., 1 / 36., 1 / 36.};

static inline __attribute__((always_inline)) void lbm_cell(const float *restrict old, float *restrict new,
                                                           int i, int j, int wraps) {
    float f[9], rho = 0, ux = 0, uy = 0;
#pragma GCC unroll 9
    for (int q = 0; q < 9; q++) {
        f[q] = old[(q * N + (i - cy[q] + N) % N) * N + (wraps ? (j - cx[q] + N) % N : j - cx[q])];
        rho += f[q], ux += cx[q] * f[q], uy += cy[q] * f[q];
    }
    ux /= rho, uy /= rho;
#pragma GCC unroll 9
    for (int q = 0; q < 9; q++) {
        float cu = 3 * (cx[q] * ux + cy[q] * uy);
        new[(q * N + i) * N + j] =
            f[q] + 1.2f * (w[q] * rho * (1 + cu + .5f * cu * cu - 1.5f * (ux * ux + uy * uy)) - f[q]);
    }
}

void run(const float *start, float *last) {
    static float *spare;
    if (!spare)
        spare = aligned_alloc(64, (sizeof(float) * 9 * N * N + 63) / 64 * 64);
    float *const fields[2] = {last, spare};
    const float *old = start;
    for (int step = 1; step <= 4; old = fields[step++ % 2]) {
        float *new = fields[step % 2];
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            lbm_cell(old, new, i, 0, 1);
#pragma GCC ivdep
            for (int j = 1; j < N - 1; j++)
                lbm_cell(old, new, i, j, 0);
            lbm_cell(old, new, i, N - 1, 1);
        }
    }
}
