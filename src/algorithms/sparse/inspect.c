#include "algorithms/sparse/inspect.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>

/* This is relative to the diagonal. It lets through a matrix that was computed in float32, or printed with
 * six digits. */
#define SLACK 1e-5

bool inspect_diagonal(int64_t row, double value, DType dtype, Error *error) {
    return (value >= 0 && isfinite(value)) ||
           error_set(error, "the matrix is not %s: A[%" PRId64 "][%" PRId64 "] is %s",
                     isfinite(value) ? "positive definite" : "finite", row + 1, row + 1,
                     number_text(value, dtype == DTYPE_FLOAT32).text);
}

static bool inspect_pair(const Csr *matrix, int32_t i, int32_t j, double value, bool is_float32,
                         Error *error) {
    if (!isfinite(value))
        return error_set(error, "the matrix is not finite: A[%d][%d] is %s", i + 1, j + 1,
                         number_text(value, is_float32).text);
    const double mirrored = csr_element(matrix, j, i);
    const double first = csr_element(matrix, i, i), second = csr_element(matrix, j, j);
    const double bound = sqrt(first) * sqrt(second);
    if (fabs(value - mirrored) > SLACK * bound)
        return error_set(error, "the matrix is not symmetric: A[%d][%d] is %s, and A[%d][%d] is %s", i + 1,
                         j + 1, number_text(value, is_float32).text, j + 1, i + 1,
                         number_text(mirrored, is_float32).text);
    if (fabs(value) > (1 + SLACK) * bound)
        return error_set(error,
                         "the matrix is not positive definite: A[%d][%d] is %s, which outweighs %s and %s on "
                         "the diagonal",
                         i + 1, j + 1, number_text(value, is_float32).text,
                         number_text(first, is_float32).text, number_text(second, is_float32).text);
    return true;
}

bool inspect_entries(const Csr *matrix, DType dtype, Error *error) {
    for (int32_t row = 0; row < matrix->height; row++) {
        if (!inspect_diagonal(row, csr_element(matrix, row, row), dtype, error))
            return false;
    }
    for (int32_t row = 0; row < matrix->height; row++) {
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            if (matrix->columns[at] != row &&
                !inspect_pair(matrix, row, matrix->columns[at], matrix->values[at], dtype == DTYPE_FLOAT32,
                              error))
                return false;
        }
    }
    return true;
}

bool inspect_annuls_constants(const Csr *matrix, DType dtype) {
    for (int32_t row = 0; row < matrix->height; row++) {
        double sum = 0, magnitude = 0;
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            sum += matrix->values[at];
            magnitude += fabs(matrix->values[at]);
        }
        if (fabs(sum) > sparse_epsilon(dtype) * magnitude)
            return false;
    }
    return true;
}
