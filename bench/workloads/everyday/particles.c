#include "../twin.h"

enum { FRAMES = 8 };
static const float DT = 1.0f / 30, DRAG = 0.05f, BOUNCE = 0.6f;

typedef struct {
    float x, y, z;
} Vec;

static const Vec GRAVITY = {0, -9.8f, 0}, WIND = {2, 0, 1};

static inline Vec add_scaled(Vec a, Vec b, float s) {
    return (Vec){a.x + b.x * s, a.y + b.y * s, a.z + b.z * s};
}

void run(const Vec *restrict first_position, const Vec *restrict first_velocity, Vec *restrict position,
         Vec *restrict velocity) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        position[i] = first_position[i];
        velocity[i] = first_velocity[i];
    }
    for (int frame = 0; frame < FRAMES; frame++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            Vec air = add_scaled(WIND, velocity[i], -1);
            float speed = sqrtf(air.x * air.x + air.y * air.y + air.z * air.z);
            Vec v = add_scaled(velocity[i], add_scaled(GRAVITY, air, DRAG * speed), DT);
            Vec p = add_scaled(position[i], v, DT);
            if (p.y < 0) {
                p.y = -p.y;
                v.y = -v.y * BOUNCE;
            }
            position[i] = p;
            velocity[i] = v;
        }
    }
}
