kernel void scalar(global const float *x, global float *y, float a, float b, float c, int count) {
    size_t i = get_global_id(0);
    y[i] = (a * x[i] + b) * c;
}
