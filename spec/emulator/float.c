/* PTX's floating-point operations.
 *
 * Those of 32 bits are computed in doubles. Rounding twice is harmless for a sum, product, quotient or root,
 * since a double has over twice the digits. */
#include "ptx/ptx.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

/* Every 32-bit operation gives this NaN, while those of 64 bits keep an operand's. */
enum { SINGLE_NAN = 0x7FFFFFFF };

double float16_value(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits & 0x8000 ? -size : size;
}

/* Only `cvt` has halves. */
static uint64_t half_bits(double value) {
    if (isnan(value))
        return 0x7FFF;
    const double size = fmin(fabs(value), 0x1p16);
    const int exponent = ilogb(fmax(size, 0x1p-14));
    const double digits = fabs(nearbyint(ldexp(copysign(size, value), 10 - exponent)));
    return (signbit(value) ? 0x8000 : 0) | (uint64_t)((exponent + 14) * 1024 + digits);
}

static double number(const Instruction *self, uint64_t bits, Type type) {
    if (type.bits == 16)
        return float16_value(bits);
    if (type.bits == 64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
    return self->flushes && fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static uint64_t bits_of(const Instruction *self, double value) {
    if (self->saturates)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (self->type.bits == 16)
        return half_bits(value);
    if (self->type.bits == 64) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    float single = (float)value;
    if (self->flushes && fabsf(single) < FLT_MIN)
        single = copysignf(0, single);
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return isnan(single) ? SINGLE_NAN : bits;
}

#define BIT_OPERATION(name, expression)                                                 \
    static uint64_t name(const Instruction *self, uint64_t a, uint64_t b, uint64_t c) { \
        (void)b, (void)c;                                                               \
        return (expression);                                                            \
    }
#define OPERATION(name, expression) BIT_OPERATION(name, bits_of(self, (expression)))

#define A number(self, a, self->type)
#define B number(self, b, self->type)
#define C number(self, c, self->type)
#define SIGN ((uint64_t)1 << (self->type.bits - 1))

static double fused(const Instruction *self, double a, double b, double c) {
    a = (self->variant & NEGATES_PRODUCT) ? -a : a;
    c = (self->variant & NEGATES_ADDEND) ? -c : c;
    return self->type.bits == 64 ? fma(a, b, c) : fmaf((float)a, (float)b, (float)c);
}

/* A NaN loses to a number, and -0 is less than 0. */
static double smaller(double a, double b) {
    return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

OPERATION(add, A + B)
OPERATION(subtract, A - B)
OPERATION(multiply, (A * B))
OPERATION(multiply_add, fused(self, A, B, C))
OPERATION(divide, A / B)
OPERATION(reciprocal, 1 / A)
OPERATION(root, sqrt(A))
OPERATION(minimum, smaller(A, B))
OPERATION(maximum, -smaller(-A, -B))
OPERATION(negate, -A)
OPERATION(absolute, fabs(A))
BIT_OPERATION(copy_sign, (a & SIGN) | (b & ~SIGN))
BIT_OPERATION(compare, (self->variant & (A < B ? LESS : A == B ? EQUAL : A > B ? GREATER : UNORDERED)) != 0)

/* An approximate instruction errs by this much ahead of its rounding, in a direction that its operand
 * decides. A GPU is exact at such operands as 0 and 1, so a result that is a float32 stays as it is. */
static double erring(uint64_t operand, double exact, double error) {
    if (isnan(exact) || (float)exact == exact)
        return exact;
    return operand * 0x9E3779B97F4A7C15U >> 63 ? exact + error : exact - error;
}

/* With its rounding, this is up to one and a half units in the last place, where NVIDIA allows two. */
static double erring_in_last_place(uint64_t operand, double exact) {
    return erring(operand, exact, exact * 0x1p-24);
}

/* Near 1, the bound is absolute. */
static double rough_logarithm(uint64_t operand, double exact) {
    return fabs(exact) < 1 ? erring(operand, exact, 0x1.8p-23) : erring_in_last_place(operand, exact);
}

/* The unit takes its angle in turns, as a float32, and so loses digits as that grows. */
static double rough_wave(uint64_t operand, double angle, double exact) {
    const double rough = erring(operand, exact, 0x1p-24 * fmax(fabs(angle), 5));
    return fabs(rough) > 1 ? copysign(1, rough) : rough;
}

OPERATION(fast_divide, fabs(B) > 0x1p126 ? A * copysign(0, B) : A / B)
OPERATION(power_of_two, erring_in_last_place(a, exp2(A)))
OPERATION(logarithm, rough_logarithm(a, log2(A)))
OPERATION(sine, rough_wave(a, A, sin(A)))
OPERATION(cosine, rough_wave(a, A, cos(A)))
OPERATION(hyperbolic_tangent, tanh(A))

/* With .ftz on doubles, these see only the upper half of their operand and give only an upper half. */
static uint64_t estimate(const Instruction *self, uint64_t bits, bool of_root) {
    const bool is_coarse = self->type.bits == 64 && self->flushes;
    const uint64_t kept = is_coarse ? UINT64_MAX << 32 : UINT64_MAX;
    double value = number(self, bits, self->type);
    if (!isnan(value))
        value = number(self, bits & kept, self->type);
    if (is_coarse && fabs(value) < DBL_MIN)
        value = copysign(0, value);
    value = 1 / (of_root ? sqrt(value) : value);
    if (is_coarse && fabs(value) < DBL_MIN)
        value = copysign(0, value);
    return bits_of(self, of_root && self->type.bits == 32 ? erring_in_last_place(bits, value) : value) & kept;
}

BIT_OPERATION(fast_reciprocal, estimate(self, a, false))
BIT_OPERATION(fast_reciprocal_root, estimate(self, a, true))

static unsigned class_of(const Instruction *self, double value) {
    const bool is_tiny = value != 0 && fabs(value) < (self->type.bits == 64 ? DBL_MIN : FLT_MIN);
    return isnan(value) ? IS_NAN : isinf(value) ? IS_INFINITE : is_tiny ? IS_SUBNORMAL : IS_NORMAL;
}

BIT_OPERATION(classify, (self->variant & class_of(self, A)) != 0)

static double whole(double value, int rounding) {
    switch (rounding) {
    case FE_TOWARDZERO: return trunc(value);
    case FE_DOWNWARD: return floor(value);
    case FE_UPWARD: return ceil(value);
    default: return nearbyint(value);
    }
}

static uint64_t to_integer(const Instruction *self, double value) {
    const Type type = self->type;
    if (isnan(value))
        return self->source.bits == 64 || type.bits == 64 ? extend(SIGN, type) : 0;
    const bool is_signed = type.family == 's';
    const double limit = is_signed ? (double)SIGN : 2 * (double)SIGN;
    if (value >= limit)
        return low_bits(UINT64_MAX, type.bits - is_signed);
    if (is_signed)
        return (uint64_t)(int64_t)fmax(value, -limit);
    return (uint64_t)fmax(value, 0);
}

/* A variant rounds to a whole number. */
static uint64_t converted(const Instruction *self, uint64_t bits) {
    if (self->source.family != 'f') {
        /* A long double holds every integer of 64 bits, so there is one rounding. */
        bits = extend(bits, self->source);
        const long double exact = self->source.family == 's' ? (long double)(int64_t)bits : (long double)bits;
        return bits_of(self, self->type.bits == 64 ? (double)exact : (float)exact);
    }
    double value = number(self, bits, self->source);
    if (self->variant)
        value = whole(value, self->rounding);
    return self->type.family == 'f' ? bits_of(self, value) : to_integer(self, value);
}

BIT_OPERATION(convert, converted(self, a))

const Operation FLOAT_OPERATIONS[] = {
    {"add", 2, add},
    {"sub", 2, subtract},
    {"mul", 2, multiply},
    {"fma", 3, multiply_add},
    {"mad", 3, multiply_add},
    {"div.approx", 2, fast_divide},
    {"div.full", 2, divide},
    {"div", 2, divide},
    {"rcp.approx", 1, fast_reciprocal},
    {"rcp", 1, reciprocal},
    {"sqrt.approx", 1, root},
    {"sqrt", 1, root},
    {"rsqrt.approx", 1, fast_reciprocal_root},
    {"ex2.approx", 1, power_of_two},
    {"lg2.approx", 1, logarithm},
    {"sin.approx", 1, sine},
    {"cos.approx", 1, cosine},
    {"tanh.approx", 1, hyperbolic_tangent},
    {"min", 2, minimum},
    {"max", 2, maximum},
    {"neg", 1, negate},
    {"abs", 1, absolute},
    {"copysign", 2, copy_sign},
    {"setp", 2, compare},
    {"testp", 1, classify},
    {"cvt", 1, convert},
    {NULL},
};
