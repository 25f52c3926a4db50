#include "../twin.h"

static double centred[N][N];

void run(const double samples[restrict N][N], double cov[restrict N][N]) {
    double mean[N] = {0};
#pragma omp parallel for reduction(+ : mean)
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++)
            mean[j] += samples[k][j];
    for (int j = 0; j < N; j++)
        mean[j] /= N;
#pragma omp parallel for
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++)
            centred[k][j] = samples[k][j] - mean[j];
#pragma omp parallel for schedule(dynamic, 8)
    for (int i = 0; i < N; i++) {
        double sum[N] = {0};
        for (int k = 0; k < N; k++)
            for (int j = i; j < N; j++)
                sum[j] += centred[k][i] * centred[k][j];
        for (int j = i; j < N; j++)
            cov[i][j] = cov[j][i] = sum[j] / (N - 1);
    }
}
