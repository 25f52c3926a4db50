#include "common.isph"

task void part(OUT(double, sums)) {
    RNGState state;
    seed_rng(&state, (taskIndex * programCount + programIndex + 1) * 0x9E3779B1u);
    real sum = 0;
    foreach (path = FIRST(RUN) ... END(N, RUN)) {
        const real first = frandom(&state), second = frandom(&state);
        const real normal = sqrt(-2 * log(1 - first)) * cos(R(6.283185307179586) * second);
        const real gain = SPOT * exp(RATE - R(0.5) * VOLATILITY * VOLATILITY + VOLATILITY * normal) - STRIKE;
        sum += max(gain, (real)0);
    }
    sums[taskIndex] = reduce_add(sum);
}

export void run(IN(int, paths), OUT(real, out)) {
    uniform double sums[TASKS(N, RUN)], sum = 0;
    launch[TASKS(N, RUN)] part(sums);
    sync;
    for (uniform int index = 0; index < TASKS(N, RUN); index++)
        sum += sums[index];
    out[0] = sum / N;
}
