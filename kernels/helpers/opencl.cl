Helpers in OpenCL C. See common.cl for their form.

@ report
#define LUA_FAIL(label, text, at, a, b, c) \
    do { failed.message = text; failed.element = at; failed.values[0] = a; failed.values[1] = b; \
         failed.values[2] = c; goto label; } while (0)
$F void $H(__global lua_failures *failure, int launch, lua_failure failed) {
    if (atomic_cmpxchg(&failure->first.launch, 0, launch) != 0) return;
    failure->first.message = failed.message;
    failure->first.element = failed.element;
    for (int i = 0; i < 3; i++) failure->first.values[i] = failed.values[i];
    while (++launch < (int)sizeof failure->stops) failure->stops[launch] = 1;
}

The stop word of base/failure.h is the host's flag itself.

@ watch
#define LUA_WATCH volatile __global int *const lua_stop = (volatile __global int *)(failure + 1)
#define LUA_GOES_ON(is_innermost) (*lua_stop == 0)

A count that has passed the capacity is pulled back, so that it never wraps.

@ reserve
$F int $H(__global int *used, int words, int capacity) {
    const int before = atomic_add(used, words);
    if (before > capacity) atomic_min(used, capacity);
    return before;
}

@ lowest_bit
$F int $H(int bits) {
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    return __builtin_ctz(bits);
#else
    return 31 - clz(bits & -bits);
#endif
}

@ bits
$F $T $H($A a) { return as_$T(a); }

@ multiply_high
$F $T $H($T a, $T b) { return $s(mul_hi($u(a), $u(b))); }

In a kernel that forbids contraction, these allow it for one product and one sum.

@ product_plus
$F $T $H($T a, $T b, $T c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

@ product_minus
$F $T $H($T a, $T b, $T c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b - c;
}

@ minus_product
$F $T $H($T a, $T b, $T c) {
#pragma OPENCL FP_CONTRACT ON
    return c - a * b;
}

OpenCL lets a float32 quotient or square root be three places off. These take the device's for the fractions alone,
start eight places below it, and find the rest from the remainder, which is exact in 32 bits although its terms wrap.
Neither result can lie halfway between two floats. Whatever is not a normal number is left to the device.

@ exact_divide
$F $T $H($T a, $T b) {
    const $U high_a = $u(a) >> 23 & 0xFFu, high_b = $u(b) >> 23 & 0xFFu;
    const $U low_a = $u(a) & 0x7FFFFFu, low_b = $u(b) & 0x7FFFFFu, divisor = low_b | 0x800000u;
    const $U doubled = low_a < low_b ? ($U)(1) : ($U)(0), exponent = high_a - high_b + 126u - doubled;
    $U quotient = $u($s(low_a + ((doubled + 127u) << 23)) / $s(low_b | 0x3F800000u)) - 0x3F000008u;
    $U rest = (low_a << (doubled + 23u)) - quotient * divisor;
#pragma unroll
    for (uint places = 8; places > 0; places /= 2) {
        quotient += rest >= divisor * places ? ($U)(places) : ($U)(0);
        rest -= rest >= divisor * places ? divisor * places : ($U)(0);
    }
    quotient += rest + rest > divisor ? ($U)(1) : ($U)(0);
    const $T exact = $s((($u(a) ^ $u(b)) & 0x80000000u) | ((exponent << 23) + quotient));
    return ((high_a - 1u < 254u) & (high_b - 1u < 254u) & (exponent < 254u)) ? exact : a / b;
}

@ exact_sqrt
$F $T $H($T a) {
    const $U high = $u(a) >> 23, low = $u(a) & 0x7FFFFFu, doubled = ~high & 1u;
    $U root = $u(sqrt($s(low + ((doubled + 127u) << 23)))) - 0x3F000008u;
    $U rest = (low << (doubled + 23u)) - root * root;
#pragma unroll
    for (uint places = 8; places > 0; places /= 2) {
        const $U growth = (root + root + places) * places;
        root += rest >= growth ? ($U)(places) : ($U)(0);
        rest -= rest >= growth ? growth : ($U)(0);
    }
    root += rest > root ? ($U)(1) : ($U)(0);
    return high - 1u < 254u ? $s(((high + 125u) >> 1 << 23) + root) : sqrt(a);
}

@ infinity
$F $T $H(void) { return ($T)(INFINITY); }

@ nan
$F $T $H(void) { return ($T)(as_float(0x7FC00000)); }

PoCL takes a branch that directly follows a barrier for one that the whole block takes together. Whether one does is
up to its optimiser, so a statement that cannot be removed stands between them.

@ barrier
#ifdef POCL_DEVICE_ADDRESS_BITS
#define LUA_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); __asm__ volatile("")
#else
#define LUA_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

A failed thread raises a flag ahead of the barrier, and all read it after. Two flags take turns, so that one is never
raised while slower threads are still reading it.

@ vote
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

@ swap_bits int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$F $T $H($G$T *at, $T expected, $T value) { return atom_cmpxchg(at, expected, value); }

@ swap_bits float64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$F $T $H($G$T *at, $T expected, $T value) { return $s(atom_cmpxchg(($G$U *)at, $u(expected), $u(value))); }

@ swap_bits
$F $T $H($G$T *at, $T expected, $T value) { return $s(atomic_cmpxchg(($G$U *)at, $u(expected), $u(value))); }

@ swap_word
$F unsigned $H($Gunsigned *at, unsigned expected, unsigned value) { return atomic_cmpxchg(at, expected, value); }

@ same_bits
$F bool $H($T a, $T b) { return $u(a) == $u(b); }

OpenCL 1.2 has no atomic load, and a plain one would race.

@ peek
$F $T $H($G$T *at) { return ${swap_bits}(at, 0, 0); }

@ atomic_add int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$F $T $H($G$T *at, $T value) { return atom_add(at, value); }

@ atomic_add,atomic_min,atomic_max int32
$F $T $H($G$T *at, $T value) { return $f(at, value); }

@ atomic_add,atomic_min,atomic_max uint32
$F $T $H($G$T *at, $T value) { return $f(at, value); }

@ atomic_exchange int64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$F $T $H($G$T *at, $T value) { return atom_xchg(at, value); }

@ atomic_exchange float64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
$F $T $H($G$T *at, $T value) { return $s(atom_xchg(($G$U *)at, $u(value))); }

@ atomic_exchange
$F $T $H($G$T *at, $T value) { return $s(atomic_xchg(($G$U *)at, $u(value))); }

Splits a positive, normal number into a power of two and a fraction between sqrt(1/2) and sqrt(2).

@ split
$F $T $H($T a, $T *exponent) {
    const $U lowest = $<0x3F3504F3|0x3FE6A09E667F3BCD>, bits = $u(a) + ($u(($T)(1)) - lowest);
    const $T base = $<0x1p23f|0x1p52>;
    *exponent = $s((bits >> $<23|52>) | $u(base)) - ($T)($<0x1p23f + 127|0x1p52 + 1023>);
    return $s((bits & ($U)($<0x7FFFFF|0xFFFFFFFFFFFFF>)) + lowest);
}
