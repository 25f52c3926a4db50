// Helpers for vectors, in OpenCL C. A mask is an int vector, all ones in its active lanes. See common.cl for the form
// of these templates.

//@ lanes
$function $type $self(void) { return ($type)($each_lane{0x$lane}); }

// Tests of a mask of any width. PoCL's own `any` and `all` branch at every second lane.
//@ tests
#if defined(__x86_64__) && __clang_major__ >= 14
#define LUA_ANY(mask) (__builtin_reduce_or((mask) != 0) != 0)
#define LUA_ALL(mask) (__builtin_reduce_or((mask) == 0) == 0)
#else
#define LUA_ANY(mask) any(mask)
#define LUA_ALL(mask) all(mask)
#endif

//@ any
$function bool $self(int$lanes mask) { return $any(mask); }

//@ lane_bits
$function int $self(int$lanes mask) {
#if __clang_major__ >= 14 && $lanes == 16 && defined(__AVX512DQ__)
    return __builtin_ia32_cvtd2mask512(mask);
#elif __clang_major__ >= 14 && $lanes == 8 && defined(__AVX__)
    return __builtin_ia32_movmskps256(as_float8(mask));
#else
    const int$lanes bits = mask & (int$lanes)($each_lane{1 << 0x$lane});
    return $or_of_lanes{bits.s$lane};
#endif
}

//@ first_lane
$function int $self(int$lanes mask) { return ${lowest_bit}(${lane_bits}(mask) | 1 << ($lanes - 1)); }

// The first lane gets the last one's value.
//@ lane_before
$function $type $self($type a) { return shuffle(a, ($unsigned)($each_lane{(0x$lane + $lanes - 1) % $lanes})); }

// These give the low 16 bits of the result, and the last takes such bits as a signed number.
//@ short_add
$function $type $self($type a, $type b) { return $convert(convert_ushort$lanes(a) + convert_ushort$lanes(b)); }

//@ short_subtract
$function $type $self($type a, $type b) { return $convert(convert_ushort$lanes(a) - convert_ushort$lanes(b)); }

//@ short_multiply
$function $type $self($type a, $type b) { return $convert(convert_ushort$lanes(a) * convert_ushort$lanes(b)); }

//@ short_signed
$function $type $self($type a) { return $convert(as_short$lanes(convert_ushort$lanes(a))); }

//@ extract
$function $scalar $self($type vector, int lane) {
    $scalar lanes[$lanes];
    vstore$lanes(vector, 0, lanes);
    return lanes[lane];
}

//@ below
$function $type $self($type a, $type b) { return $as_unsigned(a) < $as_unsigned(b); }

// PoCL's vload and vstore go in pieces of 16 bytes, which its compiler does not always put together again.
//@ unaligned
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define LUA_HAS_UNALIGNED
typedef $type $self __attribute__((aligned(1)));
#endif

//@ load_run
$function $type $self($space const $scalar *array, $argument_scalar first) {
#ifdef LUA_HAS_UNALIGNED
    return *($space const ${unaligned} *)(array + first);
#else
    return vload$lanes(0, array + first);
#endif
}

//@ store_run
$function void $self($space $scalar *array, $argument_scalar first, $type value) {
#ifdef LUA_HAS_UNALIGNED
    *($space ${unaligned} *)(array + first) = value;
#else
    vstore$lanes(value, 0, array + first);
#endif
}

// The volatile access keeps the compiler from merging the two stores into a plain one.
//@ stream_run
$function void $self($space $scalar *array, $argument_scalar first, $type value) {
#ifdef LUA_HAS_UNALIGNED
    if ((size_t)(array + first) % sizeof value == 0) __builtin_nontemporal_store(value, ($space $type *)(array + first));
    else *(volatile $space ${unaligned} *)(array + first) = value;
#else
    vstore$lanes(value, 0, array + first);
#endif
}

// OpenCL's own prefetch does nothing on PoCL. This one fills the second level of the cache, a page ahead. No address
// can make it fault.
//@ prefetch
$function void $self($space const void *array, long first, size_t size) {
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    for (size_t at = 0; at < $lanes * size; at += 64)
        __builtin_prefetch((const void *)((size_t)array + first * size + 4096 + at), 0, 2);
#endif
}

// Neighbours often look up the same one or two entries of a table: a tile, a cell, or the object that their rays hit.
//@ load float
$function $type $self($space const $scalar *array, $argument_type at) {
    if ($all((at == at.s0) | (at == at.s$last_lane)))
        return $by_width{convert_int|convert_long}$lanes(at == at.s0) ? ($type)(array[at.s0]) : ($type)(array[at.s$last_lane]);
    return ($type)($each_lane{array[at.s$lane]});
}

//@ load int32
$function $type $self($space const $scalar *array, $argument_type at) {
    if ($all((at == at.s0) | (at == at.s$last_lane))) return convert_int$lanes(at == at.s0) ? ($type)(array[at.s0]) : ($type)(array[at.s$last_lane]);
    return ($type)($each_lane{array[at.s$lane]});
}

//@ load
$function $type $self($space const $scalar *array, $argument_type at) { return ($type)($each_lane{array[at.s$lane]}); }

//@ store
$function void $self($space $scalar *array, $argument_type at, $type value) { $each_lane{array[at.s$lane] = value.s$lane}; }

//@ load_run_masked
$function $type $self($space const $scalar *array, $argument_scalar first, int$lanes mask) {
    if ($all(mask)) return ${load_run}(array, first);
    int active[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(mask, 0, active);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = active[i] ? array[first + i] : 0;
    return vload$lanes(0, lanes);
}

//@ store_run_masked
$function void $self($space $scalar *array, $argument_scalar first, $type value, int$lanes mask) {
    if ($all(mask)) {
        ${store_run}(array, first, value);
        return;
    }
    int active[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(mask, 0, active);
    vstore$lanes(value, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) if (active[i]) array[first + i] = lanes[i];
}

//@ load_masked
$function $type $self($space const $scalar *array, $argument_type at, int$lanes mask) {
    if ($all(mask)) return ${load}(array, at);
    int active[$lanes];
    $argument_scalar offsets[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(mask, 0, active);
    vstore$lanes(at, 0, offsets);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = active[i] ? array[offsets[i]] : 0;
    return vload$lanes(0, lanes);
}

//@ store_masked
$function void $self($space $scalar *array, $argument_type at, $type value, int$lanes mask) {
    int active[$lanes];
    $argument_scalar offsets[$lanes];
    $scalar lanes[$lanes];
    vstore$lanes(mask, 0, active);
    vstore$lanes(at, 0, offsets);
    vstore$lanes(value, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) if (active[i]) array[offsets[i]] = lanes[i];
}

// CPUs divide integers one lane at a time, so this multiplies doubles by the reciprocal. Half a unit keeps the product
// clear of every whole number, by more than its error while the dividend is below 2^49. Compilers do better with a
// constant divisor of 32 bits.
//@ floor_divide int32
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if __clang_major__ >= 14 && defined(__AVX__) && defined(cl_khr_fp64)
    if (!__builtin_constant_p(b.s0)) {
        const double$lanes divisor = convert_double$lanes(((b == ($type)(0)) | (b == ($type)(-1))) ? ($type)(1) : b);
        const double$lanes dividend = convert_double$lanes(a) + copysign((double$lanes)(0.5), divisor);
        return b == ($type)(-1) ? $as_type(-$as_unsigned(a)) : $convert(__builtin_elementwise_floor(dividend * (1 / divisor)));
    }
#endif
    return ${general_floor_divide}(a, b);
}

// A 64-bit dividend is first brought that low by an estimate, which falls short so that it cannot overflow.
//@ floor_divide int64
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if __clang_major__ >= 14 && defined(__AVX512DQ__) && defined(cl_khr_fp64)
    if ($all($as_unsigned(b) + ($unsigned)(1L << 48) < ($unsigned)(1L << 49))) {
        const $type safe = b == ($type)(0) ? ($type)(1) : b;
        const double$lanes divisor = convert_double$lanes(safe), inverse = 1 / divisor;
        const $unsigned estimate = $as_unsigned($convert(convert_double$lanes(a) * (inverse * (1 - 0x1p-40))));
        const double$lanes rest = convert_double$lanes($as_type($as_unsigned(a) - estimate * $as_unsigned(safe))) + copysign((double$lanes)(0.5), divisor);
        return $as_type(estimate + $as_unsigned($convert(__builtin_elementwise_floor(rest * inverse))));
    }
#endif
    return ${general_floor_divide}(a, b);
}

//@ modulo integer
$function __attribute__((always_inline)) $type $self($type a, $type b) {
    return $as_type($as_unsigned(a) - $as_unsigned(${floor_divide}(a, b)) * $as_unsigned(b == ($type)(0) ? ($type)(1) : b));
}

//@ quotient
$function __attribute__((always_inline)) $type $self($type a, $type b) {
#if __clang_major__ >= 14 && defined($by_width{__AVX__|__AVX512DQ__}) && defined(cl_khr_fp64)
    if (sizeof($scalar) == 8 || !__builtin_constant_p(b.s0)) return ${floor_divide}(a, b);
#endif
    return ${general_quotient}(a, b);
}

//@ remainder
$function __attribute__((always_inline)) $type $self($type a, $type b) {
    return $as_type($as_unsigned(a) - $as_unsigned(${quotient}(a, b)) * $as_unsigned(b == ($type)(0) ? ($type)(1) : b));
}

//@ frexp_fraction
$function $type $self($type a) {
    int$lanes exponent;
    return frexp(a, &exponent);
}

//@ frexp_exponent
$function $type $self($type a) {
    int$lanes exponent;
    frexp(a, &exponent);
    return isfinite(a) ? $convert(exponent) : ($type)(0);
}

//@ ldexp
$function $type $self($type a, $type exponent) { return ldexp(a, convert_int$lanes(fmin(fmax(exponent, ($type)(-9999)), ($type)(9999)))); }

// PoCL's vector fmod, and its vector pow of doubles, give wrong results for ordinary arguments. These call the scalar
// function for each lane.
//@ general_fmod
$function $type $self($type a, $type b) {
    $scalar lanes[$lanes], seconds[$lanes];
    vstore$lanes(a, 0, lanes);
    vstore$lanes(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = fmod(lanes[i], seconds[i]);
    return vload$lanes(0, lanes);
}

//@ pow,driver_pow float64
$function $type $self($type a, $type b) {
    $scalar lanes[$lanes], seconds[$lanes];
    vstore$lanes(a, 0, lanes);
    vstore$lanes(b, 0, seconds);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = pow(lanes[i], seconds[i]);
    return vload$lanes(0, lanes);
}

// In PoCL, one huge lane spoils the sine, cosine and tangent of small ones beside it.
//@ sin,cos,tan,driver_sin,driver_cos
$function $type $self($type a) {
    if ($all(fabs(a) < ($type)(100000))) return $name(a);
    $scalar lanes[$lanes];
    vstore$lanes(a, 0, lanes);
    _Pragma("unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = $name(lanes[i]);
    return vload$lanes(0, lanes);
}
