#include "../twin.h"

void run(const uint8_t *restrict image, uint8_t *restrict out) {
    int32_t counts[256] = {0};
#pragma omp parallel for reduction(+ : counts)
    for (int i = 0; i < N * N; i++)
        counts[image[i]]++;

    uint8_t curve[256];
    int32_t darker = 0;
    for (int bin = 0; bin < 256; bin++) {
        darker += counts[bin];
        curve[bin] = (uint8_t)(255.0 * darker / (N * N));
    }
#pragma omp parallel for
    for (int i = 0; i < N * N; i++)
        out[i] = curve[image[i]];
}
