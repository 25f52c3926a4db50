#include "../twin.h"

enum { ANGLES = 180, REACH = 1415, BINS = 2 * REACH + 1 };
static const double PI = 3.14159265358979323846;

/* With the angles outermost, each row of votes belongs to one thread. */
void run(const int32_t *restrict points, int32_t *restrict votes) {
#pragma omp parallel for
    for (int k = 0; k < ANGLES; k++) {
        const float cosine = cos(k * PI / ANGLES), sine = sin(k * PI / ANGLES);
        int32_t *row = votes + k * BINS;
        memset(row, 0, BINS * sizeof *row);
        for (int p = 0; p < N; p++)
            row[(int)floorf(points[2 * p] * cosine + points[2 * p + 1] * sine + .5f) + REACH]++;
    }
}
