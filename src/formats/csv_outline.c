/* The search goes up from the first row with numbers. Whatever it takes for data is checked cell by cell
 * later, so only what it leaves out needs care. */
#include "formats/csv_outline.h"

#include <inttypes.h>

enum { NO_ROW = -1 };

typedef struct Table {
    const CsvSample *sample;
    int used;         /* the most cells that a row of data fills */
    uint64_t numbers; /* the columns that have any */
    bool has_fraction;
} Table;

static Table describe_table(const CsvSample *sample) {
    Table table = {sample};
    for (int i = sample->first; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->count != sample->columns || row->is_comment)
            continue;
        table.used = row->used > table.used ? row->used : table.used;
        table.numbers |= row->numbers;
        table.has_fraction |= row->has_fraction;
    }
    return table;
}

/* Header and data may differ in a delimiter at the end of the line. */
static bool fits(const Table *table, const CsvSketch *row) {
    return row->count >= table->used && row->used <= table->sample->columns;
}

static bool is_title(const Table *table, const CsvSketch *row) {
    return row->used <= 1 && row->texts && (table->numbers ? table->used : table->sample->columns) > 1;
}

static bool is_header(const Table *table, const CsvSketch *row) {
    return fits(table, row) && !is_title(table, row) && !row->numbers && (row->texts & table->numbers);
}

/* Writers that quote only text so mark names that look like numbers. */
static bool is_quoted_alone(const CsvSample *sample, int index) {
    for (int i = index + 1; i < sample->row_count; i++) {
        if (sample->rows[i].has_quotes)
            return false;
    }
    return sample->rows[index].is_all_quoted;
}

/* One whose numbers are all missing. */
static bool is_data(const Table *table, const CsvSketch *row) {
    return row->count == table->sample->columns && !(row->texts & table->numbers) && !row->is_comment;
}

/* Names that the caller asks for mark the header, whatever stands above it. */
static int find_named_header(const Table *table) {
    const CsvSample *sample = table->sample;
    for (int i = 0; i < sample->row_count; i++) {
        if (i == sample->first && i > 0 && !sample->rows[i - 1].is_comment &&
            is_header(table, &sample->rows[i - 1]))
            break;
        if (sample->rows[i].has_every_name && fits(table, &sample->rows[i]))
            return i;
    }
    return NO_ROW;
}

static bool outline_at(const CsvSketch *row, int header_rows, CsvOutline *outline) {
    *outline = (CsvOutline){row->line, header_rows};
    return true;
}

static bool outline_without_numbers(const Table *table, int header_rows, CsvOutline *outline) {
    const CsvSample *sample = table->sample;
    for (int i = 0; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (!row->is_comment && row->used > 0 && !(is_title(table, row) && row->words))
            return outline_at(row, header_rows >= 0 ? header_rows : row->words != 0, outline);
    }
    *outline = (CsvOutline){sample->end_line, header_rows > 0 ? header_rows : 0};
    return true;
}

static bool outline_with_header(const Table *table, int header, int header_rows, CsvOutline *outline,
                                Error *error) {
    const CsvSketch *rows = table->sample->rows;
    int top = header;
    while (top > 0 && !rows[top].is_comment && !rows[top - 1].is_comment &&
           rows[top - 1].line + 1 == rows[top].line && is_header(table, &rows[top - 1]) &&
           (rows[top - 1].texts & table->numbers) == table->numbers)
        top--;
    for (int i = 0; i < top; i++) {
        if (rows[i].numbers && !rows[i].texts)
            return error_set(error,
                             "line %" PRId64 " has only numbers, but line %" PRId64 " looks like the header; "
                             "if the table begins there, pass {skip = %" PRId64 "}",
                             rows[i].line, rows[top].line, rows[top].line - 1);
    }
    if (header_rows >= 0)
        return outline_at(&rows[top], header_rows, outline);
    if (top < header)
        return error_set(
            error,
            "lines %" PRId64 " and %" PRId64
            " both have text where the table has numbers; pass {skip = %" PRId64
            "} if the last is the header, or {header = %d} if the first is, above units or the like",
            rows[top].line, rows[header].line, rows[header].line - 1, header - top + 1);
    if (!(rows[header].words & table->numbers) && !rows[header].is_comment)
        return error_set(error,
                         "line %" PRId64 " may be a header, or numbers that are mistyped; if it is a header, "
                         "pass {header = true}",
                         rows[header].line);
    return outline_at(&rows[header], 1, outline);
}

static bool outline_from_first_row(const Table *table, int first, int header_rows, CsvOutline *outline,
                                   Error *error) {
    const CsvSample *sample = table->sample;
    const CsvSketch *row = &sample->rows[first];
    if (header_rows >= 0 || first + 1 == sample->row_count)
        return outline_at(row, header_rows > 0 ? header_rows : 0, outline);
    if (is_quoted_alone(sample, first))
        return outline_at(row, 1, outline);
    if (row->is_like_labels && (table->has_fraction || !(row->numbers & 1)))
        return error_set(error,
                         "line %" PRId64 " may be a header whose names are numbers; pass {header = true} or "
                         "{header = false}",
                         row->line);
    return outline_at(row, 0, outline);
}

static bool refuse_one_column(const CsvSample *sample, Error *error) {
    return error_set(error,
                     "line %" PRId64 " may hold one number or %d; pass {delimiter = \";\"} for one, or "
                     "{delimiter = \"%c\"}",
                     sample->rows[sample->first].line, sample->columns, sample->delimiter);
}

bool csv_outline_find(const CsvSample *sample, const FileOptions *options, CsvOutline *outline,
                      Error *error) {
    const Table table = describe_table(sample);
    const CsvSketch *rows = sample->rows;
    int header_rows = options->given & FILE_OPTION_HEADER ? options->header_rows : -1;
    int named = header_rows == 0 ? NO_ROW : find_named_header(&table);
    if (named != NO_ROW)
        return outline_at(&rows[named], header_rows > 0 ? header_rows : 1, outline);
    if (!table.numbers)
        return outline_without_numbers(&table, header_rows, outline);

    if (header_rows < 0 && sample->first == 1 && rows[0].count == sample->columns &&
        is_quoted_alone(sample, 0))
        return outline_at(&rows[0], 1, outline);

    int first = sample->first, comment = NO_ROW;
    bool has_title = false;
    for (int i = first - 1; i >= 0; i--) {
        const CsvSketch *row = &rows[i];
        if (row->used == 0)
            continue;
        if (row->is_comment) {
            comment = i == first - 1 && is_header(&table, row) ? i : comment;
        } else if (is_data(&table, row)) {
            first = i;
            comment = NO_ROW;
        } else if (is_header(&table, row)) {
            return outline_with_header(&table, i, header_rows, outline, error);
        } else if (is_title(&table, row) && row->words) {
            has_title = true;
        } else {
            return error_set(error,
                             "line %" PRId64 " has %d cell%s, and line %" PRId64
                             " has %d; if the table begins "
                             "below the first, pass {skip = %" PRId64 "}",
                             row->line, row->count, row->count == 1 ? "" : "s", rows[sample->first].line,
                             sample->columns, row->line);
        }
    }
    if (comment != NO_ROW && header_rows != 0)
        return outline_with_header(&table, comment, header_rows, outline, error);
    if (sample->may_be_one_column && (has_title || sample->delimiter == ' '))
        return refuse_one_column(sample, error);
    return outline_from_first_row(&table, first, header_rows, outline, error);
}
