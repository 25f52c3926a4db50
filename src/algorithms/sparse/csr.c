#include "algorithms/sparse/csr.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_ROW = 24 };

void *sparse_allocate(int64_t count, size_t size) {
    return calloc((size_t)count + 1, size);
}

bool sparse_convert_integer(int64_t integer, DType dtype, double *value) {
    const double wide = (double)integer, rounded = dtype == DTYPE_FLOAT32 ? (float)integer : wide;
    *value = wide < 0x1p63 && (int64_t)wide == integer ? wide : rounded;
    return dtype_holds_integer(dtype, integer);
}

bool triplets_create(Triplets *triplets, int32_t capacity, Error *error) {
    *triplets = (Triplets){.count = 0,
                           .rows = sparse_allocate(capacity, sizeof(int32_t)),
                           .columns = sparse_allocate(capacity, sizeof(int32_t)),
                           .values = sparse_allocate(capacity, sizeof(double))};
    return (triplets->rows && triplets->columns && triplets->values) || sparse_fail_for_memory(error);
}

void triplets_free(Triplets *triplets) {
    free(triplets->rows);
    free(triplets->columns);
    free(triplets->values);
    *triplets = (Triplets){0};
}

bool csr_create(Csr *matrix, int32_t height, int32_t width, int32_t capacity, Error *error) {
    *matrix = (Csr){.height = height,
                    .width = width,
                    .starts = sparse_allocate(height + 1, sizeof(int32_t)),
                    .columns = sparse_allocate(capacity, sizeof(int32_t)),
                    .values = sparse_allocate(capacity, sizeof(double))};
    return (matrix->starts && matrix->columns && matrix->values) || sparse_fail_for_memory(error);
}

void csr_free(Csr *matrix) {
    free(matrix->starts);
    free(matrix->columns);
    free(matrix->values);
    *matrix = (Csr){0};
}

/* Leaves each row's start in the place of its end, where filling the row will move it to that end. */
static void plan_rows(Csr *matrix, const int32_t *rows, int32_t count) {
    for (int32_t at = 0; at < count; at++)
        matrix->starts[rows[at] + 1]++;
    for (int32_t row = 0, start = 0; row < matrix->height; row++) {
        const int32_t length = matrix->starts[row + 1];
        matrix->starts[row + 1] = start;
        start += length;
    }
}

typedef struct Entry {
    int32_t column, triplet;
} Entry;

static int compare_entries(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    return a->column != b->column ? a->column - b->column : a->triplet - b->triplet;
}

static void sort_row(Entry *entries, int32_t count) {
    if (count > SHORT_ROW) {
        qsort(entries, (size_t)count, sizeof *entries, compare_entries);
        return;
    }
    for (int32_t next = 1; next < count; next++) {
        const Entry entry = entries[next];
        int32_t at = next;
        for (; at > 0 && entries[at - 1].column > entry.column; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static bool merge_rows(Csr *matrix, Entry *entries, const Triplets *triplets, DType dtype, Error *error) {
    for (int32_t row = 0, at = 0, kept = 0; row < matrix->height; row++) {
        const int32_t end = matrix->starts[row + 1];
        sort_row(entries + at, end - at);
        while (at < end) {
            const int32_t column = entries[at].column;
            double sum = 0;
            bool is_exact = true, is_finite = true;
            for (; at < end && entries[at].column == column; at++) {
                const double value = triplets->values[entries[at].triplet], next = sum + value;
                is_exact &= next - sum == value && next - value == sum;
                is_finite &= isfinite(value) != 0;
                sum = next;
            }
            const double rounded = dtype == DTYPE_FLOAT32 ? (float)sum : sum;
            const char *name = dtype_table[dtype].name;
            if (isinf(rounded) && is_finite)
                return error_set(error, "the entry [%d][%d] comes to %s, which %s cannot hold", row + 1,
                                 column + 1, isinf(sum) ? "over 1e308" : number_text(sum, false).text, name);
            if (triplets->keeps_integers && !(is_exact && rounded == sum))
                return error_set(error, "the sum of the entries at [%d][%d] " SPARSE_LOSES_DIGITS, row + 1,
                                 column + 1, name, name);
            matrix->columns[kept] = column;
            matrix->values[kept] = rounded;
            kept += rounded != 0;
        }
        matrix->starts[row + 1] = kept;
    }
    return true;
}

bool csr_from_triplets(Csr *matrix, int32_t height, int32_t width, const Triplets *triplets, DType dtype,
                       Error *error) {
    if (!csr_create(matrix, height, width, triplets->count, error))
        return false;
    Entry *entries = sparse_allocate(triplets->count, sizeof *entries);
    if (!entries)
        return sparse_fail_for_memory(error);
    plan_rows(matrix, triplets->rows, triplets->count);
    for (int32_t at = 0; at < triplets->count; at++)
        entries[matrix->starts[triplets->rows[at] + 1]++] =
            (Entry){.column = triplets->columns[at], .triplet = at};
    const bool ok = merge_rows(matrix, entries, triplets, dtype, error);
    free(entries);
    return ok;
}

bool csr_transpose(Csr *result, const Csr *matrix, Error *error) {
    if (!csr_create(result, matrix->width, matrix->height, csr_count(matrix), error))
        return false;
    plan_rows(result, matrix->columns, csr_count(matrix));
    for (int32_t row = 0; row < matrix->height; row++) {
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            const int32_t to = result->starts[matrix->columns[at] + 1]++;
            result->columns[to] = row;
            result->values[to] = matrix->values[at];
        }
    }
    return true;
}

/* Stops once it is past `most`. `seen` is zeroed, with an item for each column. */
static int64_t count_product(const Csr *left, const Csr *right, int64_t most, int32_t *seen) {
    int64_t count = 0;
    for (int32_t row = 0; row < left->height && count <= most; row++) {
        for (int32_t at = left->starts[row]; at < left->starts[row + 1]; at++) {
            const int32_t inner = left->columns[at], end = right->starts[inner + 1];
            for (int32_t from = right->starts[inner]; from < end; from++) {
                count += seen[right->columns[from]] != row + 1;
                seen[right->columns[from]] = row + 1;
            }
        }
    }
    return count;
}

/* `ends` is zeroed, and comes to hold the place after each column's latest entry. */
static void fill_product(Csr *result, const Csr *left, const Csr *right, int32_t *ends) {
    for (int32_t row = 0, count = 0; row < left->height; row++) {
        const int32_t start = count;
        for (int32_t at = left->starts[row]; at < left->starts[row + 1]; at++) {
            const int32_t inner = left->columns[at], end = right->starts[inner + 1];
            for (int32_t from = right->starts[inner]; from < end; from++) {
                const int32_t column = right->columns[from];
                if (ends[column] <= start) {
                    result->columns[count] = column;
                    ends[column] = ++count;
                }
                result->values[ends[column] - 1] += left->values[at] * right->values[from];
            }
        }
        result->starts[row + 1] = count;
    }
}

bool csr_multiply(Csr *result, const Csr *left, const Csr *right, int64_t most, Error *error) {
    int32_t *marks = sparse_allocate(right->width, sizeof *marks);
    if (!marks)
        return sparse_fail_for_memory(error);
    most = most < SPARSE_MAX_SIZE ? most : SPARSE_MAX_SIZE;
    const int64_t count = count_product(left, right, most, marks);
    const bool ok = count > most || csr_create(result, left->height, right->width, (int32_t)count, error);
    if (ok && count <= most)
        fill_product(result, left, right, memset(marks, 0, (size_t)right->width * sizeof *marks));
    free(marks);
    return ok;
}

double csr_element(const Csr *matrix, int32_t row, int32_t column) {
    int32_t low = matrix->starts[row], high = matrix->starts[row + 1];
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (matrix->columns[middle] == column)
            return matrix->values[middle];
        if (matrix->columns[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}
