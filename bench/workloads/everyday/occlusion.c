#include "../twin.h"

enum { SAMPLES = 24, SPHERES = 4 };
static const float FLOOR = -1;

typedef struct {
    float x, y, z;
} Vec;
typedef struct {
    Vec centre;
    float radius;
} Sphere;
typedef struct {
    float distance;
    Vec normal;
} Hit;

static const Sphere spheres[SPHERES] = {
    {{-1.5f, -0.25f, 4}, 0.75f},
    {{0.25f, 0, 5}, 1},
    {{1.25f, -0.5f, 3.5f}, 0.5f},
    {{-0.25f, -0.75f, 2.75f}, 0.25f},
};

static inline Vec add(Vec a, Vec b) {
    return (Vec){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline Vec subtract(Vec a, Vec b) {
    return (Vec){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline Vec scale(Vec a, float s) {
    return (Vec){a.x * s, a.y * s, a.z * s};
}

static inline float dot(Vec a, Vec b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vec unit(Vec a) {
    return scale(a, 1 / sqrtf(dot(a, a)));
}

/* A miss has an infinite distance. */
static inline Hit trace(Vec origin, Vec direction) {
    Hit nearest = {INFINITY, {0, 1, 0}};
    if (direction.y < 0)
        nearest.distance = (FLOOR - origin.y) / direction.y;
    for (int k = 0; k < SPHERES; k++) {
        Vec offset = subtract(origin, spheres[k].centre);
        float b = dot(offset, direction);
        float discriminant = b * b - dot(offset, offset) + spheres[k].radius * spheres[k].radius;
        if (discriminant > 0) {
            float distance = -b - sqrtf(discriminant);
            if (distance > 0 && distance < nearest.distance)
                nearest = (Hit){distance, unit(add(offset, scale(direction, distance)))};
        }
    }
    return nearest;
}

void run(const Vec jitter[restrict 16][SAMPLES], float picture[restrict N][N]) {
    const Vec eye = {0, 0, 0};
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) {
            Vec direction = unit((Vec){(column + 0.5f) / N - 0.5f, 0.25f - (row + 0.75f) / N, 1});
            Hit hit = trace(eye, direction);
            if (hit.distance == INFINITY) {
                picture[row][column] = 1;
                continue;
            }
            Vec point = add(add(eye, scale(direction, hit.distance)), scale(hit.normal, 0.001f));
            const Vec *pattern = jitter[(row + 1) % 4 * 4 + (column + 1) % 4];
            int open = 0;
            for (int s = 0; s < SAMPLES; s++)
                open += trace(point, unit(add(hit.normal, pattern[s]))).distance == INFINITY;
            picture[row][column] = (float)open / SAMPLES;
        }
}
