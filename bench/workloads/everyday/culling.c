#include "../twin.h"

enum { PLANES = 6 };

typedef struct {
    float x, y, z, offset;
} Plane;

/* A camera moves, so this is no constant that the compiler could fold. */
Plane frustum[PLANES] = {
    {0, 0, 1, -1},       {0, 0, -1, 90},     {0.6f, 0, 0.8f, 0},
    {-0.6f, 0, 0.8f, 0}, {0, 0.8f, 0.6f, 0}, {0, -0.8f, 0.6f, 0},
};

void run(const float centres[restrict 3][N], const float *restrict radii, uint8_t *restrict visible) {
#pragma omp parallel for simd
    for (int i = 0; i < N; i++) {
        int inside = 1;
        for (int k = 0; k < PLANES; k++) {
            const Plane *p = &frustum[k];
            inside &=
                p->x * centres[0][i] + p->y * centres[1][i] + p->z * centres[2][i] + p->offset >= -radii[i];
        }
        visible[i] = inside;
    }
}
