#include "common.isph"

task void part(IN(int, order), IN(real, heights), OUT(real, out)) {
    for (uniform int i = FIRST(ROWS); i < END(N, ROWS); i++) {
        foreach (j = 0 ... N) {
            real x = (real)(j + 1) / 64, height = 0;
            uniform real y = (uniform real)(i + 1) / 64, weight = 1;
#pragma unroll
            for (uniform int octave = 0; octave < OCTAVES; octave++, x *= 2, y *= 2, weight /= 2) {
                const int left = (int)floor(x);
                const uniform int top = (uniform int)floor(y);
                const real s = x - left;
                const real u = s * s * (3 - 2 * s);
                const uniform real t = y - top;
                const uniform real v = t * t * (3 - 2 * t);
                const int one = order[left & 255] + (top & 255), other = order[(left & 255) + 1] + (top & 255);
                const real a = heights[order[one]], b = heights[order[other]];
                const real c = heights[order[one + 1]], d = heights[order[other + 1]];
                const real upper = a + u * (b - a), lower = c + u * (d - c);
                height += weight * (upper + v * (lower - upper));
            }
            out[i * N + j] = height;
        }
    }
}

export void run(IN(int, order), IN(real, heights), OUT(real, out)) {
    launch[TASKS(N, ROWS)] part(order, heights, out);
}
