// Templates of the helper functions in generated source. This file has those for every language, scalar or vector.
// A helper is looked up in cpu_math.cl and cpu_trig.cl if it is for a CPU device, then in the files that its dialect
// lists for vectors and for all, and then here. An operation with no helper is C's operator, or else the driver's
// function of its name. That is the helper "driver_name" if there is one, and otherwise a function that the language has.
//
// A template starts with "//@ names", or with "//@ names type" where the type is a dtype, "integer" or "float". Names
// have commas between them, and one that ends in * is a prefix. It ends at a blank line.
//
// C's vectors have no `?:`, no overloaded functions and no conversion from a scalar. So a template that may get vectors
// writes $select, ${fma} and $splat. These are the placeholders, and any other is an error:
//
//     $function            the qualifiers of a helper function
//     $self                this helper's name in the generated source
//     $name                the name that was asked for, without "driver_"
//     ${other}             the name of another helper for the same types, or else of the driver's function
//     $driver              the driver's function of this helper's name
//     $type                the result's type, which may be a vector
//     $scalar              the type of its elements
//     $unsigned            the unsigned type of its size
//     $argument_type       the argument's type
//     $argument_scalar     the type of its elements
//     $space               the qualifier of the memory that the helper works on
//     $as_type(x)          the bits of x as the result's type
//     $as_unsigned(x)      the bits of x as its unsigned type
//     $convert(x)          x converted to the result's type
//     $to_unsigned(x)      the same for its unsigned type
//     $to_argument(x)      the same for the argument's type
//     $splat(x)            the scalar x as the result's type
//     $unsigned_splat(x)   the same for its unsigned type
//     $argument_splat(x)   the same for the argument's type
//     $select(c, a, b)     a where c holds, and else b. In a vector, all three have elements of one size.
//     $unroll              asks for the loop that follows to be unrolled
//     $by_width{a|b}       a if the result's elements have up to four bytes, and otherwise b
//     $by_size{a|b|c|d}    one of those, for elements of 1, 2, 4 or 8 bytes
//     $by_bytes{a|b|c}     one of those, for vectors of 16, 32 or 64 bytes
//     $combine(a, b)       their sum, least or greatest, if the helper's name has _add, _min or _max
//     $combine_scalars     the same for two elements
//     $number              the digit that ends the helper's name
//     $each_part{text}     the text that many times
//     $part                in that, the count from 0
//     $integer_limit       2^31 for a result of int32, and otherwise 2^63
//     $quotient_limit      a power of two below which a quotient of the result's type is good to a quarter
//     $all(x)              whether a comparison holds in all lanes
//     $any(x)              whether it holds in any
//     $lanes               the number of lanes
//     $all_bits            an integer with a bit set for each of them
//     $lowest_bit(x)       the place of the lowest bit that is set in such an integer
//     $shuffle{a|b|text}   a vector of the lanes that the text numbers for each, among those of a and then b
//     $bytes               the size of the result's type
//     $each_lane{text}     the text once for each lane, with commas between
//     $vector{text}        a value of the result's type, with that in each lane
//     $or_of_lanes{text}   the same, with | between
//     $lane                in those three, the lane as a hexadecimal digit
//     $this                in those three, what follows a vector's name to give that lane
//     $first               the same for the first lane, anywhere
//     $last                the same for the last

// The layout of abi/failure.h.
//@ failure
typedef struct {
    int launch, message;
    $type element, values[3];
} lua_failure;
typedef struct {
    lua_failure first;
    unsigned char stops[1025];
} lua_failures;

// The same for a kernel whose messages have more values than the record holds.
//@ long_failure
#define LUA_FAIL(label, text, at, a, b, c) \
    do { failed.message = text; failed.element = at; failed.values[0] = a; failed.values[1] = b; \
         failed.values[2] = c; goto label; } while (0)
typedef struct {
    int message;
    $type element, values[20];
} lua_failure;
typedef struct {
    struct { int launch, message; $type element, values[3]; } first;
    unsigned char stops[1025];
} lua_failures;
$function void $self($space lua_failures *failure, int launch, lua_failure failed) {
    $space $type *const more = ($space $type *)(failure + 1) + 1;
    failure->first.message = failed.message;
    failure->first.element = failed.element;
#pragma unroll
    for (int i = 0; i < 20; i++) *(i < 3 ? failure->first.values + i : more + (i - 3)) = failed.values[i];
#pragma unroll 1
    while (++launch < (int)sizeof failure->stops) failure->stops[launch] = 1;
}

//@ choose
#define $self(test, a, b) ((test) ? (a) : (b))

// Signed overflow is undefined in C, and wraps in Lua.
//@ add integer
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) + $as_unsigned(b)); }

//@ subtract integer
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) - $as_unsigned(b)); }

//@ multiply integer
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) * $as_unsigned(b)); }

//@ negate integer
$function $type $self($type a) { return $as_type(-$as_unsigned(a)); }

//@ abs integer
$function $type $self($type a) { return $select(a < $splat(0), $as_type(-$as_unsigned(a)), a); }

//@ abs float
$function $type $self($type a) { return ${fabs}(a); }

//@ min
$function $type $self($type a, $type b) { return $select(a < b, a, b); }

//@ max
$function $type $self($type a, $type b) { return $select(a > b, a, b); }

// A NaN that is offered is never taken.
//@ combine_min
$function $type $self($type total, $type offered) { return ${min}(offered, total); }

//@ combine_max
$function $type $self($type total, $type offered) { return ${max}(offered, total); }

//@ combine_add integer
$function $type $self($type total, $type offered) { return ${add}(total, offered); }

//@ combine_add
$function $type $self($type total, $type offered) { return total + offered; }

//@ below
$function bool $self($type a, $type b) { return $as_unsigned(a) < $as_unsigned(b); }

//@ shift_left
$function $type $self($type a, $type count) { return $as_type($as_unsigned(a) << $as_unsigned(count)); }

//@ shift_right
$function $type $self($type a, $type count) { return $as_type($as_unsigned(a) >> $as_unsigned(count)); }

// No division may trap, even for operands that a check or a mask has ruled out.
//@ floor_divide,general_floor_divide
$function $type $self($type a, $type b) {
    const $type divisor = $select((b == $splat(0)) | (b == $splat(-1)), $splat(1), b);
    const $type quotient = a / divisor;
    const $type floored = $select((quotient * divisor != a) & ((a ^ divisor) < $splat(0)), $as_type($as_unsigned(quotient) - $unsigned_splat(1)), quotient);
    return $select(b == $splat(-1), $as_type(-$as_unsigned(a)), floored);
}

//@ modulo,general_modulo
$function $type $self($type a, $type b) {
    const $type divisor = $select((b == $splat(0)) | (b == $splat(-1)), $splat(1), b);
    const $type rest = a % divisor;
    return $select((rest != $splat(0)) & ((rest ^ divisor) < $splat(0)), $as_type($as_unsigned(rest) + $as_unsigned(divisor)), rest);
}

//@ quotient,general_quotient
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) / $as_unsigned($select(b == $splat(0), $splat(1), b))); }

//@ remainder,general_remainder
$function $type $self($type a, $type b) { return $as_type($as_unsigned(a) % $as_unsigned($select(b == $splat(0), $splat(1), b))); }

//@ truncate,truncate_small
$function $type $self($argument_type a) { return $convert($select((a >= $argument_splat(-$integer_limit)) & (a < $argument_splat($integer_limit)), a, $argument_splat(0))); }

// Devices compute fmod bit by bit. While the quotient is moderate, it is off by at most one, and a fused multiply and
// add gives the exact remainder.
//@ fmod
$function $type $self($type a, $type b) {
    const $type size = ${fabs}(b);
    const $type quotient = ${floor}(${fabs}(a) / size);
    if (!$all((quotient < $splat($quotient_limit)) & (size < $splat($integer_limit)) & (size * $splat($integer_limit) > $splat(1)))) return $driver(a, b);
    $type rest = ${fma}(-quotient, size, ${fabs}(a));
    rest = $select(rest < $splat(0), rest + size, rest);
    return ${copysign}($select(rest < size, rest, ${fma}(-(quotient + $splat(1)), size, ${fabs}(a))), a);
}

//@ polynomial
$function $type $self($type x, const $scalar *terms, int count) {
    $type sum = $splat(terms[0]);
    $unroll for (int i = 1; i < count; i++) sum = ${fma}(sum, x, $splat(terms[i]));
    return sum;
}

// Adds n * log(2) in two parts. The first is so short that its product with an exponent is exact.
//@ plus_high_log2
$function $type $self($type x, $type n) { return ${fma}(n, $splat($by_width{0x1.62e4p-1f|0x1.62e42fefa38p-1}), x); }

//@ plus_low_log2
$function $type $self($type x, $type n) { return ${fma}(n, $splat($by_width{0x1.7f7d1cp-20f|0x1.ef35793c7673p-45}), x); }

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, of s^2.
//@ atanh_rest
$function $type $self($type z) {
    const $scalar terms[] = {$by_width{0x1.d80f9ep-3f, 0x1.247a18p-2f, 0x1.9999a4p-2f|
        0x1.e047e001993cbp-4, 0x1.df7a598f77bc4p-4, 0x1.1118d38b0f57bp-3, 0x1.3b13959b359a4p-3,
        0x1.745d177b19a81p-3, 0x1.c71c71c6ea0c3p-3, 0x1.2492492492523p-2, 0x1.999999999999ap-2}};
    return ${polynomial}(z, terms, $by_width{3|8});
}

//@ are_positive_normal
$function bool $self($type a) {
    return $all((a >= $splat($by_width{0x1p-126f|0x1p-1022})) & (a <= $splat($by_width{0x1.fffffep127f|0x1.fffffffffffffp1023})));
}

// The same as `split`, but also for denormals.
//@ split_positive
$function __attribute__((always_inline)) $type $self($type a, $type *exponent) {
    if (${are_positive_normal}(a)) return ${split}(a, exponent);
    const $type m = ${split}($select(a < $splat(1), a * $splat(0x1p60f), a), exponent);
    *exponent -= $select(a < $splat(1), $splat(60), $splat(0));
    return m;
}

// The logarithm of a, given the one that holds if a is positive and finite. That of zero is made by an overflow, and those
// of the other arguments are their square roots: infinity or NaN.
//@ log_or_special
$function __attribute__((always_inline)) $type $self($type a, $type logarithm) {
    if (${are_positive_normal}(a)) return logarithm;
    const $type most = $splat($by_width{0x1.fffffep127f|0x1.fffffffffffffp1023});
    return $select((a > $splat(0)) & (a <= most), logarithm, $select(a == $splat(0), (a - 2) * most, ${sqrt}(a)));
}

// The logarithm of what `split` gives, to a dozen more bits than the type has. Values are pairs, and each `_low` is what
// rounding took from its partner.
//@ long_log
$function __attribute__((always_inline)) $type $self($type m, $type exponent, $type *result_low) {
    const $type f = m - 1, d = m + 1, d_low = m - (d - 1), inverse = 1 / d;
    const $type s = f * inverse, s_low = ${fma}(-s, d_low, ${fma}(-s, d, f)) * inverse, twice = s + s;
    const $type z = s * s, z_low = ${fma}(twice, s_low, ${fma}(s, s, -z));
    const $type cube = z * s, cube_low = ${fma}(z, s_low, ${fma}(z_low, s, ${fma}(z, s, -cube)));
    const $type factor = $splat($by_width{0x1.555556p-1f|0x1.5555555555555p-1}), factor_low = $splat($by_width{-0x1.555556p-26f|0x1.5555555555555p-55});
    const $type term = cube * factor, rest = ${fma}(z, ${atanh_rest}(z), factor_low);
    const $type term_low = ${fma}(cube, rest, ${fma}(cube_low, factor, ${fma}(cube, factor, -term)));
    const $type whole = ${plus_high_log2}($splat(0), exponent), first = whole + twice, second = first + term;
    const $type lost = ((whole - first) + twice) + ((first - second) + term);
    const $type low = ${plus_low_log2}(lost + (term_low + (s_low + s_low)), exponent), result = second + low;
    *result_low = (second - result) + low;
    return result;
}

// Logarithms that round as the host's do, so that a quotient of two is whole wherever the host's is.
//@ rounded_log
$function $type $self($type a) {
    $type exponent, low;
    const $type m = ${split_positive}(a, &exponent);
    return ${log_or_special}(a, ${long_log}(m, exponent, &low));
}

//@ rounded_log2
$function $type $self($type a) {
    $type exponent, low;
    const $type m = ${split_positive}(a, &exponent), high = ${long_log}(m, exponent, &low);
    const $type factor = $splat(0x1.71547652b82fep+0), factor_low = $splat(0x1.777d0ffda0d24p-56);
    return ${log_or_special}(a, ${fma}(high, factor, ${fma}(low, factor, high * factor_low)));
}

// An angle less its nearest whole number of turns, since a GPU's approximate sine loses digits beyond the first turn.
// Adding 1.5 * 2^23 rounds to a whole number without the unit that the sine itself needs.
//@ within_turn float32
$function float $self(float a) {
    const float turns = ${fma}(a, 0x1.45f306p-3f, 0x1.8p23f) - 0x1.8p23f;
    return ${fma}(turns, 0x1.777a5cp-23f, ${fma}(turns, -0x1.921fb6p2f, a));
}

// The finalizer of SplitMix64.
//@ mix
$function $type $self($type a) {
    $unsigned bits = $as_unsigned(a);
    bits = (bits ^ (bits >> 30)) * $unsigned_splat(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * $unsigned_splat(0x94D049BB133111EB);
    return $as_type(bits ^ (bits >> 31));
}

//@ ldexp
$function $type $self($type a, $type exponent) { return $driver(a, (int)(${fmin}(${fmax}(exponent, $splat(-9999)), $splat(9999)))); }

// Conversions between a float32 and the bits of a half, which have the argument's type in both directions. These are for
// devices with no instruction. None relies on subnormal float32 numbers, which a device may flush.
//@ from_float16,general_from_float16
$function $type $self($argument_type half_bits) {
    const $unsigned bits = $to_unsigned(half_bits), size = (bits & 0x7FFFu) << 13;
    const $type large = $as_type($select(size < 0x0F800000u, size + 0x38000000u, size | 0x7F800000u));
    const $type value = $select(size < 0x800000u, $as_type(size + 0x38800000u) - 0x1p-14f, large);
    return $as_type($as_unsigned(value) | (bits & 0x8000u) << 16);
}

// Adding 0.5 rounds a small number to a multiple of the least subnormal half, and leaves that in the low bits.
//@ to_float16,general_to_float16
$function $argument_type $self($type a) {
    const $unsigned size = $as_unsigned(a) & 0x7FFFFFFFu, small = $as_unsigned($as_type(size) + 0.5f) - 0x3F000000u;
    const $unsigned normal = (size - 0x37FFF001u + (size >> 13 & 1u)) >> 13;
    const $unsigned beyond = $select(size > 0x7F800000u, $unsigned_splat(0x7E00), $unsigned_splat(0x7C00));
    const $unsigned rounded = $select(size < 0x38800000u, small, $select(size < 0x47800000u, normal, beyond));
    return $to_argument(rounded | ($as_unsigned(a) >> 16 & 0x8000u));
}

//@ from_bfloat16
$function $type $self($argument_type bits) { return $as_type($as_unsigned(bits) << 16); }

//@ to_bfloat16
$function $argument_type $self($type a) {
    const $unsigned bits = $as_unsigned(a);
    return $to_argument($select(a == a, bits + 0x7FFFu + (bits >> 16 & 1u), bits | 0x400000u) >> 16);
}

// A double goes straight to the nearest half, since by way of float32 it would be rounded twice. The sum drops all the
// digits below the half's last.
//@ nearest_float16 float64
$function $type $self($type a) { return ${nearest_half}(a, 0x1p42, 0x1p-14, 0x1p16); }

//@ nearest_bfloat16 float64
$function $type $self($type a) { return ${nearest_half}(a, 0x1p45, 0x1p-126, 0x1p128); }

//@ nearest_half
$function $type $self($type a, double dropped, double least_normal, double beyond) {
    const $type size = ${min}($splat(beyond), ${fabs}(a));
    const $type rounder = ${max}(${leading_power}(size), $splat(least_normal)) * dropped, rounded = (size + rounder) - rounder;
    return ${copysign}($select(rounded == $splat(beyond), rounded * 0x1p1023, rounded), a);
}

// The greatest power of two that a positive, normal number reaches.
//@ leading_power float64
$function $type $self($type a) { return $as_type($as_unsigned(a) & $unsigned_splat(0x7FF0000000000000)); }

// Atomics that a device lacks are loops around `swap_bits`, which stores a value if the bits there are the expected
// ones. Comparing values instead would never finish for a NaN.
//@ atomic_add,looped_add
$function $type $self($space $type *at, $type value) {
    $type seen = ${peek}(at), expected;
    do { expected = seen; seen = ${swap_bits}(at, expected, expected + value); } while (!${same_bits}(seen, expected));
    return seen;
}

//@ atomic_min,looped_min
$function $type $self($space $type *at, $type value) {
    for ($type seen = ${peek}(at);;) {
        const $type expected = seen;
        if (!(value < expected) || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

//@ atomic_max,looped_max
$function $type $self($space $type *at, $type value) {
    for ($type seen = ${peek}(at);;) {
        const $type expected = seen;
        if (!(value > expected) || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

//@ atomic_cas integer
$function $type $self($space $type *at, $type value, $type wanted) { return ${swap_bits}(at, wanted, value); }

//@ atomic_swap
$function $type $self($space $type *at, $type value, $type wanted) { return ${swap_bits}(at, wanted, value); }

// Floats are compared as Lua compares them: -0 equals 0, and NaN equals nothing.
//@ atomic_cas float
$function $type $self($space $type *at, $type value, $type wanted) {
    for ($type seen = ${peek}(at);;) {
        const $type expected = seen;
        if (expected != wanted || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

// No device has atomics on 8 or 16 bits, so these swap the word that holds them. All are little-endian.
//@ narrow_update
$function $type $self($space $type *at, int value, int way) {
    const int shift = 8 * (int)((size_t)at & 3);
    const unsigned mask = ((1u << 8 * sizeof($type)) - 1) << shift;
    $space unsigned *word = ($space unsigned *)(($space char *)at - shift / 8);
    for (unsigned seen = 0;;) {
        const unsigned expected = seen;
        const $type old = ($type)(expected >> shift);
        const unsigned next = way == 0 ? (unsigned)old + (unsigned)value : (value < old) == (way < 0) ? value : old;
        seen = ${swap_word}(word, expected, (expected & ~mask) | ((next << shift) & mask));
        if (seen == expected) return old;
    }
}

//@ narrow_add
$function $type $self($space $type *at, int value) { return ${narrow_update}(at, value, 0); }

//@ narrow_min
$function $type $self($space $type *at, int value) { return ${narrow_update}(at, value, -1); }

//@ narrow_max
$function $type $self($space $type *at, int value) { return ${narrow_update}(at, value, 1); }

// The check for races. A record's first word is a stamp times 16, plus 8 once others have used the cell too, plus how:
// a Use of compiler/race/model.h, or 6 for ways that do not commute. Its second word is the stamp of one of those
// others. Stamps below `base` are of earlier launches or phases, and `group` in a row count as one user. It gives the
// stamp of a user whom this one races with, or 0.
//@ atomic_record,plain_record
$function $type $self($space $type *at, $type stamp, int use, $type base, $type group) {
    for ($type seen = ${glance}(at);;) {
        const $type expected = seen, owner = ($type)(($unsigned)seen >> 4);
        const int how = (int)(seen & 7);
        const bool is_own = (owner - base) / group == (stamp - base) / group;
        const bool commutes = how == use || (how >= 2 && how <= 5 && use >= 2 && (how == 5 || use == 5));
        $type next = ($type)(($unsigned)stamp << 4) | use;
        if (owner >= base) {
            if (!commutes && !is_own) return owner;
            if (!commutes && (seen & 8)) return ${atomic_add}(at + 1, 0);
            next = (seen & ~7) | (!commutes ? 6 : how < use ? how : use) | (is_own ? 0 : 8);
            if (next == seen) return 0;
            if (!is_own) ${atomic_exchange}(at + 1, stamp);
        }
        seen = ${swap_bits}(at, expected, next);
        if (seen == expected) return 0;
    }
}

// A read that may be out of date. A CPU's is atomic by itself, and leaves the cache line to be shared.
//@ glance
#if defined(__x86_64__) || defined(__aarch64__)
$function $type $self($space $type *at) { return *(volatile $space $type *)at; }
#else
$function $type $self($space $type *at) { return ${peek}(at); }
#endif

// Where a block's threads run in turn, nothing else can touch its shared memory.
//@ plain_add integer
$function $type $self($space $type *at, $type value) { const $type old = *at; *at = ($type)(($unsigned)old + ($unsigned)value); return old; }

//@ plain_add
$function $type $self($space $type *at, $type value) { const $type old = *at; *at = old + value; return old; }

//@ plain_min
$function $type $self($space $type *at, $type value) { const $type old = *at; *at = value < old ? value : old; return old; }

//@ plain_max
$function $type $self($space $type *at, $type value) { const $type old = *at; *at = value > old ? value : old; return old; }

//@ plain_exchange
$function $type $self($space $type *at, $type value) { const $type old = *at; *at = value; return old; }

//@ plain_swap
$function $type $self($space $type *at, $type value, $type wanted) { const $type old = *at; *at = ${same_bits}(old, wanted) ? value : old; return old; }

//@ plain_cas
$function $type $self($space $type *at, $type value, $type wanted) { const $type old = *at; *at = old == wanted ? value : old; return old; }

// Steps of an array expression. An OpenCL kernel that has any forbids contraction.
//@ rounded_add float32
$function $type $self($type a, $type b) { return a + b; }

//@ rounded_subtract float32
$function $type $self($type a, $type b) { return a - b; }

//@ rounded_multiply float32
$function $type $self($type a, $type b) { return a * b; }
