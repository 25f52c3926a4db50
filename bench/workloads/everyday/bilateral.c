#include "../twin.h"

enum { RADIUS = 3 };
static const float SPACE = 2, RANGE = 0.25f;

void run(const float image[restrict N][N], float out[restrict N][N]) {
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        float sum[N] = {0}, total[N] = {0};
        for (int dy = -RADIUS; dy <= RADIUS; dy++) {
            if (y + dy < 0 || y + dy >= N)
                continue;
            for (int dx = -RADIUS; dx <= RADIUS; dx++) {
                float spatial = -(dx * dx + dy * dy) / (2 * SPACE * SPACE);
                int first = dx < 0 ? -dx : 0, end = dx > 0 ? N - dx : N;
#pragma omp simd
                for (int x = first; x < end; x++) {
                    float value = image[y + dy][x + dx], difference = value - image[y][x];
                    float weight = expf(spatial - difference * difference / (2 * RANGE * RANGE));
                    sum[x] += weight * value;
                    total[x] += weight;
                }
            }
        }
        for (int x = 0; x < N; x++)
            out[y][x] = sum[x] / total[x];
    }
}
