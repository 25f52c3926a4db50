#include "../twin.h"

static inline int32_t load(const int32_t *cell) {
    int32_t value;
#pragma omp atomic read
    value = *cell;
    return value;
}

/* The graph numbers its nodes and edges from 1. */
void run(const int32_t *restrict first, const int32_t *restrict targets, int32_t *restrict level) {
#pragma omp parallel for
    for (int v = 0; v < N; v++)
        level[v] = -1;
    level[0] = 0;
    for (int depth = 0, grew = 1; grew; depth++) {
        grew = 0;
#pragma omp parallel for reduction(| : grew)
        for (int v = 0; v < N; v++) {
            if (load(&level[v]) != depth)
                continue;
            for (int edge = first[v] - 1, end = first[v + 1] - 1; edge < end; edge++) {
                int neighbour = targets[edge] - 1;
                if (load(&level[neighbour]) == -1) {
#pragma omp atomic write
                    level[neighbour] = depth + 1;
                    grew = 1;
                }
            }
        }
    }
}
