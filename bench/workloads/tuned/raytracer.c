#include "../elements.h"

void run(const real *restrict spheres, real *restrict out) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            raytracer(i, j, N, spheres, out);
}
