#include "../twin.h"

static const float GAMMA = 1.4f, DT = .05f;

typedef struct {
    float density, momentum[3], energy;
} State;
typedef struct {
    float velocity[3], pressure, fastest;
} Motion;

static inline float dot(const float *a, const float *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline Motion motion(const State *s) {
    Motion m;
    for (int d = 0; d < 3; d++)
        m.velocity[d] = s->momentum[d] / s->density;
    m.pressure = (GAMMA - 1) * (s->energy - .5f * dot(s->momentum, m.velocity));
    m.fastest = sqrtf(dot(m.velocity, m.velocity)) + sqrtf(GAMMA * m.pressure / s->density);
    return m;
}

void run(const State *restrict state, const int32_t *restrict neighbours, const float *restrict normals,
         State *restrict out) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const State *a = state + i;
        const Motion ma = motion(a);
        State flux = {0};
        for (int face = 4 * i; face < 4 * i + 4; face++) {
            const float *normal = normals + 3 * face;
            if (neighbours[face] == 0) {
                for (int d = 0; d < 3; d++)
                    flux.momentum[d] += normal[d] * ma.pressure;
                continue;
            }
            const State *b = state + neighbours[face] - 1;
            const Motion mb = motion(b);
            const float ua = dot(ma.velocity, normal), ub = dot(mb.velocity, normal);
            const float damping =
                (ma.fastest > mb.fastest ? ma.fastest : mb.fastest) * sqrtf(dot(normal, normal));
            flux.density += .5f * (a->density * ua + b->density * ub - damping * (b->density - a->density));
            for (int d = 0; d < 3; d++) {
                const float carried =
                    a->momentum[d] * ua + b->momentum[d] * ub + normal[d] * (ma.pressure + mb.pressure);
                flux.momentum[d] += .5f * (carried - damping * (b->momentum[d] - a->momentum[d]));
            }
            const float work = (a->energy + ma.pressure) * ua + (b->energy + mb.pressure) * ub;
            flux.energy += .5f * (work - damping * (b->energy - a->energy));
        }
        out[i].density = a->density - DT * flux.density;
        for (int d = 0; d < 3; d++)
            out[i].momentum[d] = a->momentum[d] - DT * flux.momentum[d];
        out[i].energy = a->energy - DT * flux.energy;
    }
}
