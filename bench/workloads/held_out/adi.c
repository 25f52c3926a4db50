#include "../twin.h"

enum { STRIP = 64 };

static void solve_row(const double *restrict rate, double *restrict u) {
    double upper[N], c = 0, d = 0;
    for (int j = 0; j < N; j++) {
        const double r = rate[j], scale = 1 / (1 + 2 * r - r * c);
        upper[j] = c = r * scale;
        u[j] = d = (u[j] + r * d) * scale;
    }
    for (int j = N - 2; j >= 0; j--)
        u[j] += upper[j] * u[j + 1];
}

/* Neighbouring columns are solved together, so that memory is read along rows. */
static void solve_columns(const double *restrict rate, double *restrict upper, double *restrict u,
                          int width) {
    double c[STRIP] = {0}, d[STRIP] = {0};
    for (int i = 0; i < N; i++)
#pragma omp simd
        for (int j = 0; j < width; j++) {
            const double r = rate[i * N + j], scale = 1 / (1 + 2 * r - r * c[j]);
            upper[i * N + j] = c[j] = r * scale;
            u[i * N + j] = d[j] = (u[i * N + j] + r * d[j]) * scale;
        }
    for (int i = N - 2; i >= 0; i--)
#pragma omp simd
        for (int j = 0; j < width; j++)
            u[i * N + j] += upper[i * N + j] * u[(i + 1) * N + j];
}

void run(const double *restrict start, const double *restrict rate, double *restrict u) {
    static double upper[N * N];
    memcpy(u, start, sizeof *u * N * N);
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            solve_row(rate + i * N, u + i * N);
#pragma omp parallel for
        for (int j = 0; j < N; j += STRIP)
            solve_columns(rate + j, upper + j, u + j, clamp(N - j, 0, STRIP));
    }
}
