#include "algorithms/fft/fft.h"

#include "algorithms/fft/launch.h"
#include "algorithms/fft/plan.h"

#include <inttypes.h>

/* Its square fits an int64. */
#define LONGEST_CHIRP INT64_C(3000000000)

/* A forward transform between two of these is an inverse one, but for the scale. */
static void swap_parts(Signal *signal) {
    *signal = (Signal){.parts = {signal->parts[1], signal->parts[0]},
                       .offsets = {signal->offsets[1], signal->offsets[0]},
                       .is_scratch = signal->is_scratch};
}

/* Several passes are never over contiguous lines. */
static bool plan(const FftKernels *kernels, Lines lines, FftPasses *passes) {
    const int longest = fft_longest_pass(kernels, lines.inner == 1);
    return fft_plan_passes(lines.length, lines.length <= longest ? longest : fft_longest_pass(kernels, false),
                           passes);
}

static bool run_passes(FftKernels *kernels, Signal *signal, Lines lines, const FftPasses *passes,
                       double scale, Error *error) {
    int64_t done = 1;
    for (int i = 0; i < passes->count; done *= passes->lengths[i++]) {
        if (!fft_launch_pass(kernels, signal, lines, done, passes->lengths[i], i == 0 ? scale : 1, error))
            return false;
    }
    return true;
}

/* The length has no factors but 2, 3 and 5. */
static bool transform_smooth(FftKernels *kernels, Signal *signal, Lines lines, double scale, Error *error) {
    FftPasses passes = {0};
    (void)plan(kernels, lines, &passes);
    return run_passes(kernels, signal, lines, &passes, scale, error);
}

/* What Bluestein's algorithm multiplies by. */
typedef struct Chirp {
    int64_t length, padded;
    Signal values, spectrum;
} Chirp;

static bool recall(const FftKernels *kernels, const Chirp *chirp, FftTable first, Signal *table) {
    const size_t bytes = (size_t)chirp->padded * (size_t)dtype_table[kernels->dtype].size;
    for (int i = 0; i < 2; i++) {
        const uint64_t key = fft_table_key((FftTable)(first + i), kernels->dtype, chirp->length);
        table->parts[i] = buffer_recall(kernels->device, key, bytes);
    }
    if (!table->parts[0] || !table->parts[1])
        signal_release(table);
    return table->parts[0];
}

static void remember(const FftKernels *kernels, const Chirp *chirp, FftTable first, Signal *table) {
    table->is_scratch = false;
    for (int i = 0; i < 2; i++)
        buffer_remember(table->parts[i], fft_table_key((FftTable)(first + i), kernels->dtype, chirp->length));
}

static bool obtain_chirp(FftKernels *kernels, Chirp *chirp, Error *error) {
    if (!recall(kernels, chirp, FFT_CHIRP_RE, &chirp->values)) {
        if (!fft_launch_chirp(kernels, &chirp->values, chirp->length, chirp->padded, error))
            return false;
        remember(kernels, chirp, FFT_CHIRP_RE, &chirp->values);
    }
    if (!recall(kernels, chirp, FFT_SPECTRUM_RE, &chirp->spectrum)) {
        chirp->spectrum =
            (Signal){{buffer_retain(chirp->values.parts[0]), buffer_retain(chirp->values.parts[1])}};
        if (!transform_smooth(kernels, &chirp->spectrum,
                              (Lines){.outer = 1, .length = chirp->padded, .inner = 1},
                              1 / (double)chirp->padded, error))
            return false;
        remember(kernels, chirp, FFT_SPECTRUM_RE, &chirp->spectrum);
    }
    return true;
}

/* Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with the chirp's conjugate, between two
 * products with the chirp. The chirp is even, so its conjugate's spectrum is its spectrum's conjugate. */
static bool convolve_with_chirp(FftKernels *kernels, Signal *signal, Lines lines, const Chirp *chirp,
                                double scale, Error *error) {
    const Lines padded = {.outer = lines.outer, .length = chirp->padded, .inner = lines.inner};
    if (!fft_launch_product(kernels, signal, lines, padded.length, &chirp->values, 1, error) ||
        !transform_smooth(kernels, signal, padded, scale, error) ||
        !fft_launch_product(kernels, signal, padded, padded.length, &chirp->spectrum, -1, error))
        return false;
    swap_parts(signal);
    if (!transform_smooth(kernels, signal, padded, 1, error))
        return false;
    swap_parts(signal);
    return fft_launch_product(kernels, signal, padded, lines.length, &chirp->values, 1, error);
}

static bool transform(FftKernels *kernels, Signal *signal, Lines lines, double scale, Error *error) {
    FftPasses passes;
    if (plan(kernels, lines, &passes))
        return run_passes(kernels, signal, lines, &passes, scale, error);
    if (lines.length > LONGEST_CHIRP)
        return error_set(
            error, "a length of %" PRId64 " is too long to transform, since it has a large prime factor",
            lines.length);
    Chirp chirp = {.length = lines.length, .padded = fft_smooth_length(2 * lines.length - 1)};
    const bool ok = obtain_chirp(kernels, &chirp, error) &&
                    convolve_with_chirp(kernels, signal, lines, &chirp, scale, error);
    signal_release(&chirp.values);
    signal_release(&chirp.spectrum);
    return ok;
}

bool fft_run(const Fft *fft, const Array *re, const Array *im, Buffer *results[2], Error *error) {
    FftKernels kernels =
        fft_kernels(re->buffer->device, re->dtype, fft->is_for_cpu, fft->is_inverse ? "ifft" : "fft");
    Signal signal = {.parts = {buffer_retain(re->buffer), im ? buffer_retain(im->buffer) : NULL},
                     .offsets = {re->offset, im ? im->offset : 0}};
    if (fft->is_inverse)
        swap_parts(&signal);
    bool ok = true;
    for (int dimension = re->rank - 1; ok && dimension >= 0; dimension--) {
        const Lines lines = {.outer = product_of(dimension, re->shape),
                             .length = re->shape[dimension],
                             .inner = product_of(re->rank - dimension - 1, re->shape + dimension + 1)};
        if (fft->transforms[dimension] && lines.length > 1)
            ok = transform(&kernels, &signal, lines, fft->is_inverse ? 1 / (double)lines.length : 1, error);
    }
    /* With only lengths of 1, the results are still to be copied. */
    if (ok && !signal.is_scratch)
        ok = transform(&kernels, &signal, (Lines){.outer = 1, .length = 1, .inner = array_count(re)}, 1,
                       error);
    if (fft->is_inverse)
        swap_parts(&signal);
    if (!ok)
        signal_release(&signal);
    results[0] = signal.parts[0];
    results[1] = signal.parts[1];
    fft_kernels_release(&kernels);
    return ok;
}
