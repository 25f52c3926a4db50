/* The matrix product for GPUs. SIDE x SIDE threads each keep a square of the tile in registers, made of QUADS runs
 * of four along each side. The factors pass through shared memory a slice at a time, while the next is on its way. */
#include "tile.cl"

#define THREADS (SIDE * SIDE)
#define OWN (4 * QUADS)
#define TILE (SIDE * OWN)
#define SLICE 8
#define LOADS (TILE * SLICE / THREADS)

/* Aligned, so that it is read in one access. */
typedef struct __attribute__((aligned(16))) Quad {
    Value at[4];
} Quad;

/* The extra quad puts the steps of one line in different banks. */
typedef struct Slice {
    Quad steps[SLICE][TILE / 4 + 1];
} Slice;

/* A thread's share of each slice. Neighbouring threads follow the smaller stride. */
typedef struct Loader {
    int line, step, line_gap, step_gap;
    int64 offset, gap, advance;
} Loader;

FUNCTION Loader loader_for(Factor factor, int64 offset) {
    const bool follows_depth =
        max(factor.depth_stride, -factor.depth_stride) < max(factor.line_stride, -factor.line_stride);
    Loader loader;
    loader.line = follows_depth ? THREAD / SLICE : THREAD % TILE;
    loader.step = follows_depth ? THREAD % SLICE : THREAD / TILE;
    loader.line_gap = follows_depth ? THREADS / SLICE : 0;
    loader.step_gap = follows_depth ? 0 : THREADS / TILE;
    loader.offset = offset + loader.line * factor.line_stride + loader.step * factor.depth_stride;
    loader.gap = loader.line_gap * factor.line_stride + loader.step_gap * factor.depth_stride;
    loader.advance = SLICE * factor.depth_stride;
    return loader;
}

/* Past the depth both factors are zero, so no infinity meets a padding. */
#define DEFINE_FETCH(name, Element, READ) \
    FUNCTION void name(Loader *loader, GLOBAL const Element *factor, int lines, int64 depth, Value *values) { \
        const int steps = (int)min(depth, (int64)SLICE); \
        UNROLL for (int i = 0; i < LOADS; i++) { \
            const bool is_inside = \
                loader->line + i * loader->line_gap < lines && loader->step + i * loader->step_gap < steps; \
            values[i] = is_inside ? READ(factor + (loader->offset + i * loader->gap)) : 0; \
        } \
        loader->offset += loader->advance; \
    }
DEFINE_FETCH(fetch_a, ElementOfA, READ_A)
DEFINE_FETCH(fetch_b, ElementOfB, READ_B)

INLINED void put(const Loader *loader, const Value *values, SHARED Slice *slice) {
    UNROLL for (int i = 0; i < LOADS; i++) {
        const unsigned line = loader->line + i * loader->line_gap;
        slice->steps[loader->step + i * loader->step_gap][line / 4].at[line % 4] = values[i];
    }
}

KERNEL(BLOCK_OF(THREADS, 512 / THREADS), matmul, MATMUL_PARAMETERS) {
    /* With two of each, one barrier for each slice is enough. */
    SHARED_VARIABLE Slice a_slices[2], b_slices[2];
    const Tile tile = tile_of_block(product, BLOCK);
    const int x = THREAD % SIDE, y = THREAD / SIDE;
    Loader a_loader = loader_for(product.a, tile.a_offset), b_loader = loader_for(product.b, tile.b_offset);
    Value sums[OWN][OWN], a_next[LOADS], b_next[LOADS];
    UNROLL for (int i = 0; i < OWN * OWN; i++)
        sums[i / OWN][i % OWN] = 0;

    fetch_a(&a_loader, a, tile.rows, tile.depth, a_next);
    fetch_b(&b_loader, b, tile.columns, tile.depth, b_next);
    int turn = 0;
    for (int64 left = tile.depth; left > 0; left -= SLICE, turn ^= 1) {
        put(&a_loader, a_next, &a_slices[turn]);
        put(&b_loader, b_next, &b_slices[turn]);
        BARRIER();
        fetch_a(&a_loader, a, tile.rows, left - SLICE, a_next);
        fetch_b(&b_loader, b, tile.columns, left - SLICE, b_next);
        UNROLL for (int step = 0; step < SLICE; step++) {
            Quad down[QUADS], across[QUADS];
            UNROLL for (int quad = 0; quad < QUADS; quad++) {
                down[quad] = a_slices[turn].steps[step][quad * SIDE + y];
                across[quad] = b_slices[turn].steps[step][quad * SIDE + x];
            }
            UNROLL for (int i = 0; i < OWN; i++) {
                UNROLL for (int j = 0; j < OWN; j++)
                    sums[i][j] += down[i / 4].at[i % 4] * across[j / 4].at[j % 4];
            }
        }
    }

    UNROLL for (int i = 0; i < OWN; i++) {
        UNROLL for (int j = 0; j < OWN; j++) {
            const int row = (i / 4 * SIDE + y) * 4 + i % 4, column = (j / 4 * SIDE + x) * 4 + j % 4;
            if (row < tile.rows && column < tile.columns)
                result[tile.result_offset + row * product.b.lines + column] = sums[i][j];
        }
    }
}
