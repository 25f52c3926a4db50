#include "formats/csv_sample.h"

#include "formats/csv_value.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLE_CELLS = 16384, FEWEST_ROWS_WITH_NUMBERS = 2, FIRST_YEAR = 1800, LAST_YEAR = 2100 };

static bool has_any_of(const CsvCell *cell, const char *characters) {
    while (*characters && !memchr(cell->text, *characters, cell->size))
        characters++;
    return *characters != '\0';
}

static bool begins_as_number(const CsvCell *cell) {
    uint32_t at = 0;
    while (at < cell->size && strchr("+-.,($'", cell->text[at]))
        at++;
    return at < cell->size && cell->text[at] >= '0' && cell->text[at] <= '9';
}

static bool has_name(const CsvCell *cell, String name) {
    const CsvCell own = csv_cell_as_name(*cell);
    return csv_cell_matches(&own, name);
}

static bool has_every_name(const CsvRow *row, const FileOptions *options) {
    bool has_some = false;
    for (int i = 0; i < options->column_count; i++) {
        if (!options->columns[i].name.bytes)
            continue;
        int column = 0;
        while (column < row->count && !has_name(&row->cells[column], options->columns[i].name))
            column++;
        if (column == row->count)
            return false;
        has_some = true;
    }
    return has_some;
}

static CsvSketch sketch_row(const CsvRow *row, const FileOptions *options) {
    CsvSketch sketch = {row->line,
                        row->count,
                        row->used,
                        .is_comment = row->is_comment,
                        .is_all_quoted = true,
                        .is_like_labels = true,
                        .has_every_name = has_every_name(row, options)};
    int numbers = 0;
    uint64_t first_label = 0;
    for (int column = 0; column < row->count; column++) {
        const CsvCell *cell = &row->cells[column];
        uint64_t bit = UINT64_C(1) << (column < 63 ? column : 63);
        CsvValue value;
        csv_value_read(cell, options->decimal, &value);
        sketch.has_quotes |= cell->is_quoted;
        sketch.is_all_quoted &= cell->is_quoted && (value.kind == CSV_TEXT || !has_any_of(cell, ","));
        if (value.kind == CSV_TEXT) {
            sketch.texts |= bit;
            sketch.has_other_delimiter |= !cell->is_quoted && has_any_of(cell, ",;\t|");
            sketch.words |= begins_as_number(cell) ? 0 : bit;
        } else if (value.kind != CSV_MISSING && !row->is_comment) {
            sketch.numbers |= bit;
            sketch.has_fraction |= value.mark && !value.is_integer;
            sketch.proves_point |= value.mark == '.' && !value.is_doubtful;
            sketch.proves_comma |= value.mark == ',' && !value.is_doubtful;
            first_label = numbers == 0 ? value.number.digits : first_label;
            sketch.is_like_labels &= value.is_integer && !value.number.is_negative &&
                                     value.number.digits == first_label + (uint64_t)numbers;
            numbers++;
        }
    }
    sketch.is_all_numbers = numbers == row->count;
    sketch.is_like_labels &=
        numbers >= 2 && (first_label == 0 || (first_label >= FIRST_YEAR && first_label <= LAST_YEAR));
    return sketch;
}

static void find_columns(CsvSample *sample) {
    bool has_numbers = false;
    for (int i = 0; i < sample->row_count; i++)
        has_numbers |= sample->rows[i].numbers != 0;
    int most = 0;
    sample->columns = 0;
    sample->first = sample->row_count;
    for (int i = 0; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->count == sample->columns || row->is_comment || (has_numbers && !row->numbers))
            continue;
        int alike = 0;
        for (int j = 0; j < sample->row_count; j++)
            alike += sample->rows[j].count == row->count && !sample->rows[j].is_comment;
        /* Without numbers, a title and a header are one of each kind. */
        if (alike > most || (alike == most && !has_numbers)) {
            most = alike;
            sample->columns = row->count;
            sample->first = has_numbers ? i : sample->row_count;
        }
    }
}

/* A row that cannot be scanned ends the sample. If the delimiter is right, it fails again later. */
static bool take_sample(CsvScanner *scanner, const FileOptions *options, int64_t line, char delimiter,
                        CsvSample *sample, Error *error) {
    if (!csv_scanner_seek(scanner, line, delimiter, error))
        return false;
    sample->delimiter = delimiter;
    sample->row_count = 0;
    sample->may_be_one_column = false;
    int64_t cells = 0;
    int with_numbers = 0;
    while (sample->row_count < CSV_SAMPLE_ROWS &&
           (cells < SAMPLE_CELLS || with_numbers < FEWEST_ROWS_WITH_NUMBERS)) {
        if (!csv_scanner_next(scanner, error)) {
            if (error->kind == ERROR_NO_MEMORY)
                return false;
            break;
        }
        if (scanner->row.count == 0)
            break;
        if (scanner->row.is_comment && sample->row_count > 0 &&
            sample->rows[sample->row_count - 1].is_comment)
            sample->row_count--;
        CsvSketch *sketch = &sample->rows[sample->row_count++];
        *sketch = sketch_row(&scanner->row, options);
        cells += sketch->count;
        with_numbers += sketch->numbers != 0;
    }
    sample->end_line = scanner->line;
    find_columns(sample);
    sample->proves_point = sample->proves_comma = false;
    for (int i = sample->first; i < sample->row_count; i++) {
        sample->proves_point |= sample->rows[i].proves_point;
        sample->proves_comma |= sample->rows[i].proves_comma;
    }
    return true;
}

/* A row counts for more if it has numbers, and again if no other delimiter could cut it further. Spaces are
 * common in text, so they count only between numbers. */
static int score(const CsvSample *sample) {
    int total = 0;
    for (int i = 0; sample->columns > 1 && i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->count == sample->columns && !row->is_comment &&
            (sample->delimiter != ' ' || row->is_all_numbers))
            total += !row->numbers ? 1 : row->has_other_delimiter ? 2 : 4;
    }
    return total;
}

static bool is_one_column(const CsvSample *sample) {
    for (int i = sample->first; i < sample->row_count; i++) {
        if (!sample->rows[i].is_comment && (sample->rows[i].count > 1 || sample->rows[i].texts))
            return false;
    }
    return sample->first < sample->row_count && (sample->first == 0 || sample->rows[sample->first - 1].words);
}

/* Excel's way to name the delimiter: a first line "sep=;". Gives 0 without one. */
static char find_declared_delimiter(const CsvRow *row) {
    if (row->count != 2 || row->line != 1 || !csv_cell_matches(&row->cells[0], (String){"sep", 3}) ||
        row->cells[1].size > 1)
        return 0;
    /* The scanner drops a tab, as a blank. */
    const char *character = row->cells[1].size == 1 ? row->cells[1].text : "\t";
    return strchr(FILE_DELIMITERS, *character) ? *character : 0;
}

static bool refuse_delimiters(int64_t line, const char *one, const char *other, Error *error) {
    return error_set(error,
                     "line %" PRId64
                     ": the cells may be separated by %s or by %s; say which with the option delimiter",
                     line, one, other);
}

static bool guess_delimiter(CsvScanner *scanner, const FileOptions *options, int64_t line, CsvSample *sample,
                            Error *error) {
    static const struct {
        char character;
        const char *name;
    } delimiters[] = {{',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}, {' ', "spaces"}};
    int best = 0, best_score = -1, rival = -1;
    int64_t first_line = line;
    bool may_be_one_column = false;
    for (int i = 0; i < (int)(sizeof delimiters / sizeof delimiters[0]); i++) {
        if (!take_sample(scanner, options, line, delimiters[i].character, sample, error))
            return false;
        if (sample->delimiter == ';')
            may_be_one_column = is_one_column(sample);
        int points = score(sample);
        if (points > best_score) {
            best = i;
            best_score = points;
            rival = -1;
            first_line = sample->first < sample->row_count ? sample->rows[sample->first].line : line;
        } else if (points == best_score && points > 0) {
            rival = i;
        }
    }
    char delimiter = delimiters[best].character;
    if (may_be_one_column && options->decimal == ',')
        return take_sample(scanner, options, line, ';', sample, error);
    if (rival >= 0)
        return refuse_delimiters(first_line, delimiters[best].name, delimiters[rival].name, error);
    if (!take_sample(scanner, options, line, delimiter, sample, error))
        return false;
    sample->may_be_one_column = may_be_one_column && sample->columns > 1;
    return true;
}

bool csv_sample_take(CsvScanner *scanner, const FileOptions *options, char usual, CsvSample *sample,
                     Error *error) {
    int64_t line = options->skip + 1;
    if (!csv_scanner_seek(scanner, 1, '=', error))
        return false;
    char declared = csv_scanner_next(scanner, error) ? find_declared_delimiter(&scanner->row) : 0;
    if (declared && line == 1)
        line = 2;
    if (options->delimiter || declared)
        return take_sample(scanner, options, line, options->delimiter ? options->delimiter : declared, sample,
                           error);
    if (usual) {
        if (!take_sample(scanner, options, line, usual, sample, error))
            return false;
        if (sample->columns > 1)
            return true;
        if (is_one_column(sample))
            return sample->first == 0 || !sample->rows[sample->first - 1].has_other_delimiter ||
                   sample->proves_point || !sample->rows[sample->first].has_fraction ||
                   refuse_delimiters(sample->rows[sample->first].line, "tabs", "commas", error);
    }
    return guess_delimiter(scanner, options, line, sample, error);
}
