#include "../twin.h"

static const double PI = 3.14159265358979323846;

void run(const double *restrict axis, const double *restrict eccentricity, const double *restrict anomaly,
         double *restrict x, double *restrict y) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const double a = axis[i], e = eccentricity[i], mean = anomaly[i];
        double angle = e < 0.8 ? mean : PI;
        for (int tries = 0; tries < 30; tries++) {
            const double step = (angle - e * sin(angle) - mean) / (1 - e * cos(angle));
            angle -= step;
            if (fabs(step) < 1e-12)
                break;
        }
        x[i] = a * (cos(angle) - e);
        y[i] = a * sqrt(1 - e * e) * sin(angle);
    }
}
