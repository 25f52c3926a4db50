/* The threads of a launch: blocks along up to three axes, the first varying fastest. */
#ifndef LUA_GPU_ABI_GRID_H
#define LUA_GPU_ABI_GRID_H

#include <stddef.h>

enum { GRID_AXES = 3 };

/* An axis that is not used has sizes of 1. */
typedef struct Grid {
    size_t groups[GRID_AXES], block[GRID_AXES];
} Grid;

static inline Grid grid_along_line(size_t groups, size_t block) {
    return (Grid){{groups, 1, 1}, {block, 1, 1}};
}

static inline size_t grid_volume(const size_t sizes[GRID_AXES]) {
    return sizes[0] * sizes[1] * sizes[2];
}

#endif
