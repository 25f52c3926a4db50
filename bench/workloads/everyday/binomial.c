#include "../twin.h"

enum { STEPS = 64 };
static const float RATE = 0.03f;

void run(const float *restrict spot, const float *restrict strike, const float *restrict years,
         const float *restrict volatility, float *restrict prices) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        float dt = years[i] / STEPS, move = volatility[i] * sqrtf(dt);
        float up = expf(move), down = expf(-move), growth = expf(RATE * dt);
        float chance = (growth - down) / (up - down);
        float rise = chance / growth, fall = (1 - chance) / growth;

        float value[STEPS + 1];
#pragma omp simd
        for (int k = 0; k <= STEPS; k++) {
            float payoff = strike[i] - spot[i] * expf(move * (2 * k - STEPS));
            value[k] = payoff > 0 ? payoff : 0;
        }
        for (int step = STEPS; step > 0; step--)
            for (int k = 0; k < step; k++)
                value[k] = fall * value[k] + rise * value[k + 1];
        prices[i] = value[0];
    }
}
