#include "abi/conversion.h"

#include "base/number.h"
#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* The most significant digits that a double has. */
enum { EXACT_DIGITS = 767 };

static const char *read_two_digits(const char *text, uint8_t *number) {
    for (int i = 0; i < 2 && *text >= '0' && *text <= '9'; i++)
        *number = (uint8_t)(*number * 10 + (*text++ - '0'));
    return text;
}

const char *conversion_parse(const char *text, Conversion *conversion) {
    /* The hosts round "%.1a" differently, so that has no precision here. */
    static const struct {
        const char *letters, *flags;
        bool takes_precision;
    } forms[] = {{"eEfgG", "-+ #0", true}, {"aA", "-+ #0", false}, {"di", "-+ 0", true}, {"u", "-0", true},
                 {"oxX", "-#0", true},     {"s", "-", true},       {"c", "-", false}};
    *conversion = (Conversion){.letter = *text};
    if (*text == 'q')
        return text + 1;
    const size_t flag_count = strspn(text, "-+ #0");
    if (flag_count >= sizeof conversion->flags)
        return NULL;
    memcpy(conversion->flags, text, flag_count);
    text = read_two_digits(text + flag_count, &conversion->width);
    conversion->has_precision = *text == '.';
    if (conversion->has_precision)
        text = read_two_digits(text + 1, &conversion->precision);
    conversion->letter = *text;
    for (size_t i = 0; i < sizeof forms / sizeof *forms && *text; i++) {
        if (strchr(forms[i].letters, *text) && strspn(conversion->flags, forms[i].flags) == flag_count &&
            (forms[i].takes_precision || !conversion->has_precision))
            return text + 1;
    }
    return NULL;
}

#define APPEND(text, ...) \
    (string_append((text).bytes, sizeof(text).bytes, __VA_ARGS__), (text).size = strlen((text).bytes))

Converted conversion_spelling(Conversion conversion) {
    Converted text = {0};
    APPEND(text, "%%%s%.0d", conversion.flags, conversion.width);
    if (conversion.has_precision)
        APPEND(text, ".%d", conversion.precision);
    APPEND(text, "%c", conversion.letter);
    return text;
}

static bool has_flag(Conversion conversion, char flag) {
    return strchr(conversion.flags, flag) != NULL;
}

static void insert(Converted *text, size_t at, char filler, size_t count) {
    memmove(text->bytes + at + count, text->bytes + at, text->size - at + 1);
    memset(text->bytes + at, filler, count);
    text->size += count;
}

/* Adds the sign and the padding that the flags ask for, and the letter's case. */
static Converted finished(Converted text, Conversion conversion, bool may_have_zeros) {
    if (text.bytes[0] != '-' && (has_flag(conversion, '+') || has_flag(conversion, ' ')))
        insert(&text, 0, has_flag(conversion, '+') ? '+' : ' ', 1);
    const size_t missing = text.size < conversion.width ? conversion.width - text.size : 0;
    const size_t sign = strspn(text.bytes, "+- ");
    if (has_flag(conversion, '-'))
        insert(&text, text.size, ' ', missing);
    else if (has_flag(conversion, '0') && may_have_zeros)
        insert(&text, strncmp(text.bytes + sign, "0x", 2) == 0 ? sign + 2 : sign, '0', missing);
    else
        insert(&text, 0, ' ', missing);
    for (char *at = text.bytes; conversion.letter <= 'Z' && *at; at++)
        *at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
    return text;
}

static Converted integer_text(Conversion conversion, int64_t integer) {
    const int precision = conversion.has_precision ? conversion.precision : 1;
    const bool is_marked = has_flag(conversion, '#');
    const uint64_t bits = (uint64_t)integer;
    Converted text = {0};
    switch (conversion.letter) {
    case 'c': text = (Converted){.bytes = {(char)integer}, .size = 1}; break;
    case 'u': APPEND(text, "%.*" PRIu64, precision, bits); break;
    case 'o': APPEND(text, is_marked ? "%#.*" PRIo64 : "%.*" PRIo64, precision, bits); break;
    case 'x':
    case 'X': APPEND(text, is_marked ? "%#.*" PRIx64 : "%.*" PRIx64, precision, bits); break;
    default: APPEND(text, "%.*" PRId64, precision, integer);
    }
    return finished(text, conversion, !conversion.has_precision);
}

/* If the number lies exactly between the two that could be written, and the smaller is even, gives how many
 * significant digits are kept. Otherwise it gives -1. */
static long digits_of_even_tie(char letter, int precision, double number) {
    char exact[EXACT_DIGITS + 32];
    (void)snprintf(exact, sizeof exact, "%.*e", EXACT_DIGITS, fabs(number));
    const char *exponent = strchr(exact, 'e'), *fraction = exponent - EXACT_DIGITS;
    long kept = precision + 1;
    if (letter == 'f')
        kept += strtol(exponent + 1, NULL, 10);
    else if (letter == 'g' && precision > 0)
        kept--;
    if (kept < 0 || kept > EXACT_DIGITS)
        return -1;
    const bool is_tie = (kept == 0 ? exact[0] : fraction[kept - 1]) == '5' &&
                        fraction[kept + (long)strspn(fraction + kept, "0")] == 'e';
    return is_tie && (kept == 0 || (kept == 1 ? exact[0] : fraction[kept - 2]) % 2 == 0) ? kept : -1;
}

static void raise_last_digit(char *text) {
    char *last = text + strcspn(text, "e") - 1;
    while (!strchr(DIGITS, *last))
        last--;
    ++*last;
}

/* A locale's decimal point may be several bytes long. */
static void use_plain_point(Converted *text) {
    static const char others[] = "+-" DIGITS "abcdefinpx";
    char *point = text->bytes + strspn(text->bytes, others);
    if (*point == '\0')
        return;
    const char *rest = point + strcspn(point, others);
    *point = '.';
    memmove(point + 1, rest, strlen(rest) + 1);
    text->size = strlen(text->bytes);
}

static Converted float_text(Conversion conversion, double number, Notation notation) {
    const int precision = conversion.has_precision ? conversion.precision : 6;
    const char letter = (char)(conversion.letter | ('a' - 'A'));
    const bool is_marked = has_flag(conversion, '#');
    Converted text = {0};
    if (notation == NOTATION_LUAJIT && isnan(number)) {
        for (char *sign; (sign = strchr(conversion.flags, '+')) != NULL;)
            *sign = '#';
        return finished((Converted){.bytes = "nan", .size = strlen("nan")}, conversion, false);
    }
    /* LuaJIT rounds a tie away from zero, and C to an even digit. Not every C library heeds the rounding
     * mode. The next double settles a short tie, for which `%g` might drop the last digit. */
    const long tie = notation == NOTATION_LUAJIT && isfinite(number) && letter != 'a'
                         ? digits_of_even_tie(letter, precision, number)
                         : -1;
    if (tie >= 0 && tie <= DBL_DIG)
        number = nextafter(number, 2 * number);
    switch (letter) {
    case 'a': APPEND(text, is_marked ? "%#a" : "%a", number); break;
    case 'e': APPEND(text, is_marked ? "%#.*e" : "%.*e", precision, number); break;
    case 'f': APPEND(text, is_marked ? "%#.*f" : "%.*f", precision, number); break;
    default: APPEND(text, is_marked ? "%#.*g" : "%.*g", precision, number);
    }
    if (tie > DBL_DIG)
        raise_last_digit(text.bytes);
    use_plain_point(&text);
    return finished(text, conversion, isfinite(number));
}

/* The significant digits that `tostring` gives a float. */
static uint8_t lua_digits(ShownNumber shown) {
    if (shown.notation != NOTATION_EXACT_INTEGER && shown.notation != NOTATION_EXACT_FLOAT)
        return 14;
    Converted text = {0};
    APPEND(text, "%.*g", DBL_DIG, shown.number);
    return strtod(text.bytes, NULL) == shown.number ? DBL_DIG : DBL_DECIMAL_DIG;
}

static Converted lua_text(ShownNumber shown) {
    if (shown.is_integer)
        return integer_text((Conversion){.letter = 'd'}, shown.integer);
    Converted text = {0};
    if (shown.is_float32 && isfinite(shown.number) && shown.number != floor(shown.number))
        APPEND(text, "%s", number_text(shown.number, true).text);
    else
        text = float_text((Conversion){.letter = 'g', .precision = lua_digits(shown), .has_precision = true},
                          shown.number, shown.notation);
    if (shown.notation != NOTATION_LUAJIT && strspn(text.bytes, "-" DIGITS) == text.size)
        APPEND(text, ".0");
    return text;
}

/* A Lua with integers writes a literal that reads back as the same number. */
static Converted quoted_text(ShownNumber shown) {
    Converted text = {0};
    if (shown.notation == NOTATION_LUAJIT)
        APPEND(text, "\"%s\"", lua_text(shown).bytes);
    else if (shown.is_integer)
        text = integer_text(shown.integer == INT64_MIN ? (Conversion){.letter = 'x', .flags = "#"}
                                                       : (Conversion){.letter = 'd'},
                            shown.integer);
    else if (isfinite(shown.number))
        text = float_text((Conversion){.letter = 'a'}, shown.number, shown.notation);
    else if (isnan(shown.number))
        APPEND(text, "(0/0)");
    else
        APPEND(text, "%s1e9999", shown.number < 0 ? "-" : "");
    return text;
}

/* Fills in both forms of the number, and makes `is_integer` say what Lua takes it for. */
static ShownNumber as_lua_sees(ShownNumber shown) {
    bool is_whole = shown.is_integer;
    if (shown.is_integer) {
        shown.number = (double)shown.integer;
    } else {
        const bool fits = shown.number >= -0x1p63 && shown.number < 0x1p63;
        shown.integer = fits ? (int64_t)shown.number : INT64_MIN;
        is_whole = fits && (double)shown.integer == shown.number;
    }
    shown.is_integer =
        is_whole && (shown.notation == NOTATION_INTEGER || shown.notation == NOTATION_EXACT_INTEGER);
    return shown;
}

static Converted shortest_text(ShownNumber shown) {
    if (shown.is_integer)
        return integer_text((Conversion){.letter = 'd'}, shown.integer);
    Converted text = {0};
    APPEND(text, "%s", number_text(shown.number, shown.is_float32).text);
    return text;
}

Converted conversion_apply(Conversion conversion, ShownNumber number) {
    if (number.notation == NOTATION_SHORTEST)
        return shortest_text(number);
    number = as_lua_sees(number);
    if (conversion.letter == 'q')
        return quoted_text(number);
    /* LuaJIT takes the upper half of the unsigned range too. */
    if (strchr("ouxX", conversion.letter) && number.notation == NOTATION_LUAJIT && number.number >= 0x1p63 &&
        number.number < 0x1p64)
        return integer_text(conversion, (int64_t)(uint64_t)number.number);
    if (strchr("cdiouxX", conversion.letter))
        return integer_text(conversion, number.integer);
    if (conversion.letter != 's')
        return float_text(conversion, number.number, number.notation);
    Converted text = lua_text(number);
    if (conversion.has_precision && conversion.precision < text.size)
        text.bytes[text.size = conversion.precision] = '\0';
    return finished(text, conversion, false);
}
