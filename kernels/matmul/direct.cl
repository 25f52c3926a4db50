/* Stacks of products that would leave a tile mostly empty. Each element is summed straight from the factors.
 *
 * A long stack of tiny matrices gets a build for its sizes, in which the loops are written out. */
#include "product.cl"

#ifndef ROWS
#define ROWS product.a.lines
#define DEPTH product.depth
#define COLUMNS product.b.lines
#endif

#ifdef THREADS
/* A team of threads shares the depth of one element. Its members are neighbours where the depth runs along memory.
 * Otherwise neighbours take neighbouring elements. */
KERNEL(BLOCK_OF(THREADS, 1024 / THREADS), matmul, MATMUL_PARAMETERS) {
    SHARED_VARIABLE Value sums[THREADS];
    const unsigned bits = (unsigned)product.team_bits, team = 1u << bits, teams = THREADS >> bits;
    const unsigned gap = product.is_team_adjacent ? 1 : teams, member = THREAD / gap & (team - 1);
    const uint64 element = BLOCK * teams + (product.is_team_adjacent ? THREAD >> bits : THREAD & (teams - 1));
    const uint64 line = element / COLUMNS, layer = line / ROWS;
    const uint64 part = layer < (uint64)product.stack.count ? 0 : layer / product.stack.count;
    const int64 first = (int64)part * product.part_depth;
    /* Surplus threads come to a part past the last. */
    const int steps = first < DEPTH ? (int)min(product.part_depth, DEPTH - first) : 0;
    const Offsets offsets = offsets_of_matrix(product, layer - part * product.stack.count);
    int64 left = offsets.a + (int64)(line - layer * ROWS) * product.a.line_stride;
    int64 right = offsets.b + (int64)(element - line * COLUMNS) * product.b.line_stride;
    left += (first + member) * product.a.depth_stride;
    right += (first + member) * product.b.depth_stride;

    Value sum = 0;
    UNROLL_BY(4) for (int step = member; step < steps; step += team) {
        sum += READ_A(a + left) * READ_B(b + right);
        left += team * product.a.depth_stride;
        right += team * product.b.depth_stride;
    }
    for (unsigned rest = team / 2; rest > 0; rest /= 2) {
        if (member >= rest && member < 2 * rest)
            sums[THREAD] = sum;
        BARRIER();
        if (member < rest)
            sum += sums[THREAD + rest * gap];
    }
    if (member == 0 && steps > 0)
        result[element] = sum;
}
#else
/* A work item takes a run of whole matrices. */
KERNEL(BLOCK_OF(1, 1), matmul, MATMUL_PARAMETERS) {
    const int64 first = BLOCK * product.run, end = min(first + product.run, product.stack.count);
    result += first * ROWS * COLUMNS;
    for (int64 matrix = first; matrix < end; matrix++) {
        const Offsets offsets = offsets_of_matrix(product, matrix);
        for (int row = 0; row < ROWS; row++) {
            GLOBAL const ElementOfA *left = a + (offsets.a + row * product.a.line_stride);
            for (int column = 0; column < COLUMNS; column++) {
                GLOBAL const ElementOfB *right = b + (offsets.b + column * product.b.line_stride);
                Value sum = 0;
                for (int step = 0; step < DEPTH; step++)
                    sum += READ_A(left + step * product.a.depth_stride) * READ_B(right + step * product.b.depth_stride);
                *result++ = sum;
            }
        }
    }
}
#endif
