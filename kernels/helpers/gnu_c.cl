// Helpers in the C of gcc and clang. With kernels/library/gnu_c.cl, those of opencl.cl serve for the rest. See common.cl
// for their form.

// A shift by the width or more is undefined in C, even in a lane whose result is dropped.
//@ shift_left
$function $type $self($type a, $type count) { return $as_type($as_unsigned(a) << $as_unsigned(count & $by_width{31|63})); }

//@ shift_right
$function $type $self($type a, $type count) { return $as_type($as_unsigned(a) >> $as_unsigned(count & $by_width{31|63})); }

//@ shift_signed
$function $type $self($type a, $type count) { return a >> (count & $by_width{31|63}); }

// An index that may wrap around seldom does, and a division takes a dozen cycles.
//@ modulo integer
$function $type $self($type a, $type b) { return !__builtin_constant_p(b) && a >= 0 && a < b ? a : ${general_modulo}(a, b); }

//@ remainder
$function $type $self($type a, $type b) { return !__builtin_constant_p(b) && a < b ? a : ${general_remainder}(a, b); }

//@ bits
$function $type $self($argument_type a) { return $as_type(a); }

//@ lowest_bit
$function int $self(ulong bits) { return __builtin_ctzll(bits); }

//@ multiply_high
$function $type $self($type a, $type b) { return ($by_width{ulong|unsigned __int128})$as_unsigned(a) * $as_unsigned(b) >> $by_width{32|64}; }

// gcc has no pragma for contraction, so kernels are built without it, and ask for each fused sum.
//@ product_plus
$function $type $self($type a, $type b, $type c) { return ${has_fma} ? ${fma}(a, b, c) : a * b + c; }

//@ product_minus
$function $type $self($type a, $type b, $type c) { return ${product_plus}(a, b, -c); }

//@ minus_product
$function $type $self($type a, $type b, $type c) { return ${product_plus}(-a, b, c); }

//@ from_float16
$function float $self(ushort bits) {
#ifdef __AVX2__
    float4 values;
    __asm__("vcvtph2ps %1, %0" : "=x"(values) : "x"((int4){bits}));
    return values[0];
#else
    return ${general_from_float16}(bits);
#endif
}

//@ to_float16
$function ushort $self(float a) {
#ifdef __AVX2__
    ushort8 bits;
    __asm__("vcvtps2ph %2, %1, %0" : "=x"(bits) : "x"((float4){a}), "i"(0));
    return bits[0];
#else
    return ${general_to_float16}(a);
#endif
}

//@ infinity
#define $self() (($type)INFINITY)

//@ nan
#define $self() (($type)__builtin_nanf(""))

//@ peek,glance
$function $type $self($type *at) {
    $type value;
    __atomic_load(at, &value, __ATOMIC_RELAXED);
    return value;
}

//@ atomic_min
#define $self ${looped_min}

//@ atomic_max
#define $self ${looped_max}

//@ reserve
$function int $self(int *used, int words, int capacity) {
    const int before = atomic_add(used, words);
    if (before > capacity) ${looped_min}(used, capacity);
    return before;
}

// gcc makes one instruction of the bitwise form with AVX-512, but three with AVX2.
//@ select
#ifdef __clang__
#define LUA_SELECT(mask, a, b) ((mask) ? (a) : (b))
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define LUA_AS(type, x) (((union { __typeof__(x) from; type to; }){x}).to)
#define LUA_BLEND(name, type) LUA_AS(__typeof__(lua_a), __builtin_ia32_##name(LUA_AS(type, lua_b), LUA_AS(type, lua_a), LUA_AS(type, lua_mask)))
#define LUA_SELECT(mask, a, b) ({ \
    const __auto_type lua_mask = (mask); const __auto_type lua_a = (a); const __auto_type lua_b = (b); \
    __builtin_choose_expr(sizeof lua_a == 32, \
        __builtin_choose_expr(sizeof lua_a[0] < 4, LUA_BLEND(pblendvb256, char32), LUA_BLEND(blendvps256, float8)), \
        __builtin_choose_expr(sizeof lua_a[0] < 4, LUA_BLEND(pblendvb128, char16), LUA_BLEND(blendvps, float4))); })
#else
#define LUA_SELECT(mask, a, b) ({ \
    const __auto_type lua_mask = (mask); const __auto_type lua_a = (a); \
    (__typeof__(lua_a))((lua_mask & (__typeof__(lua_mask))lua_a) | (~lua_mask & (__typeof__(lua_mask))(b))); })
#endif

// On x86, these take a bit for each four bytes of a mask. NEON has no such instruction, but can halve the mask so that it
// fits a scalar.
//@ tests
#define LUA_AS_INTS(mask, lanes) (((union { __typeof__(mask) from; int##lanes to; }){mask}).to)
#ifdef __aarch64__
static inline long lua_word(int2 mask) { return ((union { int2 from; long to; }){mask}).to; }
static inline int2 lua_halved(int4 mask) {
    int2 half;
    __asm__("xtn %0.4h, %1.4s" : "=w"(half) : "w"(mask));
    return half;
}
#define LUA_WORD(mask) ({ const __auto_type lua_tested = (mask); \
    _Static_assert(sizeof lua_tested <= 16, "a mask fits a register"); \
    lua_word(__builtin_choose_expr(sizeof lua_tested == 16, lua_halved(LUA_AS_INTS(lua_tested, 4)), LUA_AS_INTS(lua_tested, 2))); })
#define LUA_ANY(mask) (LUA_WORD(mask) != 0)
#define LUA_ALL(mask) (LUA_WORD(mask) == -1)
#else
#define LUA_SIGNS_OF(lanes) \
    static inline int lua_signs##lanes(int##lanes mask) { \
        int bits = 0; \
        _Pragma("GCC unroll 16") for (int i = 0; i < lanes; i++) bits |= mask[i] & 1 << i; \
        return bits; \
    }
LUA_SIGNS_OF(2)
#ifdef __SSE2__
static inline int lua_signs4(int4 mask) { return __builtin_ia32_movmskps((float4)mask); }
#else
LUA_SIGNS_OF(4)
#endif
#ifdef __AVX2__
static inline int lua_signs8(int8 mask) { return __builtin_ia32_movmskps256((float8)mask); }
#else
LUA_SIGNS_OF(8)
#endif
#ifdef __AVX512DQ__
static inline int lua_signs16(int16 mask) { return __builtin_ia32_cvtd2mask512(mask); }
#else
LUA_SIGNS_OF(16)
#endif
#define LUA_SIGNS(mask) ({ const __auto_type lua_tested = (mask); \
    __builtin_choose_expr(sizeof lua_tested == 64, lua_signs16(LUA_AS_INTS(lua_tested, 16)), \
    __builtin_choose_expr(sizeof lua_tested == 32, lua_signs8(LUA_AS_INTS(lua_tested, 8)), \
    __builtin_choose_expr(sizeof lua_tested == 16, lua_signs4(LUA_AS_INTS(lua_tested, 4)), lua_signs2(LUA_AS_INTS(lua_tested, 2))))); })
#define LUA_ANY(mask) (LUA_SIGNS(mask) != 0)
#define LUA_ALL(mask) (LUA_SIGNS(mask) == (1 << sizeof(mask) / 4) - 1)
#endif

// These are the C library's, where the processor has no instruction.
//@ driver_*
#define $self __builtin_$name$by_width{f|}
