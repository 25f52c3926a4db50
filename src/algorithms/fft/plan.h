/* How the length of a Fourier transform is cut into passes over memory, and each pass into stages. */
#ifndef LUA_GPU_ALGORITHMS_FFT_PLAN_H
#define LUA_GPU_ALGORITHMS_FFT_PLAN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    FFT_LARGEST_PRIME = 61, /* of a stage. Beyond it, Bluestein's algorithm is less work. */
    FFT_MAX_PASSES = 64,
};

typedef struct FftPasses {
    int count;
    int lengths[FFT_MAX_PASSES]; /* their product is the transform's */
} FftPasses;

/* Plans few passes of similar lengths, none above `longest`. Fails if a prime factor is too large. */
bool fft_plan_passes(int64_t length, int longest, FftPasses *passes);

/* The radices of a pass's stages, six bits each, with the first lowest. The length is at most 4096. */
int64_t fft_plan_radices(int length);

/* The least product of twos, threes and fives that is at least `least`. */
int64_t fft_smooth_length(int64_t least);

#endif
