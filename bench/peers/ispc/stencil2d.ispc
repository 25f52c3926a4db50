#include "common.isph"

#define STRIP 64

task void part(IN(real, u), OUT(real, out)) {
    for (uniform int i = FIRST(STRIP) + 1; i <= END(N - 2, STRIP); i++) {
        foreach (at = i * N + 1 ... i * N + N - 1)
            out[at] = u[at] + DIFFUSION * (u[at - N] + u[at + N] + u[at - 1] + u[at + 1] - 4 * u[at]);
    }
}

export void run(IN(real, u), OUT(real, out)) {
    launch[TASKS(N - 2, STRIP)] part(u, out);
}
