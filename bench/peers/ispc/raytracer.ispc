#include "common.isph"

typedef BENCH_REAL<3> Vector;

static inline real product(Vector a, Vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline int nearest(IN(real, spheres), Vector origin, Vector direction, real &reach) {
    int hit = -1;
    reach = FAR;
    for (uniform int index = 0; index < SPHERES; index++) {
        const uniform real *uniform sphere = spheres + 5 * index;
        const Vector to_centre = {sphere[0] - origin.x, sphere[1] - origin.y, sphere[2] - origin.z};
        const real along = product(to_centre, direction);
        const real square = along * along - product(to_centre, to_centre) + sphere[3] * sphere[3];
        if (square > 0) {
            const real entry = along - sqrt(square);
            if (and(entry > 0, entry < reach)) {
                reach = entry;
                hit = index;
            }
        }
    }
    return hit;
}

task void part(IN(real, spheres), OUT(real, out)) {
    // Rays of a tile part later than those of a row.
    foreach_tiled (i = FIRST(ROWS) ... END(N, ROWS), j = 0 ... N) {
        const real x = (j + 1) * (R(2.0) / N) - 1, y = 1 - (i + 1) * (R(2.0) / N);
        const Vector to_light = {LIGHT}, heading = {x, y, 1};
        Vector origin = {0, 0, 0}, direction = heading / sqrt(x * x + y * y + 1);
        real light = 0, reach;
        uniform real weight = 1;
        for (uniform int bounce = 0; bounce < BOUNCES; bounce++, weight /= 2) {
            const int hit = nearest(spheres, origin, direction, reach);
            if (hit < 0) {
                light += weight * (R(0.5) + R(0.3) * direction.y);
                break;
            }
            const Vector centre = {spheres[5 * hit], spheres[5 * hit + 1], spheres[5 * hit + 2]};
            const Vector point = origin + reach * direction;
            const Vector normal = (point - centre) / spheres[5 * hit + 3];
            origin = point + LIFT * normal;
            const real facing = product(normal, to_light);
            if (facing > 0) {
                if (nearest(spheres, origin, to_light, reach) < 0)
                    light += weight * spheres[5 * hit + 4] * facing;
            }
            direction = direction - 2 * product(direction, normal) * normal;
        }
        out[i * N + j] = light;
    }
}

export void run(IN(real, spheres), OUT(real, out)) {
    launch[TASKS(N, ROWS)] part(spheres, out);
}
