/* Discrete Fourier transforms of any length, along any dimensions. */
#ifndef LUA_GPU_ALGORITHMS_FFT_FFT_H
#define LUA_GPU_ALGORITHMS_FFT_FFT_H

#include "exec/array.h"

typedef struct Fft {
    bool transforms[MAX_RANK]; /* by dimension; at least one */
    bool is_inverse;
    bool is_for_cpu;
} Fft;

/* The inputs are contiguous floats of one device, dtype and shape, not empty; `im` may be NULL. Gives new
 * buffers with the real and the imaginary parts, or after a failure none. */
bool fft_run(const Fft *fft, const Array *re, const Array *im, Buffer *results[2], Error *error);

#endif
