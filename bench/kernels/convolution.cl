enum { WIDTH = 32, HEIGHT = 8, RADIUS = 2, SIDE = 2 * RADIUS + 1 };

kernel __attribute__((reqd_work_group_size(WIDTH, HEIGHT, 1))) void
scalar(global const float *image, global const float *weights, global float *result, int height, int width) {
    local float tile[HEIGHT + SIDE - 1][WIDTH + SIDE - 1];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    for (int down = 0; down < HEIGHT + SIDE - 1; down += HEIGHT) {
        for (int across = 0; across < WIDTH + SIDE - 1; across += WIDTH) {
            uint i = row + down - RADIUS, j = column + across - RADIUS;
            if (y + down < HEIGHT + SIDE - 1 && x + across < WIDTH + SIDE - 1)
                tile[y + down][x + across] = i < height && j < width ? image[i * width + j] : 0;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row < height && column < width) {
        float sum = 0;
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; j < SIDE; j++)
                sum += weights[i * SIDE + j] * tile[y + SIDE - 1 - i][x + SIDE - 1 - j];
        }
        result[row * width + column] = sum;
    }
}
