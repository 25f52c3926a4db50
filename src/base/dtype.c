#include "base/dtype.h"

#include <math.h>

enum { KIND_FLOAT, KIND_HALF, KIND_INTEGER, KIND_BOOL };

const DTypeInfo dtype_table[DTYPE_COUNT] = {
#define DTYPE(constant, text, kind, type, least, greatest, computed, in_opencl, in_cuda) \
    {.name = (text),                                                                     \
     .opencl = (in_opencl),                                                              \
     .cuda = (in_cuda),                                                                  \
     .size = sizeof(type),                                                               \
     .is_float = KIND_##kind == KIND_FLOAT || KIND_##kind == KIND_HALF,                  \
     .is_half = KIND_##kind == KIND_HALF,                                                \
     .is_integer = KIND_##kind == KIND_INTEGER,                                          \
     .min = (least),                                                                     \
     .max = (greatest)},
#include "base/dtypes.def"
};

DType dtype_from_name(const char *name) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (strcmp(dtype_table[dtype].name, name) == 0)
            return (DType)dtype;
    }
    return DTYPE_NONE;
}

/* The halves are converted with integers, so the thread's rounding mode has no say. */

static int fraction_bits(DType half) {
    return half == DTYPE_FLOAT16 ? 10 : 7;
}

static int exponent_bias(DType half) {
    return (1 << (14 - fraction_bits(half))) - 1;
}

uint16_t half_infinity(DType half) {
    return (uint16_t)(0x7FFF >> fraction_bits(half) << fraction_bits(half));
}

double half_as_double(DType half, uint16_t bits) {
    const int size = bits & 0x7FFF, fraction = fraction_bits(half);
    double value = size == half_infinity(half) ? INFINITY : NAN;
    if (size < 1 << fraction) {
        value = ldexp(size, 1 - exponent_bias(half) - fraction);
    } else if (size < half_infinity(half)) {
        const uint64_t wide =
            ((uint64_t)size << (52 - fraction)) + ((uint64_t)(1023 - exponent_bias(half)) << 52);
        memcpy(&value, &wide, sizeof value);
    }
    return bits & 0x8000 ? -value : value;
}

/* Of digits * 2^(exponent - 63), where the highest of the digits is set. A carry out of the fraction raises
 * the exponent. */
static uint16_t rounded_size(DType half, uint64_t digits, int exponent) {
    const int biased = exponent + exponent_bias(half), fraction = fraction_bits(half);
    const int dropped = 63 - fraction + (biased < 1 ? 1 - biased : 0);
    if (dropped > 64)
        return 0;
    const uint64_t kept = digits >> 1 >> (dropped - 1), rest = digits << (64 - dropped),
                   tie = UINT64_C(1) << 63;
    const uint64_t size = ((uint64_t)(biased < 1 ? 0 : biased - 1) << fraction) + kept +
                          (rest > tie || (rest == tie && kept & 1));
    return size < half_infinity(half) ? (uint16_t)size : half_infinity(half);
}

uint16_t half_from_double(DType half, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return (uint16_t)(half_infinity(half) | 1 << (fraction_bits(half) - 1));
    return (uint16_t)((bits >> 48 & 0x8000) |
                      rounded_size(half, bits << 11 | UINT64_C(1) << 63, (int)(bits >> 52 & 0x7FF) - 1023));
}

uint16_t half_from_integer(DType half, int64_t value) {
    if (value > -(INT64_C(1) << 53) && value < INT64_C(1) << 53)
        return half_from_double(half, (double)value);
    uint64_t digits = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    int exponent = 63;
    for (; digits >> 63 == 0; exponent--)
        digits <<= 1;
    return (uint16_t)((value < 0 ? 0x8000 : 0) | rounded_size(half, digits, exponent));
}

bool dtype_write_half(DType half, void *elements, size_t at, double value) {
    const uint16_t bits = half_from_double(half, value);
    memcpy((char *)elements + at * sizeof bits, &bits, sizeof bits);
    return (bits & 0x7FFF) != half_infinity(half) || isinf(value);
}
