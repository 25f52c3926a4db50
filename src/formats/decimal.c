/* Numbers of everyday size take 128-bit integers, in which the arithmetic is exact. The rest go through the C
 * library, as digits and an exponent with no decimal mark for a locale to misread. */
#include "formats/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_POWER = 27,        /* of five, in 63 bits */
    DECIDING_DIGITS = 768, /* no midpoint between two doubles has more */
};

#define FOUR_POWERS(first) UINT64_C(first), UINT64_C(first) * 5, UINT64_C(first) * 25, UINT64_C(first) * 125
static const uint64_t powers_of_five[MAX_POWER + 1] = {
    FOUR_POWERS(1),
    FOUR_POWERS(625),
    FOUR_POWERS(390625),
    FOUR_POWERS(244140625),
    FOUR_POWERS(152587890625),
    FOUR_POWERS(95367431640625),
    FOUR_POWERS(59604644775390625),
};

static uint64_t power_of_ten(int exponent) {
    return powers_of_five[exponent] << exponent;
}

static double convert_with_library(const Decimal *decimal, bool is_float32) {
    char text[DECIDING_DIGITS + 32];
    int length = 0;
    int64_t exponent = decimal->exponent;
    if (decimal->is_cut) {
        /* Any digit but 0 past the deciding ones counts as a final 1. */
        for (const char *at = decimal->text; at < decimal->end && length <= DECIDING_DIGITS; at++) {
            bool may_be_zero = length > 0 && length < DECIDING_DIGITS;
            if (*at >= (may_be_zero ? '0' : '1') && *at <= '9')
                text[length++] = *at;
        }
        exponent -= length - DECIMAL_KEPT_DIGITS;
    } else {
        length = snprintf(text, sizeof text, "%" PRIu64, decimal->digits);
    }
    (void)snprintf(text + length, sizeof text - (size_t)length, "e%" PRId64, exponent);
    return is_float32 ? strtof(text, NULL) : strtod(text, NULL);
}

#if defined(__SIZEOF_INT128__)

__extension__ typedef unsigned __int128 Wide;

/* The quotient must fit. For C's operator, gcc calls a library, which on Windows would be a further DLL. */
static uint64_t divide(Wide dividend, uint64_t divisor) {
#ifdef __x86_64__
    uint64_t low = (uint64_t)dividend, high = (uint64_t)(dividend >> 64);
    __asm__("divq %2" : "+a"(low), "+d"(high) : "r"(divisor) : "cc");
    return low;
#else
    return (uint64_t)(dividend / divisor);
#endif
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Finds 62 or 63 leading bits, of which the last also stands for any that follow, so that the processor's
 * conversion rounds once and rightly. `digits` is not 0. */
static bool convert_quickly(uint64_t digits, int64_t exponent, bool is_float32, double *value) {
    if (exponent < -MAX_POWER || exponent > MAX_POWER)
        return false;
    uint64_t power = powers_of_five[exponent < 0 ? -exponent : exponent];
    int digits_shift = __builtin_clzll(digits), power_shift = __builtin_clzll(power), scale = (int)exponent;
    digits <<= digits_shift;
    power <<= power_shift;
    uint64_t bits = 0;
    if (exponent < 0) {
        Wide dividend = (Wide)digits << 62;
        bits = divide(dividend, power);
        bits |= (Wide)bits * power != dividend;
        scale += power_shift - digits_shift - 62;
    } else {
        Wide product = (Wide)digits * power;
        bits = (uint64_t)(product >> 65) | (product << 63 != 0);
        scale += 65 - power_shift - digits_shift;
    }
    *value = (is_float32 ? (float)(int64_t)bits : (double)(int64_t)bits) * power_of_two(scale);
    if (is_float32 && *value > FLT_MAX)
        *value = INFINITY;
    return true;
}

/* 18 or 19 leading digits of a positive value, rounded down. */
static bool find_digits_quickly(double value, Decimal *decimal) {
    int binary = 0;
    uint64_t bits = (uint64_t)(frexp(value, &binary) * 0x1p53);
    int scale = DBL_DECIMAL_DIG - (int)floor((binary - 1) * 0.30102999566398120);
    if (scale < 0 || scale > MAX_POWER)
        return false;
    Wide product = (Wide)bits * powers_of_five[scale];
    int shift = DBL_MANT_DIG - binary - scale;
    *decimal =
        (Decimal){.digits = (uint64_t)(shift < 0 ? product << -shift : product >> shift), .exponent = -scale};
    return true;
}

#else
#define convert_quickly(...) false
#define find_digits_quickly(...) false
#endif

double decimal_to_float(const Decimal *decimal, bool is_float32) {
    double value = 0, above = 0;
    if (decimal->digits != 0) {
        bool is_done = convert_quickly(decimal->digits, decimal->exponent, is_float32, &value);
        if (is_done && decimal->is_cut)
            is_done =
                convert_quickly(decimal->digits + 1, decimal->exponent, is_float32, &above) && above == value;
        if (!is_done)
            value = convert_with_library(decimal, is_float32);
    }
    return decimal->is_negative ? -value : value;
}

bool decimal_to_integer(const Decimal *decimal, int64_t *value) {
    uint64_t size = decimal->digits, most = (uint64_t)INT64_MAX + decimal->is_negative;
    if (size != 0 && decimal->exponent != 0) {
        if (decimal->exponent < -DECIMAL_KEPT_DIGITS || decimal->exponent > DECIMAL_KEPT_DIGITS)
            return false;
        uint64_t power = power_of_ten(abs((int)decimal->exponent));
        if (decimal->exponent < 0 ? size % power != 0 : size > most / power)
            return false;
        size = decimal->exponent < 0 ? size / power : size * power;
    }
    *value = (int64_t)(decimal->is_negative ? 0 - size : size);
    return size <= most && !decimal->is_cut;
}

/* The integer is beyond 64 bits. */
static bool has_digits_of(const Decimal *integer, double value) {
    char exact[DBL_MAX_10_EXP + 2];
    (void)snprintf(exact, sizeof exact, "%.0f", fabs(value));
    const char *next = exact;
    for (const char *at = integer->text; at < integer->end; at++) {
        if (*at >= (next == exact ? '1' : '0') && *at <= '9' && *at != *next++)
            return false;
    }
    return *next == '\0';
}

bool decimal_is_kept_when_large(const Decimal *integer, double value, bool is_float32) {
    int64_t whole = 0;
    if (decimal_to_integer(integer, &whole))
        return value < 0x1p63 && (int64_t)value == whole;
    /* A round number such as Avogadro's is printed again as it was written. */
    uint64_t leading = integer->digits;
    while (leading % 10 == 0)
        leading /= 10;
    return (!integer->is_cut && leading < power_of_ten(is_float32 ? FLT_DIG : DBL_DIG)) ||
           has_digits_of(integer, value);
}

/* The value is positive, and gets 18 or 19 digits. */
static Decimal find_digits(double value) {
    Decimal decimal = {0};
    if (find_digits_quickly(value, &decimal))
        return decimal;
    char text[DECIMAL_TEXT_SIZE + 16], *at = text;
    (void)snprintf(text, sizeof text, "%.*e", DECIMAL_KEPT_DIGITS - 1, value);
    for (; *at != 'e'; at++) {
        if (*at >= '0' && *at <= '9')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
    }
    decimal.exponent = strtol(at + 1, NULL, 10) - (DECIMAL_KEPT_DIGITS - 1);
    return decimal;
}

static Decimal shorten(double value, bool is_float32) {
    Decimal full = find_digits(value), rounded = {0};
    int length = DECIMAL_KEPT_DIGITS - (full.digits < power_of_ten(DECIMAL_KEPT_DIGITS - 1));
    int most = is_float32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int kept = is_float32 ? FLT_DIG : DBL_DIG; kept <= most; kept++) {
        uint64_t unit = power_of_ten(length - kept);
        rounded =
            (Decimal){.digits = (full.digits + unit / 2) / unit, .exponent = full.exponent + length - kept};
        if (kept < most && decimal_to_float(&rounded, is_float32) == value)
            break;
    }
    for (; rounded.digits % 10 == 0; rounded.exponent++)
        rounded.digits /= 10;
    return rounded;
}

static char *put(char *to, const char *from, int count) {
    memcpy(to, from, (size_t)count);
    return to + count;
}

size_t decimal_print_float(char text[DECIMAL_TEXT_SIZE], double value, bool is_float32, char mark) {
    static const char zeros[] = "0000000000000000";
    char digits[DECIMAL_TEXT_SIZE], *at = text;
    if (signbit(value) && !isnan(value))
        *at++ = '-';
    if (!isfinite(value))
        return (size_t)(put(at, isnan(value) ? "nan" : "inf", 3) - text);
    Decimal decimal = value == 0 ? (Decimal){0} : shorten(fabs(value), is_float32);
    int length = (int)decimal_print_integer(digits, (int64_t)decimal.digits),
        whole = length + (int)decimal.exponent;
    if (whole < -3 || whole > 16) {
        *at++ = digits[0];
        at = put(put(at, &mark, length > 1), digits + 1, length - 1);
        *at++ = 'e';
        at = put(at, digits, (int)decimal_print_integer(digits, whole - 1));
    } else if (whole <= 0) {
        at = put(put(put(put(at, zeros, 1), &mark, 1), zeros, -whole), digits, length);
    } else if (whole < length) {
        at = put(put(put(at, digits, whole), &mark, 1), digits + whole, length - whole);
    } else {
        at = put(put(put(put(at, digits, length), zeros, whole - length), &mark, 1), zeros, 1);
    }
    return (size_t)(at - text);
}

size_t decimal_print_integer(char text[DECIMAL_TEXT_SIZE], int64_t value) {
    char digits[DECIMAL_TEXT_SIZE], *end = digits + sizeof digits, *at = end;
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0)
        *--at = '-';
    return (size_t)(put(text, at, (int)(end - at)) - text);
}
