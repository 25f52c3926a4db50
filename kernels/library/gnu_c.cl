/* Gives the C of gcc and clang the words of OpenCL C that our kernels use. It includes no header, since one for
 * vectors takes several times as long to read as a kernel takes to build.
 *
 * A kernel is one function, which the native driver calls for each work item. It gets the addresses of its arguments,
 * and the work item's place along three axes, followed by their sizes. */
#if __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || \
    __FLT_EVAL_METHOD__ == 2
#error "the compiler was given a flag that changes the results of arithmetic, such as -ffast-math"
#endif
/* This pass of gcc 12 may move a reinterpreted list of lanes above the lanes' own definitions. clang refuses the flag.
 * From gcc 12 on, the pragma leaves the other flags as they are. */
#if !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-tree-pre")
#endif
#define LUA_NATIVE
#define cl_khr_fp64 1
#define __global
#define __local
#define __constant const
#define get_global_id(axis) lua_place[axis]
#define get_group_id(axis) lua_place[axis]
#define get_num_groups(axis) lua_place[3 + (axis)]
#define get_local_id(axis) 0
#define get_local_size(axis) 1

/* MinGW-w64 links its own of these, which lose digits at large arguments. The system's do not. */
#ifdef __MINGW32__
extern double (*__imp_sin)(double), (*__imp_cos)(double), (*__imp_tan)(double), (*__imp_pow)(double, double);
#define __builtin_sin __imp_sin
#define __builtin_cos __imp_cos
#define __builtin_pow __imp_pow
#define __builtin_sinf (float)__imp_sin
#define __builtin_cosf (float)__imp_cos
#define __builtin_tanf (float)__imp_tan
#define __builtin_powf (float)__imp_pow
#endif

/* OpenCL's `long` has 64 bits, and that of Windows 32. There, only the suffix LL makes a literal as wide. No other macro
 * may hand the word on to one that pastes it. */
typedef __SIZE_TYPE__ size_t;
typedef long long lua_long_long;
#if __SIZEOF_LONG__ == 4
#define long long long
#define LUA_LONG(literal) literal##LL
#define LUA_LONG_FORMAT "ll"
#else
#define LUA_LONG(literal) literal##L
#define LUA_LONG_FORMAT "l"
#endif

#ifdef _WIN32
#define LUA_ENTRY __declspec(dllexport)
#else
#define LUA_ENTRY
#endif

/* gcc for Windows aligns the stack to 16 bytes, and yet moves wider vectors there with instructions that demand more
 * (its bug 54412). Their unaligned twins are as fast. The assembler's flag for this is only as old as binutils 2.38. */
#if defined(_WIN32) && defined(__AVX__) && !defined(__clang__)
#define LUA_UNALIGN(aligned, unaligned) ".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm\n"
__asm__(LUA_UNALIGN(vmovaps, vmovups) LUA_UNALIGN(vmovapd, vmovupd) LUA_UNALIGN(vmovdqa, vmovdqu)
        LUA_UNALIGN(vmovdqa32, vmovdqu32) LUA_UNALIGN(vmovdqa64, vmovdqu64));
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef _Bool bool;
#define true 1
#define false 0
#define INFINITY __builtin_inff()
#define FLT_MIN __FLT_MIN__
#define FLT_MAX __FLT_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_MAX __DBL_MAX__
#define isfinite __builtin_isfinite

typedef union { float of_float; int of_int; uint of_uint; } lua_bits32;
typedef union { double of_double; long of_long; ulong of_ulong; lua_long_long of_literal; } lua_bits64;
#define as_float(x) (((lua_bits32)(x)).of_float)
#define as_int(x) (((lua_bits32)(x)).of_int)
#define as_uint(x) (((lua_bits32)(x)).of_uint)
#define as_double(x) (((lua_bits64)(x)).of_double)
#define as_long(x) (((lua_bits64)(x)).of_long)
#define as_ulong(x) (((lua_bits64)(x)).of_ulong)

#define atomic_cmpxchg __sync_val_compare_and_swap
#define atomic_add __sync_fetch_and_add
#define atomic_xchg(at, value) __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST)
#define atom_cmpxchg atomic_cmpxchg
#define atom_add atomic_add
#define atom_xchg atomic_xchg

#if defined(__AVX512F__)
#define LUA_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define LUA_REGISTER_BYTES 32
#else
#define LUA_REGISTER_BYTES 16
#endif

#ifdef __clang__
#define LUA_LANES(scalar, lanes) __attribute__((ext_vector_type(lanes)))
#define LUA_CONVERT(type, lanes, x) __builtin_convertvector(x, type)
#else
#define LUA_LANES(scalar, lanes) __attribute__((vector_size((lanes) * sizeof(scalar))))
/* Where the elements change their size, gcc's own conversion goes in pieces or lane by lane. It does find the one
 * instruction for a list of converted lanes, so long as it cannot see where they came from. */
#if defined(__x86_64__)
#define LUA_RESIZE(type, lanes, x) ({ \
    if (sizeof x >= (__GNUC__ >= 11 ? 8 : 16) && sizeof x <= LUA_REGISTER_BYTES) __asm__("" : "+v"(x)); \
    (type){LUA_LIST##lanes(x, 0)}; })
#elif defined(__aarch64__)
#include "neon.cl"
#define LUA_RESIZE(type, lanes, x) (LUA_NEON_CAN_RESIZE(type, x) ? LUA_NEON_RESIZE(type, x) : (type){LUA_LIST##lanes(x, 0)})
#else
#define LUA_RESIZE(type, lanes, x) ((type){LUA_LIST##lanes(x, 0)})
#endif
/* Before gcc 11, __auto_type keeps a `const`, which a sum's type lacks. */
#define LUA_CONVERT(type, lanes, x) ({ const __auto_type lua_given = (x); __typeof__(lua_given + lua_given) lua_from = lua_given; \
    __builtin_choose_expr(sizeof lua_from == sizeof(type), __builtin_convertvector(lua_from, type), LUA_RESIZE(type, lanes, lua_from)); })
#endif

/* The same from integers to those of 8 or 16 bits. Before AVX-512, gcc only finds a good way to narrow as a shuffle. */
#if !defined(__clang__) && __GNUC__ >= 12 && defined(__SSE4_1__) && !defined(__AVX512BW__)
#define LUA_CUT(scalar, lanes, x) ({ const __auto_type lua_whole = (x); \
    enum { lua_step = sizeof lua_whole[0] / sizeof(scalar) }; \
    typedef scalar lua_parts __attribute__((vector_size(sizeof lua_whole))); \
    __builtin_choose_expr(lua_step > 1, __builtin_shufflevector((lua_parts)lua_whole, (lua_parts)lua_whole, LUA_STEPS##lanes(0)), \
        LUA_CONVERT(scalar##lanes, lanes, lua_whole)); })
#define LUA_STEPS2(at) (at) * lua_step, (at + 1) * lua_step
#define LUA_STEPS4(at) LUA_STEPS2(at), LUA_STEPS2(at + 2)
#define LUA_STEPS8(at) LUA_STEPS4(at), LUA_STEPS4(at + 4)
#define LUA_STEPS16(at) LUA_STEPS8(at), LUA_STEPS8(at + 8)
#define LUA_STEPS32(at) LUA_STEPS16(at), LUA_STEPS16(at + 16)
#else
#define LUA_CUT(scalar, lanes, x) LUA_CONVERT(scalar##lanes, lanes, x)
#endif
#define LUA_LIST2(x, at) x[at], x[at + 1]
#define LUA_LIST4(x, at) LUA_LIST2(x, at), LUA_LIST2(x, at + 2)
#define LUA_LIST8(x, at) LUA_LIST4(x, at), LUA_LIST4(x, at + 4)
#define LUA_LIST16(x, at) LUA_LIST8(x, at), LUA_LIST8(x, at + 8)
#define LUA_LIST32(x, at) LUA_LIST16(x, at), LUA_LIST16(x, at + 16)
#define LUA_LIST64(x, at) LUA_LIST32(x, at), LUA_LIST32(x, at + 32)

/* Numbers the lanes of both vectors in a row. */
#if defined(__clang__) || __GNUC__ >= 12
#define LUA_SHUFFLE(indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LUA_SHUFFLE(indices, a, b, ...) __builtin_shuffle(a, b, (indices){__VA_ARGS__})
#endif

#define LUA_VECTORS(scalar) \
    typedef scalar scalar##2 LUA_LANES(scalar, 2), scalar##4 LUA_LANES(scalar, 4), scalar##8 LUA_LANES(scalar, 8), \
        scalar##16 LUA_LANES(scalar, 16);
LUA_VECTORS(float) LUA_VECTORS(double) LUA_VECTORS(char) LUA_VECTORS(uchar) LUA_VECTORS(short) LUA_VECTORS(ushort)
LUA_VECTORS(int) LUA_VECTORS(uint) LUA_VECTORS(long) LUA_VECTORS(ulong)
typedef char char32 LUA_LANES(char, 32), char64 LUA_LANES(char, 64);
typedef uchar uchar32 LUA_LANES(uchar, 32), uchar64 LUA_LANES(uchar, 64);
typedef short short32 LUA_LANES(short, 32);
typedef ushort ushort32 LUA_LANES(ushort, 32);

/* Subtracting zero changes no number, and leaves no instruction. */
#define LUA_SPLAT(type, scalar, x) ((scalar)(x) - (type){0})

/* The cast takes `const` off the type of the elements. */
#define LUA_RUN(lanes, at) \
    typedef __typeof__((__typeof__(*(at)))0) lua_element; \
    typedef lua_element lua_whole LUA_LANES(lua_element, lanes); \
    typedef lua_whole lua_run __attribute__((aligned(1)))
#define LUA_LOAD(lanes, from) ({ LUA_RUN(lanes, from); (lua_whole) * (const lua_run *)(from); })
#define LUA_STORE(lanes, value, to) ({ const __auto_type lua_value = (value); LUA_RUN(lanes, to); *(lua_run *)(to) = lua_value; })
