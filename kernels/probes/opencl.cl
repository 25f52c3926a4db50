/* Follows a hand-written source, to tell what its typedefs stand for without running anything: the required
 * work-group size of an empty kernel holds the answer. Its first size is the type's place in the list below, from
 * 2, or 1 for any other type. Its second is 2 for a vector. driver/opencl/signature.c has the same list. */
#define LUA_GPU_IS(type, other) __builtin_types_compatible_p(type, other)
#define LUA_GPU_IS_VECTOR(type, lane)                                                       \
    (LUA_GPU_IS(type, lane##2) || LUA_GPU_IS(type, lane##3) || LUA_GPU_IS(type, lane##4) || \
     LUA_GPU_IS(type, lane##8) || LUA_GPU_IS(type, lane##16))

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define LUA_GPU_DOUBLE(test, type) test(type, double)
#else
#define LUA_GPU_DOUBLE(test, type) 0
#endif

#define LUA_GPU_PLACE(test, type)                                                                        \
    (test(type, float) + 2 * LUA_GPU_DOUBLE(test, type) + 3 * test(type, char) + 4 * test(type, uchar) + \
     5 * test(type, short) + 6 * test(type, ushort) + 7 * test(type, int) + 8 * test(type, uint) +       \
     9 * test(type, long) + 10 * test(type, ulong))

#define LUA_GPU_PROBE(name, type)                                                                       \
    __kernel __attribute__((reqd_work_group_size(                                                       \
        1 + LUA_GPU_PLACE(LUA_GPU_IS, type) + LUA_GPU_PLACE(LUA_GPU_IS_VECTOR, type) +                  \
            3 * LUA_GPU_IS(type, signed char),                                                          \
        1 + (LUA_GPU_PLACE(LUA_GPU_IS_VECTOR, type) != 0), 1))) void name(void) {}
