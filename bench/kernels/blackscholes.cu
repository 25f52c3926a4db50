static __device__ float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.3989422804f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

extern "C" __global__ void scalar(const float *__restrict__ spots, const float *__restrict__ strikes,
                                  const float *__restrict__ times, float *__restrict__ calls,
                                  float *__restrict__ puts, float rate, float volatility, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float spot = spots[i], strike = strikes[i], years = times[i];
    float spread = volatility * sqrtf(years);
    float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * expf(-rate * years);
    float call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    calls[i] = call;
    puts[i] = call - spot + discounted;
}
