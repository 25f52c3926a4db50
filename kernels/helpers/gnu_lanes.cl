// Helpers for vectors in the C of gcc and clang, where those of lanes.cl do not serve. No vector here is wider than a
// register. See common.cl for the form of these templates.

//@ vectors
#define vload$lanes(zero, from) LUA_LOAD($lanes, from)
#define vstore$lanes(value, zero, to) LUA_STORE($lanes, value, to)
#define convert_float$lanes(x) LUA_CONVERT(float$lanes, $lanes, x)
#define convert_double$lanes(x) LUA_CONVERT(double$lanes, $lanes, x)
#define convert_char$lanes(x) LUA_CUT(char, $lanes, x)
#define convert_uchar$lanes(x) LUA_CUT(uchar, $lanes, x)
#define convert_short$lanes(x) LUA_CUT(short, $lanes, x)
#define convert_ushort$lanes(x) LUA_CUT(ushort, $lanes, x)
#define convert_int$lanes(x) LUA_CONVERT(int$lanes, $lanes, x)
#define convert_uint$lanes(x) LUA_CONVERT(uint$lanes, $lanes, x)
#define convert_long$lanes(x) LUA_CONVERT(long$lanes, $lanes, x)
#define as_char$lanes(x) ((char$lanes)(x))
#define as_uchar$lanes(x) ((uchar$lanes)(x))
#define as_short$lanes(x) ((short$lanes)(x))
#define as_ushort$lanes(x) ((ushort$lanes)(x))
#define as_float$lanes(x) ((float$lanes)(x))
#define as_double$lanes(x) ((double$lanes)(x))
#define as_int$lanes(x) ((int$lanes)(x))
#define as_uint$lanes(x) ((uint$lanes)(x))
#define as_long$lanes(x) ((long$lanes)(x))
#define as_ulong$lanes(x) ((ulong$lanes)(x))
#define splat_float$lanes(x) LUA_SPLAT(float$lanes, float, x)
#define splat_double$lanes(x) LUA_SPLAT(double$lanes, double, x)
#define splat_char$lanes(x) LUA_SPLAT(char$lanes, char, x)
#define splat_uchar$lanes(x) LUA_SPLAT(uchar$lanes, uchar, x)
#define splat_short$lanes(x) LUA_SPLAT(short$lanes, short, x)
#define splat_ushort$lanes(x) LUA_SPLAT(ushort$lanes, ushort, x)
#define splat_int$lanes(x) LUA_SPLAT(int$lanes, int, x)
#define splat_uint$lanes(x) LUA_SPLAT(uint$lanes, uint, x)
#define splat_long$lanes(x) LUA_SPLAT(long$lanes, long, x)
#define splat_ulong$lanes(x) LUA_SPLAT(ulong$lanes, ulong, x)

// Lanes from `first` on, of a vector twice as long.
//@ half
#if defined(__clang__) || __GNUC__ >= 12
#define $self(whole, first) (($type)__builtin_shufflevector(whole, whole, $each_lane{first + 0x$lane}))
#else
#define $self(whole, first) ($vector{whole[first + 0x$lane]})
#endif

//@ join
#if defined(__clang__) || __GNUC__ >= 12
#define $self(low, high) (($type)__builtin_shufflevector(low, high, $each_lane{0x$lane}))
#else
#define $self(low, high) (((union { $scalar LUA_LANES($scalar, $lanes / 2) halves[2]; $type whole; }){{low, high}}).whole)
#endif

// Two masks of 64 bits give one of 32. Each compiler has its own form for which it finds one instruction.
//@ join_masks
#ifdef __clang__
#define $self(low, high) __builtin_convertvector(__builtin_shufflevector(low, high, $each_lane{0x$lane}), $type)
#else
#define $self(low, high) LUA_SHUFFLE($type, ($type)(low), ($type)(high), $each_lane{2 * 0x$lane})
#endif

//@ lane_bits
$function ulong $self($type mask) {
    typedef $by_size{char|short|int|lua_long_long} raw __attribute__((vector_size($bytes)));
#if defined(__AVX512BW__) && $bytes >= 16
    return __builtin_ia32_cvt$by_size{b|w|d|q}2mask$by_bytes{128|256|512}((raw)mask) & $all_bits;
#elif defined(__SSE2__) && $bytes == $lanes && $bytes >= 16
    return (uint)__builtin_ia32_pmovmskb$by_bytes{128|256}((raw)mask);
#elif defined(__SSE2__) && $bytes == 2 * $lanes && $bytes >= 16
    const union { raw whole; short8 halves[2]; } parts = {(raw)mask};
    return __builtin_ia32_pmovmskb128(__builtin_ia32_packsswb128(parts.halves[0], parts.halves[$bytes / 32])) & $all_bits;
#elif defined(__SSE2__) && $bytes >= 16
    return __builtin_ia32_movmsk$by_width{ps|pd}$by_bytes{|256}(($by_width{float|double}$lanes)mask);
#elif defined(__aarch64__) && $bytes >= 8 && $lanes >= 4
    // Each lane keeps its own bit, and neighbours are added up. Sixteen lanes of a byte end as two sums.
    $unsigned sums = $as_unsigned(mask) & ($unsigned){$each_lane{1 << 0x$lane % 8}};
    $unroll for (int summed = 1; summed < $lanes && summed < 8; summed *= 2)
        __asm__("addp %0.$lanes$by_size{b|h|s|d}, %1.$lanes$by_size{b|h|s|d}, %1.$lanes$by_size{b|h|s|d}" : "=w"(sums) : "w"(sums));
    return $lanes == 16 ? sums[0] | sums[1] << 8 : sums[0];
#else
    return $or_of_lanes{(ulong)(mask$this & 1) << 0x$lane};
#endif
}

// LUA_ANY only looks at one byte in four.
//@ any
$function bool $self($type mask) { return $by_size{${lane_bits}(mask) != 0|${lane_bits}(mask) != 0|$any(mask)}; }

// It takes all the slices of a vector.
//@ extract
#define $self(lane, ...) (((const $scalar *)(const $type[]){__VA_ARGS__})[lane])

//@ lane_before
$function $type $self($type before, $type a) { return LUA_SHUFFLE($unsigned, before, a, $each_lane{0x$lane + $lanes - 1}); }

//@ multiply_high
$function $type $self($type a, $type b) {
    return $vector{($scalar)(($by_width{ulong|unsigned __int128})$as_unsigned(a)$this * $as_unsigned(b)$this >> $by_width{32|64})};
}

// Before AVX-512, a processor converts these one at a time. Each half becomes a double by going into the digits of a power
// of two, and only their sum is rounded. Rounding that again to a float is only right where the double is exact.
//@ from_int64
$function $type $self($argument_type a) {
#if defined(__x86_64__) && !defined(__AVX512DQ__)
    const double$lanes low = as_double$lanes((a & 0xFFFFFFFF) | 0x4330000000000000);
    const double$lanes high = as_double$lanes((as_ulong$lanes(a) >> 32) ^ 0x4530000080000000);
    if (sizeof($scalar) == 8 || $all((as_ulong$lanes(a) + ((long)1 << 53)) >> 54 == 0)) return $convert((high - (0x1p84 + 0x1p63 + 0x1p52)) + low);
#endif
    return $convert(a);
}

// What a lane gives that does not fit is of no account, but C would make it undefined.
//@ truncate_small int32
$function $type $self($argument_type a) {
#if defined(__AVX__) && $bytes >= 16
    $type whole;
    __asm__("vcvttps2dq %1, %0" : "=v"(whole) : "v"(a));
    return whole;
#elif defined(__aarch64__) && $bytes == 16
    $type whole;
    __asm__("fcvtzs %0.4s, %1.4s" : "=w"(whole) : "w"(a));
    return whole;
#else
    return ${truncate}(a);
#endif
}

// gcc moves a negation through the conversion of a mask, and then no longer sees the selection that it is for.
//@ converted_mask
$function $type $self($type mask) {
#if !defined(__clang__) && defined(__AVX__) && $bytes >= 16
    __asm__("" : "+v"(mask));
#endif
    return mask;
}

// gcc would load into a register first, where the instruction can read memory itself.
//@ widen
$function $type $self($argument_type a) {
#if !defined(__clang__) && defined(__AVX2__)
    $type wide;
    const bool is_signed = ($argument_scalar)-1 < 0;
    if (sizeof a >= 16 && sizeof a[0] == 1 && is_signed) __asm__("vpmovsxb$by_size{w|w|d|q} %1, %0" : "=v"(wide) : "vm"(a));
    else if (sizeof a >= 16 && sizeof a[0] == 1) __asm__("vpmovzxb$by_size{w|w|d|q} %1, %0" : "=v"(wide) : "vm"(a));
    else if (sizeof a >= 16 && is_signed) __asm__("vpmovsxw$by_width{d|q} %1, %0" : "=v"(wide) : "vm"(a));
    else if (sizeof a >= 16) __asm__("vpmovzxw$by_width{d|q} %1, %0" : "=v"(wide) : "vm"(a));
    else wide = $convert(a);
    return wide;
#else
    return $convert(a);
#endif
}

//@ load_run
$function $type $self(const $scalar *array, $argument_scalar first) { return vload$lanes(0, array + first); }

//@ store_run
$function void $self($scalar *array, $argument_scalar first, $type value) { vstore$lanes(value, 0, array + first); }

//@ stream_run
$function void $self($scalar *array, $argument_scalar first, $type value) {
#if defined(__AVX__) && $bytes >= 16
    if ((size_t)(array + first) % sizeof value == 0) __asm__("vmovntps %1, %0" : "=m"(*($type *)(array + first)) : "v"(value));
    else
#endif
    vstore$lanes(value, 0, array + first);
}

// The processor's own minimum and maximum choose just as these comparisons do, which gcc does not see.
//@ min float
$function $type $self($type a, $type b) {
#if !defined(__clang__) && defined(__AVX__) && $bytes >= 16
    __asm__("vmin$by_width{ps|pd} %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return $select(a < b, a, b);
#endif
}

//@ max float
$function $type $self($type a, $type b) {
#if !defined(__clang__) && defined(__AVX__) && $bytes >= 16
    __asm__("vmax$by_width{ps|pd} %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return $select(a > b, a, b);
#endif
}

//@ driver_fabs
$function $type $self($type a) { return $as_type($as_unsigned(a) & ~$as_unsigned($splat(-0.0))); }

//@ driver_copysign
$function $type $self($type a, $type b) {
    const $unsigned sign = $as_unsigned($splat(-0.0));
    return ${opaque}($as_type(($as_unsigned(a) & ~sign) | ($as_unsigned(b) & sign)));
}

//@ driver_fma
$function $type $self($type a, $type b, $type c) {
#if defined(__clang__) && ${has_fma}
#pragma STDC FP_CONTRACT ON
    return a * b + c;
#elif defined(__FMA__) && $bytes == 64
    return __builtin_ia32_vfmadd$by_width{ps|pd}512_mask(a, b, c, -1, 4);
#elif defined(__FMA__) && $bytes == 32
    return __builtin_ia32_vfmadd$by_width{ps|pd}256(a, b, c);
#elif defined(__FMA__) && $bytes == 16
    return __builtin_ia32_vfmadd$by_width{ps|pd}(a, b, c);
#elif defined(__aarch64__)
    __asm__("fmla %0.$lanes$by_width{s|d}, %1.$lanes$by_width{s|d}, %2.$lanes$by_width{s|d}" : "+w"(c) : "w"(a), "w"(b));
    return c;
#else
    return $vector{__builtin_fma$by_width{f|}(a$this, b$this, c$this)};
#endif
}

// The two compilers have no builtin in common for these, so they name the instruction.
//@ driver_sqrt
$function $type $self($type a) {
#if defined(__AVX__) && $bytes >= 16
    __asm__("vsqrt$by_width{ps|pd} %1, %0" : "=v"(a) : "v"(a));
#elif defined(__SSE2__) && $bytes == 16
    __asm__("sqrt$by_width{ps|pd} %1, %0" : "=x"(a) : "x"(a));
#elif defined(__aarch64__)
    __asm__("fsqrt %0.$lanes$by_width{s|d}, %1.$lanes$by_width{s|d}" : "=w"(a) : "w"(a));
#else
    a = $vector{__builtin_sqrt$by_width{f|}(a$this)};
#endif
    return a;
}

//@ driver_rint,driver_floor,driver_ceil,driver_trunc
$function $type $self($type a) {
    enum { to_rint = 8, to_floor, to_ceil, to_trunc };
#if defined(__AVX512VL__) && $bytes >= 16
    __asm__("vrndscale$by_width{ps|pd} %2, %1, %0" : "=v"(a) : "v"(a), "i"(to_$name));
#elif defined(__AVX__) && $bytes >= 16
    __asm__("vround$by_width{ps|pd} %2, %1, %0" : "=x"(a) : "x"(a), "i"(to_$name));
#elif defined(__SSE4_1__) && $bytes == 16
    __asm__("round$by_width{ps|pd} %2, %1, %0" : "=x"(a) : "x"(a), "i"(to_$name));
#elif defined(__aarch64__)
#define LUA_FRINT(way, name) if (to_$name == name) __asm__("frint" way " %0.$lanes$by_width{s|d}, %1.$lanes$by_width{s|d}" : "=w"(a) : "w"(a))
    LUA_FRINT("n", to_rint);
    LUA_FRINT("m", to_floor);
    LUA_FRINT("p", to_ceil);
    LUA_FRINT("z", to_trunc);
#undef LUA_FRINT
#else
    a = $vector{__builtin_$name$by_width{f|}(a$this)};
#endif
    return a;
}

// The rest call the C library for each lane, which is left for rare arguments and for processors that cannot fuse.
//@ driver_fmod,driver_pow,driver_atan2
static __attribute__((noinline)) $type $self($type a, $type b) {
    $scalar lanes[$lanes], seconds[$lanes];
    vstore$lanes(a, 0, lanes);
    vstore$lanes(b, 0, seconds);
    _Pragma("GCC unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = __builtin_$name$by_width{f|}(lanes[i], seconds[i]);
    return vload$lanes(0, lanes);
}

//@ driver_*
static __attribute__((noinline)) $type $self($type a) {
    $scalar lanes[$lanes];
    vstore$lanes(a, 0, lanes);
    _Pragma("GCC unroll 1") for (int i = 0; i < $lanes; i++) lanes[i] = __builtin_$name$by_width{f|}(lanes[i]);
    return vload$lanes(0, lanes);
}
