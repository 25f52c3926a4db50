#include "../twin.h"

static const double BELOW = -1.25, ABOVE = -0.75;

void run(const double diagonal[restrict N][N], const double rhs[restrict N][N],
         double solution[restrict N][N]) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const double *b = diagonal[i], *d = rhs[i];
        double c[N], *x = solution[i];
        c[0] = ABOVE / b[0];
        x[0] = d[0] / b[0];
        for (int j = 1; j < N; j++) {
            double pivot = b[j] - BELOW * c[j - 1];
            c[j] = ABOVE / pivot;
            x[j] = (d[j] - BELOW * x[j - 1]) / pivot;
        }
        for (int j = N - 2; j >= 0; j--)
            x[j] -= c[j] * x[j + 1];
    }
}
