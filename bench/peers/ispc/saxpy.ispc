#include "common.isph"

task void part(IN(real, x), IN(real, y), OUT(real, z)) {
    foreach (j = FIRST(RUN) ... END(N, RUN))
        z[j] = SCALE * x[j] + y[j];
}

export void run(IN(real, x), IN(real, y), OUT(real, z)) {
    launch[TASKS(N, RUN)] part(x, y, z);
}
