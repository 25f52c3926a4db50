#include "formats/csv/rows.h"

#include <inttypes.h>

/* Leaves the scanner at the end of the header. */
static bool pass_header(CsvRows *rows, CsvColumns *columns, Error *error) {
    const CsvRow *row = &rows->scanner.row;
    rows->rows_due = 0;
    rows->is_inside = rows->outline.header_rows > 0 && !rows->outline.is_in_comment;
    if (!csv_scanner_seek(&rows->scanner, rows->outline.line, rows->sample.delimiter, error))
        return false;
    for (int i = 0; i < rows->outline.header_rows; i++) {
        if (!csv_scanner_next(&rows->scanner, error))
            return false;
        if (row->count == 0)
            return error_set(error, "the file ends before its header does");
        if (!columns->header && !csv_columns_keep_header(columns, row, error))
            return false;
    }
    return true;
}

/* Scans up to a row of data, and counts the blank lines on the way. A row of empty cells is a blank line too,
 * unless it is as wide as the table. */
static bool scan_data(CsvRows *rows, int64_t *blanks, int64_t *first_blank, Error *error) {
    const CsvSample *sample = &rows->sample;
    const CsvRow *row = &rows->scanner.row;
    for (;;) {
        if (!csv_scanner_next(&rows->scanner, error))
            return false;
        if (row->count == 0)
            return true;
        const bool is_blank = !row->hash && row->used == 0 && row->count != rows->cells;
        *first_blank = *blanks == 0 ? row->line - row->blanks_above : *first_blank;
        *blanks += row->blanks_above + is_blank;
        if (is_blank)
            continue;
        if (!row->hash)
            return true;
        const CsvSketch sketch = csv_sketch_row(row, sample->options->decimal, &sample->missing);
        const CsvRole role = csv_sample_role(sample, &sketch);
        if (role != CSV_COMMENT)
            return role == CSV_ROW ||
                   error_set(error,
                             "line %" PRId64
                             " may be a comment, or a row whose first cell begins with #; pass "
                             "{comments = true} or {comments = false}",
                             row->line);
    }
}

static bool has_empty_marker(const CsvRows *rows) {
    return csv_is_missing(&rows->sample.missing, &rows->gap, &(CsvValue){CSV_MISSING});
}

bool csv_rows_next(CsvRows *rows, Error *error) {
    const CsvRow *scanned = &rows->scanner.row;
    const FileOptions *options = rows->sample.options;
    if (rows->rows_due == 0) {
        int64_t blanks = 0, line = 0;
        if (!scan_data(rows, &blanks, &line, error))
            return false;
        rows->rows_due = 1;
        /* That is how a spreadsheet saves an empty cell of a single column. */
        if (blanks > 0 && rows->cells == 1 && rows->is_inside && scanned->count > 0) {
            const bool is_given = options->given & FILE_OPTION_GAPS;
            if (!is_given && !has_empty_marker(rows))
                return error_set(error,
                                 "line %" PRId64
                                 " is blank, and in a single column that may be a missing value; "
                                 "pass {gaps = true} if it is, or {gaps = false} to leave it out",
                                 line);
            rows->rows_due += !is_given || options->has_gaps ? blanks : 0;
            rows->blank = (CsvRow){.cells = &rows->gap, .count = 1, .line = line};
        }
    }
    rows->is_inside = true;
    rows->row = --rows->rows_due == 0 ? scanned : &rows->blank;
    return true;
}

static bool refuse_row(const CsvRows *rows, int64_t other_line, int other_count, int64_t rows_above,
                       Error *error) {
    const CsvRow *row = rows->row;
    char hint[80] = "";
    CsvValue first;
    csv_value_read(&row->cells[0], 0, &first);
    if (first.kind == CSV_TEXT && row->count < other_count && rows_above > 0)
        (void)snprintf(hint, sizeof hint, "; if the table ends above it, pass {rows = %" PRId64 "}",
                       rows_above);
    else if (rows->sample.delimiter == ',' && row->count + other_count == 3)
        (void)snprintf(hint, sizeof hint, "; for one column with decimal commas, pass {decimal = \",\"}");
    return error_set(error,
                     "line %" PRId64 ", column %d: the row has %d cell%s, and line %" PRId64 " has %d%s",
                     row->line, (row->count < other_count ? row->count : other_count) + 1, row->count,
                     row->count == 1 ? "" : "s", other_line, other_count, hint);
}

static bool is_total(const CsvRow *row) {
    int column = 0;
    while (column + 1 < row->used && row->cells[column].size == 0)
        column++;
    return csv_cell_says_total(&row->cells[column]);
}

/* Spreadsheets pad a table with empty cells, below and to the right, which are left out. */
static bool measure_table(CsvRows *rows, const CsvColumns *columns, int64_t most_rows, int64_t *height,
                          int *width, Error *error) {
    int64_t total_line = 0, rows_above_total = 0;
    *height = 0;
    for (*width = columns->header_count; *width > 0 && columns->header[*width - 1].size == 0;)
        --*width;
    rows->cells = rows->sample.columns;
    for (int64_t done = 0; most_rows == 0 || done < most_rows; done++) {
        if (!csv_rows_next(rows, error))
            return false;
        const CsvRow *row = rows->row;
        if (row->count == 0)
            break;
        if (done == 0) {
            rows->first_line = row->line;
            rows->cells = row->count;
        }
        if (columns->header && (row->used > columns->header_count || row->count < *width))
            return refuse_row(rows, columns->header_line, columns->header_count, *height, error);
        if (row->count != rows->cells)
            return refuse_row(rows, rows->first_line, rows->cells, *height, error);
        int used = row->count == 1 ? 1 : row->used;
        if (used == 0)
            continue;
        total_line = row->line;
        rows_above_total = is_total(row) ? *height : 0;
        *width = used > *width ? used : *width;
        *height = done + 1;
    }
    return most_rows > 0 || rows_above_total == 0 ||
           error_set(error,
                     "line %" PRId64 " looks like a total of the rows above; pass {rows = %" PRId64
                     "} to leave it out, or {rows = %" PRId64 "} to keep it",
                     total_line, rows_above_total, *height);
}

bool csv_rows_open(CsvRows *rows, FILE *file, const FileOptions *options, char usual, CsvColumns *columns,
                   int64_t *height, int *width, Error *error) {
    rows->gap = (CsvCell){""};
    rows->scanner.has_comments = !(options->given & FILE_OPTION_COMMENTS) || options->has_comments;
    return csv_scanner_open(&rows->scanner, file, error) &&
           csv_sample_take(&rows->scanner, options, usual, &rows->sample, error) &&
           csv_outline_find(&rows->sample, &rows->outline, error) && pass_header(rows, columns, error) &&
           measure_table(rows, columns, options->rows, height, width, error) &&
           pass_header(rows, columns, error);
}

void csv_rows_close(CsvRows *rows) {
    csv_scanner_close(&rows->scanner);
    csv_sample_free(&rows->sample);
}
