#include "../twin.h"

enum { LIGHTS = 24 };

typedef struct {
    float x, y, z;
} Vec;
typedef struct {
    Vec position, colour;
    float radius;
} Light;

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
static inline Vec normalize(Vec a) {
    return scale(a, 1 / sqrtf(dot(a, a)));
}
static inline float positive(float v) {
    return v > 0 ? v : 0;
}

void run(const Vec *restrict positions, const Vec *restrict normals, const Vec *restrict albedos,
         const Light *restrict lights, Vec *restrict picture) {
#pragma omp parallel for schedule(dynamic, 1024)
    for (int p = 0; p < N * N; p++) {
        const Vec position = positions[p], normal = normals[p], albedo = albedos[p];
        const Vec view = normalize(subtract((Vec){5, 5, 12}, position));
        Vec colour = scale(albedo, .05f);
        for (const Light *light = lights; light < lights + LIGHTS; light++) {
            const Vec offset = subtract(light->position, position);
            const float square = dot(offset, offset);
            if (square >= light->radius * light->radius)
                continue;
            const float distance = sqrtf(square), near = 1 - distance / light->radius;
            const Vec direction = scale(offset, 1 / distance);
            const float strength = positive(dot(normal, direction)) * near * near;
            float shine = positive(dot(normal, normalize(add(direction, view))));
            /* Five squarings give the power 32. */
            for (int k = 0; k < 5; k++)
                shine *= shine;
            colour.x += light->colour.x * (albedo.x + shine) * strength;
            colour.y += light->colour.y * (albedo.y + shine) * strength;
            colour.z += light->colour.z * (albedo.z + shine) * strength;
        }
        picture[p] = colour;
    }
}
