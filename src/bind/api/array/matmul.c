/* a:matmul. */
#include "algorithms/matmul.h"
#include "bind/api/array/operand.h"
#include "bind/api/parts.h"
#include "bind/call/lazy.h"
#include "bind/call/library.h"
#include "bind/core/operation.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the arguments on the stack. */
enum { FIRST = 1, SECOND, OPTIONS };

/* A product with a vector adds in a tree. Up to this depth, adding in a row is as accurate. */
enum { SHORT_DEPTH = 128 };

/* With up to so many rows or columns, widening halves for a library would take longer than the product. */
enum { THIN_SIZE = 16 };

typedef struct Sizes {
    int64_t rows, depth, columns;
    int rank; /* of the result */
    int64_t shape[MAX_RANK];
} Sizes;

static int stack_rank(const Array *array) {
    return array->rank > 2 ? array->rank - 2 : 0;
}

/* A vector is a row on the left, and a column on the right. The result lacks that dimension. */
static Sizes check_sizes(lua_State *L, const Array *a, const Array *b) {
    Sizes sizes = {.rows = a->rank > 1 ? a->shape[a->rank - 2] : 1,
                   .depth = a->shape[a->rank - 1],
                   .columns = b->rank > 1 ? b->shape[b->rank - 1] : 1};
    const int64_t depth = b->shape[stack_rank(b)];
    if (sizes.depth != depth)
        check_fail(L,
                   "a:matmul(b) cannot multiply shapes %s and %s: the inner sizes %" PRId64 " and %" PRId64
                   " differ",
                   shape_text(a->rank, a->shape).text, shape_text(b->rank, b->shape).text, sizes.depth,
                   depth);
    (void)shape_broadcast(&sizes.rank, sizes.shape, stack_rank(a), a->shape);
    if (!shape_broadcast(&sizes.rank, sizes.shape, stack_rank(b), b->shape))
        check_fail(L, "a:matmul(b) cannot multiply shapes %s and %s: the stacks %s and %s do not broadcast",
                   shape_text(a->rank, a->shape).text, shape_text(b->rank, b->shape).text,
                   shape_text(stack_rank(a), a->shape).text, shape_text(stack_rank(b), b->shape).text);
    if (a->rank > 1)
        sizes.shape[sizes.rank++] = sizes.rows;
    if (b->rank > 1)
        sizes.shape[sizes.rank++] = sizes.columns;
    if (shape_count(sizes.rank, sizes.shape) < 0)
        check_fail(L, "the result of a:matmul(b) is too large: %s", shape_text(sizes.rank, sizes.shape).text);
    return sizes;
}

/* This borrows the factors, which any allocation in Lua may free. */
static MatmulProduct product_on_stack(lua_State *L, State *state) {
    return matmul_describe(array_peek(L, state, FIRST), array_peek(L, state, SECOND));
}

/* Of the array on top of the stack. */
static Array *push_sum(lua_State *L, State *state, DType dtype, int dimension) {
    state_push_hook(L, state, "sum_along");
    lua_pushvalue(L, -2);
    lua_pushinteger(L, dimension + 1);
    lua_pushstring(L, dtype_table[dtype].name);
    lua_pushliteral(L, "matmul");
    lua_call(L, 4, 1);
    return array_check(L, state, -1);
}

/* Which factors a library needs a contiguous copy of, as a bit for each, or -1 if no copy would do. */
static int choose_copies(lua_State *L, State *state, const BlasLibrary *library) {
    for (int copies = 0; copies < 4; copies++) {
        Array factors[] = {*array_peek(L, state, FIRST), *array_peek(L, state, SECOND)};
        for (int i = 0; i < 2; i++) {
            const Array given = factors[i];
            if (copies >> i & 1)
                array_describe(&factors[i], given.dtype, given.rank, given.shape);
        }
        const MatmulProduct product = matmul_describe(&factors[0], &factors[1]);
        if (matmul_suits_library(&product, library))
            return copies;
    }
    return -1;
}

/* Whether a factor can be read as it is stored, for a product in that dtype. */
static bool is_readable(const Array *factor, DType dtype) {
    return dtype_computed(factor->dtype) == dtype;
}

static bool place_factor(lua_State *L, State *state, int index, DType dtype) {
    const Array *factor = array_peek(L, state, index);
    return operand_convert(L, state, index, is_readable(factor, dtype) ? factor->dtype : dtype);
}

static bool needs_widening(const Device *device, const MatmulProduct *product) {
    return product->a.dtype != product->b.dtype || !blas_takes(&device->blas, product->a.dtype);
}

static bool wants_library(State *state, Device *device, const MatmulProduct *product) {
    const bool is_thin = product->rows <= THIN_SIZE || product->columns <= THIN_SIZE;
    return device->blas.is_chosen || (matmul_suits_tiles(product, library_plans_for_cpu(state, device)) &&
                                      !(is_thin && needs_widening(device, product)));
}

/* Gives NULL, and pushes nothing, where no library does the work. */
static Array *push_by_library(lua_State *L, State *state, Device *device, DType dtype, bool allows_tf32,
                              bool *is_temporary) {
    MatmulProduct product = product_on_stack(L, state);
    const BlasLibrary *library = NULL;
    Error error;
    if (dtype_table[dtype].is_float && wants_library(state, device, &product) &&
        !blas_choose(device, product.count, product.rows, product.columns, product.depth, &library, &error))
        state_raise(L, &error);
    for (int index = FIRST; index <= SECOND && library && needs_widening(device, &product); index++)
        is_temporary[index] |= operand_convert(L, state, index, dtype);
    const int copies = library ? choose_copies(L, state, library) : -1;
    if (copies < 0)
        return NULL;
    for (int index = FIRST; index <= SECOND; index++) {
        if (copies >> (index - FIRST) & 1)
            operand_pack(L, state, index, &is_temporary[index]);
    }
    Array *result = array_push_new(L, state, device, dtype, 2,
                                   (int64_t[]){product.count * product.rows, product.columns});
    bool is_done = false;
    product = product_on_stack(L, state);
    if (!matmul_by_library(result, &product, allows_tf32, &is_done, &error))
        state_raise(L, &error);
    if (is_done)
        return result;
    array_free(result);
    lua_pop(L, 1);
    return blas_takes(&device->blas, product.a.dtype)
               ? NULL
               : push_by_library(L, state, device, dtype, allows_tf32, is_temporary);
}

static Array *push_by_kernel(lua_State *L, State *state, Device *device, DType dtype, bool is_by_vector) {
    MatmulProduct product = product_on_stack(L, state);
    const MatmulPlan plan = matmul_plan(&product, is_by_vector, library_plans_for_cpu(state, device));
    const int64_t rows = product.count * product.rows;
    Array *parts = array_push_new(L, state, device, dtype, 3, (int64_t[]){plan.parts, rows, product.columns});
    Error error;
    product = product_on_stack(L, state);
    if (!matmul_launch(&plan, parts, &product, &error))
        state_raise(L, &error);
    if (plan.parts == 1)
        return parts;
    (void)array_reshape(parts, 2, (int64_t[]){plan.parts, rows * product.columns});
    Array *result = push_sum(L, state, dtype, 0);
    array_free(parts);
    return result;
}

static Array *push_of_matrices(lua_State *L, State *state, Device *device, DType dtype, bool allows_tf32) {
    bool is_temporary[SECOND + 1] = {0};
    for (int index = FIRST; index <= SECOND; index++)
        is_temporary[index] = place_factor(L, state, index, dtype);
    Array *result = push_by_library(L, state, device, dtype, allows_tf32, is_temporary);
    result = result ? result : push_by_kernel(L, state, device, dtype, false);
    for (int index = FIRST; index <= SECOND; index++) {
        if (is_temporary[index])
            array_free(array_test(L, state, index));
    }
    return result;
}

/* A fused reduction along the rows or the columns of the matrix, as it lies in memory. */
static Array *push_fused(lua_State *L, State *state, DType dtype, int matrix_index) {
    Array *vector = array_push_view(L, state, array_check(L, state, FIRST + SECOND - matrix_index));
    const Array *matrix = array_peek(L, state, matrix_index);
    int along = matrix_index == FIRST;
    if (matrix->buffer && llabs(matrix->strides[0]) < llabs(matrix->strides[1])) {
        array_swap_dimensions(array_push_view(L, state, matrix), 0, 1);
        along = !along;
    } else {
        lua_pushvalue(L, matrix_index);
    }
    (void)array_reshape(vector, along == 1 ? 1 : 2, (int64_t[]){array_count(vector), 1});
    lazy_push_step(L, state, OPERATION_MULTIPLY, -2);
    Array *product = array_test(L, state, -1), *result = push_sum(L, state, dtype, along);
    array_drop(L, product);
    return result;
}

/* Such a product is bound by memory, so no library helps, and a matrix that is pending or of another dtype is
 * better not stored. */
static Array *push_with_vector(lua_State *L, State *state, Device *device, DType dtype, int matrix_index) {
    const Array *stored = array_peek(L, state, matrix_index);
    if (!library_plans_for_cpu(state, device) || stored->pending || !is_readable(stored, dtype))
        return push_fused(L, state, dtype, matrix_index);
    const int vector_index = FIRST + SECOND - matrix_index;
    (void)operand_convert(L, state, vector_index, dtype);
    Array *matrix = array_push_view(L, state, stored),
          *column = array_push_view(L, state, array_peek(L, state, vector_index));
    if (matrix_index == SECOND)
        array_swap_dimensions(matrix, 0, 1);
    (void)array_reshape(column, 2, (int64_t[]){matrix->shape[1], 1});
    lua_replace(L, SECOND);
    lua_replace(L, FIRST);
    return push_by_kernel(L, state, device, dtype, true);
}

/* A small matrix of one row or column goes by the kernel for matrices, which spares a build. */
static bool has_vector(const Array *a, const Array *b, const Sizes *sizes) {
    if (a->rank > 2 || b->rank > 2)
        return false;
    return a->rank == 1 || b->rank == 1 ||
           ((sizes->rows == 1 || sizes->columns == 1) &&
            (array_count(a) > SMALL_WORK || array_count(b) > SMALL_WORK || sizes->depth > SHORT_DEPTH));
}

/* A stack times one matrix is a product of two matrices, if the stack's rows are evenly spaced. One that
 * comes down to a single row then reads the matrix as it is, even pending or in another dtype. */
static void flatten_stack(lua_State *L, State *state, Sizes *sizes) {
    if (array_peek(L, state, FIRST)->rank <= 2 || array_peek(L, state, SECOND)->rank > 2 ||
        matmul_is_tiny(sizes->rows, sizes->depth, sizes->columns))
        return;
    Array flat = *array_check(L, state, FIRST);
    const int64_t shape[] = {array_count(&flat) / sizes->depth, sizes->depth};
    if (!array_reshape(&flat, 2, shape))
        return;
    (void)array_reshape(array_push_view(L, state, array_check(L, state, FIRST)), 2, shape);
    lua_replace(L, FIRST);
    sizes->rows = shape[0];
}

static Array *push_product(lua_State *L, State *state, Device *device, DType dtype, Sizes sizes,
                           bool allows_tf32) {
    flatten_stack(L, state, &sizes);
    const Array *a = array_peek(L, state, FIRST), *b = array_peek(L, state, SECOND);
    if (!has_vector(a, b, &sizes))
        return push_of_matrices(L, state, device, dtype, allows_tf32);
    const int matrix = b->rank == 1 || (a->rank == 2 && sizes.columns == 1) ? FIRST : SECOND;
    return push_with_vector(L, state, device, dtype, matrix);
}

static int matmul(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, OPTIONS, "a:matmul(b, {tf32 =})");
    const bool allows_tf32 =
        check_push_sole_option(L, OPTIONS, "tf32", "a:", "matmul") && check_flag(L, -1, "tf32");
    lua_settop(L, SECOND);
    const DType dtype = operand_check(L, state, "a:matmul(b)");
    const Array *a = array_peek(L, state, FIRST), *b = array_peek(L, state, SECOND);
    const Sizes sizes = check_sizes(L, a, b);
    Device *device = array_device(a);
    if (sizes.rank == 0) {
        lua_getfield(L, FIRST, "dot");
        lua_insert(L, FIRST);
        lua_call(L, 2, 1);
    } else if (sizes.depth == 0 || shape_count(sizes.rank, sizes.shape) == 0) {
        array_push_zeros(L, state, device, dtype, sizes.rank, sizes.shape);
    } else {
        (void)array_reshape(push_product(L, state, device, dtype, sizes, allows_tf32), sizes.rank,
                            sizes.shape);
    }
    return 1;
}

void array_matmul_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"matmul", matmul}, {NULL, NULL}};
    operation_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
