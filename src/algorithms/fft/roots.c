#include "algorithms/fft/roots.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

typedef struct Root {
    long double re, im;
} Root;

/* The angle is brought within an eighth of a turn of an axis in integers. So roots on the axes are exact, and
 * the others are as good where a long double is only a double. */
static Root root_of(int64_t power, int64_t order) {
    const int64_t quarters = (4 * power + order / 2) / order;
    const long double angle = 1.57079632679489661923132169163975144L *
                              (long double)(4 * power - quarters * order) / (long double)order;
    const long double cosine = cosl(angle), sine = sinl(angle);
    switch (quarters % 4) {
    case 0: return (Root){cosine, -sine};
    case 1: return (Root){-sine, -cosine};
    case 2: return (Root){-cosine, sine};
    default: return (Root){sine, cosine};
    }
}

/* This goes by the half angle, since the cosine less 1 would cancel. */
static Root root_less_one(int64_t power, int64_t order) {
    const Root half = root_of(power, 2 * order);
    return (Root){-2 * half.im * half.im, 2 * half.re * half.im};
}

static void store(void *table, DType dtype, int64_t position, Root root) {
    if (dtype == DTYPE_FLOAT64) {
        ((double *)table)[2 * position] = (double)root.re;
        ((double *)table)[2 * position + 1] = (double)root.im;
    } else {
        ((float *)table)[2 * position] = (float)root.re;
        ((float *)table)[2 * position + 1] = (float)root.im;
    }
}

/* The fine level spans at most a 64th of a turn. */
int fft_fine_bits(int64_t order) {
    int bits = 0;
    while (order >> (2 * bits + 2) > 0 && order >> (bits + 7) > 0)
        bits++;
    return bits;
}

bool fft_roots_obtain(Device *device, FftTable table, DType dtype, int64_t order, Buffer **result,
                      Error *error) {
    const int64_t step = table == FFT_TWO_LEVELS ? INT64_C(1) << fft_fine_bits(order) : 1;
    const int64_t fine = table == FFT_TWO_LEVELS ? step : 0, count = fine + divide_up(order, step);
    const size_t bytes = (size_t)count * 2 * (size_t)dtype_table[dtype].size;
    const uint64_t key = fft_table_key(table, dtype, order);
    *result = buffer_recall(device, key, bytes);
    if (*result)
        return true;
    void *roots = malloc(bytes);
    if (!roots)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a Fourier transform");
    for (int64_t i = 0; i < count; i++)
        store(roots, dtype, i, i < fine ? root_less_one(i, order) : root_of((i - fine) * step, order));
    const bool ok =
        buffer_create(device, bytes, result, error) && buffer_write(*result, 0, bytes, roots, error);
    free(roots);
    if (ok) {
        buffer_remember(*result, key);
    } else {
        buffer_release(*result);
        *result = NULL;
    }
    return ok;
}
