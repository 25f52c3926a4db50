#define TILE 16

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1))) void
scalar(global const float *a, global const float *b, global float *c, int rows, int inner, int columns) {
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int before = 0; before < inner; before += TILE) {
        left[y][x] = row < rows && before + x < inner ? a[row * inner + before + x] : 0;
        right[y][x] = before + y < inner && column < columns ? b[(before + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}
