/* CSV, TSV and other tables of text. A file is read twice, to count its rows and then for their numbers, so
 * it is never held. */
#include "formats/csv/rows.h"
#include "formats/csv/write.h"
#include "formats/store.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

/* The first cell that was read with some decimal mark. */
typedef struct Witness {
    int64_t line; /* 0 while there is none */
    int column;
    CsvExcerpt cell;
} Witness;

typedef struct Csv {
    CsvRows rows;
    CsvColumns columns;

    int64_t rows_left;
    int next_column; /* of the current row, among `columns` */

    char known_mark; /* before any cell is read, or 0 */
    char mark;       /* that the cells so far have had, or 0 */
    bool is_mark_proven;
    Witness witness;
} Csv;

static bool open_table(Reader *reader, char delimiter, Error *error) {
    const FileOptions *options = reader->options;
    Csv *csv = reader->state = calloc(1, sizeof *csv);
    if (!csv)
        return file_fail_for_memory(error);
    int width = 0;
    if (!csv_rows_open(&csv->rows, reader->file, options, delimiter, &csv->columns, &csv->rows_left, &width,
                       error) ||
        !csv_columns_pick(&csv->columns, options, width, error))
        return false;
    reader->layout =
        (FileLayout){.dtype = options->dtype != DTYPE_NONE ? options->dtype : options->default_dtype,
                     .rank = options->is_one_column ? 1 : 2,
                     .shape = {csv->rows_left, csv->columns.count}};
    reader->names = csv->columns.names;
    reader->name_count = csv->columns.count;
    csv->next_column = csv->columns.count;
    csv->mark = csv->known_mark = options->decimal;
    /* Commas between cells and points in numbers are a convention that leaves "12,000" in no doubt. */
    if (!csv->known_mark && csv->rows.sample.delimiter == ',' && csv->rows.sample.proves_point &&
        !csv->rows.sample.proves_comma)
        csv->mark = csv->known_mark = '.';
    csv->is_mark_proven = csv->known_mark != 0;
    return true;
}

static void close_table(Reader *reader) {
    Csv *csv = reader->state;
    csv_rows_close(&csv->rows);
    csv_columns_free(&csv->columns);
}

static Witness current_cell(const Csv *csv) {
    int column = csv->columns.positions[csv->next_column];
    const CsvCell *cell = &csv->rows.row->cells[column];
    return (Witness){
        .line = csv->rows.row->line, .column = column + 1, .cell = csv_excerpt(cell->text, cell->size)};
}

/* The message begins with the cell's place and text. */
PRINTF_LIKE(4, 5)
static bool refuse_cell(const Csv *csv, Witness where, Error *error, const char *format, ...) {
    char cause[512], name[sizeof(CsvExcerpt) + 8] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const String *header = csv->columns.header ? &csv->columns.header[where.column - 1] : NULL;
    if (header && header->size > 0)
        (void)snprintf(name, sizeof name, " (%s)", csv_excerpt(header->bytes, header->size).text);
    return error_set(error, "line %" PRId64 ", column %d%s: '%s' %s", where.line, where.column, name,
                     where.cell.text, cause);
}

static bool refuse_text(const Csv *csv, Error *error) {
    Witness where = current_cell(csv);
    const char *remedy =
        where.line > csv->rows.first_line ? ""
        : csv->columns.header
            ? "; the option columns leaves out those with text, and {header = 2} a row of units"
            : "; the option columns leaves out those with text, and skip the lines above a table; for a "
              "header, pass {header = true}";
    return refuse_cell(csv, where, error,
                       "is not a number%s; if it stands for no value, pass it as the option missing", remedy);
}

#define SAY_WHICH_MARK \
    "pass {decimal = \".\"} or {decimal = \",\"}, and the other may stand between thousands"

static bool note_mark(Csv *csv, const CsvValue *value, Error *error) {
    if (!csv->mark) {
        csv->mark = value->mark;
        csv->witness = current_cell(csv);
    }
    csv->is_mark_proven |= !value->is_doubtful;
    return value->mark == csv->mark ||
           refuse_cell(csv, current_cell(csv), error,
                       "and '%s' on line %" PRId64 " seem to have different decimal marks; " SAY_WHICH_MARK,
                       csv->witness.cell.text, csv->witness.line);
}

/* Where every number with a mark is like 1,234, the columns that were left out may still tell. A point is
 * the rule, but for files with semicolons. */
static bool check_mark(const Csv *csv, Error *error) {
    bool has_point = csv->rows.sample.proves_point, has_comma = csv->rows.sample.proves_comma;
    bool is_likely = csv->mark == ',' ? has_comma && !has_point
                                      : !has_comma && (has_point || csv->rows.sample.delimiter != ';');
    return !csv->mark || csv->is_mark_proven || is_likely ||
           refuse_cell(csv, csv->witness, error, "leaves the decimal mark in doubt; " SAY_WHICH_MARK);
}

static bool store_as_float(const Reader *reader, const CsvValue *value, void *to, int64_t at, Error *error) {
    const Csv *csv = reader->state;
    DType dtype = reader->layout.dtype;
    if (value->kind == CSV_INFINITY)
        return store_float(dtype, to, at, value->number.is_negative ? -INFINITY : INFINITY);
    if (value->kind != CSV_NUMBER)
        return store_float(dtype, to, at, NAN);
    double number = decimal_to_float(&value->number, dtype == DTYPE_FLOAT32);
    if (isinf(dtype_table[dtype].is_half ? half_round(dtype, number) : number))
        return refuse_cell(csv, current_cell(csv), error, "is too large for %s", dtype_table[dtype].name);
    /* An id or a time stamp must not change unasked. */
    if (value->is_integer && reader->options->dtype == DTYPE_NONE &&
        !decimal_is_kept(&value->number, number, dtype == DTYPE_FLOAT32))
        return refuse_cell(
            csv, current_cell(csv), error,
            "would lose digits as %s; pass {dtype = \"int64\"} to keep them, or {dtype = \"%s\"} to round; "
            "the option columns loads integers and fractions apart",
            dtype_table[dtype].name, dtype_table[dtype].name);
    return store_float(dtype, to, at, number);
}

static bool read_cell(const Reader *reader, void *to, int64_t at, Error *error) {
    Csv *csv = reader->state;
    const DTypeInfo *dtype = &dtype_table[reader->layout.dtype];
    const CsvCell *cell = &csv->rows.row->cells[csv->columns.positions[csv->next_column]];
    CsvValue value;
    csv_value_read(cell, csv->known_mark, &value);
    if (csv->rows.sample.missing.count > 0 && csv_is_missing(&csv->rows.sample.missing, cell, &value)) {
        value.kind = CSV_MISSING;
        /* A marker such as -999.9 may keep its point among decimal commas. */
        value.mark = value.is_doubtful ? value.mark : 0;
    }
    if (value.kind == CSV_TEXT)
        return refuse_text(csv, error);
    if (value.mark && !note_mark(csv, &value, error))
        return false;
    if (dtype->is_float)
        return store_as_float(reader, &value, to, at, error);
    if (value.kind == CSV_MISSING)
        return refuse_cell(csv, current_cell(csv), error, "is a missing value, and %s has no NaN",
                           dtype->name);
    int64_t whole = 0;
    if (value.kind == CSV_NUMBER && decimal_to_integer(&value.number, &whole) &&
        store_integer(reader->layout.dtype, to, at, whole))
        return true;
    return check_mark(csv, error) &&
           refuse_cell(csv, current_cell(csv), error, "does not fit in an array of %s", dtype->name);
}

static bool read_table(Reader *reader, void *to, int64_t count, Error *error) {
    Csv *csv = reader->state;
    for (int64_t at = 0; at < count; at++, csv->next_column++) {
        if (csv->next_column == csv->columns.count) {
            if (!csv_rows_next(&csv->rows, error))
                return false;
            if (csv->rows.row->count != csv->rows.cells)
                return error_set(error, "the file changed while it was being read");
            csv->next_column = 0;
            csv->rows_left--;
        }
        if (!read_cell(reader, to, at, error))
            return false;
    }
    return csv->rows_left > 0 || csv->next_column < csv->columns.count || check_mark(csv, error);
}

static bool open_csv(Reader *reader, Error *error) {
    return open_table(reader, 0, error);
}

static bool open_tsv(Reader *reader, Error *error) {
    return open_table(reader, '\t', error);
}

static bool open_text(Reader *reader, Error *error) {
    return open_table(reader, ' ', error);
}

static bool write_csv(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    return csv_write(file, source, options, 0, error);
}

static bool write_tsv(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    return csv_write(file, source, options, '\t', error);
}

#define TABLE_FORMAT                                                                                    \
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE | FILE_OPTION_COLUMNS | FILE_OPTION_HEADER | \
                    FILE_OPTION_SKIP | FILE_OPTION_ROWS | FILE_OPTION_DELIMITER | FILE_OPTION_DECIMAL | \
                    FILE_OPTION_MISSING | FILE_OPTION_COMMENTS | FILE_OPTION_GAPS,                      \
    .save_options = FILE_OPTION_HEADER | FILE_OPTION_DELIMITER | FILE_OPTION_DECIMAL,                   \
    .max_elements = FORMAT_MAX_ELEMENTS, .read = read_table, .close = close_table

const Format format_csv = {.extensions = ".csv", .open = open_csv, .write = write_csv, TABLE_FORMAT};
const Format format_text = {.extensions = ".txt .dat", .open = open_text, .write = write_tsv, TABLE_FORMAT};
const Format format_tsv = {.extensions = ".tsv", .open = open_tsv, .write = write_tsv, TABLE_FORMAT};
