/* What one cell of a table says. */
#ifndef LUA_GPU_FORMATS_CSV_VALUE_H
#define LUA_GPU_FORMATS_CSV_VALUE_H

#include "formats/csv/scanner.h"
#include "formats/decimal.h"

typedef enum CsvKind { CSV_TEXT, CSV_MISSING, CSV_NUMBER, CSV_INFINITY, CSV_NAN } CsvKind;

typedef struct CsvValue {
    CsvKind kind;
    Decimal number;   /* only its sign, for an infinity */
    bool is_integer;  /* as it is written: it has neither a fraction nor an exponent */
    char mark;        /* the decimal mark that this reading takes the file to have, or 0 if either will do */
    bool is_doubtful; /* the cell alone does not prove that mark: 1,234 */
} CsvValue;

/* `mark` is '.' or ',', or 0 to take whichever the cell has. */
void csv_value_read(const CsvCell *cell, char mark, CsvValue *value);

/* Whether a digit comes first, after any signs and brackets. */
bool csv_cell_begins_as_number(const CsvCell *cell);

/* Whether it is what a spreadsheet's last row is labelled with when that sums the others. */
bool csv_cell_says_total(const CsvCell *cell);

/* A spreadsheet would run a name that starts like a formula, quoted or not, so that is saved behind an
 * apostrophe. So is one that has such apostrophes already, and loading drops just one. */
bool csv_is_like_formula(const char *text, size_t size);
CsvCell csv_cell_as_name(CsvCell cell);

/* Drops the blanks inside its quotes, and those that come with text from web pages. */
CsvCell csv_cell_trim(CsvCell cell);

/* The place of the byte that follows the one at `at`. A doubled quote is one. */
static inline size_t csv_cell_step(const CsvCell *cell, size_t at) {
    return at + (cell->is_quoted && cell->text[at] == '"' ? 2 : 1);
}

/* Writes the cell's text, with single quotes for doubled ones, and gives its size. */
size_t csv_cell_copy(const CsvCell *cell, char *to);
bool csv_cell_compare(const CsvCell *cell, String text, bool ignores_case);

/* Letters of ASCII match in either case. */
static inline bool csv_cell_matches(const CsvCell *cell, String text) {
    return csv_cell_compare(cell, text, true);
}

typedef struct CsvExcerpt {
    char text[48];
} CsvExcerpt;

/* Shortens a text for a message. */
CsvExcerpt csv_excerpt(const char *text, size_t size);

#endif
