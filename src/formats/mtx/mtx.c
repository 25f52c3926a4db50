/* Loading Matrix Market files: the coordinate form as a sparse matrix, and the array form as an array. */
#include "formats/mtx/scanner.h"
#include "formats/mtx/write.h"
#include "formats/store.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each row takes memory even if it is empty, so a small file may not claim any number. */
enum { FREE_ROWS = 1 << 24, ROWS_PER_ENTRY = 64 };

typedef enum NumberField { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN } NumberField;
typedef enum Symmetry { SYMMETRY_NONE, SYMMETRY_EVEN, SYMMETRY_SKEW } Symmetry;

typedef struct Mtx {
    MtxScanner scanner;
    NumberField field;
    Symmetry symmetry;
    int64_t count;     /* of the entries that are written out */
    int64_t size_line; /* which says so */
} Mtx;

static bool read_field(Mtx *mtx, bool is_sparse, Error *error) {
    const MtxScanner *scanner = &mtx->scanner;
    if (mtx_word_is(scanner, 3, "integer") || mtx_word_is(scanner, 3, "unsigned-integer"))
        mtx->field = FIELD_INTEGER;
    else if (is_sparse && mtx_word_is(scanner, 3, "pattern"))
        mtx->field = FIELD_PATTERN;
    else if (!mtx_word_is(scanner, 3, "real") && !mtx_word_is(scanner, 3, "double"))
        return mtx_fail(scanner, 3, error, "is not supported: the values must be %s",
                        is_sparse ? "real, integer or pattern" : "real or integer");
    return true;
}

static bool read_banner(Reader *reader, Mtx *mtx, Error *error) {
    MtxScanner *scanner = &mtx->scanner;
    if (!mtx_next_line(scanner, true, error))
        return false;
    if (scanner->word_count == 0)
        return error_set(error, "the file is empty");
    if (scanner->text[0] == '\xFF' || scanner->text[0] == '\xFE')
        return error_set(error, "line 1: it begins like UTF-16, and a Matrix Market file is ASCII or UTF-8");
    if (!(mtx_word_is(scanner, 0, "%%MatrixMarket") || mtx_word_is(scanner, 0, "%MatrixMarket")) ||
        scanner->word_count != 5)
        return error_set(error, "line %" PRId64 ": expected five words such as '%s'", scanner->line,
                         "%%MatrixMarket matrix coordinate real general");
    if (!mtx_word_is(scanner, 1, "matrix"))
        return mtx_fail(scanner, 1, error, "is not supported: the object must be a matrix");
    reader->is_sparse = mtx_word_is(scanner, 2, "coordinate");
    if (!reader->is_sparse && !mtx_word_is(scanner, 2, "array"))
        return mtx_fail(scanner, 2, error, "is neither coordinate nor array");
    if (!read_field(mtx, reader->is_sparse, error))
        return false;
    if (mtx_word_is(scanner, 4, "symmetric") || mtx_word_is(scanner, 4, "hermitian"))
        mtx->symmetry = SYMMETRY_EVEN;
    else if (mtx_word_is(scanner, 4, "skew-symmetric"))
        mtx->symmetry = SYMMETRY_SKEW;
    else if (!mtx_word_is(scanner, 4, "general"))
        return mtx_fail(scanner, 4, error, "is not general, symmetric or skew-symmetric");
    return true;
}

/* `words` spells out what the line holds. */
static bool expect_words(const MtxScanner *scanner, int count, const char *words, Error *error) {
    if (scanner->word_count > count)
        return mtx_fail(scanner, count, error, "is one too many: the line holds %s", words);
    return scanner->word_count == count ||
           mtx_fail(scanner, scanner->word_count - 1, error, "ends the line, which must hold %s", words);
}

static int words_per_entry(const Reader *reader, const Mtx *mtx) {
    if (!reader->is_sparse)
        return 1;
    return mtx->field == FIELD_PATTERN ? 2 : 3;
}

static bool read_sizes(Reader *reader, Mtx *mtx, Error *error) {
    MtxScanner *scanner = &mtx->scanner;
    int64_t *shape = reader->layout.shape;
    if (!mtx_next_line(scanner, false, error))
        return false;
    if (scanner->word_count == 0)
        return error_set(error, "the file ends before the line with its sizes");
    mtx->size_line = scanner->line;
    const int64_t most = reader->is_sparse ? SPARSE_MAX_SIZE : FORMAT_MAX_ELEMENTS;
    if (!expect_words(scanner, reader->is_sparse ? 3 : 2,
                      reader->is_sparse ? "the numbers of rows, columns and entries"
                                        : "the numbers of rows and columns",
                      error) ||
        !mtx_read_integer(scanner, 0, "a number of rows", 0, most, &shape[0], error) ||
        !mtx_read_integer(scanner, 1, "a number of columns", 0, most, &shape[1], error))
        return false;
    if (mtx->symmetry != SYMMETRY_NONE && shape[0] != shape[1])
        return mtx_fail(scanner, 1, error,
                        "is not the number of rows, and a matrix with a symmetry is square");
    if (reader->is_sparse)
        return mtx_read_integer(scanner, 2, "a number of entries", 0,
                                mtx->symmetry == SYMMETRY_NONE ? most : most / 2, &mtx->count, error);
    if (!reader_check_layout(reader, error))
        return false;
    mtx->count = mtx->symmetry == SYMMETRY_NONE
                     ? shape[0] * shape[1]
                     : shape[0] * (shape[0] + (mtx->symmetry == SYMMETRY_EVEN ? 1 : -1)) / 2;
    return true;
}

static bool check_claims(const Reader *reader, const Mtx *mtx, Error *error) {
    if (mtx->count > reader->file_size / 2 / words_per_entry(reader, mtx))
        return error_set(error,
                         "line %" PRId64 " claims %" PRId64 " entries, which %" PRId64 " bytes cannot hold",
                         mtx->size_line, mtx->count, reader->file_size);
    if (reader->is_sparse && reader->layout.shape[0] > FREE_ROWS + ROWS_PER_ENTRY * mtx->count)
        return mtx_fail(&mtx->scanner, 0, error,
                        "is too many rows: the limit is 2^24, and %d more for each entry", ROWS_PER_ENTRY);
    return true;
}

static bool open_mtx(Reader *reader, Error *error) {
    Mtx *mtx = reader->state = calloc(1, sizeof *mtx);
    if (!mtx)
        return file_fail_for_memory(error);
    mtx->scanner.file = reader->file;
    reader->layout.rank = 2;
    if (!read_banner(reader, mtx, error) || !read_sizes(reader, mtx, error) ||
        !check_claims(reader, mtx, error))
        return false;
    const FileOptions *options = reader->options;
    const DType own =
        mtx->field == FIELD_INTEGER && !reader->is_sparse ? DTYPE_INT64 : options->default_dtype;
    reader->layout.dtype = options->dtype != DTYPE_NONE ? options->dtype : own;
    if (reader->is_sparse && reader->layout.dtype != DTYPE_FLOAT32 && reader->layout.dtype != DTYPE_FLOAT64)
        return error_set(error, "it is a sparse matrix, which holds float32 or float64, not %s",
                         dtype_table[reader->layout.dtype].name);
    return true;
}

static bool next_entry(const Reader *reader, Mtx *mtx, int64_t done, Error *error) {
    static const char *const contents[] = {"one value", "a row and a column", "a row, a column and a value"};
    const int words = words_per_entry(reader, mtx);
    if (!mtx_next_line(&mtx->scanner, false, error))
        return false;
    if (mtx->scanner.word_count == 0)
        return error_set(error,
                         "the file is cut short: line %" PRId64 " calls for %" PRId64
                         " entries, and it has %" PRId64,
                         mtx->size_line, mtx->count, done);
    return expect_words(&mtx->scanner, words, contents[words - 1], error);
}

static bool expect_end(Mtx *mtx, Error *error) {
    return mtx_next_line(&mtx->scanner, false, error) &&
           (mtx->scanner.word_count == 0 ||
            mtx_fail(&mtx->scanner, 0, error,
                     "follows the %" PRId64 " entries that line %" PRId64 " calls for", mtx->count,
                     mtx->size_line));
}

typedef struct MtxValue {
    bool is_integer;
    int64_t integer;
    double number;
} MtxValue;

static bool read_value(const Reader *reader, int word, MtxValue *value, Error *error) {
    const Mtx *mtx = reader->state;
    const DType dtype = reader->layout.dtype;
    *value =
        (MtxValue){.is_integer = mtx->field == FIELD_INTEGER || !dtype_table[dtype].is_float, .number = 1};
    if (value->is_integer)
        return mtx_read_integer(&mtx->scanner, word, "an integer of up to 64 bits", INT64_MIN, INT64_MAX,
                                &value->integer, error);
    return mtx->field == FIELD_PATTERN ||
           mtx_read_float(&mtx->scanner, word, dtype == DTYPE_FLOAT32, reader->options->dtype != DTYPE_NONE,
                          &value->number, error);
}

static bool store_value(DType dtype, void *elements, int64_t at, MtxValue value, bool negates) {
    if (!value.is_integer)
        return store_float(dtype, elements, at, negates ? 0 - value.number : value.number);
    return !(negates && value.integer == INT64_MIN) &&
           store_integer(dtype, elements, at, negates ? -value.integer : value.integer);
}

/* The values come column by column, and with a symmetry only from the diagonal down. */
static bool read_array(Reader *reader, void *to, int64_t count, Error *error) {
    Mtx *mtx = reader->state;
    const DType dtype = reader->layout.dtype;
    const int64_t width = reader->layout.shape[1], height = count / width;
    const bool is_skew = mtx->symmetry == SYMMETRY_SKEW;
    for (int64_t column = 0, done = 0; column < width; column++) {
        if (is_skew)
            (void)store_integer(dtype, to, column * width + column, 0);
        for (int64_t row = mtx->symmetry == SYMMETRY_NONE ? 0 : column + is_skew; row < height;
             row++, done++) {
            MtxValue value;
            if (!next_entry(reader, mtx, done, error) || !read_value(reader, 0, &value, error))
                return false;
            if (!store_value(dtype, to, row * width + column, value, false) ||
                (mtx->symmetry != SYMMETRY_NONE &&
                 !store_value(dtype, to, column * width + row, value, is_skew)))
                return mtx_fail(&mtx->scanner, 0, error, "%sdoes not fit in %s",
                                is_skew ? "or its negative " : "", dtype_table[dtype].name);
        }
    }
    return expect_end(mtx, error);
}

static void add_triplet(Triplets *triplets, int64_t row, int64_t column, double value) {
    triplets->rows[triplets->count] = (int32_t)row - 1;
    triplets->columns[triplets->count] = (int32_t)column - 1;
    triplets->values[triplets->count++] = value;
}

/* With a symmetry, either triangle will do. Both would count each entry twice. */
static bool read_triplets(const Reader *reader, Mtx *mtx, Triplets *triplets, Error *error) {
    const MtxScanner *scanner = &mtx->scanner;
    const DType dtype = reader->layout.dtype;
    triplets->keeps_integers = mtx->field != FIELD_REAL && reader->options->dtype == DTYPE_NONE;
    int64_t lines_of_sides[2] = {0, 0};
    for (int64_t done = 0; done < mtx->count; done++) {
        int64_t i = 0, j = 0;
        MtxValue read;
        if (!next_entry(reader, mtx, done, error) ||
            !mtx_read_integer(scanner, 0, "a row", 1, reader->layout.shape[0], &i, error) ||
            !mtx_read_integer(scanner, 1, "a column", 1, reader->layout.shape[1], &j, error) ||
            !read_value(reader, 2, &read, error))
            return false;
        double value = read.number;
        if (read.is_integer && !sparse_convert_integer(read.integer, dtype, &value) &&
            triplets->keeps_integers)
            return mtx_fail(scanner, 2, error, SPARSE_LOSES_DIGITS, dtype_table[dtype].name,
                            dtype_table[dtype].name);
        add_triplet(triplets, i, j, value);
        if (mtx->symmetry == SYMMETRY_SKEW && i == j && value != 0)
            return mtx_fail(scanner, 1, error,
                            "is on the diagonal, which is zero in a skew-symmetric matrix");
        if (mtx->symmetry == SYMMETRY_NONE || i == j)
            continue;
        if (lines_of_sides[i < j] != 0)
            return mtx_fail(scanner, 0, error,
                            "begins an entry across the diagonal from that of line %" PRId64
                            "; a file with both triangles must say general",
                            lines_of_sides[i < j]);
        lines_of_sides[i > j] = scanner->line;
        add_triplet(triplets, j, i, mtx->symmetry == SYMMETRY_SKEW ? -value : value);
    }
    return expect_end(mtx, error);
}

static bool read_coordinates(Reader *reader, Csr *matrix, Error *error) {
    Mtx *mtx = reader->state;
    const FileLayout *layout = &reader->layout;
    Triplets triplets;
    const bool ok =
        triplets_create(&triplets, (int32_t)mtx->count * (mtx->symmetry == SYMMETRY_NONE ? 1 : 2), error) &&
        read_triplets(reader, mtx, &triplets, error) &&
        csr_from_triplets(matrix, (int32_t)layout->shape[0], (int32_t)layout->shape[1], &triplets,
                          layout->dtype, error);
    triplets_free(&triplets);
    return ok;
}

/* `read` is never called for an empty array, whose end is checked here. */
static bool open_and_check(Reader *reader, Error *error) {
    const int64_t *shape = reader->layout.shape;
    return open_mtx(reader, error) &&
           (reader->is_sparse || shape[0] * shape[1] > 0 || expect_end(reader->state, error));
}

const Format format_mtx = {
    .extensions = ".mtx",
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE,
    .max_elements = FORMAT_MAX_ELEMENTS,
    .reads_whole = true,
    .open = open_and_check,
    .read = read_array,
    .read_sparse = read_coordinates,
    .write = mtx_write,
};
