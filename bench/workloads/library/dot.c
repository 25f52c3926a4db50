#include "../sum.h"

void run(const real *restrict a, const real *restrict b, real *restrict out) {
    SUM(a[i] * b[i], out);
}
