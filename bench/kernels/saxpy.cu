extern "C" __global__ void scalar(const float *__restrict__ x, const float *__restrict__ y, float *__restrict__ z,
                                  float a, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        z[i] = a * x[i] + y[i];
}

/* 16 bytes in each access. The count is a multiple of 4. */
extern "C" __global__ void vector4(const float4 *__restrict__ x, const float4 *__restrict__ y, float4 *__restrict__ z,
                                   float a, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count / 4)
        return;
    float4 u = x[i], v = y[i];
    z[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}
