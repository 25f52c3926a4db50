#include "../elements.h"

#include <omp.h>

/* This is faster than OpenMP's own scan directive, which allocates a whole array. */
void run(const real *restrict values, real *restrict out) {
    real sums[omp_get_max_threads()];
#pragma omp parallel
    {
        const long thread = omp_get_thread_num(), threads = omp_get_num_threads();
        const int first = N * thread / threads, end = N * (thread + 1) / threads;
        real sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = first; i < end; i++)
            sum += values[i];
        sums[thread] = sum;
#pragma omp barrier
        real running = 0;
        for (int other = 0; other < thread; other++)
            running += sums[other];
        for (int i = first; i < end; i++)
            out[i] = running += values[i];
    }
}
