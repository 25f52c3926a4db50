// Helpers for vectors, in OpenCL C, and in C unless gnu_lanes.cl has its own. A mask is a vector of integers, all ones in
// its active lanes. See common.cl for the form of these templates.

//@ lanes
$function $type $self(void) { return $vector{0x$lane}; }

//@ any
$function bool $self($type mask) { return $any(mask); }

//@ lane_bits
$function ulong $self(int$lanes mask) {
#if __clang_major__ >= 14 && $lanes == 16 && defined(__AVX512DQ__)
    return (ushort)__builtin_ia32_cvtd2mask512(mask);
#elif __clang_major__ >= 14 && $lanes == 8 && defined(__AVX__)
    return (uint)__builtin_ia32_movmskps256(as_float8(mask));
#else
    const int$lanes bits = mask & (int$lanes)($each_lane{1 << 0x$lane});
    return (uint)($or_of_lanes{bits.s$lane});
#endif
}

// Each step combines every lane with another, until all have the total.
//@ across_*
$function $scalar $self($type a) {
#if $lanes > 8
    a = $combine(a, $shuffle{a|a|(0x$lane + 8) % $lanes});
#endif
#if $lanes > 4
    a = $combine(a, $shuffle{a|a|(0x$lane + 4) % $lanes});
#endif
#if $lanes > 2
    a = $combine(a, $shuffle{a|a|0x$lane ^ 2});
#endif
    a = $combine(a, $shuffle{a|a|0x$lane ^ 1});
    return a$first;
}

// The first lane gets the last one of `before`.
//@ lane_before
$function $type $self($type before, $type a) { return shuffle2(before, a, ($unsigned)($each_lane{0x$lane + $lanes - 1})); }

// With AVX-512, LLVM has one instruction for picking bits by a constant, as in (a & k) | (b & ~k). If it also merges a
// selection into that, it mixes up the operands. This hides where a value came from.
//@ opaque
$function $type $self($type a) {
#if defined(__clang__) && defined(__AVX512F__) && $bytes == 128
    __typeof__(a.lo) low = a.lo, high = a.hi;
    __asm__("" : "+v"(low), "+v"(high));
    a.lo = low;
    a.hi = high;
#elif defined(__clang__) && defined(__AVX512F__) && $bytes >= 16
    __asm__("" : "+v"(a));
#endif
    return a;
}

//@ driver_copysign
$function $type $self($type a, $type b) { return ${opaque}(copysign(a, b)); }

//@ extract
$function $scalar $self(int lane, $type vector) {
    $scalar lanes[$lanes];
    vstore$lanes(vector, 0, lanes);
    return lanes[lane];
}

//@ below
$function $type $self($type a, $type b) { return $as_unsigned(a) < $as_unsigned(b); }

// CPUs divide integers one lane at a time, so this multiplies doubles by the reciprocal. Half a unit keeps the product
// clear of every whole number, by more than its error while the dividend is below 2^49. A conversion cuts towards zero,
// and a comparison gives the -1 that makes that a floor.
//@ floor_divide int32
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if defined(__AVX__) && defined(cl_khr_fp64)
    const $type safe = $select((b == $splat(0)) | (b == $splat(-1)), $splat(1), b);
    const double$lanes quotient = (convert_double$lanes(a) + convert_double$lanes((safe >> 31) | 1) * 0.5) * (1 / convert_double$lanes(safe));
    return $select(b == $splat(-1), $as_type(-$as_unsigned(a)), $convert(quotient) + $select(safe < 0, a > 0, a < 0));
#else
    return ${general_floor_divide}(a, b);
#endif
}

// A 64-bit dividend is first brought that low by an estimate, which falls short so that it cannot overflow.
//@ floor_divide int64
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if defined(__AVX512DQ__) && defined(cl_khr_fp64)
    if ($all($as_unsigned(b) + $unsigned_splat((long)1 << 48) < $unsigned_splat((long)1 << 49))) {
        const $type safe = $select(b == $splat(0), $splat(1), b);
        const double$lanes inverse = 1 / convert_double$lanes(safe);
        const $unsigned estimate = $as_unsigned($convert(convert_double$lanes(a) * (inverse * (1 - 0x1p-40))));
        const $type rest = $as_type($as_unsigned(a) - estimate * $as_unsigned(safe));
        const double$lanes quotient = (convert_double$lanes(rest) + convert_double$lanes((safe >> 63) | 1) * 0.5) * inverse;
        return $as_type(estimate + $as_unsigned($convert(quotient) + (quotient < 0)));
    }
#endif
    return ${general_floor_divide}(a, b);
}

//@ modulo integer
$function __attribute__((always_inline)) $type $self($type a, $type b) {
    return $as_type($as_unsigned(a) - $as_unsigned(${floor_divide}(a, b)) * $as_unsigned($select(b == $splat(0), $splat(1), b)));
}

//@ quotient
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if defined($by_width{__AVX__|__AVX512DQ__}) && defined(cl_khr_fp64)
    return ${floor_divide}(a, b);
#else
    return ${general_quotient}(a, b);
#endif
}

//@ remainder
$function __attribute__((always_inline)) $type $self($type a, $type b) {
    return $as_type($as_unsigned(a) - $as_unsigned(${quotient}(a, b)) * $as_unsigned($select(b == $splat(0), $splat(1), b)));
}

// Every x86 processor with AVX2 has these instructions. Their 0 asks for the nearest.
//@ from_float16
$function $type $self($argument_type bits) {
#if defined(__AVX2__) && $lanes == 8 || defined(__AVX512F__) && $lanes == 16
    $type value;
    __asm__("vcvtph2ps %1, %0" : "=x"(value) : "x"(bits));
    return value;
#elif defined(__aarch64__) && $lanes == 4
    $type value;
    __asm__("fcvtl %0.4s, %1.4h" : "=w"(value) : "w"(bits));
    return value;
#else
    return ${general_from_float16}(bits);
#endif
}

//@ to_float16
$function $argument_type $self($type a) {
#if defined(__AVX2__) && $lanes == 8 || defined(__AVX512F__) && $lanes == 16
    $argument_type bits;
    __asm__("vcvtps2ph %2, %1, %0" : "=x"(bits) : "x"(a), "i"(0));
    return bits;
#elif defined(__aarch64__) && $lanes == 4
    $argument_type bits;
    __asm__("fcvtn %0.4h, %1.4s" : "=w"(bits) : "w"(a));
    return bits;
#else
    return ${general_to_float16}(a);
#endif
}

//@ ldexp
$function $type $self($type a, $type exponent) { return ldexp(a, convert_int$lanes(${fmin}(${fmax}(exponent, $splat(-9999)), $splat(9999)))); }

// PoCL's vector fmod, and its vector pow of doubles, give wrong results for ordinary arguments. These call the scalar
// function for each lane.
//@ driver_fmod
$function $type $self($type a, $type b) {
    $scalar lanes[$lanes], seconds[$lanes];
    vstore$lanes(a, 0, lanes);
    vstore$lanes(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = fmod(lanes[i], seconds[i]);
    return vload$lanes(0, lanes);
}

//@ driver_pow float64
$function $type $self($type a, $type b) {
    $scalar lanes[$lanes], seconds[$lanes];
    vstore$lanes(a, 0, lanes);
    vstore$lanes(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = pow(lanes[i], seconds[i]);
    return vload$lanes(0, lanes);
}

// In PoCL, one huge lane spoils the sine, cosine and tangent of small ones beside it.
//@ driver_sin,driver_cos,driver_tan
$function $type $self($type a) {
    if ($all(${fabs}(a) < $splat(100000))) return $name(a);
    $scalar lanes[$lanes];
    vstore$lanes(a, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = $name(lanes[i]);
    return vload$lanes(0, lanes);
}
