#include "../twin.h"

static inline void interpolate(const uint16_t raw[restrict N][N], int y, int x, int left, int right,
                               int red_row, int red_column, uint16_t *restrict pixel) {
    const uint16_t *above = raw[y == 0 ? 1 : y - 1], *row = raw[y], *below = raw[y == N - 1 ? N - 2 : y + 1];
    int across = row[left] + row[right], upright = above[x] + below[x];
    if (red_row == red_column) {
        int corners = (above[left] + above[right] + below[left] + below[right]) / 4;
        pixel[0] = red_row ? row[x] : corners;
        pixel[1] = (across + upright) / 4;
        pixel[2] = red_row ? corners : row[x];
    } else {
        pixel[0] = (red_row ? across : upright) / 2;
        pixel[1] = row[x];
        pixel[2] = (red_row ? upright : across) / 2;
    }
}

/* With two pixels a turn, the loop has no test of a pixel's colour. */
static inline void interpolate_row(const uint16_t raw[restrict N][N], int y, int red_row,
                                   uint16_t rgb[restrict N][3]) {
    interpolate(raw, y, 0, 1, 1, red_row, 1, rgb[0]);
    for (int x = 1; x < N - 1; x += 2) {
        interpolate(raw, y, x, x - 1, x + 1, red_row, 0, rgb[x]);
        interpolate(raw, y, x + 1, x, x + 2, red_row, 1, rgb[x + 1]);
    }
    interpolate(raw, y, N - 1, N - 2, N - 2, red_row, 0, rgb[N - 1]);
}

void run(const uint16_t raw[restrict N][N], uint16_t rgb[restrict N][N][3]) {
#pragma omp parallel for
    for (int y = 0; y < N; y += 2) {
        interpolate_row(raw, y, 1, rgb[y]);
        interpolate_row(raw, y + 1, 0, rgb[y + 1]);
    }
}
