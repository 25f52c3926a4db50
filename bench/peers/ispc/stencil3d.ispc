#include "common.isph"

#define SLAB 16

task void part(IN(real, u), OUT(real, out)) {
    for (uniform int k = FIRST(SLAB) + 1; k <= END(N - 2, SLAB); k++) {
        for (uniform int line = k * N + 1; line < k * N + N - 1; line++) {
            foreach (at = line * N + 1 ... line * N + N - 1) {
                const real around = u[at - N * N] + u[at + N * N] + u[at - N] + u[at + N] + u[at - 1] + u[at + 1];
                out[at] = u[at] + DIFFUSION * (around - 6 * u[at]);
            }
        }
    }
}

export void run(IN(real, u), OUT(real, out)) {
    launch[TASKS(N - 2, SLAB)] part(u, out);
}
