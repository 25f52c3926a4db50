#include "formats/csv/sample.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLE_CELLS = 16384, FEWEST_ROWS_WITH_NUMBERS = 2 };

static bool is_like_label(const CsvSample *sample, const CsvSketch *row) {
    return row->hash == CSV_HASH_JOINED && sample->has_labels;
}

CsvRole csv_sample_role(const CsvSample *sample, const CsvSketch *row) {
    const bool fits = row->count == sample->columns;
    if (!row->hash || (fits && row->has_sheet_error))
        return CSV_ROW;
    /* No number begins with #, so only a table that may have labels can have such a row. */
    if (sample->options->given & FILE_OPTION_COMMENTS || row->count == 1 ||
        !(sample->has_labels || sample->options->columns))
        return CSV_COMMENT;
    /* Labels such as #1 and #ff0000 are common, so a faulty row of them must not go unseen. */
    if (is_like_label(sample, row))
        return fits || row->numbers ? CSV_ROW_OR_COMMENT : CSV_COMMENT;
    /* Prose and a header have words where the rows have numbers. */
    const bool has_words = row->numbers <= 1 && (row->names & ~row->unknowns & sample->numbers) > 1;
    const bool is_cell_of_its_own = row->hash == CSV_HASH_APART && sample->delimiter == ' ';
    return fits && !has_words && !is_cell_of_its_own ? CSV_ROW_OR_COMMENT : CSV_COMMENT;
}

static void find_columns(CsvSample *sample) {
    bool has_numbers = false;
    for (int i = 0; i < sample->row_count; i++)
        has_numbers |= sample->rows[i].numbers && !sample->rows[i].is_comment;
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

/* The lines without # say what the table is like, and that says which of the others are comments. */
static void find_table(CsvSample *sample) {
    find_columns(sample);
    const bool has_numbers = sample->first < sample->row_count;
    sample->has_labels = !has_numbers;
    sample->numbers = has_numbers ? 0 : ~(CsvColumnSet)0;
    for (int i = sample->first; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->hash || row->count != sample->columns)
            continue;
        sample->numbers |= row->numbers;
        sample->has_labels |= row->texts & 1;
    }
    /* A table may have only labels such as #1, so their lines have a say in its delimiter and its header. */
    for (int i = 0; i < sample->row_count; i++) {
        CsvSketch *row = &sample->rows[i];
        const CsvRole role = csv_sample_role(sample, row);
        row->is_comment = role == CSV_COMMENT || (role == CSV_ROW_OR_COMMENT && !is_like_label(sample, row));
    }
    find_columns(sample);
    sample->proves_point = sample->proves_comma = false;
    for (int i = sample->first; i < sample->row_count; i++) {
        sample->proves_point |= sample->rows[i].proves_point && !sample->rows[i].is_comment;
        sample->proves_comma |= sample->rows[i].proves_comma && !sample->rows[i].is_comment;
    }
}

static bool is_surely_comment(const CsvSketch *row) {
    return row->is_comment && (row->hash == CSV_HASH_APART || !row->numbers);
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
        CsvSketch sketch = csv_sketch_row(&scanner->row, options->decimal, &sample->missing);
        sketch.is_comment = sketch.hash && !sketch.has_sheet_error;
        sketch.has_every_name = csv_names_are_in(&sample->names, &scanner->row);
        if (is_surely_comment(&sketch) && sample->row_count > 0 &&
            is_surely_comment(&sample->rows[sample->row_count - 1]))
            sketch.top_line = sample->rows[--sample->row_count].top_line;
        sample->rows[sample->row_count++] = sketch;
        cells += sketch.count;
        with_numbers += sketch.numbers && !sketch.is_comment;
    }
    sample->end_line = scanner->line;
    find_table(sample);
    return true;
}

/* A row counts for more if it has numbers, and again if no other delimiter could cut it further. Spaces are
 * common in text, so they count only between numbers, unless the extension suggests them. */
static int score(const CsvSample *sample, char usual) {
    int total = 0;
    for (int i = 0; sample->columns > 1 && i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->count == sample->columns && !row->is_comment &&
            (sample->delimiter != ' ' || row->is_all_numbers ||
             (usual == ' ' && row->numbers && !row->has_other_delimiter)))
            total += !row->numbers ? 1 : row->has_other_delimiter ? 2 : 4;
    }
    return total;
}

static bool is_one_column(const CsvSample *sample) {
    for (int i = sample->first; i < sample->row_count; i++) {
        if (!sample->rows[i].is_comment && (sample->rows[i].count > 1 || sample->rows[i].texts))
            return false;
    }
    if (sample->first == 0 || sample->first == sample->row_count)
        return sample->first < sample->row_count;
    const CsvSketch *above = &sample->rows[sample->first - 1];
    return above->names || above->is_all_quoted || above->texts & ~above->like_numbers;
}

/* Spaces are what the extension suggests, so it takes a single name or a decimal comma to put them in doubt.
 */
static bool has_usual_spaces(const CsvSample *sample, char usual) {
    for (int i = 0; i < sample->first; i++) {
        if (sample->rows[i].count == 1 && !sample->rows[i].is_comment)
            return false;
    }
    return usual == ' ' && sample->delimiter == ' ' && !sample->proves_comma;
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

static bool guess_delimiter(CsvScanner *scanner, const FileOptions *options, int64_t line, char usual,
                            CsvSample *sample, Error *error) {
    static const struct {
        char character;
        const char *name;
    } delimiters[] = {{',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}, {' ', "spaces"}};
    int best = 0, best_score = -1, best_columns = 0, rival = -1;
    int64_t first_line = line;
    bool may_be_one_column = false;
    for (int i = 0; i < (int)(sizeof delimiters / sizeof delimiters[0]); i++) {
        if (!take_sample(scanner, options, line, delimiters[i].character, sample, error))
            return false;
        if (sample->delimiter == ';')
            may_be_one_column = is_one_column(sample);
        int points = score(sample, usual);
        if (points > best_score) {
            best = i;
            best_score = points;
            best_columns = sample->columns;
            rival = -1;
            first_line = sample->first < sample->row_count ? sample->rows[sample->first].line : line;
        } else if (points == best_score && points > 0) {
            /* Tabs with spaces beside them give the same cells either way. */
            const bool is_alike = delimiters[best].character == '\t' && sample->delimiter == ' ' &&
                                  sample->columns == best_columns;
            rival = is_alike ? rival : i;
        }
    }
    if (!take_sample(scanner, options, line, delimiters[best].character, sample, error))
        return false;
    may_be_one_column &= !has_usual_spaces(sample, usual);
    if (may_be_one_column && options->decimal == ',')
        return take_sample(scanner, options, line, ';', sample, error);
    if (rival >= 0)
        return refuse_delimiters(first_line, delimiters[best].name, delimiters[rival].name, error);
    sample->may_be_one_column = may_be_one_column && sample->columns > 1;
    return true;
}

bool csv_sample_take(CsvScanner *scanner, const FileOptions *options, char usual, CsvSample *sample,
                     Error *error) {
    int64_t line = options->skip + 1;
    sample->options = options;
    csv_missing_prepare(&sample->missing, options);
    scanner->missing = &sample->missing;
    if (!csv_names_create(&sample->names, options, true, error) || !csv_scanner_seek(scanner, 1, '=', error))
        return false;
    char declared = csv_scanner_next(scanner, error) ? find_declared_delimiter(&scanner->row) : 0;
    if (declared && line == 1)
        line = 2;
    if (options->delimiter || declared)
        return take_sample(scanner, options, line, options->delimiter ? options->delimiter : declared, sample,
                           error);
    if (usual == '\t') {
        if (!take_sample(scanner, options, line, usual, sample, error))
            return false;
        if (sample->columns > 1)
            return true;
        if (is_one_column(sample))
            return sample->first == 0 || !sample->rows[sample->first - 1].has_other_delimiter ||
                   sample->proves_point || !sample->rows[sample->first].has_fraction ||
                   refuse_delimiters(sample->rows[sample->first].line, "tabs", "commas", error);
    }
    return guess_delimiter(scanner, options, line, usual, sample, error);
}

void csv_sample_free(CsvSample *sample) {
    csv_names_free(&sample->names);
}
