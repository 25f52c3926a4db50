#include "formats/mtx/scanner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool is_blank(int byte) {
    return byte == ' ' || byte == '\t';
}

static int next_byte(MtxScanner *scanner) {
    if (scanner->at == scanner->end) {
        scanner->at = 0;
        scanner->end = fread(scanner->piece, 1, sizeof scanner->piece, scanner->file);
    }
    return scanner->at < scanner->end ? scanner->piece[scanner->at++] : EOF;
}

static void split_words(MtxScanner *scanner, size_t at, size_t size) {
    for (; at < size && scanner->word_count < MTX_MOST_WORDS; at++) {
        const size_t start = at;
        while (at < size && !is_blank(scanner->text[at]))
            at++;
        if (at > start)
            scanner->words[scanner->word_count++] =
                (CsvCell){.text = scanner->text + start, .size = (uint32_t)(at - start)};
    }
}

bool mtx_next_line(MtxScanner *scanner, bool is_first, Error *error) {
    scanner->word_count = 0;
    for (int byte = 0; scanner->word_count == 0 && byte != EOF;) {
        size_t size = 0;
        bool is_comment = false;
        scanner->line++;
        while ((byte = next_byte(scanner)) != EOF && byte != '\n' && byte != '\r') {
            is_comment |= byte == '%' && !is_first;
            if (!is_comment && size == MTX_LINE_BYTES)
                return error_set(error,
                                 "line %" PRId64 " is longer than the %d bytes that Matrix Market allows",
                                 scanner->line, MTX_LINE_BYTES);
            if (!is_comment)
                scanner->text[size++] = (char)byte;
        }
        const int following = byte == '\r' ? next_byte(scanner) : '\n';
        if (following != '\n' && following != EOF)
            scanner->at--;
        const size_t mark = sizeof BYTE_ORDER_MARK - 1;
        const bool has_mark = is_first && size >= mark && memcmp(scanner->text, BYTE_ORDER_MARK, mark) == 0;
        split_words(scanner, has_mark ? mark : 0, size);
    }
    return scanner->word_count > 0 || !ferror(scanner->file) || file_fail(error);
}

bool mtx_word_is(const MtxScanner *scanner, int word, const char *text) {
    return word < scanner->word_count &&
           csv_cell_matches(&scanner->words[word], (String){text, strlen(text)});
}

void mtx_blame_word(const MtxScanner *scanner, int word, Error *error, const char *problem, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, problem);
    (void)vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);
    const CsvCell *cell = &scanner->words[word];
    error_format(error, ERROR_GENERAL, "line %" PRId64 ", column %td: '%s' %s", scanner->line,
                 cell->text - scanner->text + 1, csv_excerpt(cell->text, cell->size).text, text);
}

/* As in a table, but with Fortran's exponent, and without words for truth or marks between thousands. `copy`
 * has to outlive the value. */
static CsvValue read_value(const CsvCell *word, char copy[MTX_LINE_BYTES]) {
    bool is_plain = true;
    for (uint32_t at = 0; at < word->size; at++) {
        const char byte = word->text[at];
        copy[at] = byte == 'd' || byte == 'D' ? 'e' : byte;
        is_plain &= (byte >= '0' && byte <= '9') || (byte != '\0' && strchr("+-.eEdD", byte));
    }
    CsvValue value;
    csv_value_read(&(CsvCell){.text = copy, .size = word->size}, '.', &value);
    return value.kind == CSV_NUMBER && !is_plain ? (CsvValue){CSV_TEXT} : value;
}

bool mtx_read_integer(const MtxScanner *scanner, int word, const char *what, int64_t least, int64_t most,
                      int64_t *value, Error *error) {
    char copy[MTX_LINE_BYTES];
    const CsvValue read = read_value(&scanner->words[word], copy);
    if (read.kind == CSV_NUMBER && decimal_to_integer(&read.number, value) && *value >= least &&
        *value <= most)
        return true;
    if (least == INT64_MIN)
        return mtx_fail(scanner, word, error, "is not %s", what);
    return mtx_fail(scanner, word, error, "is not %s in %" PRId64 "..%" PRId64, what, least, most);
}

bool mtx_read_float(const MtxScanner *scanner, int word, bool is_float32, bool may_round, double *value,
                    Error *error) {
    char copy[MTX_LINE_BYTES];
    const CsvValue read = read_value(&scanner->words[word], copy);
    const char *name = is_float32 ? "float32" : "float64";
    switch (read.kind) {
    case CSV_NAN: *value = NAN; return true;
    case CSV_INFINITY: *value = read.number.is_negative ? -INFINITY : INFINITY; return true;
    case CSV_NUMBER:
        *value = decimal_to_float(&read.number, is_float32);
        if (isinf(*value))
            return mtx_fail(scanner, word, error, "is too large for %s", name);
        return may_round || !read.is_integer || decimal_is_kept(&read.number, *value, is_float32) ||
               mtx_fail(scanner, word, error, "would lose digits as %s; pass {dtype = \"%s\"} to round", name,
                        name);
    default: return mtx_fail(scanner, word, error, "is not a number");
    }
}
