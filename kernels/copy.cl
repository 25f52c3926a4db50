/* Copies or fills a strided array of any dtype: one kernel, so one build serves them all.
 *
 * Axis 0 is the one that varies fastest. A work item does a tile of `rows` positions of axis 1 by `columns` of
 * axis 0: one element on a GPU, thousands on a CPU. Offsets and strides count elements. */

#define AXIS(n) long size##n, long to##n, long from##n

/* Takes the position on axis n out of `rest`. */
#define LOCATE(n)                                    \
    if (rank > n) {                                  \
        long position = split(&rest, size##n);       \
        to_offset += position * to##n;               \
        from_offset += position * from##n;           \
    }

#define MOVE(type)                                                                      \
    for (long row = 0; row < height; row++) {                                           \
        __global type *target = (__global type *)to + (to_offset + row * to1);          \
        __global const type *source = (__global const type *)from + (from_offset + row * from1); \
        if (is_fill) {                                                                  \
            for (long column = 0; column < width; column++)                             \
                target[column * to0] = (type)pattern;                                   \
        } else {                                                                        \
            for (long column = 0; column < width; column++)                             \
                target[column * to0] = source[column * from0];                          \
        }                                                                               \
    }

/* Divides `*rest` and gives the remainder. GPUs have no 64-bit divide, so it is avoided where it can be. */
static long split(long *rest, long size) {
    long quotient = (*rest | size) >> 32 ? *rest / size : (long)((uint)*rest / (uint)size);
    long remainder = *rest - quotient * size;
    *rest = quotient;
    return remainder;
}

static long tiles_along(long size, long tile) {
    return tile == 1 ? size : (size + tile - 1) / tile;
}

/* Nothing here can fail, and after another kernel's failure what it writes is spoiled in any case. So it
 * ignores the two parameters that every kernel gets. */
__kernel void copy(__global void *failure, int launch, __global void *to, __global const void *from,
                   long is_fill, long pattern, long element_size, long rank, long tiles, long rows, long columns,
                   long to_offset, long from_offset, AXIS(0), AXIS(1), AXIS(2), AXIS(3), AXIS(4), AXIS(5),
                   AXIS(6), AXIS(7)) {
    long rest = get_global_id(0);
    if (rest >= tiles)
        return;
    long first_column = split(&rest, tiles_along(size0, columns)) * columns;
    long first_row = split(&rest, tiles_along(size1, rows)) * rows;
    long width = min(columns, size0 - first_column), height = min(rows, size1 - first_row);
    to_offset += first_column * to0 + first_row * to1;
    from_offset += first_column * from0 + first_row * from1;
    LOCATE(2) LOCATE(3) LOCATE(4) LOCATE(5) LOCATE(6) LOCATE(7)

    switch (element_size) {
    case 1: MOVE(uchar) break;
    case 2: MOVE(ushort) break;
    case 4: MOVE(uint) break;
    default: MOVE(ulong) break;
    }
}
