/* Setting up algebraic multigrid for a symmetric, positive semidefinite matrix. */
#ifndef LUA_GPU_ALGORITHMS_SPARSE_MULTIGRID_H
#define LUA_GPU_ALGORITHMS_SPARSE_MULTIGRID_H

#include "algorithms/sparse/csr.h"

/* Each level has at most half the rows of the one before. */
enum { MULTIGRID_MAX_LEVELS = 32 };

typedef struct MultigridLevel {
    Csr matrix;
    /* One over each row's sum of magnitudes. Scaled by these, the matrix has no eigenvalue above 1, so the
     * smoother converges without an estimate of the greatest. */
    double *weights;
    double *noise; /* how far the rounding of the finest matrix may have moved each row's sum */
    Csr restriction, prolongation; /* to and from the next level */
} MultigridLevel;

typedef struct Multigrid {
    int depth; /* levels[depth] is the coarsest, which `inverse` solves */
    MultigridLevel levels[MULTIGRID_MAX_LEVELS];
    Csr inverse;
} Multigrid;

/* Takes one that is zeroed but for the first level's matrix, whose values were rounded to `dtype`. */
bool multigrid_build(Multigrid *multigrid, DType dtype, Error *error);
void multigrid_free(Multigrid *multigrid);

#endif
