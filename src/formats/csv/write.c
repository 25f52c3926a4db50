#include "formats/csv/write.h"

#include "base/sizes.h"
#include "formats/csv/value.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS_AT_ONCE = 64 * 1024, TEXT_BYTES = 64 * 1024 };

typedef struct Pieces {
    uint64_t elements[ELEMENTS_AT_ONCE];
    char text[TEXT_BYTES + DECIMAL_TEXT_SIZE + sizeof "\"\"\n"];
} Pieces;

static CsvKind kind_of(String name) {
    CsvValue value;
    csv_value_read(&(CsvCell){.text = name.bytes, .size = (uint32_t)name.size}, 0, &value);
    return value.kind;
}

/* Whether a reader could take it for anything but this one name. */
static bool needs_quotes(String name, char delimiter) {
    const CsvCell cell = {.text = name.bytes, .size = (uint32_t)name.size};
    return kind_of(name) != CSV_TEXT || strchr("# ", name.bytes[0]) || name.bytes[name.size - 1] == ' ' ||
           strpbrk(name.bytes, ",;|\t\"\r\n") || strchr(name.bytes, delimiter) ||
           csv_cell_begins_as_number(&cell) || csv_cell_matches(&cell, (String){"sep=", 4});
}

/* All names get quotes if one does, which tells a header of numbers from a row of them. */
static void write_header(FILE *file, const FileOptions *options, char delimiter) {
    bool is_quoted = false;
    for (int i = 0; i < options->name_count; i++)
        is_quoted |= needs_quotes(options->names[i], delimiter);
    for (int i = 0; i < options->name_count; i++) {
        (void)fputs(is_quoted ? "\"" : "", file);
        const String name = options->names[i];
        if (csv_is_like_formula(name.bytes, name.size) && kind_of(name) != CSV_NUMBER)
            (void)fputc('\'', file);
        for (const char *at = name.bytes; *at; at++) {
            if (*at == '"')
                (void)fputc('"', file);
            (void)fputc(*at, file);
        }
        (void)fputs(is_quoted ? "\"" : "", file);
        (void)fputc(i + 1 < options->name_count ? delimiter : '\n', file);
    }
}

size_t csv_print_element(char *text, DType dtype, const void *elements, int64_t at, char mark) {
    if (!dtype_table[dtype].is_float)
        return decimal_print_integer(text, dtype_read_integer(dtype, elements, (size_t)at));
    return decimal_print_float(text, dtype_read_double(dtype, elements, (size_t)at), dtype != DTYPE_FLOAT64,
                               mark);
}

static bool write_rows(FILE *file, const FileSource *source, int64_t width, char delimiter, char mark,
                       bool quotes_commas, Pieces *pieces, Error *error) {
    int64_t count = product_of(source->layout.rank, source->layout.shape), column = 0;
    size_t size = 0;
    bool is_quoting = false;
    for (int64_t done = 0; done < count; done++) {
        int64_t at = done % ELEMENTS_AT_ONCE, left = count - done;
        if (at == 0 &&
            !source->read(source, done, min_int64(left, ELEMENTS_AT_ONCE), pieces->elements, error))
            return false;
        char *cell = pieces->text + size;
        size_t length = csv_print_element(cell, source->layout.dtype, pieces->elements, at, mark);
        /* Quotes go on to the end, since a first row that has them alone looks like a header. */
        is_quoting |= quotes_commas && memchr(cell, ',', length);
        if (is_quoting) {
            memmove(cell + 1, cell, length);
            cell[0] = cell[length + 1] = '"';
            length += 2;
        }
        size += length;
        column = column + 1 < width ? column + 1 : 0;
        pieces->text[size++] = column > 0 ? delimiter : '\n';
        if (size >= TEXT_BYTES || left == 1) {
            if (!file_write(file, pieces->text, size, error))
                return false;
            size = 0;
        }
    }
    return true;
}

bool csv_write(FILE *file, const FileSource *source, const FileOptions *options, char delimiter,
               Error *error) {
    const FileLayout *layout = &source->layout;
    if (layout->rank > 2)
        return error_set(error,
                         "a table has two dimensions, and the array has %d; reshape it, or save it as .npy",
                         layout->rank);
    int64_t width = layout->rank == 2 ? layout->shape[1] : 1;
    if (width > CSV_MAX_COLUMNS)
        return error_set(error, "%" PRId64 " columns are more than the limit of 2^24", width);
    if (options->names && options->name_count != width)
        return error_set(error, "the header has %d name%s, and the array has %" PRId64 " column%s",
                         options->name_count, options->name_count == 1 ? "" : "s", width,
                         width == 1 ? "" : "s");
    char mark = options->decimal ? options->decimal : '.';
    /* With neither a delimiter nor a name to go by, 1,5 would load as two cells. */
    const bool quotes_commas = width == 1 && mark == ',' && !options->names;
    if (options->delimiter)
        delimiter = options->delimiter;
    else if (!delimiter)
        delimiter = mark == ',' ? ';' : ',';
    if (delimiter == mark)
        return error_set(error, "the delimiter and the decimal mark must differ");
    Pieces *pieces = malloc(sizeof *pieces);
    if (!pieces)
        return file_fail_for_memory(error);
    if (options->names)
        write_header(file, options, delimiter);
    bool ok = write_rows(file, source, width, delimiter, mark, quotes_commas, pieces, error);
    free(pieces);
    return ok;
}
