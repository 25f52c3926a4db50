#include "../elements.h"

void run(const unsigned char *restrict image, unsigned char *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N - 2; i++)
        for (int j = 0; j < 3 * (N - 2); j++)
            blur(i, j, N, image, out);
}
