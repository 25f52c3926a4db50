#include "common.isph"

task void part(OUT(int, counts)) {
    for (uniform int i = FIRST(ROWS); i < END(N, ROWS); i++) {
        foreach (j = 0 ... N) {
            const real cx = (j + 1) * (R(3.0) / N) - R(2.25), cy = (i + 1) * (R(3.0) / N) - R(1.5);
            real x = 0, y = 0;
            int steps = 0;
            // Lanes that have escaped go on computing, which saves blending their values.
            for (; steps < STEPS; steps++) {
                if (x * x + y * y > 4)
                    break;
                unmasked {
                    const real next = x * x - y * y + cx;
                    y = 2 * x * y + cy;
                    x = next;
                }
            }
            counts[i * N + j] = steps;
        }
    }
}

export void run(OUT(int, counts)) {
    launch[TASKS(N, ROWS)] part(counts);
}
