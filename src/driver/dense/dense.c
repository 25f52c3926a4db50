#include "driver/dense/dense.h"

#include <inttypes.h>

static DenseOperand operand_of(const DenseTask *task, int64_t elements, bool is_read, bool is_written) {
    const size_t size = task->is_double ? sizeof(double) : sizeof(float);
    return (DenseOperand){elements, (size_t)elements * size, is_read, is_written};
}

DenseOperand dense_operand(const DenseTask *task, int index) {
    const DenseRoutine routine = task->routine;
    const int64_t m = task->m, n = task->n, k = task->k;
    const bool gives_only_values = routine == DENSE_GESVD || (routine == DENSE_SYEVD && !task->has_option);
    if (index == 0)
        return operand_of(task, m * n, true, routine != DENSE_GETRS && !gives_only_values);
    if (index == 1 && (routine == DENSE_GETRF || routine == DENSE_GETRS))
        return (DenseOperand){n, (size_t)n * sizeof(int32_t), routine == DENSE_GETRS, routine == DENSE_GETRF};
    if (index == 1 && routine == DENSE_ORGQR)
        return operand_of(task, k, true, false);
    if (index == 1 && routine != DENSE_POTRF)
        return operand_of(task, m < n ? m : n, false, true);
    if (index == 2 && routine == DENSE_GETRS)
        return operand_of(task, n * k, true, true);
    if (routine == DENSE_GESVD && task->has_option)
        return operand_of(task, index == 2 ? m * k : n * n, false, true);
    return (DenseOperand){0};
}

/* The bounds of gesdd have changed between versions, and these cover them all. */
int64_t dense_least_work(const DenseTask *task) {
    const int64_t m = task->m, n = task->n;
    switch (task->routine) {
    case DENSE_GEQRF:
    case DENSE_ORGQR: return n;
    case DENSE_GESVD: return m + (task->has_option ? 4 * n * n + 7 * n : 10 * n);
    case DENSE_SYEVD: return task->has_option ? 1 + 6 * n + 2 * n * n : 2 * n + 1;
    default: return 0;
    }
}

static bool has_right_sizes(const DenseTask *task) {
    const int64_t m = task->m, n = task->n, k = task->k;
    switch (task->routine) {
    case DENSE_GEQRF: return true;
    case DENSE_ORGQR: return m >= n && n >= k && k > 0;
    case DENSE_GESVD: return m >= n && (k == m || k == n);
    default: return m == n && (task->routine != DENSE_GETRS || k > 0);
    }
}

bool dense_check(const DenseTask *task, Error *error) {
    if (task->m < 1 || task->n < 1 || task->count < 1 || !has_right_sizes(task))
        return error_set(error, "internal error: wrong sizes for LAPACK");
    bool fits = task->m <= INT32_MAX && task->n <= INT32_MAX && task->k <= INT32_MAX;
    for (int i = 0; i < DENSE_OPERANDS && fits; i++)
        fits = dense_operand(task, i).elements <= INT32_MAX;
    return (fits && dense_least_work(task) <= INT32_MAX) ||
           error_set(error,
                     "a matrix with sizes %" PRId64 " and %" PRId64 " is too large for LAPACK and cuSOLVER, "
                     "which count its elements, its results and their workspace in 32 bits",
                     task->m, task->n);
}
