/* The twin of a convolution by SIDE x SIDE weights, where the image is 0 beyond its edges. */
#include "twin.h"

enum { RADIUS = SIDE / 2 };

static inline float at_border(const float *image, const float *weights, int row, int column) {
    float sum = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
            const unsigned y = row + RADIUS - i, x = column + RADIUS - j;
            sum += y < N && x < N ? weights[i * SIDE + j] * image[y * N + x] : 0;
        }
    return sum;
}

void run(const float *restrict image, const float *restrict weights, float *restrict out) {
#pragma omp parallel for
    for (int row = 0; row < N; row++) {
        const int end = row >= RADIUS && row < N - RADIUS ? N - RADIUS : RADIUS;
        for (int column = 0; column < RADIUS; column++)
            out[row * N + column] = at_border(image, weights, row, column);
        for (int column = RADIUS; column < end; column++) {
            float sum = 0;
#pragma GCC unroll 8
            for (int i = 0; i < SIDE; i++)
#pragma GCC unroll 8
                for (int j = 0; j < SIDE; j++)
                    sum += weights[i * SIDE + j] * image[(row + RADIUS - i) * N + column + RADIUS - j];
            out[row * N + column] = sum;
        }
        for (int column = end; column < N; column++)
            out[row * N + column] = at_border(image, weights, row, column);
    }
}
