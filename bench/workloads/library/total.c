#include "../sum.h"

void run(const real *restrict values, real *restrict out) {
    SUM(values[i], out);
}
