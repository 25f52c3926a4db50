/* Decimal numbers to and from binary ones: exact, and whatever the locale. */
#ifndef LUA_GPU_FORMATS_DECIMAL_H
#define LUA_GPU_FORMATS_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DECIMAL_KEPT_DIGITS = 19, DECIMAL_TEXT_SIZE = 40 };

/* `digits` times ten to the `exponent`. */
typedef struct Decimal {
    uint64_t digits;
    int64_t exponent;
    bool is_negative;
    bool is_cut;            /* more than DECIMAL_KEPT_DIGITS were written, and the rest are not all zero */
    const char *text, *end; /* then: all the digits, among other characters, without the exponent */
} Decimal;

/* Gives the nearest value of that precision, which may be an infinity. */
double decimal_to_float(const Decimal *decimal, bool is_float32);
/* Gives false unless the number is whole and fits. */
bool decimal_to_integer(const Decimal *decimal, int64_t *value);

bool decimal_is_kept_when_large(const Decimal *integer, double value, bool is_float32);

/* Whether `value`, which decimal_to_float gave for an integer, still has all of its digits. */
static inline bool decimal_is_kept(const Decimal *integer, double value, bool is_float32) {
    const double exact = is_float32 ? 0x1p24 : 0x1p53;
    return (value < exact && value > -exact) || decimal_is_kept_when_large(integer, value, is_float32);
}

/* These give the length, and write no final zero. */

/* Prints few digits, but enough to read the same value back in its precision. The text never looks like an
 * integer. */
size_t decimal_print_float(char text[DECIMAL_TEXT_SIZE], double value, bool is_float32, char mark);
size_t decimal_print_integer(char text[DECIMAL_TEXT_SIZE], int64_t value);

#endif
