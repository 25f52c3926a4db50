/* The search goes up from the first row with numbers. Whatever it takes for data is checked cell by cell
 * later, but only in the columns that are read. */
#include "formats/csv/outline.h"

#include <inttypes.h>

enum { NO_ROW = -1, NOT_GIVEN = -1, FEWEST_RISING_NAMES = 3 };

typedef struct Table {
    const CsvSample *sample;
    int header_rows;             /* as the option says, or NOT_GIVEN */
    int used;                    /* the most cells that a row of data fills */
    CsvColumnSet numbers, texts; /* the columns that have any */
    bool has_fraction;
    int rows_of_fractions, other_rows; /* below the first */
} Table;

static Table describe_table(const CsvSample *sample) {
    const FileOptions *options = sample->options;
    Table table = {.sample = sample,
                   .header_rows = options->given & FILE_OPTION_HEADER ? options->header_rows : NOT_GIVEN};
    for (int i = sample->first; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        if (row->count != sample->columns || row->is_comment)
            continue;
        table.used = row->used > table.used ? row->used : table.used;
        table.numbers |= row->numbers;
        table.texts |= row->texts;
        table.has_fraction |= row->has_fraction;
        if (i > sample->first)
            ++*(row->is_all_fractions ? &table.rows_of_fractions : &table.other_rows);
    }
    return table;
}

/* The next that is no comment, or an empty one. */
static CsvSketch row_below(const CsvSample *sample, int index) {
    while (++index < sample->row_count) {
        if (!sample->rows[index].is_comment && sample->rows[index].used > 0)
            return sample->rows[index];
    }
    return (CsvSketch){0};
}

/* Header and data may differ in a delimiter at the end of the line. */
static bool fits(const Table *table, const CsvSketch *row) {
    return row->count >= table->used && row->used <= table->sample->columns;
}

static bool is_title(const Table *table, const CsvSketch *row) {
    return row->used <= 1 && row->texts && !row->like_numbers &&
           (table->numbers ? table->used : table->sample->columns) > 1;
}

static bool has_text_for_numbers(const Table *table, const CsvSketch *row) {
    return fits(table, row) && !(row->used <= 1 && table->used > 1) && !row->numbers &&
           (row->texts & table->numbers);
}

static bool has_the_only_quotes(const CsvSample *sample, int index) {
    for (int i = index + 1; i < sample->row_count; i++) {
        if (sample->rows[i].has_quotes && !sample->rows[i].is_comment)
            return false;
    }
    return sample->rows[index].is_all_quoted;
}

/* Writers that quote only text so mark names that look like numbers. Others quote numbers for the sake of
 * their commas. */
static bool is_quoted_alone(const CsvSample *sample, int index) {
    bool has_bare_comma = false;
    for (int i = index + 1; i < sample->row_count; i++)
        has_bare_comma |= sample->rows[i].has_comma && !sample->rows[i].is_comment;
    return has_the_only_quotes(sample, index) && (!sample->rows[index].has_comma || has_bare_comma);
}

/* Whether the text of a row without numbers is surely names, and not values that are unknown or mistyped. */
static bool has_names(const Table *table, int index) {
    const CsvSketch *row = &table->sample->rows[index];
    if (row->is_comment || is_quoted_alone(table->sample, index))
        return true;
    if (row->digits & row_below(table->sample, index).digits)
        return false;
    /* Above numbers alone, gpu.save may have written any text. */
    return row->names & table->numbers & ~(table->texts ? row->unknowns : 0);
}

/* A first row is surely data only if nothing in it could stand above row labels, and its numbers are not
 * such as name columns. */
static bool may_be_header(const Table *table, int index) {
    const CsvSketch *row = &table->sample->rows[index];
    if (row->gaps & table->numbers)
        return false;
    const CsvColumnSet filled = table->numbers | table->texts, leftmost = filled & (0 - filled);
    const CsvColumnSet labels = row->texts & ~(row->digits & row_below(table->sample, index).digits);
    /* Text in a column that is read is refused later, with its place. */
    if (labels)
        return table->sample->options->columns != NULL;
    return (row->numbers && !(leftmost & (row->numbers | row->texts | row->gaps))) ||
           (row->is_like_labels && table->has_fraction) ||
           (row->rising >= FEWEST_RISING_NAMES && table->rows_of_fractions > 1 && table->other_rows == 0);
}

static bool refuse_first_row(const Table *table, int index, Error *error) {
    const int64_t line = table->sample->rows[index].line;
    char skip[48] = "";
    if (index > 0)
        (void)snprintf(skip, sizeof skip, " with {skip = %" PRId64 "}", line - 1);
    return error_set(error,
                     "line %" PRId64 " may be a header whose names are numbers, or a row of data; pass "
                     "{header = true}%s, or {header = false}",
                     line, skip);
}

static bool refuse_names(const CsvSketch *row, Error *error) {
    return error_set(error,
                     "line %" PRId64 " may be a header, or numbers that are mistyped or unknown; pass "
                     "{header = true}, or {header = false} with the option missing",
                     row->line);
}

static bool outline_at(const CsvSample *sample, int index, int header_rows, CsvOutline *outline) {
    /* A line that seemed a comment may yet be the first row. */
    while (header_rows == 0 && index > 0 && sample->rows[index - 1].is_comment)
        index--;
    const CsvSketch *row = &sample->rows[index];
    *outline = (CsvOutline){.line = header_rows == 0 ? row->top_line : row->line,
                            .header_rows = header_rows,
                            .is_in_comment = row->is_comment};
    return true;
}

static bool is_like_data(const Table *table, const CsvSketch *row) {
    if (row->is_comment)
        return false;
    return (row->numbers && !row->texts) || (row->count == table->sample->columns &&
                                             row->gaps & table->numbers && !(row->texts & table->numbers));
}

static bool outline_below_preamble(const Table *table, int header, int header_rows, CsvOutline *outline,
                                   Error *error) {
    const CsvSketch *rows = table->sample->rows;
    for (int i = 0; i < header; i++) {
        if (is_like_data(table, &rows[i]))
            return error_set(error,
                             "line %" PRId64 " may be a row of data, but line %" PRId64
                             " looks like the header; "
                             "if the table begins there, pass {skip = %" PRId64 "}",
                             rows[i].line, rows[header].line, rows[header].line - 1);
    }
    return outline_at(table->sample, header, header_rows, outline);
}

/* Names that the caller asks for mark the header, whatever text stands above it. */
static int find_named_header(const Table *table) {
    const CsvSample *sample = table->sample;
    for (int i = 0; i < sample->row_count; i++) {
        if (i == sample->first && i > 0 && !sample->rows[i - 1].is_comment &&
            has_text_for_numbers(table, &sample->rows[i - 1]))
            break;
        if (sample->rows[i].has_every_name && fits(table, &sample->rows[i]))
            return i;
    }
    return NO_ROW;
}

/* The table is empty, or its first rows lack all their values. */
static bool outline_without_numbers(const Table *table, CsvOutline *outline, Error *error) {
    const CsvSample *sample = table->sample;
    for (int i = 0; i < sample->row_count; i++) {
        const CsvSketch *row = &sample->rows[i];
        const CsvSketch below = row_below(sample, i);
        if (row->is_comment || row->used == 0 ||
            (is_title(table, row) && (row->count < sample->columns || below.texts > 1)))
            continue;
        if (table->header_rows != NOT_GIVEN)
            return outline_at(sample, i, table->header_rows, outline);
        const bool is_full = !row->gaps && row->used == row->count && row->names & ~row->like_numbers;
        if (is_full || (row->texts && is_quoted_alone(sample, i)) ||
            (below.used && row->names & ~below.texts))
            return outline_at(sample, i, 1, outline);
        if (row->texts && (row->names || sample->options->columns))
            return refuse_names(row, error);
        return outline_at(sample, i, 0, outline);
    }
    *outline = (CsvOutline){.line = sample->end_line,
                            .header_rows = table->header_rows > 0 ? table->header_rows : 0};
    return true;
}

static bool outline_with_header(const Table *table, int header, CsvOutline *outline, Error *error) {
    const CsvSketch *rows = table->sample->rows;
    int top = header;
    while (top > 0 && !rows[top].is_comment && !rows[top - 1].is_comment &&
           rows[top - 1].line + 1 == rows[top].line && has_text_for_numbers(table, &rows[top - 1]) &&
           (rows[top - 1].texts & table->numbers) == table->numbers)
        top--;
    const bool is_given = table->header_rows != NOT_GIVEN;
    if (!outline_below_preamble(table, top, is_given ? table->header_rows : 1, outline, error))
        return false;
    if (!is_given && top < header)
        return error_set(error,
                         "lines %" PRId64 " and %" PRId64
                         " both have text where the table has numbers; pass {skip = %" PRId64
                         "} if the last is the header, or {header = %d} if the first is, above units or the "
                         "like; the option missing names text that stands for no value",
                         rows[top].line, rows[header].line, rows[header].line - 1, header - top + 1);
    if (!is_given && table->sample->columns == 1 && rows[header + 1].used == 0)
        return error_set(error,
                         "line %" PRId64
                         " may be a header above a missing value, or a title above an empty row; "
                         "pass {header = true}, or {skip = %" PRId64 "}",
                         rows[header].line, rows[header + 1].line);
    return is_given || has_names(table, header) || refuse_names(&rows[header], error);
}

static bool outline_from_first_row(const Table *table, int first, CsvOutline *outline, Error *error) {
    const CsvSample *sample = table->sample;
    const CsvSketch *row = &sample->rows[first];
    if (is_title(table, row) && !(first == 0 && sample->options->given & FILE_OPTION_SKIP))
        return error_set(error,
                         "line %" PRId64 " may be a title, a header or a row of data; pass {skip = %" PRId64
                         "} to leave it out, or {skip = %" PRId64 "} and the option header to keep it",
                         row->line, row->line, row->line - 1);
    if (table->header_rows != NOT_GIVEN)
        return outline_at(sample, first, table->header_rows, outline);
    const bool is_quoted = is_quoted_alone(sample, first);
    const bool is_last = first + 1 == sample->row_count;
    if (is_quoted && !is_last)
        return outline_at(sample, first, 1, outline);
    if (is_quoted || (!is_last && has_the_only_quotes(sample, first)) || may_be_header(table, first))
        return refuse_first_row(table, first, error);
    return outline_at(sample, first, 0, outline);
}

static bool refuse_one_column(const CsvSample *sample, Error *error) {
    return error_set(error,
                     "line %" PRId64 " may hold one number or %d; pass {delimiter = \";\"} for one, or "
                     "{delimiter = \"%c\"}",
                     sample->rows[sample->first].line, sample->columns, sample->delimiter);
}

static bool outline_with_numbers(const Table *table, CsvOutline *outline, Error *error) {
    const CsvSample *sample = table->sample;
    const CsvSketch *rows = sample->rows;
    int first = sample->first, comment = NO_ROW;
    bool has_title = false;
    for (int i = first - 1; i >= 0; i--) {
        const CsvSketch *row = &rows[i];
        if (row->used == 0)
            continue;
        const bool is_set_apart = rows[i + 1].used == 0 || rows[i + 1].line > row->line + 1;
        if (row->is_comment) {
            comment = i == first - 1 && has_text_for_numbers(table, row) ? i : comment;
        } else if (has_text_for_numbers(table, row)) {
            return outline_with_header(table, i, outline, error);
        } else if (is_title(table, row) &&
                   (row->count != sample->columns || (is_set_apart && row->texts & table->numbers))) {
            has_title = true;
        } else if (row->count == sample->columns) {
            first = i;
            comment = NO_ROW;
        } else {
            return error_set(error,
                             "line %" PRId64 " has %d cell%s, and line %" PRId64
                             " has %d; if the table begins below the first, pass {skip = %" PRId64 "}",
                             row->line, row->count, row->count == 1 ? "" : "s", rows[sample->first].line,
                             sample->columns, row->line);
        }
    }
    if (comment != NO_ROW && table->header_rows != 0 &&
        (table->header_rows > 0 || !may_be_header(table, first)))
        return outline_with_header(table, comment, outline, error);
    if (sample->may_be_one_column && (has_title || sample->delimiter == ' '))
        return refuse_one_column(sample, error);
    return outline_from_first_row(table, first, outline, error);
}

bool csv_outline_find(const CsvSample *sample, CsvOutline *outline, Error *error) {
    const Table table = describe_table(sample);
    const int header_rows = table.header_rows == NOT_GIVEN ? 1 : table.header_rows;
    const int named = header_rows > 0 ? find_named_header(&table) : NO_ROW;
    if (named != NO_ROW)
        return outline_below_preamble(&table, named, header_rows, outline, error);
    if (!table.numbers)
        return outline_without_numbers(&table, outline, error);
    if (sample->first == 1 && sample->rows[0].count == sample->columns && is_quoted_alone(sample, 0))
        return outline_at(sample, 0, header_rows, outline);
    return outline_with_numbers(&table, outline, error);
}
