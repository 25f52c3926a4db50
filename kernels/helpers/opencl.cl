// Helpers in OpenCL C. See common.cl for their form.

//@ report
#define LUA_FAIL(label, text, at, a, b, c) \
    do { failed.message = text; failed.element = at; failed.values[0] = a; failed.values[1] = b; \
         failed.values[2] = c; goto label; } while (0)
$function void $self(__global lua_failures *failure, int launch, lua_failure failed) {
    if (atomic_cmpxchg(&failure->first.launch, 0, launch) != 0) return;
    failure->first.message = failed.message;
    failure->first.element = failed.element;
    for (int i = 0; i < 3; i++) failure->first.values[i] = failed.values[i];
    while (++launch < (int)sizeof failure->stops) failure->stops[launch] = 1;
}

//@ long_report
$function void $self(__global lua_failures *failure, int launch, lua_failure failed) {
    if (atomic_cmpxchg(&failure->first.launch, 0, launch) == 0) ${long_failure}(failure, launch, failed);
}

// The stop word of abi/failure.h is the host's flag itself.
//@ watch
#define LUA_WATCH volatile __global int *const lua_stop = (volatile __global int *)(failure + 1)
#define LUA_GOES_ON(is_innermost) (*lua_stop == 0)

// A count that has passed the capacity is pulled back, so that it never wraps.
//@ reserve
$function int $self(__global int *used, int words, int capacity) {
    const int before = atomic_add(used, words);
    if (before > capacity) atomic_min(used, capacity);
    return before;
}

//@ lowest_bit
$function int $self(ulong bits) {
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    return __builtin_ctzl(bits);
#else
    return 63 - clz(bits & -bits);
#endif
}

//@ bits
$function $type $self($argument_type a) { return as_$type(a); }

//@ multiply_high
$function $type $self($type a, $type b) { return $as_type(mul_hi($as_unsigned(a), $as_unsigned(b))); }

// In a kernel that forbids contraction, these allow it for one product and one sum.
//@ product_plus
$function $type $self($type a, $type b, $type c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

//@ product_minus
$function $type $self($type a, $type b, $type c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b - c;
}

//@ minus_product
$function $type $self($type a, $type b, $type c) {
#pragma OPENCL FP_CONTRACT ON
    return c - a * b;
}

// OpenCL lets a float32 quotient or square root be three places off. These take the device's for the fractions alone,
// start eight places below it, and find the rest from the remainder, which is exact in 32 bits although its terms wrap.
// Neither result can lie halfway between two floats. Whatever is not a normal number is left to the device.
//@ exact_divide
$function $type $self($type a, $type b) {
    const $unsigned high_a = $as_unsigned(a) >> 23 & 0xFFu, high_b = $as_unsigned(b) >> 23 & 0xFFu;
    const $unsigned low_a = $as_unsigned(a) & 0x7FFFFFu, low_b = $as_unsigned(b) & 0x7FFFFFu, divisor = low_b | 0x800000u;
    const $unsigned doubled = low_a < low_b ? ($unsigned)(1) : ($unsigned)(0), exponent = high_a - high_b + 126u - doubled;
    $unsigned quotient = $as_unsigned($as_type(low_a + ((doubled + 127u) << 23)) / $as_type(low_b | 0x3F800000u)) - 0x3F000008u;
    $unsigned rest = (low_a << (doubled + 23u)) - quotient * divisor;
#pragma unroll
    for (uint places = 8; places > 0; places /= 2) {
        quotient += rest >= divisor * places ? ($unsigned)(places) : ($unsigned)(0);
        rest -= rest >= divisor * places ? divisor * places : ($unsigned)(0);
    }
    quotient += rest + rest > divisor ? ($unsigned)(1) : ($unsigned)(0);
    const $type exact = $as_type((($as_unsigned(a) ^ $as_unsigned(b)) & 0x80000000u) | ((exponent << 23) + quotient));
    return ((high_a - 1u < 254u) & (high_b - 1u < 254u) & (exponent < 254u)) ? exact : a / b;
}

//@ exact_sqrt
$function $type $self($type a) {
    const $unsigned high = $as_unsigned(a) >> 23, low = $as_unsigned(a) & 0x7FFFFFu, doubled = ~high & 1u;
    $unsigned root = $as_unsigned(sqrt($as_type(low + ((doubled + 127u) << 23)))) - 0x3F000008u;
    $unsigned rest = (low << (doubled + 23u)) - root * root;
#pragma unroll
    for (uint places = 8; places > 0; places /= 2) {
        const $unsigned growth = (root + root + places) * places;
        root += rest >= growth ? ($unsigned)(places) : ($unsigned)(0);
        rest -= rest >= growth ? growth : ($unsigned)(0);
    }
    root += rest > root ? ($unsigned)(1) : ($unsigned)(0);
    return high - 1u < 254u ? $as_type(((high + 125u) >> 1 << 23) + root) : sqrt(a);
}

// These need no extension, and are one instruction on a GPU.
//@ from_float16
$function float $self(ushort bits) { return vload_half(0, (const half *)&bits); }

//@ to_float16
$function ushort $self(float a) {
    ushort bits;
    vstore_half_rte(a, 0, (half *)&bits);
    return bits;
}

// The option for relaxed math would also take divisions, infinities and NaN.
//@ fast_sin float32
$function float $self(float a) { return native_sin(${within_turn}(a)); }

//@ fast_cos float32
$function float $self(float a) { return native_cos(${within_turn}(a)); }

//@ fast_exp float32
$function float $self(float a) { return native_exp(a); }

//@ fast_log float32
$function float $self(float a) { return native_log(a); }

//@ fast_rsqrt float32
$function float $self(float a) { return native_rsqrt(a); }

//@ infinity
$function $type $self(void) { return ($type)(INFINITY); }

//@ nan
$function $type $self(void) { return ($type)(as_float(0x7FC00000)); }

// PoCL takes a branch that directly follows a barrier for one that the whole block takes together. Whether one does is
// up to its optimiser, so a statement that cannot be removed stands between them.
//@ barrier
#ifdef POCL_DEVICE_ADDRESS_BITS
#define LUA_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); __asm__ volatile("")
#else
#define LUA_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// A failed thread raises a flag ahead of the barrier, and all read it after. Two flags take turns, so that one is never
// raised while slower threads are still reading it.
//@ vote
#define LUA_VOTES \
    __local int lua_stopped[2]; \
    int lua_turn = 0; \
    if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) lua_stopped[0] = lua_stopped[1] = 0; \
    LUA_BARRIER
#define LUA_VOTE(label) \
    if (0) { label: ${report}(failure, launch, failed); lua_stopped[lua_turn] = 1; } \
    LUA_BARRIER; \
    if (lua_stopped[lua_turn]) return; \
    lua_turn ^= 1

//@ swap_bits int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$function $type $self($space $type *at, $type expected, $type value) { return atom_cmpxchg(at, expected, value); }

//@ swap_bits float64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$function $type $self($space $type *at, $type expected, $type value) { return $as_type(atom_cmpxchg(($space $unsigned *)at, $as_unsigned(expected), $as_unsigned(value))); }

//@ swap_bits
$function $type $self($space $type *at, $type expected, $type value) { return $as_type(atomic_cmpxchg(($space $unsigned *)at, $as_unsigned(expected), $as_unsigned(value))); }

//@ swap_word
$function unsigned $self($space unsigned *at, unsigned expected, unsigned value) { return atomic_cmpxchg(at, expected, value); }

//@ same_bits
$function bool $self($type a, $type b) { return $as_unsigned(a) == $as_unsigned(b); }

// OpenCL 1.2 has no atomic load, and a plain one would race.
//@ peek
$function $type $self($space $type *at) { return ${swap_bits}(at, 0, 0); }

//@ atomic_add int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$function $type $self($space $type *at, $type value) { return atom_add(at, value); }

//@ atomic_add,atomic_min,atomic_max int32
$function $type $self($space $type *at, $type value) { return $name(at, value); }

//@ atomic_add,atomic_min,atomic_max uint32
$function $type $self($space $type *at, $type value) { return $name(at, value); }

//@ atomic_exchange int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$function $type $self($space $type *at, $type value) { return atom_xchg(at, value); }

//@ atomic_exchange float64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$function $type $self($space $type *at, $type value) { return $as_type(atom_xchg(($space $unsigned *)at, $as_unsigned(value))); }

//@ atomic_exchange
$function $type $self($space $type *at, $type value) { return $as_type(atomic_xchg(($space $unsigned *)at, $as_unsigned(value))); }

// The driver's frexp takes a pointer, which keeps a vector in memory, and which Oclgrind cannot follow.
//@ frexp_fraction
$function $type $self($type a) {
    const $type size = ${fabs}(a), normal = $select(size < $splat($by_width{FLT_MIN|DBL_MIN}), a * $splat(0x1p60f), a);
    const $type fraction = $as_type(($as_unsigned(normal) & ~$as_unsigned($splat(INFINITY))) | $as_unsigned($splat(0.5f)));
    return $select((size > $splat(0)) & (size < $splat(INFINITY)), fraction, a);
}

//@ frexp_exponent
$function $type $self($type a) {
    const $type size = ${fabs}(a), least = $splat($by_width{FLT_MIN|DBL_MIN}), base = $splat($by_width{0x1p23f|0x1p52});
    const $type normal = $select(size < least, size * $splat(0x1p60f), size), zero = base + $splat($by_width{126|1022});
    const $type exponent = $as_type(($as_unsigned(normal) >> $by_width{23|52}) | $as_unsigned(base)) - $select(size < least, zero + 60, zero);
    return $select((size > $splat(0)) & (size < $splat(INFINITY)), exponent, $splat(0));
}

// Splits a positive, normal number into a power of two and a fraction between sqrt(1/2) and sqrt(2).
//@ split
$function $type $self($type a, $type *exponent) {
    const $unsigned lowest = $unsigned_splat($by_width{0x3F3504F3|0x3FE6A09E667F3BCD}), bits = $as_unsigned(a) + ($as_unsigned($splat(1)) - lowest);
    const $type base = $splat($by_width{0x1p23f|0x1p52});
    *exponent = $as_type((bits >> $by_width{23|52}) | $as_unsigned(base)) - $splat($by_width{0x1p23f + 127|0x1p52 + 1023});
    return $as_type((bits & $unsigned_splat($by_width{0x7FFFFF|0xFFFFFFFFFFFFF})) + lowest);
}

// Tests of a mask of any width. PoCL's own `any` and `all` branch at every second lane.
//@ tests
#if defined(__x86_64__) && __clang_major__ >= 14
#define LUA_ANY(mask) (__builtin_reduce_or((mask) != 0) != 0)
#define LUA_ALL(mask) (__builtin_reduce_or((mask) == 0) == 0)
#else
#define LUA_ANY(mask) any(mask)
#define LUA_ALL(mask) all(mask)
#endif
