/* The matrix product for CPUs. A work item makes a tile of up to TILE_ROWS rows, a slice of the depth at
 * a time.
 *
 * It packs the first factor's slice, which stays in the second cache, and then one panel of the second factor after
 * another, which stays in the first. A patch of PATCH_ROWS rows by two vectors is summed in registers. */
#include "tile.cl"

#define PANEL (2 * LANES)
#define SLICE (1024 / (int)sizeof(Value))
/* A power of two would put all rows in the same few sets of the cache. */
#define PITCH (SLICE + 64 / (int)sizeof(Value))

/* Rows past the last are zero, up to a whole patch. */
FUNCTION void pack_rows(Value *to, GLOBAL const ElementOfA *from, Factor factor, int rows, int steps) {
    const int whole = factor.depth_stride == 1 ? steps / LANES * LANES : 0;
    for (int row = 0; row < rows; row++) {
        for (int step = 0; step < whole; step += LANES)
            *(Vector *)(to + row * PITCH + step) = LOAD_A(from + row * factor.line_stride + step);
    }
    for (int step = whole; step < steps; step++) {
        for (int row = 0; row < rows; row++)
            to[row * PITCH + step] = READ_A(from + row * factor.line_stride + step * factor.depth_stride);
    }
    for (int row = rows; row % PATCH_ROWS != 0; row++) {
        for (int step = 0; step < steps; step++)
            to[row * PITCH + step] = 0;
    }
}

FUNCTION void pack_panel(Value *to, GLOBAL const ElementOfB *from, Factor factor, int columns, int steps) {
    const bool is_plain = factor.line_stride == 1 && columns == PANEL;
    for (int step = 0; step < steps; step++) {
        GLOBAL const ElementOfB *line = from + step * factor.depth_stride;
        ((Vector *)to)[2 * step] = is_plain ? LOAD_B(line) : VECTOR_OF(0);
        ((Vector *)to)[2 * step + 1] = is_plain ? LOAD_B(line + LANES) : VECTOR_OF(0);
    }
    for (int column = 0; !is_plain && column < columns; column++) {
        for (int step = 0; step < steps; step++)
            to[step * PANEL + column] = READ_B(from + column * factor.line_stride + step * factor.depth_stride);
    }
}

FUNCTION void multiply_patch(const Value *packed, const Value *panel, int steps, GLOBAL Value *to, int64 pitch,
                             int rows, int columns, bool adds) {
    Vector sums[PATCH_ROWS][2];
    UNROLL for (int row = 0; row < PATCH_ROWS; row++) {
        sums[row][0] = sums[row][1] = VECTOR_OF(0);
        PREFETCH(to + row * pitch + PANEL - 1, 0, 2);
    }
    UNROLL_BY(4) for (int64 step = 0; step < steps; step++) {
        const Vector left = ((const Vector *)panel)[2 * step], right = ((const Vector *)panel)[2 * step + 1];
        UNROLL for (int row = 0; row < PATCH_ROWS; row++) {
            const Value value = packed[row * PITCH + step];
            sums[row][0] += value * left;
            sums[row][1] += value * right;
        }
    }

    if (rows >= PATCH_ROWS && columns == PANEL) {
        UNROLL for (int i = 0; i < 2 * PATCH_ROWS; i++) {
            GLOBAL Value *target = to + i / 2 * pitch + i % 2 * LANES;
            STORE(adds ? LOAD(target) + sums[i / 2][i % 2] : sums[i / 2][i % 2], target);
        }
        return;
    }
    Value patch[PATCH_ROWS * PANEL];
    UNROLL for (int i = 0; i < 2 * PATCH_ROWS; i++)
        STORE(sums[i / 2][i % 2], patch + i * LANES);
    for (int row = 0; row < min(rows, PATCH_ROWS); row++) {
        for (int column = 0; column < columns; column++)
            to[row * pitch + column] = (adds ? to[row * pitch + column] : 0) + patch[row * PANEL + column];
    }
}

/* The next panel's cache lines are too far apart for the processor to guess. It has about one for each step. */
FUNCTION int64 next_panel_at(Factor factor, int step) {
    return factor.line_stride == 1 ? 2 * PANEL - 1 + step * factor.depth_stride
                                   : (PANEL + step % PANEL) * factor.line_stride + step * factor.depth_stride;
}

KERNEL(BLOCK_OF(1, 1), matmul, MATMUL_PARAMETERS) {
    Value packed[TILE_ROWS * PITCH] __attribute__((aligned(64))), panel[SLICE * PANEL] __attribute__((aligned(64)));
    const Tile tile = tile_of_block(product, BLOCK);
    const int64 pitch = product.b.lines;
    const int share = SLICE * PATCH_ROWS / tile.rows + 1;
    for (int64 first = 0; first < tile.depth; first += SLICE) {
        const int steps = (int)min(tile.depth - first, (int64)SLICE);
        GLOBAL const ElementOfB *b_slice = b + (tile.b_offset + first * product.b.depth_stride);
        pack_rows(packed, a + (tile.a_offset + first * product.a.depth_stride), product.a, tile.rows, steps);
        for (int column = 0; column < tile.columns; column += PANEL) {
            const int columns = min(tile.columns - column, PANEL);
            pack_panel(panel, b_slice + column * product.b.line_stride, product.b, columns, steps);
            for (int row = 0, ahead = 0; row < tile.rows; row += PATCH_ROWS) {
                for (const int end = min(ahead + share, steps); ahead < end; ahead++)
                    PREFETCH(b_slice + column * product.b.line_stride + next_panel_at(product.b, ahead), 0, 2);
                multiply_patch(packed + row * PITCH, panel, steps, result + (tile.result_offset + row * pitch + column),
                               pitch, tile.rows - row, columns, first > 0);
            }
        }
    }
}
