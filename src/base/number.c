#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A locale's decimal point may be several bytes long. */
static void use_plain_point(char *text) {
    char *point = text + strspn(text, "+-0123456789e");
    if (*point == '\0')
        return;
    const char *fraction = point + strcspn(point, "0123456789");
    *point = '.';
    memmove(point + 1, fraction, strlen(fraction) + 1);
}

NumberText number_text(double value, bool is_float32) {
    if (isnan(value))
        return (NumberText){"nan"};
    if (isinf(value))
        return value < 0 ? (NumberText){"-inf"} : (NumberText){"inf"};
    NumberText number;
    for (int digits = is_float32 ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if ((is_float32 ? strtof(number.text, NULL) : strtod(number.text, NULL)) == value)
            break;
    }
    use_plain_point(number.text);
    return number;
}

NumberText number_short_text(double value) {
    if (!isfinite(value))
        return number_text(value, false);
    NumberText number;
    (void)snprintf(number.text, sizeof number.text, "%.3g", value);
    use_plain_point(number.text);
    return number;
}
