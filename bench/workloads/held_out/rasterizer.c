#include "../twin.h"

#include <omp.h>

enum { SIDE = 1000 };

typedef struct {
    float x, y, z;
} Corner;

static inline float edge(Corner a, Corner b, float x, float y) {
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}
static inline float min(float a, float b) {
    return a < b ? a : b;
}
static inline float max(float a, float b) {
    return a > b ? a : b;
}

/* Each thread draws every triangle into its own band of rows, so none needs atomics. Pixels count from 1. */
void run(const Corner *restrict corners, float *restrict depth) {
#pragma omp parallel
    {
        const int band = omp_get_thread_num(), bands = omp_get_num_threads();
        const int first = SIDE * band / bands + 1, last = SIDE * (band + 1) / bands;
        for (int p = (first - 1) * SIDE; p < last * SIDE; p++)
            depth[p] = 1;
        for (int t = 0; t < N; t++) {
            const Corner a = corners[3 * t], b = corners[3 * t + 1], c = corners[3 * t + 2];
            const float area = edge(a, b, c.x, c.y);
            if (area <= 0)
                continue;
            const int left = max(ceilf(min(min(a.x, b.x), c.x)), 1);
            const int right = min(floorf(max(max(a.x, b.x), c.x)), SIDE);
            const int top = max(ceilf(min(min(a.y, b.y), c.y)), first);
            const int bottom = min(floorf(max(max(a.y, b.y), c.y)), last);
            for (int y = top; y <= bottom; y++) {
                float *row = depth + (y - 1) * SIDE;
#pragma omp simd
                for (int x = left; x <= right; x++) {
                    const float u = edge(b, c, x, y), v = edge(c, a, x, y), w = edge(a, b, x, y);
                    if (u >= 0 && v >= 0 && w >= 0)
                        row[x - 1] = min(row[x - 1], (u * a.z + v * b.z + w * c.z) / area);
                }
            }
        }
    }
}
