#include "../twin.h"

/* This is the insertion sort of the Lua form. A network of minima and maxima would be far faster in both. */
void run(const uint8_t *image, uint8_t *out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            uint8_t window[9];
            int count = 0;
            for (int di = -1; di <= 1; di++)
                for (int dj = -1; dj <= 1; dj++) {
                    uint8_t value = image[clamp(i + di, 0, N - 1) * N + clamp(j + dj, 0, N - 1)];
                    int at = count++;
                    for (; at > 0 && window[at - 1] > value; at--)
                        window[at] = window[at - 1];
                    window[at] = value;
                }
            out[i * N + j] = window[4];
        }
}
