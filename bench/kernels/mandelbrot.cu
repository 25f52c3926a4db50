extern "C" __global__ void scalar(int *__restrict__ counts, int size, int steps, float pixel) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= size || row >= size)
        return;
    float cx = (column + 1) * pixel - 2.25f, cy = (row + 1) * pixel - 1.5f, x = 0, y = 0;
    int count = 0;
    while (count < steps && x * x + y * y <= 4) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        count++;
    }
    counts[row * size + column] = count;
}
