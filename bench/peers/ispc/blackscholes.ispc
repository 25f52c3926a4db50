#include "common.isph"

static inline real normal_cdf(real d) {
    const real k = 1 / (1 + R(0.2316419) * abs(d));
    const real high = R(1.781477937) + k * (R(-1.821255978) + k * R(1.330274429));
    const real series = k * (R(0.31938153) + k * (R(-0.356563782) + k * high));
    const real tail = R(0.3989422804) * exp(R(-0.5) * d * d) * series;
    return select(d > 0, 1 - tail, tail);
}

task void part(IN(real, spots), IN(real, strikes), IN(real, times), OUT(real, calls), OUT(real, puts)) {
    foreach (j = FIRST(RUN) ... END(N, RUN)) {
        const real spot = spots[j], strike = strikes[j], years = times[j];
        const real spread = VOLATILITY * sqrt(years);
        const real d1 = (log(spot / strike) + (RATE + R(0.5) * VOLATILITY * VOLATILITY) * years) / spread;
        const real discounted = strike * exp(-RATE * years);
        const real call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
        calls[j] = call;
        puts[j] = call - spot + discounted;
    }
}

export void run(IN(real, spots), IN(real, strikes), IN(real, times), OUT(real, calls), OUT(real, puts)) {
    launch[TASKS(N, RUN)] part(spots, strikes, times, calls, puts);
}
