#include "../sum.h"

void run(const real *restrict a, const real *restrict b, const real *restrict c, real *restrict out) {
    SUM(exp(a[i] * b[i] + c[i]), out);
}
