enum { TILE = 16 };

extern "C" __global__ __launch_bounds__(TILE * TILE) void scalar(const float *__restrict__ a,
                                                                 const float *__restrict__ b,
                                                                 float *__restrict__ c, int rows, int inner,
                                                                 int columns) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int before = 0; before < inner; before += TILE) {
        left[y][x] = row < rows && before + x < inner ? a[row * inner + before + x] : 0;
        right[y][x] = before + y < inner && column < columns ? b[(before + y) * columns + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}
