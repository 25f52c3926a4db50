/* A matrix times one column, for CPUs. The matrix is read once, four of its runs in memory at a time. */
#include "tile.cl"

#define RUNS 4

FUNCTION Value add_lanes(Vector vector) {
    Value lanes[LANES], sum = 0;
    STORE(vector, lanes);
    UNROLL for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Each run takes a quarter of the rows, and so goes straight on through memory. With neighbouring rows, the processor's
 * prefetcher would lose each run at the end of a row. The last row stands in for those past it. */
FUNCTION void along_rows(GLOBAL Value *result, GLOBAL const ElementOfA *a, GLOBAL const ElementOfB *b, Product product,
                         Tile tile) {
    const bool is_plain = product.a.depth_stride == 1 && product.b.depth_stride == 1;
    const int64 whole = is_plain ? tile.depth / LANES * LANES : 0;
    const int share = (tile.rows + RUNS - 1) / RUNS;
    for (int first = 0; first < share; first++) {
        GLOBAL const ElementOfA *rows[RUNS];
        Vector vectors[RUNS];
        Value sums[RUNS];
        UNROLL for (int run = 0; run < RUNS; run++) {
            rows[run] = a + min(first + run * share, tile.rows - 1) * product.a.line_stride;
            vectors[run] = VECTOR_OF(0);
        }
        for (int64 step = 0; step < whole; step += LANES) {
            UNROLL for (int run = 0; run < RUNS; run++)
                vectors[run] += LOAD_A(rows[run] + step) * LOAD_B(b + step);
        }
        UNROLL for (int run = 0; run < RUNS; run++)
            sums[run] = whole > 0 ? add_lanes(vectors[run]) : 0;
        for (int64 step = whole; step < tile.depth; step++) {
            UNROLL for (int run = 0; run < RUNS; run++)
                sums[run] += READ_A(rows[run] + step * product.a.depth_stride) * READ_B(b + step * product.b.depth_stride);
        }
        UNROLL for (int run = 0; run < RUNS; run++)
            result[min(first + run * share, tile.rows - 1)] = sums[run];
    }
}

FUNCTION void add_columns(GLOBAL Value *result, GLOBAL const ElementOfA *a, GLOBAL const ElementOfB *b, Product product,
                          int rows, int runs) {
    Value weights[RUNS];
    for (int run = 0; run < runs; run++)
        weights[run] = READ_B(b + run * product.b.depth_stride);
    int row = 0;
    for (; runs == RUNS && row + LANES <= rows; row += LANES) {
        Vector sum = VECTOR_OF(0);
        UNROLL for (int run = 0; run < RUNS; run++)
            sum += weights[run] * LOAD_A(a + run * product.a.depth_stride + row);
        STORE(LOAD(result + row) + sum, result + row);
    }
    for (; row < rows; row++) {
        Value sum = 0;
        for (int run = 0; run < runs; run++)
            sum += weights[run] * READ_A(a + run * product.a.depth_stride + row);
        result[row] += sum;
    }
}

KERNEL(BLOCK_OF(1, 1), matmul, MATMUL_PARAMETERS) {
    const Tile tile = tile_of_block(product, BLOCK);
    result += tile.result_offset;
    a += tile.a_offset;
    b += tile.b_offset;
    if (product.a.line_stride != 1 || tile.rows < LANES) {
        along_rows(result, a, b, product, tile);
        return;
    }
    for (int row = 0; row < tile.rows; row++)
        result[row] = 0;
    for (int64 step = 0; step < tile.depth; step += RUNS)
        add_columns(result, a + step * product.a.depth_stride, b + step * product.b.depth_stride, product, tile.rows,
                    (int)min(tile.depth - step, (int64)RUNS));
}
