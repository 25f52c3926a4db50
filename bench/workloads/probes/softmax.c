#include "../twin.h"

enum { C = 1024 };

void run(const float *scores, float *out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const float *restrict row = scores + i * C;
        float *restrict result = out + i * C, top = -INFINITY, sum = 0;
#pragma omp simd reduction(max : top)
        for (int j = 0; j < C; j++)
            top = row[j] > top ? row[j] : top;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < C; j++)
            sum += result[j] = expf(row[j] - top);
        for (int j = 0; j < C; j++)
            result[j] /= sum;
    }
}
