#include "../twin.h"

enum { STEPS = 4 };
static const float RATE = 0.125f;

static float conductance[N][N], spare[N][N];

static inline float conduct(const float image[N][N], int i, int j, int left, int right, float speckle) {
    int up = clamp(i - 1, 0, N - 1), down = clamp(i + 1, 0, N - 1);
    float here = image[i][j];
    float north = image[up][j] - here, south = image[down][j] - here;
    float west = image[i][left] - here, east = image[i][right] - here;
    float gradient = (north * north + south * south + west * west + east * east) / (here * here);
    float laplacian = (north + south + west + east) / here, mean = 1 + laplacian / 4;
    float variation = (gradient / 2 - laplacian * laplacian / 16) / (mean * mean);
    float c = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)));
    return c < 0 ? 0 : c > 1 ? 1 : c;
}

static inline float diffuse(const float image[N][N], int i, int j, int left, int right) {
    int up = clamp(i - 1, 0, N - 1), down = clamp(i + 1, 0, N - 1);
    float here = image[i][j];
    float north = image[up][j] - here, south = image[down][j] - here;
    float west = image[i][left] - here, east = image[i][right] - here;
    float flow =
        conductance[i][j] * (north + west) + conductance[down][j] * south + conductance[i][right] * east;
    return here + RATE * flow;
}

void run(const float picture[N][N], float out[N][N]) {
    const float(*image)[N] = picture;
    for (int step = 1; step <= STEPS; step++) {
        float(*next)[N] = step % 2 == 0 ? out : spare;
        float speckle = 0.04f / step;
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            conductance[i][0] = conduct(image, i, 0, 0, 1, speckle);
#pragma omp simd
            for (int j = 1; j < N - 1; j++)
                conductance[i][j] = conduct(image, i, j, j - 1, j + 1, speckle);
            conductance[i][N - 1] = conduct(image, i, N - 1, N - 2, N - 1, speckle);
        }
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            next[i][0] = diffuse(image, i, 0, 0, 1);
#pragma omp simd
            for (int j = 1; j < N - 1; j++)
                next[i][j] = diffuse(image, i, j, j - 1, j + 1);
            next[i][N - 1] = diffuse(image, i, N - 1, N - 2, N - 1);
        }
        image = next;
    }
}
