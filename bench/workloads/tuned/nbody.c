#include "../elements.h"

void run(const real *restrict x, const real *restrict y, const real *restrict z, const real *restrict mass,
         real *restrict ax, real *restrict ay, real *restrict az) {
#pragma omp parallel for
    for (int j = 0; j < N; j++)
        nbody(j, N, x, y, z, mass, ax, ay, az);
}
