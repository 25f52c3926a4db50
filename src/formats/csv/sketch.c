#include "formats/csv/sketch.h"

#include <string.h>

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200, WORD_LETTERS = 3 };

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

static bool has_any_of(const CsvCell *cell, const char *characters) {
    while (*characters && !memchr(cell->text, *characters, cell->size))
        characters++;
    return *characters != '\0';
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Up to WORD_LETTERS. Every byte outside ASCII counts, but for those of UTF-8's dashes and other symbols. */
static int most_letters_in_a_row(const CsvCell *cell) {
    int most = 0, run = 0;
    for (uint32_t at = 0; at < cell->size && most < WORD_LETTERS; at++) {
        const int byte = ascii_lower((unsigned char)cell->text[at]);
        at += byte == 0xE2 ? 2 : 0;
        run = (byte >= 'a' && byte <= 'z') || (byte >= 0x80 && byte != 0xE2) ? run + 1 : 0;
        most = run > most ? run : most;
    }
    return most;
}

/* A number has one unit after it at most, so more words than that make a name, as in "10 min avg". */
static bool is_phrase(const CsvCell *cell) {
    int words = 0;
    for (uint32_t at = 1; at < cell->size; at++)
        words += cell->text[at - 1] == ' ' && cell->text[at] != ' ' && !is_digit(cell->text[at]);
    return words > 1;
}

static bool says_unknown(const CsvCell *cell) {
    static const char *const words[] = {"unknown", "missing", "nil", "n.a.", "n.d.", "tbd"};
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++) {
        if (csv_cell_matches(cell, (String){words[i], strlen(words[i])}))
            return true;
    }
    return false;
}

/* gpu.save puts a name that begins with a dash or # behind an apostrophe or in quotes. */
static void note_text(CsvSketch *sketch, const CsvCell *cell, CsvColumnSet bit) {
    const int letters = most_letters_in_a_row(cell);
    const bool is_like_number = csv_cell_begins_as_number(cell);
    const bool is_sign = !cell->is_quoted && strchr("-#", cell->text[0]) && !has_any_of(cell, LOWER_CASE);
    /* Older files of gpu.save have names such as ($1000 each) without quotes. */
    const bool is_worded = letters >= WORD_LETTERS && (strchr("'.($", cell->text[0]) || is_phrase(cell));
    sketch->texts |= bit;
    sketch->like_numbers |= is_like_number ? bit : 0;
    sketch->digits |= is_digit(cell->text[0]) ? bit : 0;
    sketch->names |= !is_sign && (!is_like_number || is_worded) ? bit : 0;
    sketch->unknowns |= letters == 0 || says_unknown(cell) ? bit : 0;
    sketch->has_other_delimiter |= !cell->is_quoted && has_any_of(cell, ",;\t|");
}

/* A sheet's errors look like #DIV/0!, the German #NV, or the ##### of a column that is too narrow. */
static bool is_sheet_error(const CsvCell *cell) {
    return !has_any_of(cell, " " LOWER_CASE) && !(cell->size > 1 && is_digit(cell->text[1])) &&
           (has_any_of(cell, "!?/") || cell->size <= strlen("#NV") || cell->text[cell->size - 1] == '#');
}

CsvSketch csv_sketch_row(const CsvRow *row, char mark, const CsvMissing *missing) {
    CsvSketch sketch = {.line = row->line,
                        .top_line = row->line,
                        .count = row->count,
                        .used = row->used,
                        .hash = row->hash,
                        .is_all_quoted = true,
                        .is_all_fractions = true};
    int numbers = 0;
    int64_t first = 0, last = -1;
    bool is_rising = true;
    for (int column = 0; column < row->count; column++) {
        const CsvCell *cell = &row->cells[column];
        const CsvColumnSet bit = UINT64_C(1) << (column < 63 ? column : 63);
        CsvValue value;
        csv_value_read(cell, mark, &value);
        if (value.kind == CSV_TEXT && csv_is_missing(missing, cell, &value))
            value.kind = CSV_MISSING;
        sketch.has_quotes |= cell->is_quoted;
        sketch.is_all_quoted &= cell->is_quoted;
        if (column == 0 && row->hash == CSV_HASH_JOINED)
            sketch.has_sheet_error = value.kind == CSV_MISSING || is_sheet_error(cell);
        if (value.kind == CSV_TEXT) {
            note_text(&sketch, cell, bit);
        } else if (value.kind == CSV_MISSING) {
            sketch.gaps |= cell->size > 0 ? bit : 0;
        } else {
            const bool is_fraction = value.mark && !value.is_integer;
            sketch.numbers |= bit;
            sketch.has_fraction |= is_fraction;
            sketch.is_all_fractions &= is_fraction;
            sketch.has_comma |= has_any_of(cell, ",");
            sketch.proves_point |= value.mark == '.' && !value.is_doubtful;
            sketch.proves_comma |= value.mark == ',' && !value.is_doubtful;
            const int64_t before = last;
            is_rising &= value.is_integer && decimal_to_integer(&value.number, &last) && last > before;
            first = numbers++ == 0 ? last : first;
        }
    }
    sketch.is_all_numbers = numbers == row->count;
    sketch.rising = is_rising ? numbers : 0;
    sketch.is_like_labels =
        sketch.rising >= 2 && (last == numbers - 1 || (first >= FIRST_YEAR && last <= LAST_YEAR));
    return sketch;
}
