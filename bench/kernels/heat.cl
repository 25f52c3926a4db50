#define STEP(name) kernel void name(global const float *restrict u, global float *restrict next, int size, float rate)
#define UPDATE(v, up, down, left, right) (v + rate * (up + down + left + right - 4 * v))

float at_border(global const float *u, int size, float rate, int i, int j) {
    int at = i * size + j;
    return UPDATE(u[at], (i > 0 ? u[at - size] : 0), (i < size - 1 ? u[at + size] : 0), (j > 0 ? u[at - 1] : 0),
                  (j < size - 1 ? u[at + 1] : 0));
}

STEP(scalar) {
    int j = get_global_id(0), i = get_global_id(1);
    next[i * size + j] = at_border(u, size, rate, i, j);
}

STEP(interior_loop) {
    int i = get_global_id(0);
    global const float *row = u + i * size, *above = row - size, *below = row + size;
    global float *out = next + i * size;
    if (i == 0 || i == size - 1) {
        for (int j = 0; j < size; j++)
            out[j] = at_border(u, size, rate, i, j);
        return;
    }
    out[0] = at_border(u, size, rate, i, 0);
    for (int j = 1; j < size - 1; j++)
        out[j] = UPDATE(row[j], above[j], below[j], row[j - 1], row[j + 1]);
    out[size - 1] = at_border(u, size, rate, i, size - 1);
}

/* Aligned vectors over the whole row. Its two ends read from the rows beside it, and are then put right. */
STEP(interior_vectors) {
    int i = get_global_id(0);
    global const float *row = u + i * size;
    global float *out = next + i * size;
    if (i == 0 || i == size - 1) {
        for (int j = 0; j < size; j++)
            out[j] = at_border(u, size, rate, i, j);
        return;
    }
    int width = size / 16;
    global const float16 *middle = (global const float16 *)row;
    for (int j = 0; j < width; j++)
        ((global float16 *)out)[j] =
            UPDATE(middle[j], middle[j - width], middle[j + width], vload16(j, row - 1), vload16(j, row + 1));
    out[0] = at_border(u, size, rate, i, 0);
    out[size - 1] = at_border(u, size, rate, i, size - 1);
}
