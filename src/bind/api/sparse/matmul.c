/* A:matmul */
#include "bind/api/array/operand.h"
#include "bind/api/sparse/product.h"

enum { MATRIX = 1, OPERAND, RESULT };

/* Leaves it contiguous and of the result's dtype, so that few kernels serve all. */
static const Array *prepare_operand(lua_State *L, State *state, const Sparse *matrix) {
    const DType dtype = operand_check_for(L, state, matrix->device, matrix->dtype, "A:matmul(x)");
    const Array *operand = array_peek(L, state, OPERAND);
    if (operand->rank > 2 || operand->shape[0] != matrix->width)
        check_fail(L, "cannot multiply shapes {%d, %d} and %s: x must be a vector or a matrix of length %d",
                   matrix->height, matrix->width, shape_text(operand->rank, operand->shape).text,
                   matrix->width);
    operand = operand_push_packed(L, state, OPERAND, dtype);
    lua_replace(L, OPERAND);
    lua_settop(L, OPERAND);
    return operand;
}

int sparse_multiply(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, OPERAND, "A:matmul(x)");
    const Sparse *matrix = sparse_check(L, state, MATRIX);
    const Array *operand = prepare_operand(L, state, matrix);
    const int rank = operand->rank;
    const DType dtype = operand->dtype;
    const int64_t shape[] = {matrix->height, rank == 2 ? operand->shape[1] : 1};
    Array *result = shape[1] == 1 ? array_push_new(L, state, matrix->device, dtype, 1, shape) : NULL;
    Job job;
    job_begin(&job, L, state, "sparse", result ? "times_vector" : "times_matrix", "sparse matmul",
              matrix->device, dtype);
    job_set_text(&job, "dtype", dtype_table[dtype].name);
    job_set_value(&job, "u", OPERAND);
    if (!result) {
        sparse_set_matrix(&job, MATRIX);
        (void)job_generate(&job, 2, shape, dtype);
    } else {
        (void)array_reshape(array_test(L, state, OPERAND), 1, &(int64_t){matrix->width});
        job_set_text(&job, "precision", dtype_table[dtype].name);
        job_set_text(&job, "wide", dtype_table[dtype].name);
        job_set_value(&job, "out", RESULT);
        if (matrix->height > 0)
            sparse_launch(&job, MATRIX);
        (void)array_reshape(result, rank, shape);
        lua_settop(L, RESULT);
    }
    array_free(array_test(L, state, OPERAND));
    return 1;
}
