Math functions for CPU devices, scalar or vector. They are inlined and have no tables, which makes them faster than the
driver's. See common.cl for the form of these templates.

They need a fused multiply and add in hardware. Unusual arguments go to the driver, and never change another lane's
result. Adding 1.5 times 2^23 or 2^52 rounds to a whole number, and leaves that in the low bits.

Each polynomial is the Chebyshev fit, over the reduced range, of what the leading terms of a series leave over.

@ has_fma
#if defined(__FMA__) || defined(__aarch64__)
#define $H 1
#else
#define $H 0
#endif

PoCL rounds in software, even where one instruction does it.

@ floor,ceil,trunc
$F $T $H($T a) {
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
    return __builtin_elementwise_$f(a);
#else
    return $f(a);
#endif
}

The reciprocal of a divisor that does not change leaves the loop. A moderate quotient is good to a quarter, so with its
bias it is right or one too large, and either way the fused multiply and add is exact.

@ fmod
$F $T $H($T a, $T b) {
    const $T size = fabs(b);
    const $T quotient = ${floor}(fma(fabs(a), ($T)(1) / size, ($T)(0.375f)));
    if (!$?((quotient < ($T)($M)) & (size < ($T)($L)) & (size * ($T)($L) > ($T)(1)))) return ${general_fmod}(a, b);
    const $T rest = fma(-quotient, size, fabs(a));
    return copysign(rest < ($T)(0) ? rest + size : rest, a);
}

(exp(r) - 1 - r) / r^2, for |r| up to log(2) / 2.

@ exp_rest
$F $T $H($T r) {
    const $S terms[] = {$<0x1.a1256cp-13f, 0x1.6d43bp-10f, 0x1.1110ep-7f, 0x1.5554e8p-5f, 0x1.555556p-3f, 0.5f|
        0x1.1f7340dbc337ep-29, 0x1.af4e554377204p-26, 0x1.27e4db46cddd1p-22, 0x1.71de01fdbf9cap-19,
        0x1.a01a01a6e1e2ap-16, 0x1.a01a01abf85abp-13, 0x1.6c16c16c162c3p-10, 0x1.11111111100bep-7,
        0x1.5555555555556p-5, 0x1.5555555555557p-3, 0.5>};
    return ${polynomial}(r, terms, $<6|11>);
}

The power of two is applied in two halves, so that results may overflow or be denormal.

@ exp
$F __attribute__((always_inline)) $T $H($T a) {
    if (!${has_fma}) return exp(a);
    const $T least = $<-104.0f|-746.0>, most = $<89.0f|710.0>, rounder = $<0x1.8p23f|0x1.8p52>;
    const $T low = least > a ? least : a, x = most < low ? most : low;
    const $T shifted = fma(x, ($T)($<0x1.715476p+0f|0x1.71547652b82fep+0>), rounder), n = rounder - shifted;
    const $T r = ${plus_low_log2}(${plus_high_log2}(x, n), n), one = 1;
    const $U biased = $u(shifted) - $u(rounder) + ($U)($<254|2046>), part = biased >> 1;
    const $T scaled = fma(fma(${exp_rest}(r), r, one), r, one) * $s(part << $<23|52>);
    return fma(scaled, $s((biased - part) << $<23|52>), ($T)(0));
}

log(1 + f) - f. In float64, a division is cheaper than the long polynomial: the logarithm is 2 atanh(f / (2 + f)).

@ log_rest float32
$F $T $H($T f) {
    const $S terms[] = {0x1.1d8ea6p-4f, -0x1.d635bcp-4f, 0x1.dea282p-4f, -0x1.fcf4c6p-4f, 0x1.23d21ap-3f,
                        -0x1.555b4ap-3f, 0x1.999d5ap-3f, -0x1.fffffcp-3f, 0x1.555554p-2f, -0.5f};
    return f * f * ${polynomial}(f, terms, 10);
}

@ log_rest float64
$F $T $H($T f) {
    const $T s = f / (f + 2), z = s * s;
    return s * fma(z, fma(z, ${atanh_rest}(z), ($T)(0x1.5555555555555p-1)), -f);
}

@ log
$F __attribute__((always_inline)) $T $H($T a) {
    if (!${has_fma}) return log(a);
    const $T least = $<FLT_MIN|DBL_MIN>, most = $<FLT_MAX|DBL_MAX>;
    $T exponent;
    const $T f = ${split}(a, &exponent) - 1;
    const $T result = ${plus_high_log2}(f + ${plus_low_log2}(${log_rest}(f), exponent), exponent);
    if ($?((a >= least) & (a <= most))) return result;
    return ((a >= least) & (a <= most)) ? result : log(a);
}

The sine of x >= 0, a number of quarter turns further on.

@ turned_sine
$F __attribute__((always_inline)) $T $H($T x, $U turns) {
    const $S odd[] = {$<0x1.6d939ap-19f, -0x1.a01322p-13f, 0x1.11110ep-7f, -0x1.555556p-3f|
        0x1.5deb31d167e93p-33, -0x1.ae5fb0a5df712p-26, 0x1.71de373e0fee6p-19, -0x1.a01a019e3e0afp-13,
        0x1.1111111110a86p-7, -0x1.5555555555554p-3>};
    const $S even[] = {$<0x1.9bacd6p-16f, -0x1.6c128p-10f, 0x1.555554p-5f|
        -0x1.905db35e3086ap-37, 0x1.1eeb3bafbb15dp-29, -0x1.27e4f9eb9238ep-22, 0x1.a01a019f2bd7bp-16,
        -0x1.6c16c16c168dp-10, 0x1.5555555555555p-5>, -0.5f, 1};
    const $T rounder = $<0x1.8p23f|0x1.8p52>;
    const $T shifted = fma(x, ($T)($<0x1.45f306p-1f|0x1.45f306dc9c883p-1>), rounder), n = rounder - shifted;
    $T r = fma(n, ($T)($<0x1.921fb6p+0f|0x1.921fb54442d18p+0>), x);
    r = fma(n, ($T)($<-0x1.777a5cp-25f|0x1.1a62633145c07p-54>), r);
    r = fma(n, ($T)($<-0x1.ee59dap-50f|-0x1.f1976b7ed8fbcp-110>), r);
    const $U quadrant = $u(shifted) + turns;
    const $T z = r * r, sine = fma(r * z, ${polynomial}(z, odd, $<4|6>), r), cosine = ${polynomial}(z, even, $<5|8>);
    return $s($u((quadrant & ($U)(1)) == ($U)(0) ? sine : cosine) ^ (quadrant >> 1 << $<31|63>));
}

@ sin
$F __attribute__((always_inline)) $T $H($T a) {
    if (!${has_fma}) return ${driver_sin}(a);
    const $T x = fabs(a), limit = $<1e5f|1e9>, result = $s($u(${turned_sine}(x, ($U)(0))) ^ $u(a) ^ $u(x));
    if ($?(x < limit)) return result;
    return x < limit ? result : ${driver_sin}(a);
}

@ cos
$F __attribute__((always_inline)) $T $H($T a) {
    if (!${has_fma}) return ${driver_cos}(a);
    const $T x = fabs(a), limit = $<1e5f|1e9>, result = ${turned_sine}(x, ($U)(1));
    if ($?(x < limit)) return result;
    return x < limit ? result : ${driver_cos}(a);
}

A power needs its logarithm to a dozen more bits than the type has. The error before the last rounding is so small
that exact powers come out exact.

@ pow
$F __attribute__((always_inline)) $T $H($T a, $T b) {
    if (!${has_fma}) return ${driver_pow}(a, b);
    $T logarithm_low;
    const $T logarithm = ${long_log}(a, &logarithm_low), rounder = $<0x1.8p23f|0x1.8p52>, zero = 0;
    const $T x = b * logarithm, x_low = fma(b, logarithm_low, fma(b, logarithm, -x));
    const $T shifted = fma(x, ($T)($<0x1.715476p+0f|0x1.71547652b82fep+0>), rounder), n = rounder - shifted;
    const $T high = ${plus_high_log2}(x, n), low = ${plus_low_log2}(x_low, n), r = high + low, r_low = (high - r) + low;
    const $T sum = r + 1, sum_low = ((1 - sum) + r) + fma(r * r, ${exp_rest}(r), r_low * sum);
    const $T power = $s($u(sum + sum_low) + ($u(shifted) << $<23|52>));
    const $T reach = ((a >= ($T)($<FLT_MIN|DBL_MIN>)) & (a <= ($T)($<FLT_MAX|DBL_MAX>))) ? fabs(x) : ($T)(INFINITY);
    const $T limit = $<86.0f|707.0>;
    if ($?(reach < limit)) return power;
    const $T result = reach < limit ? power : zero;
    if ($?((reach < limit) | (($u(a) == ($U)(0)) & (b > zero)))) return result;
    return reach < limit ? power : ${driver_pow}(a, b);
}
