kernel void scalar(global const float *x, global const float *y, global const float *z, global const float *mass,
                   global float *ax, global float *ay, global float *az, int count, float softening) {
    int i = get_global_id(0);
    float px = x[i], py = y[i], pz = z[i], sx = 0, sy = 0, sz = 0;
    for (int j = 0; j < count; j++) {
        float dx = x[j] - px, dy = y[j] - py, dz = z[j] - pz;
        float squared = dx * dx + dy * dy + dz * dz + softening;
        float pull = mass[j] / (squared * sqrt(squared));
        sx += dx * pull;
        sy += dy * pull;
        sz += dz * pull;
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
}
