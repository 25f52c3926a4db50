#include "../twin.h"

enum { STEPS = 10 };

static inline float updated(float v, float up, float down, float left, float right) {
    return v + 0.2f * (up + down + left + right - 4 * v);
}

static void step(const float *restrict u, float *restrict next) {
    static const float cold[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const float *row = u + i * N, *up = i > 0 ? row - N : cold, *down = i < N - 1 ? row + N : cold;
        float *out = next + i * N;
        out[0] = updated(row[0], up[0], down[0], 0, row[1]);
        for (int j = 1; j < N - 1; j++)
            out[j] = updated(row[j], up[j], down[j], row[j - 1], row[j + 1]);
        out[N - 1] = updated(row[N - 1], up[N - 1], down[N - 1], row[N - 2], 0);
    }
}

void run(const float *start, float *out) {
    static float spare[N * N];
    const float *from = start;
    for (int left = STEPS; left > 0; left--) {
        float *to = left % 2 ? out : spare;
        step(from, to);
        from = to;
    }
}
