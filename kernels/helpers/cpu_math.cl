// Math functions for CPU devices, scalar or vector. They are inlined and have no tables, which makes them faster than
// the driver's. cpu_trig.cl has those of angles. See common.cl for the form of these templates.

// Most need a fused multiply and add in hardware. Rare arguments go to the driver, and never change another lane's
// result. Zero and NaN are not rare, since a lane that is masked off often holds one. Adding 1.5 times 2^23 or 2^52
// rounds to a whole number, and leaves that in the low bits.

// Each polynomial is the Chebyshev fit, over the reduced range, of what the leading terms of a series leave over.

//@ has_fma
#if defined(__FMA__) || defined(__aarch64__)
#define $self 1
#else
#define $self 0
#endif

// PoCL rounds in software, even where one instruction does it.
//@ floor,ceil,trunc
$function $type $self($type a) {
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
    return __builtin_elementwise_$name(a);
#else
    return $driver(a);
#endif
}

// Negates a where b has a minus sign. It stands in for copysign, which LLVM gets wrong under a mask of AVX-512.
//@ times_sign
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) ^ ($as_unsigned(b) & $as_unsigned($splat(-0.0f)))); }

// The reciprocal of a divisor that does not change leaves the loop. A moderate quotient is good to a quarter, so with
// its bias it is right or one too large, and either way the fused multiply and add is exact.
//@ fmod
$function $type $self($type a, $type b) {
    const $type size = ${fabs}(b);
    const $type quotient = ${floor}(${fma}(${fabs}(a), $splat(1) / size, $splat(0.375f)));
    if (!$all((quotient < $splat($quotient_limit)) & (size < $splat($integer_limit)) & (size * $splat($integer_limit) > $splat(1)))) return $driver(a, b);
    const $type rest = ${fma}(-quotient, size, ${fabs}(a));
    return ${times_sign}($select(rest < $splat(0), rest + size, rest), a);
}

// The fraction takes the first half of the power exactly, so a denormal result is rounded only once.
//@ ldexp
$function __attribute__((always_inline)) $type $self($type a, $type exponent) {
    const $type limit = $splat($by_width{200|2000}), rounder = $splat($by_width{0x1.8p23f + 127|0x1.8p52 + 1023});
    const $type total = ${min}(${max}(${frexp_exponent}(a) + ${trunc}(exponent), -limit), limit);
    const $type first = total * $splat(0.5f) + rounder, second = (total - (first - rounder)) + rounder;
    return ${frexp_fraction}(a) * $as_type($as_unsigned(first) << $by_width{23|52}) * $as_type($as_unsigned(second) << $by_width{23|52});
}

// f(x), from the terms of (f(x) - x) / x^3 in x^2.
//@ odd_polynomial
$function $type $self($type x, const $scalar *terms, int count) {
    const $type z = x * x;
    return ${fma}(x * z, ${polynomial}(z, terms, count), x);
}

// (exp(r) - 1 - r) / r^2, for |r| up to log(2) / 2.
//@ exp_rest
$function $type $self($type r) {
    const $scalar terms[] = {$by_width{0x1.a1256cp-13f, 0x1.6d43bp-10f, 0x1.1110ep-7f, 0x1.5554e8p-5f, 0x1.555556p-3f, 0.5f|
        0x1.1f7340dbc337ep-29, 0x1.af4e554377204p-26, 0x1.27e4db46cddd1p-22, 0x1.71de01fdbf9cap-19,
        0x1.a01a01a6e1e2ap-16, 0x1.a01a01abf85abp-13, 0x1.6c16c16c162c3p-10, 0x1.11111111100bep-7,
        0x1.5555555555556p-5, 0x1.5555555555557p-3, 0.5}};
    return ${polynomial}(r, terms, $by_width{6|11});
}

// exp(a) / 2^halvings. The power of two is applied in two halves, so that results may overflow or be denormal.
//@ halved_exp
$function __attribute__((always_inline)) $type $self($type a, int halvings) {
    const $type least = $splat($by_width{-104.0f|-746.0}), most = $splat($by_width{90.0f|711.0}), rounder = $splat($by_width{0x1.8p23f|0x1.8p52});
    const $type x = ${min}(most, ${max}(least, a));
    const $type shifted = ${fma}(x, $splat($by_width{0x1.715476p+0f|0x1.71547652b82fep+0}), rounder), n = rounder - shifted;
    const $type r = ${plus_low_log2}(${plus_high_log2}(x, n), n), one = $splat(1);
    const $unsigned biased = $as_unsigned(shifted) - $as_unsigned(rounder) + $unsigned_splat($by_width{254|2046} - halvings), part = biased >> 1;
    const $type scaled = ${fma}(${fma}(${exp_rest}(r), r, one), r, one) * $as_type(part << $by_width{23|52});
    return ${fma}(scaled, $as_type((biased - part) << $by_width{23|52}), $splat(0));
}

//@ exp
$function __attribute__((always_inline)) $type $self($type a) { return ${has_fma} ? ${halved_exp}(a, 0) : $driver(a); }

//@ cosh
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    const $type rising = ${halved_exp}(${fabs}(a), 1);
    return rising + $splat(0.25f) / rising;
}

// Near zero, the exponentials in these two would cancel.
//@ sinh
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    const $scalar terms[] = {$by_width{0x1.78a70ep-19f, 0x1.a009p-13f, 0x1.11111ep-7f, 0x1.555556p-3f|
        0x1.b41232cf9950fp-41, 0x1.611cb330c1fe8p-33, 0x1.ae6460fae3728p-26, 0x1.71de3a4e14f4p-19,
        0x1.a01a01a01ee7p-13, 0x1.11111111110fdp-7, 0x1.5555555555555p-3}};
    const $type x = ${fabs}(a), rising = ${halved_exp}(x, 1), near = ${odd_polynomial}(x, terms, $by_width{4|7});
    return ${times_sign}($select(x < $splat(1), near, rising - $splat(0.25f) / rising), a);
}

//@ tanh
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    const $scalar terms[] = {$by_width{-0x1.8f8de4p-8f, 0x1.58048ep-6f, -0x1.b9258ap-5f, 0x1.110e1cp-3f, -0x1.555552p-2f|
        -0x1.21522c06d082ap-16, 0x1.4ddd5fb800f82p-14, -0x1.e3f90249802dbp-13, 0x1.33fc7f7473d21p-11,
        -0x1.7d80275a99754p-10, 0x1.d6d17faac7499p-9, -0x1.226e29216080bp-7, 0x1.664f4836ffb5ep-6,
        -0x1.ba1ba1b92a52cp-5, 0x1.11111111107acp-3, -0x1.5555555555553p-2}};
    const $type x = ${min}($splat(20), ${fabs}(a)), near = ${odd_polynomial}(x, terms, $by_width{5|11});
    const $type far = 1 - 2 / (${halved_exp}(x + x, 0) + 1);
    return ${times_sign}($select(x < $splat(0.625f), near, far), a);
}

// It is 2^n exp(r) - 1, halved so that the last power of two fits. The high part of r and the 1 cancel without error.
//@ expm1
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    const $type x = ${min}($splat($by_width{89.0f|710.0}), ${max}($splat(-40), a)), rounder = $splat($by_width{0x1.8p23f + 126|0x1.8p52 + 1022});
    const $type shifted = ${fma}(x, $splat($by_width{0x1.715476p+0f|0x1.71547652b82fep+0}), rounder), n = rounder - shifted;
    const $type high = ${plus_high_log2}(x, n), low = ${plus_low_log2}($splat(0), n), r = high + low;
    const $type scale = $as_type($as_unsigned(shifted) << $by_width{23|52});
    const $type halved = ${fma}(scale, ${fma}(r * r, ${exp_rest}(r), low), ${fma}(scale, high, scale - $splat(0.5f)));
    return $select(${fabs}(a) < $splat(0x1p-60f), a, halved + halved);
}

// Below 1 it is x plus a correction. From there on it is 1 - exp(log(erfc(x))), with that logarithm fitted in x - 1 and
// weighted by erfc(x).
//@ erf
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    const $scalar near_terms[] = {$by_width{0x1.4c2e6ep-14f, -0x1.a5096p-11f, 0x1.542de8p-8f, -0x1.b7fe8ep-6f, 0x1.ce2d5p-4f,
        -0x1.81274p-2f, 0x1.06eba8p-3f|
        -0x1.abe0fe7a1ccfap-31, 0x1.d7298e67cc634p-27, -0x1.5c08c57699d1cp-23, 0x1.b97ffcd212f9cp-20,
        -0x1.f4ca4de3bb23cp-17, 0x1.f9a2ba5a625c7p-14, -0x1.c02db03556f19p-11, 0x1.565bccf8bd904p-8,
        -0x1.b82ce311f49a9p-6, 0x1.ce2f21a040a5ep-4, -0x1.812746b0379b4p-2, 0x1.06eba8214db68p-3}};
    const $scalar far_terms[] = {$by_width{-0x1.302c02p-10f, 0x1.28a824p-7f, -0x1.504adep-5f, -0x1.afba3p-1f, -0x1.51c97p+1f,
        -0x1.d97fcp+0f|
        0x1.29589685add72p-36, -0x1.83e279e2924fdp-32, 0x1.abd2f521b336ep-29, -0x1.cc2adbb7f895dp-27,
        0x1.b489652dc9afbp-28, 0x1.42e8c9cda17c9p-22, -0x1.2f92bbe4f3a5cp-19, 0x1.48d5bec1f365ap-17,
        -0x1.c9e19059649c3p-16, 0x1.b9fcd2cb148ep-16, 0x1.f1a6dbd9a4247p-13, -0x1.033f34c18263fp-9,
        0x1.48c9d2043688cp-7, -0x1.5477f090cf0a6p-5, -0x1.afabc11a31d4fp-1, -0x1.51c9b0006c199p+1,
        -0x1.d97fbf27aa2a2p+0}};
    const $type x = ${min}($splat($by_width{4|6}), ${fabs}(a));
    const $type near = ${fma}(x, ${polynomial}(x * x, near_terms, $by_width{7|12}), x);
    const $type far = 1 - ${halved_exp}(${polynomial}(x - 1, far_terms, $by_width{6|17}), 0);
    return ${times_sign}($select(x < $splat(1), near, far), a);
}

// log(1 + f) - f. In float64, a division is cheaper than the long polynomial: the logarithm is 2 atanh(f / (2 + f)).
//@ log_rest float32
$function $type $self($type f) {
    const $scalar terms[] = {0x1.1d8ea6p-4f, -0x1.d635bcp-4f, 0x1.dea282p-4f, -0x1.fcf4c6p-4f, 0x1.23d21ap-3f,
                        -0x1.555b4ap-3f, 0x1.999d5ap-3f, -0x1.fffffcp-3f, 0x1.555554p-2f, -0.5f};
    return f * f * ${polynomial}(f, terms, 10);
}

//@ log_rest float64
$function $type $self($type f) {
    const $type s = f / (f + 2), z = s * s;
    return s * ${fma}(z, ${fma}(z, ${atanh_rest}(z), $splat(0x1.5555555555555p-1)), -f);
}

//@ log
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    $type exponent;
    const $type f = ${split_positive}(a, &exponent) - 1;
    return ${log_or_special}(a, ${plus_high_log2}(f + ${plus_low_log2}(${log_rest}(f), exponent), exponent));
}

// What rounding took from 1 + a comes back through the logarithm's slope.
//@ log1p
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    $type exponent;
    const $type sum = a + 1, f = ${split}(sum, &exponent) - 1, lost = (a - (sum - 1)) / sum;
    const $type logarithm = ${plus_high_log2}(f + ${plus_low_log2}(${log_rest}(f) + lost, exponent), exponent);
    return $select(a == $splat(0), a, ${log_or_special}(sum, logarithm));
}

// The logarithm to another base, given those of e and 2 to that base. Each `_low` is what rounding took from its partner.
//@ scaled_log
$function __attribute__((always_inline)) $type $self($type a, $scalar of_e, $scalar of_e_low, $scalar of_two, $scalar of_two_low) {
    $type exponent;
    const $type f = ${split_positive}(a, &exponent) - 1, factor = $splat(of_e);
    const $type whole = exponent * of_two, whole_low = ${fma}(exponent, $splat(of_two_low), ${fma}(exponent, $splat(of_two), -whole));
    const $type part = f * factor, part_low = ${fma}(f, $splat(of_e_low), ${fma}(f, factor, -part));
    const $type sum = whole + part, sum_low = ((whole - sum) + part) + (whole_low + part_low);
    return ${log_or_special}(a, sum + ${fma}(${log_rest}(f), factor, sum_low));
}

//@ log2
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    return ${scaled_log}(a, $by_width{0x1.715476p+0f, 0x1.4ae0cp-26f|0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56}, 1, 0);
}

//@ log10
$function __attribute__((always_inline)) $type $self($type a) {
    if (!${has_fma}) return $driver(a);
    return ${scaled_log}(a, $by_width{0x1.bcb7b2p-2f, -0x1.5b235ep-27f, 0x1.344136p-2f, -0x1.ec10cp-27f|
        0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57, 0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59});
}

// C's rules for a^b, given |a|^b and its logarithm x as if |a| and the result were normal numbers. Only denormal bases,
// and results near the ends of the range, are left to the driver.
//@ unusual_pow
$function $type $self($type a, $type b, $type x, $type power) {
    const $type size = ${fabs}(a), zero = $splat(0), one = $splat(1), infinity = $splat(INFINITY), limit = $splat($by_width{86.0f|707.0});
    const $type reach = $select(size == zero, b * -infinity, $select(size < infinity, x, b * size));
    $type result = $select(${fabs}(reach) < limit, power, $select(reach < zero, zero, reach * infinity));
    result = $select((b == zero) | (a == one) | ((size == one) & (b == b)), one, result);
    result = $select((${floor}(b) == b) & (2 * ${floor}(b * $splat(0.5f)) < b), ${times_sign}(result, a), result);
    result = $select((a < zero) & (a > -infinity) & (${floor}(b) < b), ${sqrt}(a), result);
    const $type distance = $select((size > zero) & (size < $splat($by_width{FLT_MIN|DBL_MIN})), limit, ${fabs}(reach));
    const $type beyond = $splat($by_width{104.0f|746.0});
    if (!$any((distance >= limit) & (distance < beyond))) return result;
    return $select((distance >= limit) & (distance < beyond), ${driver_pow}(a, b), result);
}

// A power needs its logarithm to a dozen more bits than the type has. The error before the last rounding is so small
// that exact powers come out exact.
//@ pow
$function __attribute__((always_inline)) $type $self($type a, $type b) {
    if (!${has_fma}) return $driver(a, b);
    $type exponent, logarithm_low;
    const $type m = ${split}(${fabs}(a), &exponent), logarithm = ${long_log}(m, exponent, &logarithm_low), rounder = $splat($by_width{0x1.8p23f|0x1.8p52});
    const $type x = b * logarithm, x_low = ${fma}(b, logarithm_low, ${fma}(b, logarithm, -x));
    const $type shifted = ${fma}(x, $splat($by_width{0x1.715476p+0f|0x1.71547652b82fep+0}), rounder), n = rounder - shifted;
    const $type high = ${plus_high_log2}(x, n), low = ${plus_low_log2}(x_low, n), r = high + low, r_low = (high - r) + low;
    const $type sum = r + 1, sum_low = ((1 - sum) + r) + ${fma}(r * r, ${exp_rest}(r), r_low * sum);
    const $type power = $as_type($as_unsigned(sum + sum_low) + ($as_unsigned(shifted) << $by_width{23|52}));
    const $type reach = $select((a >= $splat($by_width{FLT_MIN|DBL_MIN})) & (a <= $splat($by_width{FLT_MAX|DBL_MAX})), ${fabs}(x), $splat(INFINITY));
    if ($all(reach < $splat($by_width{86.0f|707.0}))) return power;
    return ${unusual_pow}(a, b, x, power);
}
