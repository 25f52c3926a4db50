#include "../twin.h"

void run(int *out) {
#pragma omp parallel for schedule(dynamic, 1024)
    for (int i = 1; i <= N; i++) {
        int count = 0;
        for (uint64_t n = i; n != 1; count++)
            n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        out[i - 1] = count;
    }
}
