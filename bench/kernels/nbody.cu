#define NBODY(name) \
    extern "C" __global__ void name(const float *__restrict__ x, const float *__restrict__ y, \
                                    const float *__restrict__ z, const float *__restrict__ mass, \
                                    float *__restrict__ ax, float *__restrict__ ay, float *__restrict__ az, \
                                    int count, float softening)

NBODY(scalar) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float px = x[i], py = y[i], pz = z[i], sx = 0, sy = 0, sz = 0;
    for (int j = 0; j < count; j++) {
        float dx = x[j] - px, dy = y[j] - py, dz = z[j] - pz;
        float squared = dx * dx + dy * dy + dz * dz + softening;
        float pull = mass[j] / (squared * sqrtf(squared));
        sx += dx * pull;
        sy += dy * pull;
        sz += dz * pull;
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
}

/* Bodies pass through shared memory, and an approximate reciprocal root replaces the root and the division.
 * A block has TILE threads, and the count is a multiple of that. */
enum { TILE = 128 };

NBODY(tiled_approximate) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float px = x[i], py = y[i], pz = z[i], sx = 0, sy = 0, sz = 0;
    for (int mine = threadIdx.x; mine < count; mine += TILE) {
        tile[threadIdx.x] = make_float4(x[mine], y[mine], z[mine], mass[mine]);
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < TILE; j++) {
            float4 body = tile[j];
            float dx = body.x - px, dy = body.y - py, dz = body.z - pz;
            float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
            float pull = body.w * inverse * inverse * inverse;
            sx += dx * pull;
            sy += dy * pull;
            sz += dz * pull;
        }
        __syncthreads();
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
}
