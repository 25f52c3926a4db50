#include "algorithms/sparse/aggregate.h"

#include <math.h>
#include <stdlib.h>

/* A tie is strong if it has this share of its row's strongest. */
#define STRONG_SHARE 0.25
/* This damps the Jacobi step that smooths the prolongation, with eigenvalues scaled to at most 1. */
#define DAMPING 1.5

static double strength(const Csr *matrix, const double *weights, int32_t row, int32_t at) {
    const int32_t column = matrix->columns[at];
    return column == row || weights[row] == 0 ? 0 : fabs(matrix->values[at]) * sqrt(weights[column]);
}

static void mark_strong(Aggregates *aggregates, const double *weights) {
    const Csr *matrix = aggregates->matrix;
    for (int32_t row = 0; row < matrix->height; row++) {
        double strongest = 0;
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            const double own = strength(matrix, weights, row, at);
            strongest = own > strongest ? own : strongest;
        }
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
            aggregates->is_strong[at] = strength(matrix, weights, row, at) > STRONG_SHARE * strongest;
    }
}

/* A row that is free, as are all that it is tied to, founds an aggregate with those. */
static void found_aggregate(Aggregates *aggregates, int32_t row) {
    const Csr *matrix = aggregates->matrix;
    bool has_ties = false, is_free = aggregates->of_row[row] == NO_AGGREGATE;
    for (int32_t at = matrix->starts[row]; is_free && at < matrix->starts[row + 1]; at++) {
        has_ties |= aggregates->is_strong[at];
        is_free = !aggregates->is_strong[at] || aggregates->of_row[matrix->columns[at]] == NO_AGGREGATE;
    }
    if (!has_ties || !is_free)
        return;
    for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
        if (aggregates->is_strong[at])
            aggregates->of_row[matrix->columns[at]] = aggregates->count;
    }
    aggregates->of_row[row] = aggregates->count++;
}

static int32_t nearest_aggregate(const Aggregates *aggregates, int32_t row) {
    const Csr *matrix = aggregates->matrix;
    int32_t nearest = NO_AGGREGATE;
    double strongest = 0;
    for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
        const int32_t other = aggregates->of_row[matrix->columns[at]];
        if (aggregates->is_strong[at] && other != NO_AGGREGATE && fabs(matrix->values[at]) > strongest) {
            nearest = other;
            strongest = fabs(matrix->values[at]);
        }
    }
    return nearest;
}

bool aggregates_find(Aggregates *aggregates, const Csr *matrix, const double *weights, Error *error) {
    *aggregates = (Aggregates){.matrix = matrix,
                               .is_strong = sparse_allocate(csr_count(matrix), sizeof(bool)),
                               .of_row = sparse_allocate(matrix->height, sizeof(int32_t))};
    if (!aggregates->is_strong || !aggregates->of_row)
        return sparse_fail_for_memory(error);
    mark_strong(aggregates, weights);
    for (int32_t row = 0; row < matrix->height; row++)
        aggregates->of_row[row] = NO_AGGREGATE;
    for (int32_t row = 0; row < matrix->height; row++)
        found_aggregate(aggregates, row);

    /* The rest join a founding member, not each other, or aggregates would grow into chains. */
    int32_t *joined = sparse_allocate(matrix->height, sizeof *joined);
    if (!joined)
        return sparse_fail_for_memory(error);
    for (int32_t row = 0; row < matrix->height; row++)
        joined[row] = aggregates->of_row[row] == NO_AGGREGATE ? nearest_aggregate(aggregates, row)
                                                              : aggregates->of_row[row];
    free(aggregates->of_row);
    aggregates->of_row = joined;
    return true;
}

void aggregates_free(Aggregates *aggregates) {
    free(aggregates->is_strong);
    free(aggregates->of_row);
    *aggregates = (Aggregates){0};
}

static bool make_copier(const Aggregates *aggregates, Csr *result, Error *error) {
    const int32_t height = aggregates->matrix->height;
    if (!csr_create(result, height, aggregates->count, height, error))
        return false;
    for (int32_t row = 0, count = 0; row < height; row++) {
        result->columns[count] = aggregates->of_row[row];
        result->values[count] = 1;
        count += aggregates->of_row[row] != NO_AGGREGATE;
        result->starts[row + 1] = count;
    }
    return true;
}

/* A Jacobi step along the strong ties. The weak ones go to the diagonal, which keeps each row's sum. */
static bool make_smoother(const Aggregates *aggregates, Csr *result, Error *error) {
    const Csr *matrix = aggregates->matrix;
    if (!csr_create(result, matrix->height, matrix->height, csr_count(matrix), error))
        return false;
    for (int32_t row = 0, count = 0; row < matrix->height; row++) {
        double diagonal = 0, ties = 0;
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            diagonal += aggregates->is_strong[at] ? 0 : matrix->values[at];
            ties += aggregates->is_strong[at] ? fabs(matrix->values[at]) : 0;
        }
        for (int32_t at = matrix->starts[row]; ties > 0 && at < matrix->starts[row + 1]; at++) {
            const double step = DAMPING / (fabs(diagonal) + ties);
            if (!aggregates->is_strong[at] && matrix->columns[at] != row)
                continue;
            result->columns[count] = matrix->columns[at];
            result->values[count++] =
                matrix->columns[at] == row ? 1 - step * diagonal : -step * matrix->values[at];
        }
        result->starts[row + 1] = count;
    }
    return true;
}

bool aggregates_prolongation(const Aggregates *aggregates, bool is_smoothed, Csr *result, Error *error) {
    if (!is_smoothed)
        return make_copier(aggregates, result, error);
    Csr copier = {0}, smoother = {0};
    const bool ok = make_copier(aggregates, &copier, error) && make_smoother(aggregates, &smoother, error) &&
                    csr_multiply(result, &smoother, &copier, SPARSE_MAX_SIZE, error);
    csr_free(&copier);
    csr_free(&smoother);
    return ok;
}
