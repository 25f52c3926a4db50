#include "../elements.h"

void run(const real *restrict u, real *restrict out) {
#pragma omp parallel for
    for (int k = 0; k < N - 2; k++)
        for (int i = 0; i < N - 2; i++)
            for (int j = 0; j < N - 2; j++)
                stencil3d(k, i, j, N, u, out);
}
