#include "../twin.h"

enum { KNOTS = 50000 };

static inline float look_up(const float *keys, const float *values, float x) {
    int low = 0, high = KNOTS - 1;
    if (x <= keys[low])
        return values[low];
    if (x >= keys[high])
        return values[high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (keys[middle] <= x)
            low = middle;
        else
            high = middle;
    }
    const float t = (x - keys[low]) / (keys[high] - keys[low]);
    return values[low] + t * (values[high] - values[low]);
}

void run(const float *restrict keys, const float *restrict values, const float *restrict queries,
         float *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        out[i] = look_up(keys, values, queries[i]);
}
