/* Holds the reading and printing of numbers against the C library's. The input is taken both as text and as
 * the bits of a float. */
#include "formats/csv/value.h"
#include "harness.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static bool is_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void check_reading(const char *text) {
    CsvValue value;
    csv_value_read(&(CsvCell){text, (uint32_t)strlen(text)}, '.', &value);
    char *end = NULL;
    double expected = strtod(text, &end);
    bool is_number = end > text && *end == '\0';
    require((value.kind == CSV_NUMBER) == is_number, "the same texts are numbers");
    if (!is_number)
        return;
    require(is_same(decimal_to_float(&value.number, false), expected), "a float64 is the nearest");
    require(is_same(decimal_to_float(&value.number, true), strtof(text, NULL)), "a float32 is the nearest");
    int64_t whole = 0;
    bool is_whole = decimal_to_integer(&value.number, &whole);
    require(!is_whole || (double)whole == expected, "an integer has the float's value");
    if (value.is_integer) {
        errno = 0;
        long long integer = strtoll(text, NULL, 10);
        require(is_whole ? errno == 0 && whole == integer : errno == ERANGE, "an integer keeps its digits");
    }
}

static void check_printing(double value, bool is_float32) {
    char text[DECIMAL_TEXT_SIZE + 1];
    text[decimal_print_float(text, value, is_float32, '.')] = '\0';
    require(is_same(is_float32 ? strtof(text, NULL) : strtod(text, NULL), value), "a float reads back");
    if (isfinite(value))
        check_reading(text);
}

/* Exactly halfway between two floats, where the last digit of hundreds decides. */
static void check_midpoint(long double low, long double high, int digits) {
    char text[1024];
    if (!isfinite(low) || !isfinite(high))
        return;
    (void)snprintf(text, sizeof text, "%.*Le", digits, (low + high) / 2);
    check_reading(text);
    strchr(text, 'e')[-1] = '1';
    check_reading(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char alphabet[] = "0123456789.e-+00";
    stop_after_processor_time();
    char *text = calloc(size + 1, 1);
    require(text, "calloc");
    for (size_t at = 0; at < size; at++)
        text[at] = alphabet[data[at] % 16];
    check_reading(text);
    free(text);

    double wide = 0;
    float narrow = 0;
    if (size < sizeof wide + 1)
        return 0;
    memcpy(&wide, data, sizeof wide);
    memcpy(&narrow, data, sizeof narrow);
    check_printing(wide, false);
    check_printing(narrow, true);
    int digits = data[sizeof wide] < 192 ? data[sizeof wide] % 32 : data[sizeof wide] * 3 + 60;
    check_midpoint(wide, nextafter(wide, INFINITY), digits);
    check_midpoint(narrow, nextafterf(narrow, INFINITY), digits);
    return 0;
}
