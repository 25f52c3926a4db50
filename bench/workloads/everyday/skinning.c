#include "../twin.h"

enum { BONES = 60 };

/* Joints number the bones from 1. */
void run(const float bones[restrict BONES][4][4], const float rest[restrict N][3],
         const uint8_t joints[restrict N][4], const float weights[restrict N][4],
         float posed[restrict N][3]) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        float x = rest[i][0], y = rest[i][1], z = rest[i][2], sum[3] = {0};
        for (int k = 0; k < 4; k++) {
            const float(*m)[4] = bones[joints[i][k] - 1];
            for (int r = 0; r < 3; r++)
                sum[r] += (m[r][0] * x + m[r][1] * y + m[r][2] * z + m[r][3]) * weights[i][k];
        }
        for (int r = 0; r < 3; r++)
            posed[i][r] = sum[r];
    }
}
