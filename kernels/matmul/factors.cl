/* How the factors are read. A_IS and B_IS name what each holds: `value`, or a half, which becomes a float. */
#include "../library/value.cl"

typedef Value Element_value;
typedef unsigned short Element_float16, Element_bfloat16;
typedef JOIN(Element_, A_IS) ElementOfA;
typedef JOIN(Element_, B_IS) ElementOfB;

/* These take the address of one element, and of LANES neighbours. */
#define READ_A JOIN(read_, A_IS)
#define READ_B JOIN(read_, B_IS)
#define LOAD_A JOIN(load_, A_IS)
#define LOAD_B JOIN(load_, B_IS)
#define read_value(at) (*(at))
#define load_value LOAD

#if defined(__CUDACC__)
#define read_bfloat16(at) __uint_as_float((unsigned)*(at) << 16)
FUNCTION float read_float16(const unsigned short *at) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*at));
    return value;
}
#elif !defined(LUA_NATIVE)
#define read_bfloat16(at) as_float((uint)*(at) << 16)
#define load_bfloat16(at) JOIN(as_float, LANES)(CONVERT_LANES(uint, LANES, LOAD(at)) << 16)
#define read_float16(at) vload_half(0, (GLOBAL const half *)(at))
#define load_float16(at) JOIN(vload_half, LANES)(0, (GLOBAL const half *)(at))
#elif defined(IS_float32)
#define read_bfloat16(at) as_float((uint)*(at) << 16)
#define load_bfloat16(at) ((Vector)(CONVERT_LANES(uint, LANES, LOAD(at)) << 16))

/* Every x86 processor with AVX2 has the instruction. Elsewhere the product moves the exponent, also a subnormal one. */
FUNCTION float read_float16(const ushort *at) {
#ifdef __AVX2__
    float4 values;
    __asm__("vcvtph2ps %1, %0" : "=x"(values) : "x"((int4){*at}));
    return values[0];
#else
    const uint size = (*at & 0x7FFFu) << 13;
    return as_float((size < 0x0F800000u ? as_uint(as_float(size) * 0x1p112f) : size | 0x7F800000u) | (*at & 0x8000u) << 16);
#endif
}

FUNCTION Vector load_float16(const ushort *at) {
    Vector values;
#if defined(__AVX2__) && LANES >= 8
    __asm__("vcvtph2ps %1, %0" : "=x"(values) : "x"(LOAD(at)));
#elif defined(__aarch64__)
    __asm__("fcvtl %0.4s, %1.4h" : "=w"(values) : "w"(LOAD(at)));
#else
    UNROLL for (int lane = 0; lane < LANES; lane++)
        values[lane] = read_float16(at + lane);
#endif
    return values;
}
#endif
