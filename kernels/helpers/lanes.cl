Helpers for vectors, in OpenCL C. A mask is an int vector, all ones in its active lanes. See common.cl for
the form of these templates.

@ lanes
$F $T $H(void) { return ($T)($[0x#$]); }

Tests of a mask of any width. PoCL's own `any` and `all` branch at every second lane.

@ tests
#if defined(__x86_64__) && __clang_major__ >= 14
#define LUA_ANY(mask) (__builtin_reduce_or((mask) != 0) != 0)
#define LUA_ALL(mask) (__builtin_reduce_or((mask) == 0) == 0)
#else
#define LUA_ANY(mask) any(mask)
#define LUA_ALL(mask) all(mask)
#endif

@ any
$F bool $H(int$N mask) { return $!(mask); }

@ lane_bits
$F int $H(int$N mask) {
#if __clang_major__ >= 14 && $N == 16 && defined(__AVX512DQ__)
    return __builtin_ia32_cvtd2mask512(mask);
#elif __clang_major__ >= 14 && $N == 8 && defined(__AVX__)
    return __builtin_ia32_movmskps256(as_float8(mask));
#else
    const int$N bits = mask & (int$N)($[1 << 0x#$]);
    return $|bits.s#$];
#endif
}

@ first_lane
$F int $H(int$N mask) { return ${lowest_bit}(${lane_bits}(mask) | 1 << ($N - 1)); }

The first lane gets the last one's value.

@ lane_before
$F $T $H($T a) { return shuffle(a, ($U)($[(0x# + $N - 1) % $N$])); }

These give the low 16 bits of the result, and the last takes such bits as a signed number.

@ short_add
$F $T $H($T a, $T b) { return $c(convert_ushort$N(a) + convert_ushort$N(b)); }

@ short_subtract
$F $T $H($T a, $T b) { return $c(convert_ushort$N(a) - convert_ushort$N(b)); }

@ short_multiply
$F $T $H($T a, $T b) { return $c(convert_ushort$N(a) * convert_ushort$N(b)); }

@ short_signed
$F $T $H($T a) { return $c(as_short$N(convert_ushort$N(a))); }

@ extract
$F $S $H($T vector, int lane) {
    $S lanes[$N];
    vstore$N(vector, 0, lanes);
    return lanes[lane];
}

@ below
$F $T $H($T a, $T b) { return $u(a) < $u(b); }

PoCL's vload and vstore go in pieces of 16 bytes, which its compiler does not always put together again.

@ unaligned
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define LUA_HAS_UNALIGNED
typedef $T $H __attribute__((aligned(1)));
#endif

@ load_run
$F $T $H($Gconst $S *array, $E first) {
#ifdef LUA_HAS_UNALIGNED
    return *($Gconst ${unaligned} *)(array + first);
#else
    return vload$N(0, array + first);
#endif
}

@ store_run
$F void $H($G$S *array, $E first, $T value) {
#ifdef LUA_HAS_UNALIGNED
    *($G${unaligned} *)(array + first) = value;
#else
    vstore$N(value, 0, array + first);
#endif
}

The volatile access keeps the compiler from merging the two stores into a plain one.

@ stream_run
$F void $H($G$S *array, $E first, $T value) {
#ifdef LUA_HAS_UNALIGNED
    if ((size_t)(array + first) % sizeof value == 0) __builtin_nontemporal_store(value, ($G$T *)(array + first));
    else *(volatile $G${unaligned} *)(array + first) = value;
#else
    vstore$N(value, 0, array + first);
#endif
}

OpenCL's own prefetch does nothing on PoCL. This one fills the second level of the cache, a page ahead. No address can
make it fault.

@ prefetch
$F void $H($Gconst void *array, long first, size_t size) {
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    for (size_t at = 0; at < $N * size; at += 64)
        __builtin_prefetch((const void *)((size_t)array + first * size + 4096 + at), 0, 2);
#endif
}

Neighbours often look up the same one or two entries of a table: a tile, a cell, or the object that their rays hit.

@ load float
$F $T $H($Gconst $S *array, $A at) {
    if ($?((at == at.s0) | (at == at.s$Z)))
        return $<convert_int|convert_long>$N(at == at.s0) ? ($T)(array[at.s0]) : ($T)(array[at.s$Z]);
    return ($T)($[array[at.s#]$]);
}

@ load int32
$F $T $H($Gconst $S *array, $A at) {
    if ($?((at == at.s0) | (at == at.s$Z))) return convert_int$N(at == at.s0) ? ($T)(array[at.s0]) : ($T)(array[at.s$Z]);
    return ($T)($[array[at.s#]$]);
}

@ load
$F $T $H($Gconst $S *array, $A at) { return ($T)($[array[at.s#]$]); }

@ store
$F void $H($G$S *array, $A at, $T value) { $[array[at.s#] = value.s#$]; }

@ load_run_masked
$F $T $H($Gconst $S *array, $E first, int$N mask) {
    if ($?(mask)) return ${load_run}(array, first);
    int active[$N];
    $S lanes[$N];
    vstore$N(mask, 0, active);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) lanes[i] = active[i] ? array[first + i] : 0;
    return vload$N(0, lanes);
}

@ store_run_masked
$F void $H($G$S *array, $E first, $T value, int$N mask) {
    if ($?(mask)) {
        ${store_run}(array, first, value);
        return;
    }
    int active[$N];
    $S lanes[$N];
    vstore$N(mask, 0, active);
    vstore$N(value, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) if (active[i]) array[first + i] = lanes[i];
}

@ load_masked
$F $T $H($Gconst $S *array, $A at, int$N mask) {
    if ($?(mask)) return ${load}(array, at);
    int active[$N];
    $E offsets[$N];
    $S lanes[$N];
    vstore$N(mask, 0, active);
    vstore$N(at, 0, offsets);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) lanes[i] = active[i] ? array[offsets[i]] : 0;
    return vload$N(0, lanes);
}

@ store_masked
$F void $H($G$S *array, $A at, $T value, int$N mask) {
    int active[$N];
    $E offsets[$N];
    $S lanes[$N];
    vstore$N(mask, 0, active);
    vstore$N(at, 0, offsets);
    vstore$N(value, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) if (active[i]) array[offsets[i]] = lanes[i];
}

CPUs divide integers one lane at a time, so this multiplies doubles by the reciprocal. Half a unit keeps the product clear
of every whole number, by more than its error while the dividend is below 2^49. Compilers do better with a
constant divisor of 32 bits.

@ floor_divide int32
$F __attribute__((always_inline)) $T $H($T a, $T b) {
#if __clang_major__ >= 14 && defined(__AVX__) && defined(cl_khr_fp64)
    if (!__builtin_constant_p(b.s0)) {
        const double$N divisor = convert_double$N(((b == ($T)(0)) | (b == ($T)(-1))) ? ($T)(1) : b);
        const double$N dividend = convert_double$N(a) + copysign((double$N)(0.5), divisor);
        return b == ($T)(-1) ? $s(-$u(a)) : $c(__builtin_elementwise_floor(dividend * (1 / divisor)));
    }
#endif
    return ${general_floor_divide}(a, b);
}

A 64-bit dividend is first brought that low by an estimate, which falls short so that it cannot overflow.

@ floor_divide int64
$F __attribute__((always_inline)) $T $H($T a, $T b) {
#if __clang_major__ >= 14 && defined(__AVX512DQ__) && defined(cl_khr_fp64)
    if ($?($u(b) + ($U)(1L << 48) < ($U)(1L << 49))) {
        const $T safe = b == ($T)(0) ? ($T)(1) : b;
        const double$N divisor = convert_double$N(safe), inverse = 1 / divisor;
        const $U estimate = $u($c(convert_double$N(a) * (inverse * (1 - 0x1p-40))));
        const double$N rest = convert_double$N($s($u(a) - estimate * $u(safe))) + copysign((double$N)(0.5), divisor);
        return $s(estimate + $u($c(__builtin_elementwise_floor(rest * inverse))));
    }
#endif
    return ${general_floor_divide}(a, b);
}

@ modulo integer
$F __attribute__((always_inline)) $T $H($T a, $T b) {
    return $s($u(a) - $u(${floor_divide}(a, b)) * $u(b == ($T)(0) ? ($T)(1) : b));
}

@ quotient
$F __attribute__((always_inline)) $T $H($T a, $T b) {
#if __clang_major__ >= 14 && defined($<__AVX__|__AVX512DQ__>) && defined(cl_khr_fp64)
    if (sizeof($S) == 8 || !__builtin_constant_p(b.s0)) return ${floor_divide}(a, b);
#endif
    return ${general_quotient}(a, b);
}

@ remainder
$F __attribute__((always_inline)) $T $H($T a, $T b) {
    return $s($u(a) - $u(${quotient}(a, b)) * $u(b == ($T)(0) ? ($T)(1) : b));
}

@ frexp_fraction
$F $T $H($T a) {
    int$N exponent;
    return frexp(a, &exponent);
}

@ frexp_exponent
$F $T $H($T a) {
    int$N exponent;
    frexp(a, &exponent);
    return isfinite(a) ? $c(exponent) : ($T)(0);
}

@ ldexp
$F $T $H($T a, $T exponent) { return ldexp(a, convert_int$N(fmin(fmax(exponent, ($T)(-9999)), ($T)(9999)))); }

PoCL's vector fmod, and its vector pow of doubles, give wrong results for ordinary arguments. These call the
scalar function for each lane.

@ general_fmod
$F $T $H($T a, $T b) {
    $S lanes[$N], seconds[$N];
    vstore$N(a, 0, lanes);
    vstore$N(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) lanes[i] = fmod(lanes[i], seconds[i]);
    return vload$N(0, lanes);
}

@ pow,driver_pow float64
$F $T $H($T a, $T b) {
    $S lanes[$N], seconds[$N];
    vstore$N(a, 0, lanes);
    vstore$N(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) lanes[i] = pow(lanes[i], seconds[i]);
    return vload$N(0, lanes);
}

In PoCL, one huge lane spoils the sine, cosine and tangent of small ones beside it.

@ sin,cos,tan,driver_sin,driver_cos
$F $T $H($T a) {
    if ($?(fabs(a) < ($T)(100000))) return $f(a);
    $S lanes[$N];
    vstore$N(a, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $N; i++) lanes[i] = $f(lanes[i]);
    return vload$N(0, lanes);
}
