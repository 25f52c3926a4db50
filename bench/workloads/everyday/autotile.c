#include "../twin.h"

static const struct {
    int dx, dy, flag;
} neighbours[8] = {
    {0, -1, 1}, {1, -1, 2}, {1, 0, 4}, {1, 1, 8}, {0, 1, 16}, {-1, 1, 32}, {-1, 0, 64}, {-1, -1, 128},
};

void run(const uint8_t terrain[restrict N][N], uint8_t masks[restrict N][N]) {
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        memset(masks[y], 0, N);
        for (int k = 0; k < 8; k++) {
            int dx = neighbours[k].dx, ny = y + neighbours[k].dy;
            if (ny < 0 || ny >= N)
                continue;
            uint8_t flag = neighbours[k].flag;
            int first = dx < 0 ? -dx : 0, end = dx > 0 ? N - dx : N;
#pragma omp simd
            for (int x = first; x < end; x++)
                masks[y][x] += terrain[ny][x + dx] == terrain[y][x] ? flag : 0;
        }
    }
}
