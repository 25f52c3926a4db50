#include "algorithms/sparse/multigrid.h"

#include "algorithms/sparse/aggregate.h"

#include <math.h>
#include <stdlib.h>

enum {
    COARSEST_ROWS = 160,
    /* On graphs without geometry, smoothing fills the next level in. These bound its entries, and those of
     * the product on the way, as multiples of the level's own. */
    COARSE_GROWTH = 2,
    PRODUCT_GROWTH = 4,
    NOISE_ROUNDINGS = 2,
};

static double row_magnitude(const Csr *matrix, int32_t row) {
    double sum = 0;
    for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
        sum += fabs(matrix->values[at]);
    return sum;
}

/* A row of nothing but noise stands for a whole floating part of a singular matrix, and is left alone. */
static bool weigh_rows(MultigridLevel *level, Error *error) {
    level->weights = sparse_allocate(level->matrix.height, sizeof(double));
    if (!level->weights)
        return sparse_fail_for_memory(error);
    for (int32_t row = 0; row < level->matrix.height; row++) {
        const double magnitude = row_magnitude(&level->matrix, row);
        level->weights[row] = magnitude > level->noise[row] ? 1 / magnitude : 0;
    }
    return true;
}

/* Leaves `coarse` zeroed if it is too dense, which it never is without smoothing. */
static bool project(MultigridLevel *level, const Aggregates *aggregates, bool is_smoothed, Csr *coarse,
                    Error *error) {
    const int64_t count = csr_count(&level->matrix);
    Csr product = {0};
    csr_free(&level->prolongation);
    csr_free(&level->restriction);
    bool ok = aggregates_prolongation(aggregates, is_smoothed, &level->prolongation, error) &&
              csr_multiply(&product, &level->matrix, &level->prolongation, PRODUCT_GROWTH * count, error);
    if (ok && product.starts)
        ok = csr_transpose(&level->restriction, &level->prolongation, error) &&
             csr_multiply(coarse, &level->restriction, &product, COARSE_GROWTH * count, error);
    csr_free(&product);
    return ok;
}

static bool coarsen(MultigridLevel *level, const Aggregates *aggregates, MultigridLevel *next, Error *error) {
    next->noise = sparse_allocate(aggregates->count, sizeof(double));
    if (!next->noise)
        return sparse_fail_for_memory(error);
    for (int32_t row = 0; row < level->matrix.height; row++) {
        if (aggregates->of_row[row] != NO_AGGREGATE)
            next->noise[aggregates->of_row[row]] += level->noise[row];
    }
    return project(level, aggregates, true, &next->matrix, error) &&
           (next->matrix.starts || project(level, aggregates, false, &next->matrix, error));
}

/* Into L D L', in the lower triangle of `dense`, with one over D on the diagonal. A pivot that is lost in the
 * noise belongs to a singular matrix. It gives way to one of the row's own size, which pins that unknown and
 * keeps the inverse positive. */
static void factor(MultigridLevel *level, double *dense) {
    const size_t size = (size_t)level->matrix.height;
    for (size_t k = 0; k < size; k++) {
        const double pivot = dense[k * size + k];
        const bool is_sound = pivot > fabs(level->noise[k]) && pivot * level->weights[k] > 1e3 * DBL_EPSILON;
        dense[k * size + k] = is_sound ? 1 / pivot : level->weights[k];
        for (size_t i = size - 1; i > k; i--) {
            const double multiple = is_sound ? dense[i * size + k] / pivot : 0;
            for (size_t j = k + 1; j <= i; j++)
                dense[i * size + j] -= multiple * dense[j * size + k];
            dense[i * size + k] = multiple;
            level->noise[i] -= multiple * level->noise[k];
        }
    }
}

static void solve_factored(const double *dense, size_t size, double *x) {
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < i; j++)
            x[i] -= dense[i * size + j] * x[j];
    }
    for (size_t i = 0; i < size; i++)
        x[i] *= dense[i * size + i];
    for (size_t i = size; i-- > 0;) {
        for (size_t j = 0; j < i; j++)
            x[j] -= dense[i * size + j] * x[i];
    }
}

static bool invert(MultigridLevel *level, Csr *inverse, Error *error) {
    const Csr *matrix = &level->matrix;
    const int32_t size = matrix->height;
    if (!csr_create(inverse, size, size, size * size, error))
        return false;
    double *dense = sparse_allocate((int64_t)size * size, sizeof *dense);
    if (!dense)
        return sparse_fail_for_memory(error);
    for (int32_t row = 0; row < size; row++) {
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
            dense[row * size + matrix->columns[at]] = matrix->values[at];
    }
    factor(level, dense);
    for (int32_t row = 0, start = 0; row < size; row++, start += size) {
        for (int32_t column = 0; column < size; column++)
            inverse->columns[start + column] = column;
        inverse->values[start + row] = 1;
        solve_factored(dense, (size_t)size, inverse->values + start);
        inverse->starts[row + 1] = start + size;
    }
    free(dense);
    return true;
}

static bool invert_diagonal(const MultigridLevel *level, Csr *inverse, Error *error) {
    const int32_t size = level->matrix.height;
    if (!csr_create(inverse, size, size, size, error))
        return false;
    for (int32_t row = 0; row < size; row++) {
        inverse->columns[row] = row;
        inverse->values[row] = level->weights[row];
        inverse->starts[row + 1] = row + 1;
    }
    return true;
}

bool multigrid_build(Multigrid *multigrid, DType dtype, Error *error) {
    MultigridLevel *level = multigrid->levels;
    level->noise = sparse_allocate(level->matrix.height, sizeof(double));
    if (!level->noise)
        return sparse_fail_for_memory(error);
    for (int32_t row = 0; row < level->matrix.height; row++)
        level->noise[row] = NOISE_ROUNDINGS * sparse_epsilon(dtype) * row_magnitude(&level->matrix, row);
    for (; weigh_rows(level, error); level++, multigrid->depth++) {
        if (level->matrix.height <= COARSEST_ROWS)
            return invert(level, &multigrid->inverse, error);
        Aggregates aggregates;
        bool ok = aggregates_find(&aggregates, &level->matrix, level->weights, error);
        const bool is_diagonal = aggregates.count == 0;
        ok = ok && (is_diagonal ? invert_diagonal(level, &multigrid->inverse, error)
                                : coarsen(level, &aggregates, level + 1, error));
        aggregates_free(&aggregates);
        if (!ok || is_diagonal)
            return ok;
    }
    return false;
}

void multigrid_free(Multigrid *multigrid) {
    for (int i = 0; i < MULTIGRID_MAX_LEVELS; i++) {
        MultigridLevel *level = &multigrid->levels[i];
        csr_free(&level->matrix);
        csr_free(&level->restriction);
        csr_free(&level->prolongation);
        free(level->weights);
        free(level->noise);
    }
    csr_free(&multigrid->inverse);
    *multigrid = (Multigrid){0};
}
