enum { WIDTH = 32, HEIGHT = 8, RADIUS = 2, SIDE = 2 * RADIUS + 1 };

extern "C" __global__ __launch_bounds__(WIDTH * HEIGHT) void scalar(const float *__restrict__ image,
                                                                    const float *__restrict__ weights,
                                                                    float *__restrict__ result, int height,
                                                                    int width) {
    __shared__ float tile[HEIGHT + SIDE - 1][WIDTH + SIDE - 1];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * WIDTH + x, row = blockIdx.y * HEIGHT + y;
    for (int down = 0; down < HEIGHT + SIDE - 1; down += HEIGHT) {
        for (int across = 0; across < WIDTH + SIDE - 1; across += WIDTH) {
            unsigned i = row + down - RADIUS, j = column + across - RADIUS;
            if (y + down < HEIGHT + SIDE - 1 && x + across < WIDTH + SIDE - 1)
                tile[y + down][x + across] = i < height && j < width ? image[i * width + j] : 0;
        }
    }
    __syncthreads();
    if (row < height && column < width) {
        float sum = 0;
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; j < SIDE; j++)
                sum += weights[i * SIDE + j] * tile[y + SIDE - 1 - i][x + SIDE - 1 - j];
        }
        result[row * width + column] = sum;
    }
}
