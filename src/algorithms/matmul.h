/* The product of two matrices, or of two stacks of them, in one dtype, which is a float or int64. Either
 * factor of a float32 product may hold halves. No size is 0. */
#ifndef LUA_GPU_ALGORITHMS_MATMUL_H
#define LUA_GPU_ALGORITHMS_MATMUL_H

#include "exec/array.h"
#include "runtime/blas.h"

/* A product in its simplest form, whose result has its elements in the order of the one that was asked for.
 * It borrows the factors' buffers. */
typedef struct MatmulProduct {
    Array a, b;      /* the first matrix of each stack */
    Array stacks[2]; /* the dimensions before those, broadcast and merged */
    int64_t rows, depth, columns, count;
    bool is_stack; /* as it was asked for, even if it has come down to one product */
} MatmulProduct;

/* The inner sizes agree, and the stacks broadcast. A vector is a row on the left, and a column on the right.
 */
MatmulProduct matmul_describe(const Array *a, const Array *b);
/* Whether a stack of these is best left one, even where it could be a single tall matrix. */
bool matmul_is_tiny(int64_t rows, int64_t depth, int64_t columns);
/* Whether the product is of a kind that tiles, and so libraries, do well. */
bool matmul_suits_tiles(const MatmulProduct *product, bool is_for_cpu);

typedef enum MatmulForm { MATMUL_TILES, MATMUL_VECTOR, MATMUL_DIRECT } MatmulForm;

/* How our own kernel spreads the work. Where the result has too few tiles to fill the device, the depth is
 * cut into parts. */
typedef struct MatmulPlan {
    int side, quads; /* as in kernels/matmul/gpu.cl; 0 for the CPU's forms */
    int64_t tile_rows, tile_columns, part_depth, parts;
    MatmulForm form;
} MatmulPlan;

/* With `is_by_vector`, the one column of a lone matrix gets the CPU's kernel for a vector. */
MatmulPlan matmul_plan(const MatmulProduct *product, bool is_by_vector, bool prefers_cpu);
/* Takes any strides. `result` is contiguous, with a stack for each part, which the caller adds up. */
bool matmul_launch(const MatmulPlan *plan, Array *result, const MatmulProduct *product, Error *error);

/* Whether a library can read the factors where they lie. */
bool matmul_suits_library(const MatmulProduct *product, const BlasLibrary *library);
/* blas_multiply, for a product that suits the device's library, and whose factors have one dtype. */
bool matmul_by_library(Array *result, const MatmulProduct *product, bool allows_tf32, bool *is_done,
                       Error *error);

#endif
