// Helpers in CUDA C++, for which NVRTC has no headers. See common.cl for their form.

// A report is kept out of line, so that it takes no registers from the code that does the work.
//@ report
#define LUA_FAIL(label, text, at, a, b, c) \
    do { failed.message = text; failed.element = at; failed.values[0] = a; failed.values[1] = b; \
         failed.values[2] = c; goto label; } while (0)
static __device__ __noinline__ void $self(lua_failures *failure, int launch, lua_failure failed) {
    if (atomicCAS(&failure->first.launch, 0, launch) != 0) return;
    failed.launch = launch;
    failure->first = failed;
#pragma unroll 1
    while (++launch < (int)sizeof failure->stops) failure->stops[launch] = 1;
}

//@ long_report
$function void $self(lua_failures *failure, int launch, lua_failure failed) {
    if (atomicCAS(&failure->first.launch, 0, launch) == 0) ${long_failure}(failure, launch, failed);
}

// The stop word of abi/failure.h is the address of the host's flag. That lies across the bus, so a thread reads it once
// in 2^26 cycles. Once in 2^15 it looks whether another thread has stopped, which soon ends the blocks that start
// later. Even the clock costs too much for each iteration of an innermost loop.
//@ cycles
$function unsigned $self() {
    unsigned now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
    return now;
}

//@ watch
#define LUA_WATCH unsigned lua_passes = 0, lua_looked = ${cycles}()
#define LUA_GOES_ON(is_innermost) ((is_innermost && ++lua_passes % 256 != 0) || $self(failure, lua_looked))
$function bool $self(const volatile lua_failures *failure, unsigned &looked) {
    const unsigned now = ${cycles}(), before = looked;
    if (now - before < 1u << 15) return true;
    looked = now;
    if (failure->first.launch != 0) return false;
    return (now ^ before) >> 26 == 0 || **(const volatile int *const *)(failure + 1) == 0;
}

//@ reserve
$function int $self(int *used, int words, int capacity) {
    const int before = atomicAdd(used, words);
    if (before > capacity) atomicMin(used, capacity);
    return before;
}

// The compiler never fuses these, whatever its options.
//@ add float64
$function double $self(double a, double b) { return __dadd_rn(a, b); }

//@ subtract float64
$function double $self(double a, double b) { return __dsub_rn(a, b); }

//@ multiply float64
$function double $self(double a, double b) { return __dmul_rn(a, b); }

//@ rounded_add float32
$function float $self(float a, float b) { return __fadd_rn(a, b); }

//@ rounded_subtract float32
$function float $self(float a, float b) { return __fsub_rn(a, b); }

//@ rounded_multiply float32
$function float $self(float a, float b) { return __fmul_rn(a, b); }

//@ fast_sin float32
$function float $self(float a) { return __sinf(${within_turn}(a)); }

//@ fast_cos float32
$function float $self(float a) { return __cosf(${within_turn}(a)); }

// These are __expf, __logf and rsqrtf as --use_fast_math makes them. Subnormal numbers would cost each three more
// instructions.
//@ fast_exp float32
$function float $self(float a) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(a) : "f"(a * 0x1.715476p0f));
    return a;
}

//@ fast_log float32
$function float $self(float a) {
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(a) : "f"(a));
    return a * 0x1.62e43p-1f;
}

//@ fast_rsqrt float32
$function float $self(float a) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(a) : "f"(a));
    return a;
}

// The instruction saturates, where C's conversion would be undefined.
//@ floor_small int32
$function int $self(float a) { return __float2int_rd(a); }

//@ bits int32
$function int $self(float a) { return __float_as_int(a); }

//@ bits int64
$function long long $self(double a) { return __double_as_longlong(a); }

//@ leading_power float64
$function double $self(double a) { return __longlong_as_double(__double_as_longlong(a) & 0x7FF0000000000000); }

//@ from_float16
$function float $self(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

//@ to_float16
$function unsigned short $self(float a) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(a));
    return bits;
}

//@ from_bfloat16
$function float $self(int bits) { return __uint_as_float((unsigned)bits << 16); }

//@ to_bfloat16
$function int $self(float a) {
    const unsigned bits = __float_as_uint(a);
    return (a == a ? bits + 0x7FFFu + (bits >> 16 & 1u) : bits | 0x400000u) >> 16;
}

//@ multiply_high int32
$function int $self(int a, int b) { return $as_type(__umulhi($as_unsigned(a), $as_unsigned(b))); }

//@ multiply_high int64
$function $type $self($type a, $type b) { return $as_type(__umul64hi($as_unsigned(a), $as_unsigned(b))); }

//@ infinity
$function $type $self() { return ($type)(__int_as_float(0x7F800000)); }

//@ nan
$function $type $self() { return ($type)(__int_as_float(0x7FC00000)); }

//@ vote
#define LUA_VOTES bool lua_has_failed = false
#define LUA_VOTE(label) \
    lua_has_failed = false; \
    if (0) { label: ${report}(failure, launch, failed); lua_has_failed = true; } \
    if (__syncthreads_or(lua_has_failed)) return

//@ shuffle
$function $type $self($type a, int distance, int lanes) { return __shfl_up_sync((unsigned)lanes, a, (unsigned)distance); }

//@ swap_bits float32
$function $type $self($type *at, $type expected, $type value) {
    return __int_as_float(atomicCAS((int *)at, __float_as_int(expected), __float_as_int(value)));
}

//@ swap_bits float64
$function $type $self($type *at, $type expected, $type value) {
    return __longlong_as_double(atomicCAS(($unsigned *)at, __double_as_longlong(expected), __double_as_longlong(value)));
}

//@ swap_bits
$function $type $self($type *at, $type expected, $type value) { return $as_type(atomicCAS(($unsigned *)at, $as_unsigned(expected), $as_unsigned(value))); }

//@ swap_word
$function unsigned $self(unsigned *at, unsigned expected, unsigned value) { return atomicCAS(at, expected, value); }

//@ same_bits float32
$function bool $self($type a, $type b) { return __float_as_int(a) == __float_as_int(b); }

//@ same_bits float64
$function bool $self($type a, $type b) { return __double_as_longlong(a) == __double_as_longlong(b); }

//@ peek,atomic_peek
$function $type $self($type *at) { return *(volatile $type *)at; }

//@ atomic_add integer
$function $type $self($type *at, $type value) { return $as_type(atomicAdd(($unsigned *)at, $as_unsigned(value))); }

//@ atomic_add float32
$function $type $self($type *at, $type value) { return atomicAdd(at, value); }

//@ atomic_add float64
$function $type $self($type *at, $type value) {
#if __CUDA_ARCH__ >= 600
    return atomicAdd(at, value);
#else
    return ${looped_add}(at, value);
#endif
}

//@ atomic_min integer
$function $type $self($type *at, $type value) { return atomicMin(at, value); }

//@ atomic_max integer
$function $type $self($type *at, $type value) { return atomicMax(at, value); }

//@ atomic_exchange integer
$function $type $self($type *at, $type value) { return $as_type(atomicExch(($unsigned *)at, $as_unsigned(value))); }

//@ atomic_exchange float32
$function $type $self($type *at, $type value) { return atomicExch(at, value); }

//@ atomic_exchange float64
$function $type $self($type *at, $type value) { return __longlong_as_double(atomicExch(($unsigned *)at, __double_as_longlong(value))); }

//@ frexp_fraction
$function $type $self($type a) {
    int exponent;
    return ${frexp}(a, &exponent);
}

//@ frexp_exponent
$function $type $self($type a) {
    int exponent = 0;
    ${frexp}(a, &exponent);
    return isfinite(a) ? $splat(exponent) : $splat(0);
}

// Splits a positive number into a power of two and a fraction between sqrt(1/2) and sqrt(2).
//@ split
$function $type $self($type a, $type *exponent) {
    const $type fraction = ${frexp_fraction}(a), power = ${frexp_exponent}(a), least = $by_width{0x1.6a09e6p-1f|0x1.6a09e667f3bcdp-1};
    *exponent = fraction < least ? power - 1 : power;
    return fraction < least ? fraction + fraction : fraction;
}
