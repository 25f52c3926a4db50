extern "C" __global__ void scalar(const float *__restrict__ x, float *__restrict__ y, float a, float b, float c,
                                  int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = (a * x[i] + b) * c;
}
