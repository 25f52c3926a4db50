#include "algorithms/fft/plan.h"

/* Deals out the prime factors, from the largest, each to the pass that is the shortest so far. */
static bool deal_factors(int64_t length, int longest, FftPasses *passes) {
    for (int i = 0; i < passes->count; i++)
        passes->lengths[i] = 1;
    int factors[FFT_MAX_PASSES], count = 0;
    for (int prime = 2; prime <= FFT_LARGEST_PRIME; prime++) {
        for (; length % prime == 0; length /= prime)
            factors[count++] = prime;
    }
    while (count > 0) {
        int *shortest = passes->lengths;
        for (int i = 1; i < passes->count; i++)
            shortest = passes->lengths[i] < *shortest ? &passes->lengths[i] : shortest;
        *shortest *= factors[--count];
        if (*shortest > longest)
            return false;
    }
    return true;
}

bool fft_plan_passes(int64_t length, int longest, FftPasses *passes) {
    int64_t rest = length;
    for (int prime = 2; prime <= FFT_LARGEST_PRIME && prime <= longest; prime++) {
        while (rest % prime == 0)
            rest /= prime;
    }
    if (rest > 1)
        return false;
    /* At worst, each factor has a pass to itself. */
    for (passes->count = 1; !deal_factors(length, longest, passes);)
        passes->count++;
    return true;
}

int64_t fft_plan_radices(int length) {
    int64_t radices = 0;
    for (int prime = 3; prime <= FFT_LARGEST_PRIME; prime += 2) {
        for (; length % prime == 0; length /= prime)
            radices = radices << 6 | prime;
    }
    /* Two stages of 4 are faster than one of 8 and one of 2. */
    while (length > 1) {
        const int radix = length == 16 ? 4 : length < 8 ? length : 8;
        radices = radices << 6 | radix;
        length /= radix;
    }
    return radices;
}

int64_t fft_smooth_length(int64_t least) {
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives / 5 < least; fives *= 5) {
        for (int64_t odd = fives; odd / 3 < least; odd *= 3) {
            int64_t length = odd;
            while (length < least)
                length *= 2;
            best = length < best ? length : best;
        }
    }
    return best;
}
