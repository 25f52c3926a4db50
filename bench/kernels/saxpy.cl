/* No form tests its index: the count is a multiple of every launch size. */
#define SAXPY(name, type) \
    kernel void name(global const type *restrict x, global const type *restrict y, global type *restrict z, \
                     float a, int count)

SAXPY(scalar, float) {
    size_t i = get_global_id(0);
    z[i] = a * x[i] + y[i];
}

SAXPY(vector4, float4) {
    size_t i = get_global_id(0);
    z[i] = a * x[i] + y[i];
}

SAXPY(vector_runs, float16) {
    size_t run = count / 16 / get_global_size(0), first = get_global_id(0) * run;
    for (size_t i = first; i < first + run; i++)
        z[i] = a * x[i] + y[i];
}

/* Stores that bypass the cache save reading z before it is overwritten. */
SAXPY(streaming_runs, float16) {
    size_t run = count / 16 / get_global_size(0), first = get_global_id(0) * run;
    for (size_t i = first; i < first + run; i++)
#ifdef __clang__
        __builtin_nontemporal_store(a * x[i] + y[i], &z[i]);
#else
        z[i] = a * x[i] + y[i];
#endif
}
