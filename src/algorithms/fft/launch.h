/* The launches that a Fourier transform is made of: kernels/fft_cpu, fft_gpu and fft_chirp.cl. */
#ifndef LUA_GPU_ALGORITHMS_FFT_LAUNCH_H
#define LUA_GPU_ALGORITHMS_FFT_LAUNCH_H

#include "algorithms/fft/roots.h"
#include "runtime/launch.h"

/* Contiguous real and imaginary parts, with a reference to each. One of an input may be NULL, for zeros. */
typedef struct Signal {
    Buffer *parts[2];
    int64_t offsets[2]; /* in elements */
    bool is_scratch;    /* it has both parts, from offset 0, and they may be overwritten */
} Signal;

void signal_release(Signal *signal);

/* The dimension to transform, with those before and after it. */
typedef struct Lines {
    int64_t outer, length, inner;
} Lines;

typedef struct FftKernels {
    Device *device;
    DType dtype;
    bool is_for_cpu;
    const char *name;
    int tile;              /* the complex numbers that a pass holds in local memory */
    Program *pass, *chirp; /* NULL until they are needed */
} FftKernels;

FftKernels fft_kernels(Device *device, DType dtype, bool is_for_cpu, const char *name);
void fft_kernels_release(FftKernels *kernels);

/* The longest pass, over contiguous lines or over any. */
int fft_longest_pass(const FftKernels *kernels, bool is_contiguous);

/* Each of these leaves its result in `signal`, which the caller releases whatever happens. */

/* One step of Stockham's algorithm, of radix `length`, after steps whose lengths multiply to `done`. */
bool fft_launch_pass(FftKernels *kernels, Signal *signal, Lines lines, int64_t done, int length, double scale,
                     Error *error);
/* Multiplies each line by the factors, or with a `sign` of -1 by their conjugates, and cuts or pads it. */
bool fft_launch_product(FftKernels *kernels, Signal *signal, Lines lines, int64_t new_length,
                        const Signal *factors, int sign, Error *error);
/* exp(-pi i k^2 / length) for each k between -length and length, wrapped around in zeros. */
bool fft_launch_chirp(FftKernels *kernels, Signal *signal, int64_t length, int64_t padded, Error *error);

#endif
