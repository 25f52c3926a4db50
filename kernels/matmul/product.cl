/* What a launch tells every form of the matrix product. Strides and offsets count elements. */
#include "factors.cl"

#define INNER_RANK 5

/* A factor's lines are the rows of the first, or the columns of the second. */
typedef struct Factor {
    int64 offset, lines, line_stride, depth_stride;
    int64 tile, tiles; /* lines in each, and how many there are */
} Factor;

typedef struct Offsets {
    int64 a, b;
} Offsets;

/* The inner dimensions are listed from the last, and the outermost needs no size. */
typedef struct Stack {
    int64 count, inner_rank, sizes[INNER_RANK];
    Offsets inner[INNER_RANK], outermost;
} Stack;

/* As in algorithms/matmul.c. The result has a whole stack for each part of the depth. */
typedef struct Product {
    Factor a, b;
    int64 depth, part_depth;
    Stack stack;
    int64 run, team_bits, is_team_adjacent; /* of direct.cl */
} Product;

#define MATMUL_PARAMETERS(P) \
    P(GLOBAL Value *, result) P(GLOBAL const ElementOfA *, a) P(GLOBAL const ElementOfB *, b) P(Product, product)

/* Where the two factors of one product of the stack begin. */
FUNCTION Offsets offsets_of_matrix(Product product, uint64 matrix) {
    Offsets offsets;
    offsets.a = product.a.offset;
    offsets.b = product.b.offset;
    UNROLL for (int i = 0; i < INNER_RANK; i++) {
        if (i < product.stack.inner_rank) {
            const int64 position = matrix % product.stack.sizes[i];
            matrix /= product.stack.sizes[i];
            offsets.a += position * product.stack.inner[i].a;
            offsets.b += position * product.stack.inner[i].b;
        }
    }
    offsets.a += (int64)matrix * product.stack.outermost.a;
    offsets.b += (int64)matrix * product.stack.outermost.b;
    return offsets;
}
