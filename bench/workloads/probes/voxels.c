#include "../twin.h"

enum { W = N, G = 128 };

void run(const uint8_t *solid, float *depth) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int i = 0; i < W; i++)
        for (int j = 0; j < W; j++) {
            float dx = (j + .5f) / W - .5f, dy = (i + .5f) / W - .5f, ax = 1 / fabsf(dx), ay = 1 / fabsf(dy);
            float t = 0, tx = .37f * ax, ty = .61f * ay, tz = .5f;
            int x = 64, y = 64, z = 0, sx = dx > 0 ? 1 : -1, sy = dy > 0 ? 1 : -1;
            while (x >= 0 && x < G && y >= 0 && y < G && z < G && !solid[(z * G + y) * G + x]) {
                if (tx < ty && tx < tz)
                    t = tx, x += sx, tx += ax;
                else if (ty < tz)
                    t = ty, y += sy, ty += ay;
                else
                    t = tz, z++, tz += 1;
            }
            depth[i * W + j] = t;
        }
}
