/* gpu.cg: what its files share. An `int` that names a vector or a matrix is its absolute place on the stack.
 */
#ifndef LUA_GPU_BIND_API_SPARSE_SOLVER_H
#define LUA_GPU_BIND_API_SPARSE_SOLVER_H

#include "bind/api/sparse/product.h"

/* The rows of `sums`, from 1. A step reads one of a pair while it writes the other. */
typedef enum Slot {
    SLOT_SQUARE = 1,                  /* r . r */
    SLOT_ALIGNMENT = SLOT_SQUARE + 2, /* r . z */
    SLOT_CURVATURE = SLOT_ALIGNMENT + 2,
    SLOT_TOTAL,
    SLOT_SPARE,
    SLOT_COUNT = SLOT_SPARE,
} Slot;

/* The places in `numbers`, from 1. As captures, they would be rounded to float32 with the vectors, and on
 * LuaJIT a whole one would take a kernel of its own. */
typedef enum Factor {
    FACTOR_ONE = 1,
    FACTOR_SCALE,
    FACTOR_MINUS_SCALE,
    FACTOR_UNSCALE,
    FACTOR_TARGET,
    FACTOR_SHORT_SWEEP,
    FACTOR_LONG_SWEEP,
    FACTOR_COUNT = FACTOR_LONG_SWEEP,
} Factor;

typedef enum MapKind {
    MAP_NONE,
    MAP_SPARSE,
    MAP_DENSE,
    MAP_FUNCTION,
    MAP_JACOBI,
    MAP_MULTIGRID,
} MapKind;

typedef struct LinearMap {
    MapKind kind;
    int value; /* the matrix, the function, the weights, or what solver_multigrid_prepare pushed */
} LinearMap;

typedef struct Solver {
    lua_State *L;
    State *state;
    Device *device;
    DType dtype, wide; /* of the vectors, and of the scalars */
    Array layout;      /* the shape of b */
    LinearMap matrix, preconditioner;
    double tolerance;
    int64_t max_iterations;
    bool has_guess;

    Spread spread;
    int owned; /* a list of the arrays that go when the solve ends */
    int b, x;  /* flat and contiguous, like all its vectors */
    int sums, numbers;
} Solver;

typedef enum Ending { ENDING_CONVERGED, ENDING_LIMIT, ENDING_STALLED } Ending;

typedef struct Outcome {
    Ending ending;
    int64_t iterations;
    double residual; /* of x, computed afresh, and relative to b */
} Outcome;

/* solver_iterate.c */

/* Improves x, of at least one element. Raises for a system that is unfit. */
Outcome solver_iterate(Solver *solver);

/* solver_passes.c. The kernels are in kernels/lua/vectors.lua. */

/* Pushes an array that `owned` lists, and gives its place. */
int solver_push_array(const Solver *solver, DType dtype, int rank, const int64_t *shape);
void solver_begin_pass(const Solver *solver, Job *job, const char *kernel, const char *name, Slot slot);
void solver_dot(const Solver *solver, int u, int v, Slot slot);
/* out = factor * u * weights, over any spread. */
void solver_weigh(const Solver *solver, const Spread *spread, int out, Factor factor, int u, int weights,
                  Slot slot);

/* out = base + weights * factor * (from - matrix u). Each of `base`, `weights` and `from` may be 0, for none.
 */
typedef struct Product {
    const char *name;
    int out, matrix, u;
    int from, weights, base;
    Factor factor; /* goes with `from` */
    int partner;   /* whose dot product with `out` goes to the slot; or 0 */
    Slot slot;
    bool is_wide;
} Product;

void solver_multiply(const Solver *solver, Product product);
/* Pushes the dense matrix times `u`, computed in `dtype`, which is at least as wide as the matrix's. Gives
 * its place. */
int solver_push_dense_product(const Solver *solver, int u, DType dtype);
/* Gives `out` with the map of `u` in it, or the place of a result that it has pushed. */
int solver_apply(const Solver *solver, LinearMap map, int u, int out, Slot slot_of_dot);

/* solver_multigrid.c */

/* Sets the levels up unless the sparse matrix has them, and pushes them with vectors for this solve. */
void solver_multigrid_prepare(const Solver *solver);
/* May take from `u` a part that the matrix cannot produce. */
void solver_multigrid_cycle(const Solver *solver, int u, int out, Slot slot_of_dot);

#endif
