/* The scalar part of OpenCL C 1.2, in the C of gcc and clang, for the bodies of gpu.cfunction. It follows gnu_c.cl
 * and the kernel, and only those bodies follow it. Whatever it lacks must fail to compile, so that the body goes to an
 * OpenCL compiler instead.
 *
 * A built-in is a macro with parameters, which leaves a variable of the same name alone, and costs next to nothing
 * unless it is used. It evaluates each argument once, and no argument may name a lua_ variable that it declares. */
#line 1 "lua-gpu built-ins"
#undef get_global_id
#undef get_group_id
#undef get_num_groups
#undef get_local_id
#undef get_local_size
#undef atomic_cmpxchg
#undef atomic_add
#undef atomic_xchg
#undef atom_cmpxchg
#undef atom_add
#undef atom_xchg
#undef as_float
#undef as_int
#undef as_uint
#undef as_double
#undef as_long
#undef as_ulong
#undef isfinite
#undef linux
#undef unix

/* C would take (float4)(a, b, c, d) for a cast of d. */
#pragma GCC poison char2 char4 char8 char16 uchar2 uchar4 uchar8 uchar16 short2 short4 short8 short16 ushort2 ushort4
#pragma GCC poison ushort8 ushort16 int2 int4 int8 int16 uint2 uint4 uint8 uint16 long2 long4 long8 long16 ulong2
#pragma GCC poison ulong4 ulong8 ulong16 float2 float4 float8 float16 double2 double4 double8 double16
#pragma GCC poison ext_vector_type __ext_vector_type__ vector_size __vector_size__

#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define __ENDIAN_LITTLE__ 1
#endif
#define __private
#define private
#define global
#define local
#define constant const
#define NULL ((void *)0)
typedef long ptrdiff_t, intptr_t;
typedef ulong uintptr_t;
#ifdef __MINGW32__
/* Microsoft's old printf is not C99's, and the host may write through another C library, with a buffer of its own. */
int __mingw_printf(const char *, ...), fflush(void *);
#define printf(...) ({ __mingw_printf(__VA_ARGS__) < 0 || fflush(NULL) != 0 ? -1 : 0; })
#else
#define printf(...) ({ __builtin_printf(__VA_ARGS__) < 0 ? -1 : 0; })
#endif

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX LUA_LONG(0x7fffffffffffffff)
#define LONG_MIN (-LUA_LONG(0x7fffffffffffffff) - 1)
#define ULONG_MAX LUA_LONG(0xffffffffffffffffU)
#define MAXFLOAT FLT_MAX
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define FLT_RADIX 2
#define FLT_DIG __FLT_DIG__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define FLT_MAX_10_EXP __FLT_MAX_10_EXP__
#define FLT_MAX_EXP __FLT_MAX_EXP__
#define FLT_MIN_10_EXP __FLT_MIN_10_EXP__
#define FLT_MIN_EXP __FLT_MIN_EXP__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_DIG __DBL_DIG__
#define DBL_MANT_DIG __DBL_MANT_DIG__
#define DBL_MAX_10_EXP __DBL_MAX_10_EXP__
#define DBL_MAX_EXP __DBL_MAX_EXP__
#define DBL_MIN_10_EXP __DBL_MIN_10_EXP__
#define DBL_MIN_EXP __DBL_MIN_EXP__
#define DBL_EPSILON __DBL_EPSILON__
#define M_E 2.71828182845904523536
#define M_E_F 2.71828182845904523536f
#define M_LOG2E 1.44269504088896340736
#define M_LOG2E_F 1.44269504088896340736f
#define M_LOG10E 0.434294481903251827651
#define M_LOG10E_F 0.434294481903251827651f
#define M_LN2 0.693147180559945309417
#define M_LN2_F 0.693147180559945309417f
#define M_LN10 2.30258509299404568402
#define M_LN10_F 2.30258509299404568402f
#define M_PI 3.14159265358979323846
#define M_PI_F 3.14159265358979323846f
#define M_PI_2 1.57079632679489661923
#define M_PI_2_F 1.57079632679489661923f
#define M_PI_4 0.785398163397448309616
#define M_PI_4_F 0.785398163397448309616f
#define M_1_PI 0.318309886183790671538
#define M_1_PI_F 0.318309886183790671538f
#define M_2_PI 0.636619772367581343076
#define M_2_PI_F 0.636619772367581343076f
#define M_2_SQRTPI 1.12837916709551257390
#define M_2_SQRTPI_F 1.12837916709551257390f
#define M_SQRT2 1.41421356237309504880
#define M_SQRT2_F 1.41421356237309504880f
#define M_SQRT1_2 0.707106781186547524401
#define M_SQRT1_2_F 0.707106781186547524401f

/* ---- Types ---- */

/* Arguments of one type keep it, however narrow. Others meet as in arithmetic. */
#define LUA_OWN(x) _Generic((x), bool: 0, default: (x))
#define LUA_TYPE(x) __typeof__(((void)0, LUA_OWN(x)))
#define LUA_COMMON(x, y) \
    __typeof__(__builtin_choose_expr(__builtin_types_compatible_p(LUA_TYPE(x), LUA_TYPE(y)), (LUA_TYPE(x))0, (x) + (y)))
#define LUA_IS_REAL(x) _Generic((x), float: 1, double: 1, default: 0)
#define LUA_REAL(x) __typeof__(_Generic((x), float: 0.0f, default: 0.0))
#define LUA_UNSIGNED(x) \
    __typeof__(_Generic((x), char: (uchar)0, signed char: (uchar)0, uchar: (uchar)0, short: (ushort)0, \
    ushort: (ushort)0, int: 0U, uint: 0U, long: LUA_LONG(0U), ulong: LUA_LONG(0U)))
#define LUA_BITS(x) (8 * (int)sizeof(x))
#define LUA_IS_SIGNED(type) ((type)-1 < 0)
#define LUA_MAX(type) ((type)(~LUA_LONG(0U) >> (64 - LUA_BITS(type) + LUA_IS_SIGNED(type))))
#define LUA_MIN(type) ((type)~LUA_MAX(type))

/* These give the arguments one type, lua_type, and the names lua_x, lua_y and lua_z. */
#define LUA_1(x, ...) \
    ({ __auto_type lua_a = (x); typedef LUA_TYPE(lua_a) lua_type; lua_type lua_x = lua_a; __VA_ARGS__; })
#define LUA_2(x, y, ...) \
    ({ __auto_type lua_a = (x); __auto_type lua_b = (y); typedef LUA_COMMON(lua_a, lua_b) lua_type; \
    lua_type lua_x = lua_a, lua_y = lua_b; __VA_ARGS__; })
#define LUA_3(x, y, z, ...) ({ __auto_type lua_a = (x); __auto_type lua_b = (y); __auto_type lua_c = (z); \
    typedef LUA_COMMON(lua_a, lua_b) lua_pair; typedef LUA_COMMON((lua_pair)0, lua_c) lua_type; \
    lua_type lua_x = lua_a, lua_y = lua_b, lua_z = lua_c; __VA_ARGS__; })

/* ---- Operators; see src/compiler/emit/opencl_operators.c ---- */

#define LUA_COUNT(shifted, count) (count & (LUA_BITS(+shifted) - 1))
/* The least integer over 1 gives what it would over -1, if that wrapped. */
#define LUA_TRAPS(type) (lua_y == 0 || (LUA_IS_SIGNED(type) && lua_y == -1 && lua_x == LUA_MIN(type)))
#define LUA_DIVIDE(sign, x, y) ({ __auto_type lua_a = +x; __auto_type lua_b = +y; \
    __typeof__(lua_a sign lua_b) lua_x = lua_a, lua_y = lua_b; \
    lua_x sign (_Generic(lua_y, int: LUA_TRAPS(int), \
        default: !LUA_IS_REAL(lua_y) && (LUA_IS_SIGNED(__typeof__(lua_y)) ? LUA_TRAPS(long) : lua_y == 0)) ? 1 : lua_y); })
#define LUA_DIVIDE_IN_PLACE(sign, x, y) ({ __auto_type lua_by = +y; __auto_type lua_at = &x; \
    *lua_at = LUA_DIVIDE(sign, *lua_at, lua_by); })
#define LUA_NEEDS_PARENTHESES _Pragma("GCC error \"put each operand of this shift or division in parentheses\"")

/* ---- Math ---- */

#define LUA_LIBM(name, ...) \
    _Generic(lua_x, float: __builtin_##name##f(__VA_ARGS__), default: __builtin_##name(__VA_ARGS__))
#define LUA_MATH1(name, x) LUA_1(x, LUA_LIBM(name, lua_x))
#define LUA_MATH2(name, x, y) LUA_2(x, y, LUA_LIBM(name, lua_x, lua_y))
/* What the C library lacks is worked out in doubles. */
#define LUA_WIDE1(x, value) LUA_1(x, (LUA_REAL(lua_x))(value))
#define LUA_WIDE2(x, y, value) LUA_2(x, y, (LUA_REAL(lua_x))(value))
/* The second argument is a pointer or an exponent, lua_b. */
#define LUA_WITH(x, other, ...) ({ __auto_type lua_a = (x); __auto_type lua_b = (other); \
    typedef LUA_REAL(lua_a) lua_type; lua_type lua_x = lua_a; __VA_ARGS__; })

/* Elsewhere, lgamma writes its sign to a global, for which threads would race. */
#ifdef _WIN32
#define lua_cl_log_of_gamma __builtin_lgamma
#else
double lgamma_r(double, int *);
#define lua_cl_log_of_gamma(x) (lgamma_r)(x, &(int){0})
#endif

static inline double lua_cl_lgamma(double x, int *sign) {
    *sign = !(x <= 0) ? 1 : x == __builtin_floor(x) ? 0 : __builtin_fmod(__builtin_floor(x), 2) == 0 ? 1 : -1;
    return lua_cl_log_of_gamma(x);
}

static inline double lua_cl_sinpi(double x) {
    const double turn = __builtin_remainder(x, 2), size = __builtin_fabs(turn);
    const double result = __builtin_sin(M_PI * (size > 0.5 ? 1 - size : size));
    return __builtin_copysign(result, result == 0 ? x : turn);
}

static inline double lua_cl_cospi(double x) {
    return __builtin_sin(M_PI * (0.5 - __builtin_fabs(__builtin_remainder(x, 2))));
}

/* With the exponent divided as an integer, the rounding of 1 / n hardly shows. */
static inline double lua_cl_rootn(double x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
    int exponent = 0;
    const double fraction = __builtin_isfinite(x) ? __builtin_frexp(x, &exponent) : x;
    const double root = __builtin_pow(__builtin_fabs(fraction), 1.0 / n) * __builtin_exp2((double)(exponent % n) / n);
    return __builtin_copysign(__builtin_ldexp(root, exponent / n), n % 2 ? x : 1);
}

static inline double lua_cl_powr(double x, double y) {
    if (!(x >= 0) || y != y || (y == 0 && (x == 0 || x == INFINITY)) || (x == 1 && __builtin_isinf(y))) return NAN;
    return __builtin_pow(__builtin_fabs(x), y);
}

/* C promises three bits of the quotient, and OpenCL seven. */
static inline double lua_cl_remquo(double x, double y, int *quotient) {
    const double size = __builtin_fabs(y), rest = __builtin_fmod(__builtin_fabs(x), 128 * size);
    const double times = __builtin_rint(rest / size - __builtin_remainder(rest, size) / size);
    *quotient = times == times ? ((int)times & 127) * ((x < 0) == (y < 0) ? 1 : -1) : 0;
    return __builtin_remainder(x, y);
}

#define acos(x) LUA_MATH1(acos, x)
#define acosh(x) LUA_MATH1(acosh, x)
#define asin(x) LUA_MATH1(asin, x)
#define asinh(x) LUA_MATH1(asinh, x)
#define atan(x) LUA_MATH1(atan, x)
#define atanh(x) LUA_MATH1(atanh, x)
#define cbrt(x) LUA_MATH1(cbrt, x)
#define ceil(x) LUA_MATH1(ceil, x)
#define cos(x) LUA_MATH1(cos, x)
#define cosh(x) LUA_MATH1(cosh, x)
#define erf(x) LUA_MATH1(erf, x)
#define erfc(x) LUA_MATH1(erfc, x)
#define exp(x) LUA_MATH1(exp, x)
#define exp2(x) LUA_MATH1(exp2, x)
#define expm1(x) LUA_MATH1(expm1, x)
#define fabs(x) LUA_MATH1(fabs, x)
#define floor(x) LUA_MATH1(floor, x)
#define log(x) LUA_MATH1(log, x)
#define log2(x) LUA_MATH1(log2, x)
#define log10(x) LUA_MATH1(log10, x)
#define log1p(x) LUA_MATH1(log1p, x)
#define logb(x) LUA_MATH1(logb, x)
#define rint(x) LUA_MATH1(rint, x)
#define round(x) LUA_MATH1(round, x)
#define sin(x) LUA_MATH1(sin, x)
#define sinh(x) LUA_MATH1(sinh, x)
#define sqrt(x) LUA_MATH1(sqrt, x)
#define tan(x) LUA_MATH1(tan, x)
#define tanh(x) LUA_MATH1(tanh, x)
#define tgamma(x) LUA_MATH1(tgamma, x)
#define trunc(x) LUA_MATH1(trunc, x)
#define atan2(x, y) LUA_MATH2(atan2, x, y)
#define copysign(x, y) LUA_MATH2(copysign, x, y)
#define fdim(x, y) LUA_MATH2(fdim, x, y)
#define fmod(x, y) LUA_MATH2(fmod, x, y)
#define hypot(x, y) LUA_MATH2(hypot, x, y)
#define nextafter(x, y) LUA_MATH2(nextafter, x, y)
#define pow(x, y) LUA_MATH2(pow, x, y)
#define remainder(x, y) LUA_MATH2(remainder, x, y)
#define acospi(x) LUA_WIDE1(x, __builtin_acos(lua_x) / M_PI)
#define asinpi(x) LUA_WIDE1(x, __builtin_asin(lua_x) / M_PI)
#define atanpi(x) LUA_WIDE1(x, __builtin_atan(lua_x) / M_PI)
#define atan2pi(x, y) LUA_WIDE2(x, y, __builtin_atan2(lua_x, lua_y) / M_PI)
#define sinpi(x) LUA_WIDE1(x, lua_cl_sinpi(lua_x))
#define cospi(x) LUA_WIDE1(x, lua_cl_cospi(lua_x))
#define tanpi(x) LUA_WIDE1(x, lua_cl_sinpi(lua_x) / lua_cl_cospi(lua_x))
#define exp10(x) LUA_1(x, LUA_LIBM(pow, 10, lua_x))
#define rsqrt(x) LUA_1(x, 1 / LUA_LIBM(sqrt, lua_x))
#define lgamma(x) LUA_WIDE1(x, lua_cl_lgamma(lua_x, &(int){0}))
#define lgamma_r(x, sign) LUA_WITH(x, sign, (lua_type)lua_cl_lgamma(lua_x, lua_b))
#define powr(x, y) LUA_WIDE2(x, y, lua_cl_powr(lua_x, lua_y))
#define pown(x, n) LUA_WITH(x, n, (lua_type)__builtin_pow(lua_x, (int)lua_b))
#define rootn(x, n) LUA_WITH(x, n, (lua_type)lua_cl_rootn(lua_x, lua_b))
#define ldexp(x, n) LUA_WITH(x, n, LUA_LIBM(ldexp, lua_x, lua_b))
#define frexp(x, exponent) \
    LUA_WITH(x, exponent, *lua_b = 0; __builtin_isfinite(lua_x) ? LUA_LIBM(frexp, lua_x, lua_b) : lua_x)
#define ilogb(x) LUA_1(x, lua_x == 0 ? FP_ILOGB0 : lua_x != lua_x ? FP_ILOGBNAN : LUA_LIBM(ilogb, lua_x))
#define remquo(x, y, quotient) ({ int *lua_at = (quotient); LUA_WIDE2(x, y, lua_cl_remquo(lua_x, lua_y, lua_at)); })
#define fma(x, y, z) LUA_3(x, y, z, LUA_LIBM(fma, lua_x, lua_y, lua_z))
#define mad(x, y, z) LUA_3(x, y, z, lua_x * lua_y + lua_z)
#define nan(code) LUA_1(code, _Generic(lua_x, uint: NAN, ulong: (double)NAN))
#define LUA_EXTREME(sign) (lua_y sign lua_x || lua_x != lua_x ? lua_y : lua_x)
#define fmax(x, y) LUA_WIDE2(x, y, LUA_EXTREME(>))
#define fmin(x, y) LUA_WIDE2(x, y, LUA_EXTREME(<))
#define LUA_BY_SIZE(x, y, sign) LUA_2(x, y, LUA_LIBM(fabs, lua_x) sign LUA_LIBM(fabs, lua_y) ? lua_x : \
    LUA_LIBM(fabs, lua_y) sign LUA_LIBM(fabs, lua_x) ? lua_y : LUA_EXTREME(sign))
#define maxmag(x, y) LUA_BY_SIZE(x, y, >)
#define minmag(x, y) LUA_BY_SIZE(x, y, <)

/* The pointer decides the type of these, whatever the number is. */
#define LUA_INTO(x, at, ...) ({ __auto_type lua_a = (x); __auto_type lua_b = (at); \
    __typeof__(_Generic(*lua_b, float: 0.0f, double: 0.0)) lua_x = lua_a; __VA_ARGS__; })
#define sincos(x, cosine) LUA_INTO(x, cosine, *lua_b = LUA_LIBM(cos, lua_x); LUA_LIBM(sin, lua_x))
#define modf(x, whole) LUA_INTO(x, whole, *lua_b = LUA_LIBM(trunc, lua_x); \
    LUA_LIBM(copysign, __builtin_isinf(lua_x) ? 0 : lua_x - *lua_b, lua_x))
#define fract(x, whole) LUA_INTO(x, whole, *lua_b = LUA_LIBM(floor, lua_x); \
    lua_x == 0 || lua_x != lua_x ? lua_x : __builtin_isinf(lua_x) ? LUA_LIBM(copysign, 0, lua_x) : \
    LUA_LIBM(fmin, lua_x - *lua_b, _Generic(lua_x, float: 0x1.fffffep-1f, double: 0x1.fffffffffffffp-1)))

#define native_cos(x) cos((float)(x))
#define native_exp(x) exp((float)(x))
#define native_exp2(x) exp2((float)(x))
#define native_exp10(x) exp10((float)(x))
#define native_log(x) log((float)(x))
#define native_log2(x) log2((float)(x))
#define native_log10(x) log10((float)(x))
#define native_rsqrt(x) rsqrt((float)(x))
#define native_sin(x) sin((float)(x))
#define native_sqrt(x) sqrt((float)(x))
#define native_tan(x) tan((float)(x))
#define native_divide(x, y) ((float)(x) / (float)(y))
#define native_powr(x, y) powr((float)(x), (float)(y))
#define native_recip(x) (1 / (float)(x))
#define half_cos(x) cos((float)(x))
#define half_exp(x) exp((float)(x))
#define half_exp2(x) exp2((float)(x))
#define half_exp10(x) exp10((float)(x))
#define half_log(x) log((float)(x))
#define half_log2(x) log2((float)(x))
#define half_log10(x) log10((float)(x))
#define half_rsqrt(x) rsqrt((float)(x))
#define half_sin(x) sin((float)(x))
#define half_sqrt(x) sqrt((float)(x))
#define half_tan(x) tan((float)(x))
#define half_divide(x, y) ((float)(x) / (float)(y))
#define half_powr(x, y) powr((float)(x), (float)(y))
#define half_recip(x) (1 / (float)(x))

/* ---- Common and geometric functions ---- */

#define min(x, y) LUA_2(x, y, (lua_type)(lua_y < lua_x ? lua_y : lua_x))
#define max(x, y) LUA_2(x, y, (lua_type)(lua_x < lua_y ? lua_y : lua_x))
/* As fmin(fmax(x, low), high), which drops a NaN. */
#define clamp(x, low, high) LUA_3(x, low, high, lua_x = lua_x < lua_y || lua_x != lua_x ? lua_y : lua_x; \
    (lua_type)(lua_z < lua_x || lua_x != lua_x ? lua_z : lua_x))
#define degrees(x) LUA_WIDE1(x, lua_x * (180 / M_PI))
#define radians(x) LUA_WIDE1(x, lua_x * (M_PI / 180))
#define mix(x, y, share) LUA_3(x, y, share, lua_x + (lua_y - lua_x) * lua_z)
#define step(edge, x) LUA_WIDE2(edge, x, lua_y < lua_x ? 0 : 1)
#define smoothstep(low, high, x) LUA_3(low, high, x, LUA_REAL(lua_x) lua_t = lua_z - lua_x; lua_t /= lua_y - lua_x; \
    lua_t = lua_t > 1 ? 1 : lua_t > 0 ? lua_t : 0; lua_t * lua_t * (3 - 2 * lua_t))
#define sign(x) LUA_WIDE1(x, lua_x == 0 ? lua_x : (lua_x > 0) - (lua_x < 0))
#define dot(x, y) LUA_WIDE2(x, y, lua_x * lua_y)
#define length(x) fabs(x)
#define distance(x, y) LUA_2(x, y, LUA_LIBM(fabs, lua_x - lua_y))
#define normalize(x) LUA_WIDE1(x, lua_x == 0 || lua_x != lua_x ? lua_x : (lua_x > 0) - (lua_x < 0))

/* ---- Integers ---- */

/* LUA_UNSIGNED refuses a float. Sums of two integers fit in lua_cl_wide, and products in LUA_PRODUCT. */
typedef __int128 lua_cl_wide;
#define LUA_PATTERN(x) ((ulong)(LUA_UNSIGNED(x))(x))
#define LUA_PRODUCT (_Generic(lua_x, ulong: (unsigned __int128)lua_x, long: (lua_cl_wide)lua_x, uint: (ulong)lua_x, \
    default: (long)lua_x) * lua_y)
#define LUA_SATURATE(type, value) ({ __auto_type lua_v = (value); \
    (type)(lua_v > LUA_MAX(type) ? LUA_MAX(type) : lua_v < LUA_MIN(type) ? LUA_MIN(type) : lua_v); })
#define abs(x) LUA_1(x, (LUA_UNSIGNED(lua_x))(lua_x < 0 ? -LUA_PATTERN(lua_x) : LUA_PATTERN(lua_x)))
#define abs_diff(x, y) LUA_2(x, y, (LUA_UNSIGNED(lua_x))(lua_x < lua_y ? (ulong)lua_y - lua_x : (ulong)lua_x - lua_y))
#define add_sat(x, y) LUA_2(x, y, LUA_SATURATE(lua_type, (lua_cl_wide)lua_x + lua_y))
#define sub_sat(x, y) LUA_2(x, y, LUA_SATURATE(lua_type, (lua_cl_wide)lua_x - lua_y))
#define hadd(x, y) LUA_2(x, y, (lua_type)((lua_x >> 1) + (lua_y >> 1) + (lua_x & lua_y & 1)))
#define rhadd(x, y) LUA_2(x, y, (lua_type)((lua_x >> 1) + (lua_y >> 1) + ((lua_x | lua_y) & 1)))
#define popcount(x) LUA_1(x, (lua_type)lua_cl_popcount(LUA_PATTERN(lua_x)))
#define clz(x) LUA_1(x, (lua_type)(LUA_BITS(lua_x) - (lua_x ? 64 - __builtin_clzll(LUA_PATTERN(lua_x)) : 0)))
#define rotate(x, y) LUA_2(x, y, LUA_UNSIGNED(lua_x) lua_v = lua_x; \
    (lua_type)(lua_v << (lua_y & (LUA_BITS(lua_x) - 1)) | lua_v >> (-(uint)lua_y & (LUA_BITS(lua_x) - 1))))
#define mul_hi(x, y) LUA_2(x, y, (lua_type)(LUA_PRODUCT >> LUA_BITS(lua_x)))
#define mad_hi(x, y, z) LUA_3(x, y, z, (lua_type)((ulong)(LUA_PRODUCT >> LUA_BITS(lua_x)) + lua_z))
#define mad_sat(x, y, z) LUA_3(x, y, z, LUA_SATURATE(lua_type, LUA_PRODUCT + lua_z))
#define mul24(x, y) LUA_2(x, y, (__typeof__(+lua_x))((ulong)lua_x * lua_y))
#define mad24(x, y, z) LUA_3(x, y, z, (__typeof__(+lua_x))((ulong)lua_x * lua_y + lua_z))
#define upsample(high, low) ({ __auto_type lua_a = (high); __auto_type lua_b = (low); \
    (__typeof__(_Generic(lua_a, char: (short)0, uchar: (ushort)0, short: 0, ushort: 0U, int: LUA_LONG(0), uint: LUA_LONG(0U)))) \
    ((ulong)lua_a << LUA_BITS(lua_a) | (LUA_UNSIGNED(lua_a))lua_b); })

/* Without the instruction, gcc would call a library that kernels are not linked with. */
static inline int lua_cl_popcount(ulong x) {
#if defined(__POPCNT__) || defined(__clang__) || defined(__aarch64__)
    return __builtin_popcountll(x);
#else
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    return ((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
#endif
}

/* ---- Relations ---- */

#define isequal(x, y) LUA_2(x, y, lua_x == lua_y)
#define isnotequal(x, y) LUA_2(x, y, lua_x != lua_y)
#define isgreater(x, y) LUA_2(x, y, lua_x > lua_y)
#define isgreaterequal(x, y) LUA_2(x, y, lua_x >= lua_y)
#define isless(x, y) LUA_2(x, y, lua_x < lua_y)
#define islessequal(x, y) LUA_2(x, y, lua_x <= lua_y)
#define islessgreater(x, y) LUA_2(x, y, lua_x < lua_y || lua_x > lua_y)
#define isordered(x, y) LUA_2(x, y, lua_x == lua_x && lua_y == lua_y)
#define isunordered(x, y) LUA_2(x, y, lua_x != lua_x || lua_y != lua_y)
#define isfinite(x) (__builtin_isfinite(x) != 0)
#define isinf(x) (__builtin_isinf(x) != 0)
#define isnan(x) (__builtin_isnan(x) != 0)
#define isnormal(x) (__builtin_isnormal(x) != 0)
#define signbit(x) (__builtin_signbit(x) != 0)
#define any(x) LUA_1(x, (int)(LUA_PATTERN(lua_x) >> (LUA_BITS(lua_x) - 1)))
#define all(x) any(x)
#define select(x, y, which) ({ bool lua_which = (which); LUA_2(x, y, (lua_type)(lua_which ? lua_y : lua_x)); })
#define bitselect(x, y, mask) LUA_3(x, y, mask, \
    union { ulong bits; lua_type value; } lua_p = {0}, lua_q = {0}, lua_m = {0}; \
    lua_p.value = lua_x; lua_q.value = lua_y; lua_m.value = lua_z; \
    lua_p.bits ^= (lua_p.bits ^ lua_q.bits) & lua_m.bits; lua_p.value)

/* ---- Conversions ---- */

#define LUA_AS(type, x) \
    LUA_1(x, _Static_assert(sizeof lua_a == sizeof(type), "as_" #type " needs a value of its size"); \
    (union { lua_type from; type to; }){lua_x}.to)
#define as_char(x) LUA_AS(char, x)
#define as_uchar(x) LUA_AS(uchar, x)
#define as_short(x) LUA_AS(short, x)
#define as_ushort(x) LUA_AS(ushort, x)
#define as_int(x) LUA_AS(int, x)
#define as_uint(x) LUA_AS(uint, x)
#define as_long(x) LUA_AS(long, x)
#define as_ulong(x) LUA_AS(ulong, x)
#define as_float(x) LUA_AS(float, x)
#define as_double(x) LUA_AS(double, x)

/* A float that does not fit has no defined result without _sat, so it saturates either way. */
#define LUA_FROM_REAL(type, rounding) ({ double lua_r = __builtin_##rounding(lua_x); \
    (type)(lua_r != lua_r ? 0 : lua_r >= (double)LUA_MAX(type) ? LUA_MAX(type) : \
           lua_r <= (double)LUA_MIN(type) ? LUA_MIN(type) : (type)lua_r); })
#define LUA_TO(type, rounding, x) \
    LUA_1(x, __builtin_choose_expr(LUA_IS_REAL(lua_x), LUA_FROM_REAL(type, rounding), (type)lua_x))
#define LUA_TO_SAT(type, rounding, x) \
    LUA_1(x, __builtin_choose_expr(LUA_IS_REAL(lua_x), LUA_FROM_REAL(type, rounding), \
    LUA_SATURATE(type, (lua_cl_wide)lua_x)))

#define convert_char(x) LUA_TO(char, trunc, x)
#define convert_char_rte(x) LUA_TO(char, rint, x)
#define convert_char_rtz(x) LUA_TO(char, trunc, x)
#define convert_char_rtp(x) LUA_TO(char, ceil, x)
#define convert_char_rtn(x) LUA_TO(char, floor, x)
#define convert_char_sat(x) LUA_TO_SAT(char, trunc, x)
#define convert_char_sat_rte(x) LUA_TO_SAT(char, rint, x)
#define convert_char_sat_rtz(x) LUA_TO_SAT(char, trunc, x)
#define convert_char_sat_rtp(x) LUA_TO_SAT(char, ceil, x)
#define convert_char_sat_rtn(x) LUA_TO_SAT(char, floor, x)
#define convert_uchar(x) LUA_TO(uchar, trunc, x)
#define convert_uchar_rte(x) LUA_TO(uchar, rint, x)
#define convert_uchar_rtz(x) LUA_TO(uchar, trunc, x)
#define convert_uchar_rtp(x) LUA_TO(uchar, ceil, x)
#define convert_uchar_rtn(x) LUA_TO(uchar, floor, x)
#define convert_uchar_sat(x) LUA_TO_SAT(uchar, trunc, x)
#define convert_uchar_sat_rte(x) LUA_TO_SAT(uchar, rint, x)
#define convert_uchar_sat_rtz(x) LUA_TO_SAT(uchar, trunc, x)
#define convert_uchar_sat_rtp(x) LUA_TO_SAT(uchar, ceil, x)
#define convert_uchar_sat_rtn(x) LUA_TO_SAT(uchar, floor, x)
#define convert_short(x) LUA_TO(short, trunc, x)
#define convert_short_rte(x) LUA_TO(short, rint, x)
#define convert_short_rtz(x) LUA_TO(short, trunc, x)
#define convert_short_rtp(x) LUA_TO(short, ceil, x)
#define convert_short_rtn(x) LUA_TO(short, floor, x)
#define convert_short_sat(x) LUA_TO_SAT(short, trunc, x)
#define convert_short_sat_rte(x) LUA_TO_SAT(short, rint, x)
#define convert_short_sat_rtz(x) LUA_TO_SAT(short, trunc, x)
#define convert_short_sat_rtp(x) LUA_TO_SAT(short, ceil, x)
#define convert_short_sat_rtn(x) LUA_TO_SAT(short, floor, x)
#define convert_ushort(x) LUA_TO(ushort, trunc, x)
#define convert_ushort_rte(x) LUA_TO(ushort, rint, x)
#define convert_ushort_rtz(x) LUA_TO(ushort, trunc, x)
#define convert_ushort_rtp(x) LUA_TO(ushort, ceil, x)
#define convert_ushort_rtn(x) LUA_TO(ushort, floor, x)
#define convert_ushort_sat(x) LUA_TO_SAT(ushort, trunc, x)
#define convert_ushort_sat_rte(x) LUA_TO_SAT(ushort, rint, x)
#define convert_ushort_sat_rtz(x) LUA_TO_SAT(ushort, trunc, x)
#define convert_ushort_sat_rtp(x) LUA_TO_SAT(ushort, ceil, x)
#define convert_ushort_sat_rtn(x) LUA_TO_SAT(ushort, floor, x)
#define convert_int(x) LUA_TO(int, trunc, x)
#define convert_int_rte(x) LUA_TO(int, rint, x)
#define convert_int_rtz(x) LUA_TO(int, trunc, x)
#define convert_int_rtp(x) LUA_TO(int, ceil, x)
#define convert_int_rtn(x) LUA_TO(int, floor, x)
#define convert_int_sat(x) LUA_TO_SAT(int, trunc, x)
#define convert_int_sat_rte(x) LUA_TO_SAT(int, rint, x)
#define convert_int_sat_rtz(x) LUA_TO_SAT(int, trunc, x)
#define convert_int_sat_rtp(x) LUA_TO_SAT(int, ceil, x)
#define convert_int_sat_rtn(x) LUA_TO_SAT(int, floor, x)
#define convert_uint(x) LUA_TO(uint, trunc, x)
#define convert_uint_rte(x) LUA_TO(uint, rint, x)
#define convert_uint_rtz(x) LUA_TO(uint, trunc, x)
#define convert_uint_rtp(x) LUA_TO(uint, ceil, x)
#define convert_uint_rtn(x) LUA_TO(uint, floor, x)
#define convert_uint_sat(x) LUA_TO_SAT(uint, trunc, x)
#define convert_uint_sat_rte(x) LUA_TO_SAT(uint, rint, x)
#define convert_uint_sat_rtz(x) LUA_TO_SAT(uint, trunc, x)
#define convert_uint_sat_rtp(x) LUA_TO_SAT(uint, ceil, x)
#define convert_uint_sat_rtn(x) LUA_TO_SAT(uint, floor, x)
#define convert_long(x) LUA_TO(long, trunc, x)
#define convert_long_rte(x) LUA_TO(long, rint, x)
#define convert_long_rtz(x) LUA_TO(long, trunc, x)
#define convert_long_rtp(x) LUA_TO(long, ceil, x)
#define convert_long_rtn(x) LUA_TO(long, floor, x)
#define convert_long_sat(x) LUA_TO_SAT(long, trunc, x)
#define convert_long_sat_rte(x) LUA_TO_SAT(long, rint, x)
#define convert_long_sat_rtz(x) LUA_TO_SAT(long, trunc, x)
#define convert_long_sat_rtp(x) LUA_TO_SAT(long, ceil, x)
#define convert_long_sat_rtn(x) LUA_TO_SAT(long, floor, x)
#define convert_ulong(x) LUA_TO(ulong, trunc, x)
#define convert_ulong_rte(x) LUA_TO(ulong, rint, x)
#define convert_ulong_rtz(x) LUA_TO(ulong, trunc, x)
#define convert_ulong_rtp(x) LUA_TO(ulong, ceil, x)
#define convert_ulong_rtn(x) LUA_TO(ulong, floor, x)
#define convert_ulong_sat(x) LUA_TO_SAT(ulong, trunc, x)
#define convert_ulong_sat_rte(x) LUA_TO_SAT(ulong, rint, x)
#define convert_ulong_sat_rtz(x) LUA_TO_SAT(ulong, trunc, x)
#define convert_ulong_sat_rtp(x) LUA_TO_SAT(ulong, ceil, x)
#define convert_ulong_sat_rtn(x) LUA_TO_SAT(ulong, floor, x)

/* The sign of rounded - exact. */
static inline int lua_cl_excess(double rounded, lua_cl_wide exact) {
    if (rounded >= 0x1p64) return 1;
    const lua_cl_wide whole = rounded < 0 ? (lua_cl_wide)(long)rounded : (lua_cl_wide)(ulong)rounded;
    return (whole > exact) - (whole < exact);
}

/* This takes the nearest number, and steps back if that lies on the wrong side. `way` is 1 for up, and -1 for down. */
#define LUA_DIRECTED(type, way, x) ({ __auto_type lua_a = (x); type lua_x = lua_a; const int lua_way = (way); \
    const int lua_excess = __builtin_choose_expr(LUA_IS_REAL(lua_a), (lua_x > lua_a) - (lua_x < lua_a), \
                                                 lua_cl_excess(lua_x, lua_a)); \
    lua_excess == -lua_way ? LUA_LIBM(nextafter, lua_x, lua_way * INFINITY) : lua_x; })
#define convert_float(x) ((float)(x))
#define convert_float_rte(x) ((float)(x))
#define convert_float_rtz(x) LUA_DIRECTED(float, lua_a < 0 ? 1 : -1, x)
#define convert_float_rtp(x) LUA_DIRECTED(float, 1, x)
#define convert_float_rtn(x) LUA_DIRECTED(float, -1, x)
#define convert_double(x) ((double)(x))
#define convert_double_rte(x) ((double)(x))
#define convert_double_rtz(x) LUA_DIRECTED(double, lua_a < 0 ? 1 : -1, x)
#define convert_double_rtp(x) LUA_DIRECTED(double, 1, x)
#define convert_double_rtn(x) LUA_DIRECTED(double, -1, x)
#line 1 "lua-gpu"
