#include "../twin.h"

static const double DT = 1.0 / 60, GRAVITY = 9.8, MAGNET_X = 0.5, MAGNET_Y = 0.75, STRENGTH = 2;

typedef struct {
    double x, y, vx, vy, life;
} Spark;

void run(const Spark *restrict sparks, Spark *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        Spark spark = sparks[i];
        if (spark.life <= 0) {
            out[i] = (Spark){0, 0, spark.vx, 3, 1};
            continue;
        }
        double dx = MAGNET_X - spark.x, dy = MAGNET_Y - spark.y;
        double squared = dx * dx + dy * dy + 0.01;
        double pull = STRENGTH / (squared * sqrt(squared));
        double vx = spark.vx + pull * dx * DT, vy = spark.vy + (pull * dy - GRAVITY) * DT;
        out[i] = (Spark){spark.x + vx * DT, spark.y + vy * DT, vx, vy, spark.life - DT};
    }
}
