#include "../twin.h"

enum { SEARCH = 3, PATCH = 1, MARGIN = SEARCH + PATCH, WIDTH = N + 2 * MARGIN };
static const float STRENGTH = .4f;

void run(const float *restrict image, float *restrict out) {
    /* A copy with a margin keeps the clamps out of the inner loops. */
    static float padded[WIDTH * WIDTH];
#pragma omp parallel for
    for (int i = 0; i < WIDTH; i++)
        for (int j = 0; j < WIDTH; j++)
            padded[i * WIDTH + j] = image[clamp(i - MARGIN, 0, N - 1) * N + clamp(j - MARGIN, 0, N - 1)];
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const float *here = padded + (i + MARGIN) * WIDTH + MARGIN;
        float sum[N] = {0}, weights[N] = {0};
        for (int y = -SEARCH; y <= SEARCH; y++)
            for (int x = -SEARCH; x <= SEARCH; x++) {
                const float *there = here + y * WIDTH + x;
#pragma omp simd
                for (int j = 0; j < N; j++) {
                    float difference = 0;
                    for (int dy = -PATCH; dy <= PATCH; dy++)
                        for (int dx = -PATCH; dx <= PATCH; dx++) {
                            const float apart = here[dy * WIDTH + j + dx] - there[dy * WIDTH + j + dx];
                            difference += apart * apart;
                        }
                    const float weight = expf(-difference / (STRENGTH * STRENGTH));
                    sum[j] += weight * there[j];
                    weights[j] += weight;
                }
            }
        for (int j = 0; j < N; j++)
            out[i * N + j] = sum[j] / weights[j];
    }
}
