#include "../twin.h"

enum { G = 256 };

/* OpenMP's array reduction gives each thread a copy of the grid. */
void run(const float *x, const float *y, const float *mass, float *grid) {
    memset(grid, 0, G * G * sizeof *grid);
#pragma omp parallel for reduction(+ : grid[:G * G])
    for (int p = 0; p < N; p++) {
        float gx = x[p] * (G - 1), gy = y[p] * (G - 1), m = mass[p];
        int j = gx, i = gy;
        float u = gx - j, v = gy - i;
        grid[i * G + j] += m * (1 - u) * (1 - v);
        grid[i * G + j + 1] += m * u * (1 - v);
        grid[(i + 1) * G + j] += m * (1 - u) * v;
        grid[(i + 1) * G + j + 1] += m * u * v;
    }
}
