#include "../elements.h"

/* With a length that it knows, gcc 12 rearranges this loop into one that it cannot use vectors for. */
__attribute__((noipa)) static void line(int i, int first, int end, const int *restrict order,
                                        const real *restrict heights, real *restrict out) {
#pragma omp simd
    for (int j = first; j < end; j++)
        noise(i, j, N, order, heights, out);
}

void run(const int *restrict order, const real *restrict heights, real *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        line(i, 0, N, order, heights, out);
}
