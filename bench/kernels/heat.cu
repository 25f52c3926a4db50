#define STEP(name) \
    extern "C" __global__ void name(const float *__restrict__ u, float *__restrict__ next, int size, float rate)
#define UPDATE(v, up, down, left, right) (v + rate * (up + down + left + right - 4 * v))

STEP(scalar) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= size || j >= size)
        return;
    int at = i * size + j;
    float up = i > 0 ? u[at - size] : 0, down = i < size - 1 ? u[at + size] : 0;
    float left = j > 0 ? u[at - 1] : 0, right = j < size - 1 ? u[at + 1] : 0;
    next[at] = UPDATE(u[at], up, down, left, right);
}

/* Four neighbours in each thread, for 16-byte accesses. The size is a multiple of 4. */
STEP(vector4) {
    int j = 4 * (blockIdx.x * blockDim.x + threadIdx.x), i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= size || j >= size)
        return;
    int at = i * size + j;
    float4 cold = make_float4(0, 0, 0, 0), v = *(const float4 *)(u + at);
    float4 up = i > 0 ? *(const float4 *)(u + at - size) : cold;
    float4 down = i < size - 1 ? *(const float4 *)(u + at + size) : cold;
    float left = j > 0 ? u[at - 1] : 0, right = j + 4 < size ? u[at + 4] : 0;
    *(float4 *)(next + at) = make_float4(UPDATE(v.x, up.x, down.x, left, v.y), UPDATE(v.y, up.y, down.y, v.x, v.z),
                                         UPDATE(v.z, up.z, down.z, v.y, v.w), UPDATE(v.w, up.w, down.w, v.z, right));
}
