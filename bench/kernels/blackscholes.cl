float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.3989422804f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

kernel void scalar(global const float *spots, global const float *strikes, global const float *times,
                   global float *calls, global float *puts, float rate, float volatility, int count) {
    int i = get_global_id(0);
    float spot = spots[i], strike = strikes[i], years = times[i];
    float spread = volatility * sqrt(years);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * exp(-rate * years);
    float call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    calls[i] = call;
    puts[i] = call - spot + discounted;
}
