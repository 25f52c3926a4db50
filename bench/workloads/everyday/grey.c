#include "../twin.h"

void run(const uint8_t rgb[restrict N][N][3], uint8_t grey[restrict N][N]) {
#pragma omp parallel for
    for (int y = 0; y < N; y++)
        for (int x = 0; x < N; x++) {
            const uint8_t *pixel = rgb[y][x];
            grey[y][x] = (uint8_t)(0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2] + 0.5f);
        }
}
