#include "formats/csv/value.h"

#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define MINUS_SIGN "\xE2\x88\x92"

enum { GROUP_DIGITS = 3 };

typedef struct Cursor {
    const char *at, *end;
} Cursor;

static bool take(Cursor *cursor, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(cursor->end - cursor->at) < size || memcmp(cursor->at, word, size) != 0)
        return false;
    cursor->at += size;
    return true;
}

static bool is_at_digit(const Cursor *cursor) {
    return cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
}

/* Gives whether it is a minus. */
static bool take_sign(Cursor *cursor) {
    return !is_at_digit(cursor) && !take(cursor, "+") && (take(cursor, "-") || take(cursor, MINUS_SIGN));
}

/* Appends digits to the number as if it were whole, and gives their count. */
static int64_t take_digits(Cursor *cursor, Decimal *number) {
    const uint64_t full = UINT64_C(1000000000000000000); /* the least with DECIMAL_KEPT_DIGITS */
    Cursor rest = *cursor;
    uint64_t digits = number->digits;
    for (; digits < full && is_at_digit(&rest); rest.at++)
        digits = digits * 10 + (uint64_t)(*rest.at - '0');
    for (; is_at_digit(&rest); rest.at++) {
        number->exponent++;
        number->is_cut |= *rest.at != '0';
    }
    number->digits = digits;
    int64_t count = rest.at - cursor->at;
    *cursor = rest;
    return count;
}

/* One that is beyond any number, however many digits its row has, stops growing. */
static bool take_exponent(Cursor *cursor, Decimal *number) {
    bool is_negative = take_sign(cursor), has_digits = is_at_digit(cursor);
    int64_t exponent = 0;
    for (; is_at_digit(cursor); cursor->at++)
        exponent = exponent > INT32_MAX ? exponent : exponent * 10 + (*cursor->at - '0');
    number->exponent += is_negative ? -exponent : exponent;
    return has_digits;
}

/* `separator` stands between the thousands, or is NULL. */
static bool read_number(Cursor cursor, char mark, const char *separator, CsvValue *value) {
    *value = (CsvValue){CSV_NUMBER, .is_integer = true};
    Decimal *number = &value->number;
    number->is_negative = take_sign(&cursor);
    number->text = cursor.at;
    int64_t whole = take_digits(&cursor, number), fraction = 0;
    bool may_be_group = whole > 0 && whole <= GROUP_DIGITS && *number->text != '0';
    while (separator && take(&cursor, separator)) {
        if (!may_be_group || take_digits(&cursor, number) != GROUP_DIGITS)
            return false;
    }
    if (cursor.at < cursor.end && (mark ? *cursor.at == mark : *cursor.at == '.' || *cursor.at == ',')) {
        value->mark = *cursor.at++;
        value->is_integer = false;
        fraction = take_digits(&cursor, number);
        number->exponent -= fraction;
        if (fraction == 0 && value->mark == ',')
            return false;
    }
    number->end = cursor.at;
    value->is_doubtful = !separator && may_be_group && fraction == GROUP_DIGITS && cursor.at == cursor.end;
    if (cursor.at < cursor.end) {
        const int letter = ascii_lower(*cursor.at++);
        /* Fortran's exponent needs a mark or a sign with it, since 1d6 is more often a label. */
        const bool is_fortran = letter == 'd' && (value->mark || !is_at_digit(&cursor));
        value->is_integer = false;
        if ((letter != 'e' && !is_fortran) || !take_exponent(&cursor, number))
            return false;
    }
    return whole + fraction > 0 && cursor.at == cursor.end;
}

static bool read_grouped_number(Cursor cursor, char mark, CsvValue *value) {
    static const struct {
        const char *text;
        char mark; /* the only one that goes with it, or 0 */
    } separators[] = {{",", '.'},       {".", ','},       {" "},           {"'"},
                      {NO_BREAK_SPACE}, {"\xE2\x80\xAF"}, {"\xE2\x80\x99"}};
    for (size_t i = 0; i < sizeof separators / sizeof separators[0]; i++) {
        char needed = separators[i].mark;
        if ((needed && mark && needed != mark) ||
            !read_number(cursor, mark ? mark : needed, separators[i].text, value))
            continue;
        if (needed && !value->mark) {
            value->mark = needed;
            value->is_doubtful = true; /* 192.168.100.200 */
        }
        return true;
    }
    return false;
}

static bool is_word(Cursor cursor, const char *word) {
    return csv_cell_matches(&(CsvCell){.text = cursor.at, .size = (uint32_t)(cursor.end - cursor.at)},
                            (String){word, strlen(word)});
}

static CsvValue read_word(Cursor cursor) {
    static const char *const missing[] = {"", "na", "n/a", "#n/a", "null", "none"};
    for (size_t i = 0; i < sizeof missing / sizeof missing[0]; i++) {
        if (is_word(cursor, missing[i]))
            return (CsvValue){CSV_MISSING};
    }
    if (is_word(cursor, "true") || is_word(cursor, "false"))
        return (CsvValue){.kind = CSV_NUMBER, .number = {is_word(cursor, "true")}};
    bool is_negative = take_sign(&cursor);
    if (is_word(cursor, "inf") || is_word(cursor, "infinity"))
        return (CsvValue){.kind = CSV_INFINITY, .number = {.is_negative = is_negative}};
    return (CsvValue){is_word(cursor, "nan") ? CSV_NAN : CSV_TEXT};
}

/* The scanner leaves the blanks inside quotes, and those that come with text from web pages. */
static Cursor trim(Cursor cursor) {
    while (take(&cursor, " ") || take(&cursor, NO_BREAK_SPACE))
        continue;
    for (;;) {
        if (cursor.end > cursor.at && cursor.end[-1] == ' ')
            cursor.end--;
        else if (cursor.end - cursor.at >= 2 && memcmp(cursor.end - 2, NO_BREAK_SPACE, 2) == 0)
            cursor.end -= 2;
        else
            return cursor;
    }
}

void csv_value_read(const CsvCell *cell, char mark, CsvValue *value) {
    Cursor cursor = {.at = cell->text, .end = cell->text + cell->size};
    if (read_number(cursor, mark, NULL, value))
        return;
    cursor = trim(cursor);
    if (cursor.at == cursor.end ||
        !(read_number(cursor, mark, NULL, value) || read_grouped_number(cursor, mark, value)))
        *value = read_word(cursor);
}

bool csv_cell_begins_as_number(const CsvCell *cell) {
    Cursor cursor = {.at = cell->text, .end = cell->text + cell->size};
    while (cursor.at < cursor.end && strchr("+-.,($'", *cursor.at))
        cursor.at++;
    return is_at_digit(&cursor);
}

bool csv_cell_says_total(const CsvCell *cell) {
    static const char *const words[] = {"total", "totals", "grand total", "sum",
                                        "summe", "gesamt", "totale",      "totaal"};
    Cursor cursor = {.at = cell->text, .end = cell->text + cell->size};
    if (cursor.at == cursor.end || *cursor.at <= '9')
        return false;
    cursor.end -= cursor.end[-1] == ':';
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++) {
        if (is_word(cursor, words[i]))
            return true;
    }
    return false;
}

bool csv_is_like_formula(const char *text, size_t size) {
    size_t at = 0;
    while (at < size && text[at] == '\'')
        at++;
    return at < size && text[at] != '\0' && strchr("=+-@\t\r", text[at]);
}

CsvCell csv_cell_as_name(CsvCell cell) {
    if (csv_is_like_formula(cell.text, cell.size) && cell.text[0] == '\'') {
        cell.text++;
        cell.size--;
    }
    return cell;
}

CsvCell csv_cell_trim(CsvCell cell) {
    const Cursor cursor = trim((Cursor){.at = cell.text, .end = cell.text + cell.size});
    return (CsvCell){
        .text = cursor.at, .size = (uint32_t)(cursor.end - cursor.at), .is_quoted = cell.is_quoted};
}

size_t csv_cell_copy(const CsvCell *cell, char *to) {
    size_t size = 0;
    for (size_t at = 0; at < cell->size; at = csv_cell_step(cell, at))
        to[size++] = cell->text[at];
    return size;
}

bool csv_cell_compare(const CsvCell *cell, String text, bool ignores_case) {
    size_t size = 0;
    for (size_t at = 0; at < cell->size; at = csv_cell_step(cell, at), size++) {
        if (size == text.size || (ignores_case ? ascii_lower(text.bytes[size]) != ascii_lower(cell->text[at])
                                               : text.bytes[size] != cell->text[at]))
            return false;
    }
    return size == text.size;
}

CsvExcerpt csv_excerpt(const char *text, size_t size) {
    CsvExcerpt excerpt = {""};
    size_t kept = size < sizeof excerpt.text ? size : sizeof excerpt.text - sizeof "...";
    while (kept < size && kept > 0 && (text[kept] & 0xC0) == 0x80) /* inside a character of UTF-8 */
        kept--;
    for (size_t at = 0; at < kept; at++)
        excerpt.text[at] = (unsigned char)text[at] < ' ' ? ' ' : text[at];
    if (kept < size)
        memcpy(excerpt.text + kept, "...", sizeof "...");
    return excerpt;
}
