#include "../twin.h"

#include <omp.h>

enum { MASSES = N * N, SPRINGS = 4 * (N - 1) * (N - 1) };
static const float STIFFNESS = 80, DRAG = .99f, DT = .04f, GRAVITY[3] = {0, 0, -9.8f};

void run(const float *restrict start, const int32_t *restrict ends, const float *restrict lengths,
         float *restrict velocities) {
    /* Each thread adds to forces of its own, since atomic additions of floats are slow. */
    static float positions[3 * MASSES], (*forces)[3 * MASSES];
    if (!forces)
        forces = calloc(omp_get_max_threads(), sizeof *forces);
    memcpy(positions, start, sizeof positions);
    memset(velocities, 0, sizeof positions);
#pragma omp parallel
    for (int step = 0; step < 4; step++) {
        const int threads = omp_get_num_threads();
        float *mine = forces[omp_get_thread_num()];
        memset(mine, 0, sizeof *forces);
#pragma omp for
        for (int s = 0; s < SPRINGS; s++) {
            const int a = 3 * (ends[2 * s] - 1), b = 3 * (ends[2 * s + 1] - 1);
            float offset[3];
            for (int d = 0; d < 3; d++)
                offset[d] = positions[b + d] - positions[a + d];
            const float length = sqrtf(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
            const float tension = STIFFNESS * (length - lengths[s]) / length;
            for (int d = 0; d < 3; d++) {
                mine[a + d] += offset[d] * tension;
                mine[b + d] -= offset[d] * tension;
            }
        }
#pragma omp for
        for (int p = N; p < MASSES; p++) {
            float force[3] = {0};
            for (int t = 0; t < threads; t++)
                for (int d = 0; d < 3; d++)
                    force[d] += forces[t][3 * p + d];
            for (int d = 0; d < 3; d++) {
                velocities[3 * p + d] = (velocities[3 * p + d] + (force[d] + GRAVITY[d]) * DT) * DRAG;
                positions[3 * p + d] += velocities[3 * p + d] * DT;
            }
        }
    }
}
