/* The body of a twin that adds up TERM, an expression in `i`, into *out. Long runs in float32 would lose too
 * much to be a reference. */
#include "elements.h"

#define SUM(TERM, out)                                                                               \
    double total = 0;                                                                                \
    _Pragma("omp parallel for reduction(+ : total)") for (int first = 0; first < N; first += 8192) { \
        const int end = first + 8192 < N ? first + 8192 : N;                                         \
        real part = 0;                                                                               \
        _Pragma("omp simd reduction(+ : part)") for (int i = first; i < end; i++) part += TERM;      \
        total += part;                                                                               \
    }                                                                                                \
    *out = total
