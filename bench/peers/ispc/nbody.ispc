#include "common.isph"

#define BODIES 64

task void part(IN(real, x), IN(real, y), IN(real, z), IN(real, mass), OUT(real, ax), OUT(real, ay), OUT(real, az)) {
    foreach (j = FIRST(BODIES) ... END(N, BODIES)) {
        const real px = x[j], py = y[j], pz = z[j];
        real sx = 0, sy = 0, sz = 0;
        for (uniform int other = 0; other < N; other++) {
            const real dx = x[other] - px, dy = y[other] - py, dz = z[other] - pz;
            const real squared = dx * dx + dy * dy + dz * dz + SOFTENING;
            const real pull = mass[other] / (squared * sqrt(squared));
            sx += dx * pull;
            sy += dy * pull;
            sz += dz * pull;
        }
        ax[j] = sx;
        ay[j] = sy;
        az[j] = sz;
    }
}

export void run(IN(real, x), IN(real, y), IN(real, z), IN(real, mass), OUT(real, ax), OUT(real, ay), OUT(real, az)) {
    launch[TASKS(N, BODIES)] part(x, y, z, mass, ax, ay, az);
}
