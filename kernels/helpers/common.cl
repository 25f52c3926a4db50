Templates of the helper functions in generated source, for every language, scalar or vector. A helper is looked
up in cpu_math.cl if it is for a CPU device, in lanes.cl if it is for vectors, then in the language's own
prelude, then here. An operation with no helper is C's operator, or the device's function of that name.

A template starts with "@ names", or "@ names type" where type is a dtype, "integer" or "float", and ends at a
blank line. Names have commas between them. Text between templates is ignored. In a template:

    $F  qualifiers of a function     $H  its name                 $G  qualifier of the memory that it works on
    $T  the result's type            $S  its element type         $U  its unsigned type
    $A  the argument's type          $E  its element type         $N  the number of lanes
    $u(x), $s(x)  the bits of x as $U, as $T                      $c(x)  x converted to $T
    $L  the power of two just above an integer $T; else 2^63
    $M  a power of two below which a quotient in a float $T is good to a quarter
    $?(x), $!(x)  whether a comparison holds in all lanes, in any
    $Z  the last lane
    $<a|b>  a if $T has up to four bytes, else b
    $f  the name that was asked for, without "driver_"
    ${name}  another helper, for the same types
    $[ text $]  the text for each lane, with commas between, and # standing for the lane
    $| text $]  the same with | between

The layout of base/failure.h.

@ failure
typedef struct {
    int launch, message;
    $T element, values[3];
} lua_failure;
typedef struct {
    lua_failure first;
    unsigned char stops[1025];
} lua_failures;

Signed overflow is undefined in C, and wraps in Lua.

@ add integer
$F $T $H($T a, $T b) { return $s($u(a) + $u(b)); }

@ subtract integer
$F $T $H($T a, $T b) { return $s($u(a) - $u(b)); }

@ multiply integer
$F $T $H($T a, $T b) { return $s($u(a) * $u(b)); }

@ negate integer
$F $T $H($T a) { return $s(-$u(a)); }

@ abs integer
$F $T $H($T a) { return a < ($T)(0) ? $s(-$u(a)) : a; }

@ abs float
$F $T $H($T a) { return fabs(a); }

@ min
$F $T $H($T a, $T b) { return a < b ? a : b; }

@ max
$F $T $H($T a, $T b) { return a > b ? a : b; }

@ below
$F bool $H($T a, $T b) { return $u(a) < $u(b); }

@ shift_left
$F $T $H($T a, $T count) { return $s($u(a) << $u(count)); }

@ shift_right
$F $T $H($T a, $T count) { return $s($u(a) >> $u(count)); }

No division may trap, even for operands that a check or a mask has ruled out.

@ floor_divide,general_floor_divide
$F $T $H($T a, $T b) {
    const $T divisor = ((b == ($T)(0)) | (b == ($T)(-1))) ? ($T)(1) : b;
    const $T quotient = a / divisor;
    const $T floored = ((quotient * divisor != a) & ((a ^ divisor) < ($T)(0))) ? $s($u(quotient) - ($U)(1)) : quotient;
    return b == ($T)(-1) ? $s(-$u(a)) : floored;
}

@ modulo
$F $T $H($T a, $T b) {
    const $T divisor = ((b == ($T)(0)) | (b == ($T)(-1))) ? ($T)(1) : b;
    const $T rest = a % divisor;
    return ((rest != ($T)(0)) & ((rest ^ divisor) < ($T)(0))) ? $s($u(rest) + $u(divisor)) : rest;
}

@ quotient,general_quotient
$F $T $H($T a, $T b) { return $s($u(a) / $u(b == ($T)(0) ? ($T)(1) : b)); }

@ remainder
$F $T $H($T a, $T b) { return $s($u(a) % $u(b == ($T)(0) ? ($T)(1) : b)); }

@ truncate
$F $T $H($A a) { return $c(((a >= ($A)(-$L)) & (a < ($A)($L))) ? a : ($A)(0)); }

Devices compute fmod bit by bit. While the quotient is moderate, it is off by at most one, and a fused multiply and
add gives the exact remainder.

@ fmod
$F $T $H($T a, $T b) {
    const $T size = fabs(b);
    const $T quotient = floor(fabs(a) / size);
    if (!$?((quotient < ($T)($M)) & (size < ($T)($L)) & (size * ($T)($L) > ($T)(1)))) return ${general_fmod}(a, b);
    $T rest = fma(-quotient, size, fabs(a));
    rest = rest < ($T)(0) ? rest + size : rest;
    return copysign(rest < size ? rest : fma(-(quotient + ($T)(1)), size, fabs(a)), a);
}

@ general_fmod
$F $T $H($T a, $T b) { return fmod(a, b); }

@ driver_sin,driver_cos
$F $T $H($T a) { return $f(a); }

@ driver_pow
$F $T $H($T a, $T b) { return pow(a, b); }

@ polynomial
$F $T $H($T x, const $S *terms, int count) {
    $T sum = terms[0];
    _Pragma("unroll") for (int i = 1; i < count; i++) sum = fma(sum, x, ($T)(terms[i]));
    return sum;
}

Adds n * log(2) in two parts. The first is so short that its product with an exponent is exact.

@ plus_high_log2
$F $T $H($T x, $T n) { return fma(n, ($T)($<0x1.62e4p-1f|0x1.62e42fefa38p-1>), x); }

@ plus_low_log2
$F $T $H($T x, $T n) { return fma(n, ($T)($<0x1.7f7d1cp-20f|0x1.ef35793c7673p-45>), x); }

(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, of s^2.

@ atanh_rest
$F $T $H($T z) {
    const $S terms[] = {$<0x1.d80f9ep-3f, 0x1.247a18p-2f, 0x1.9999a4p-2f|
        0x1.e047e001993cbp-4, 0x1.df7a598f77bc4p-4, 0x1.1118d38b0f57bp-3, 0x1.3b13959b359a4p-3,
        0x1.745d177b19a81p-3, 0x1.c71c71c6ea0c3p-3, 0x1.2492492492523p-2, 0x1.999999999999ap-2>};
    return ${polynomial}(z, terms, $<3|8>);
}

A logarithm to a dozen more bits than the type has. Values are pairs, and each `_low` is what rounding took from its
partner.

@ long_log
$F __attribute__((always_inline)) $T $H($T a, $T *result_low) {
    $T exponent;
    const $T m = ${split}(a, &exponent), f = m - 1, d = m + 1, d_low = m - (d - 1), inverse = 1 / d;
    const $T s = f * inverse, s_low = fma(-s, d_low, fma(-s, d, f)) * inverse, twice = s + s;
    const $T z = s * s, z_low = fma(twice, s_low, fma(s, s, -z));
    const $T cube = z * s, cube_low = fma(z, s_low, fma(z_low, s, fma(z, s, -cube)));
    const $T factor = $<0x1.555556p-1f|0x1.5555555555555p-1>, factor_low = $<-0x1.555556p-26f|0x1.5555555555555p-55>;
    const $T term = cube * factor, rest = fma(z, ${atanh_rest}(z), factor_low);
    const $T term_low = fma(cube, rest, fma(cube_low, factor, fma(cube, factor, -term)));
    const $T whole = ${plus_high_log2}(($T)(0), exponent), first = whole + twice, second = first + term;
    const $T lost = ((whole - first) + twice) + ((first - second) + term);
    const $T low = ${plus_low_log2}(lost + (term_low + (s_low + s_low)), exponent), result = second + low;
    *result_low = (second - result) + low;
    return result;
}

Logarithms that round as the host's do, so that a quotient of two is whole wherever the host's is.

@ rounded_log
$F $T $H($T a) {
    $T low;
    const $T high = ${long_log}(a, &low);
    return ((a >= ($T)(0x1p-1022)) & (a <= ($T)(0x1.fffffffffffffp1023))) ? high : log(a);
}

@ rounded_log2
$F $T $H($T a) {
    $T low;
    const $T high = ${long_log}(a, &low), factor = 0x1.71547652b82fep+0, factor_low = 0x1.777d0ffda0d24p-56;
    const $T result = fma(high, factor, fma(low, factor, high * factor_low));
    return ((a >= ($T)(0x1p-1022)) & (a <= ($T)(0x1.fffffffffffffp1023))) ? result : log2(a);
}

The finalizer of SplitMix64.

@ mix
$F $T $H($T a) {
    $U bits = $u(a);
    bits = (bits ^ (bits >> 30)) * ($U)(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * ($U)(0x94D049BB133111EB);
    return $s(bits ^ (bits >> 31));
}

@ frexp_fraction
$F $T $H($T a) {
    int exponent;
    return frexp(a, &exponent);
}

@ frexp_exponent
$F $T $H($T a) {
    int exponent = 0;
    frexp(a, &exponent);
    return isfinite(a) ? ($T)(exponent) : ($T)(0);
}

@ ldexp
$F $T $H($T a, $T exponent) { return ldexp(a, (int)(fmin(fmax(exponent, ($T)(-9999)), ($T)(9999)))); }

Atomics that a device lacks are loops around `swap_bits`, which stores a value if the bits there are the expected
ones. Comparing values instead would never finish for a NaN.

@ atomic_add,looped_add
$F $T $H($G$T *at, $T value) {
    $T seen = ${peek}(at), expected;
    do { expected = seen; seen = ${swap_bits}(at, expected, expected + value); } while (!${same_bits}(seen, expected));
    return seen;
}

@ atomic_min
$F $T $H($G$T *at, $T value) {
    for ($T seen = ${peek}(at);;) {
        const $T expected = seen;
        if (!(value < expected) || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

@ atomic_max
$F $T $H($G$T *at, $T value) {
    for ($T seen = ${peek}(at);;) {
        const $T expected = seen;
        if (!(value > expected) || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

@ atomic_cas integer
$F $T $H($G$T *at, $T value, $T wanted) { return ${swap_bits}(at, wanted, value); }

@ atomic_swap
$F $T $H($G$T *at, $T value, $T wanted) { return ${swap_bits}(at, wanted, value); }

Floats are compared as Lua compares them: -0 equals 0, and NaN equals nothing.

@ atomic_cas float
$F $T $H($G$T *at, $T value, $T wanted) {
    for ($T seen = ${peek}(at);;) {
        const $T expected = seen;
        if (expected != wanted || ${same_bits}(seen = ${swap_bits}(at, expected, value), expected)) return expected;
    }
}

No device has atomics on 8 or 16 bits, so these swap the word that holds them. All are little-endian.

@ narrow_update
$F $T $H($G$T *at, int value, int way) {
    const int shift = 8 * (int)((size_t)at & 3);
    const unsigned mask = ((1u << 8 * sizeof($T)) - 1) << shift;
    $Gunsigned *word = ($Gunsigned *)(($Gchar *)at - shift / 8);
    for (unsigned seen = 0;;) {
        const unsigned expected = seen;
        const $T old = ($T)(expected >> shift);
        const unsigned next = way == 0 ? (unsigned)old + (unsigned)value : (value < old) == (way < 0) ? value : old;
        seen = ${swap_word}(word, expected, (expected & ~mask) | ((next << shift) & mask));
        if (seen == expected) return old;
    }
}

@ narrow_add
$F $T $H($G$T *at, int value) { return ${narrow_update}(at, value, 0); }

@ narrow_min
$F $T $H($G$T *at, int value) { return ${narrow_update}(at, value, -1); }

@ narrow_max
$F $T $H($G$T *at, int value) { return ${narrow_update}(at, value, 1); }

The check for races. A record's first word is a stamp times 16, plus 8 once others have used the cell too, plus how: a
Use of race/model.h, or 6 for ways that do not commute. Its second word is the stamp of one of those others. Stamps below
`base` are of earlier launches or phases, and `group` in a row count as one user. It gives the stamp of a user whom this
one races with, or 0.

@ atomic_record,plain_record
$F $T $H($G$T *at, $T stamp, int use, $T base, $T group) {
    for ($T seen = ${glance}(at);;) {
        const $T expected = seen, owner = ($T)(($U)seen >> 4);
        const int how = (int)(seen & 7);
        const bool is_own = (owner - base) / group == (stamp - base) / group;
        const bool commutes = how == use || (how >= 2 && how <= 5 && use >= 2 && (how == 5 || use == 5));
        $T next = ($T)(($U)stamp << 4) | use;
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

A read that may be out of date. A CPU's is atomic by itself, and leaves the cache line to be shared.

@ glance
#if defined(__x86_64__) || defined(__aarch64__)
$F $T $H($G$T *at) { return *(volatile $G$T *)at; }
#else
$F $T $H($G$T *at) { return ${peek}(at); }
#endif

Where a block's threads run in turn, nothing else can touch its shared memory.

@ plain_add integer
$F $T $H($G$T *at, $T value) { const $T old = *at; *at = ($T)(($U)old + ($U)value); return old; }

@ plain_add
$F $T $H($G$T *at, $T value) { const $T old = *at; *at = old + value; return old; }

@ plain_min
$F $T $H($G$T *at, $T value) { const $T old = *at; *at = value < old ? value : old; return old; }

@ plain_max
$F $T $H($G$T *at, $T value) { const $T old = *at; *at = value > old ? value : old; return old; }

@ plain_exchange
$F $T $H($G$T *at, $T value) { const $T old = *at; *at = value; return old; }

@ plain_swap
$F $T $H($G$T *at, $T value, $T wanted) { const $T old = *at; *at = ${same_bits}(old, wanted) ? value : old; return old; }

@ plain_cas
$F $T $H($G$T *at, $T value, $T wanted) { const $T old = *at; *at = old == wanted ? value : old; return old; }

Steps of an array expression. An OpenCL kernel that has any forbids contraction.

@ rounded_add float32
$F $T $H($T a, $T b) { return a + b; }

@ rounded_subtract float32
$F $T $H($T a, $T b) { return a - b; }

@ rounded_multiply float32
$F $T $H($T a, $T b) { return a * b; }
