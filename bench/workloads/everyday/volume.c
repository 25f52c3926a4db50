#include "../twin.h"

enum { SIDE = 64 };
static const float STEP = 0.75f, EYE_X = 30, EYE_Y = 36, EYE_Z = -60;

static inline float lerp(float a, float b, float t) {
    return a + (b - a) * t;
}

/* The first cell is at (1, 1, 1). */
static inline float sample(const float grid[SIDE][SIDE][SIDE], float x, float y, float z) {
    int i = (int)x, j = (int)y, k = (int)z;
    float u = x - i, v = y - j, w = z - k;
    const float(*near)[SIDE] = grid[k - 1], (*far)[SIDE] = grid[k];
    float front = lerp(lerp(near[j - 1][i - 1], near[j - 1][i], u), lerp(near[j][i - 1], near[j][i], u), v);
    float back = lerp(lerp(far[j - 1][i - 1], far[j - 1][i], u), lerp(far[j][i - 1], far[j][i], u), v);
    return lerp(front, back, w);
}

void run(const float density[restrict SIDE][SIDE][SIDE], float picture[restrict N][N]) {
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) {
            float dx = 0.8f * ((column + 0.5f) / N - 0.5f), dy = 0.8f * ((row + 0.5f) / N - 0.5f);
            float x = EYE_X + dx * (1 - EYE_Z), y = EYE_Y + dy * (1 - EYE_Z), z = 1;
            float stride = STEP / sqrtf(dx * dx + dy * dy + 1);
            float light = 0, transmittance = 1;
            while (x >= 1 && x < SIDE && y >= 1 && y < SIDE && z < SIDE) {
                float opacity = 1 - expf(-sample(density, x, y, z) * STEP);
                light += transmittance * opacity * (1 - y / SIDE);
                transmittance *= 1 - opacity;
                if (transmittance < 0.01f)
                    break;
                x += dx * stride;
                y += dy * stride;
                z += stride;
            }
            picture[row][column] = light;
        }
}
