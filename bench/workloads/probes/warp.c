#include "../twin.h"

void run(const float *image, float *out) {
    const float c = cos(.3), s = sin(.3);
#pragma omp parallel for
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++) {
            float x = c * (j - N / 2) - s * (i - N / 2) + N / 2,
                  y = s * (j - N / 2) + c * (i - N / 2) + N / 2, value = 0;
            if (x >= 1 && x < N && y >= 1 && y < N) {
                int left = x, top = y;
                float u = x - left, v = y - top;
                const float *p = image + (top - 1) * N + left - 1;
                value = (1 - v) * ((1 - u) * p[0] + u * p[1]) + v * ((1 - u) * p[N] + u * p[N + 1]);
            }
            out[(i - 1) * N + j - 1] = value;
        }
}
