#include "../elements.h"

void run(int *restrict counts) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            mandelbrot(i, j, N, counts);
}
