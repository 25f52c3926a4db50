/* The matrix product of cuBLAS, as its manual defines it: column-major, and queued on the handle's stream.
 * The Makefile gives this library cuBLAS's names too. */
#include "emulator.h"

#include <math.h>
#include <string.h>

enum { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum { PLAIN = 0, TRANSPOSED = 1, DEFAULT_MATH = 0, TF32_MATH = 3 };
enum { FIRST_WITH_TF32 = 80, FIRST_WITH_BFLOAT16 = 80 };
enum { REAL_32F = 0, REAL_16F = 2, REAL_16BF = 14, COMPUTE_32F = 68, DEFAULT_ALGORITHM = -1 };

#define GEMM_PARAMETERS(type)                                                                               \
    Handle *handle, int transa, int transb, int m, int n, int k, const type *alpha, const type *a, int lda, \
        const type *b, int ldb, const type *beta, type *c, int ldc /* NOLINT: a declarator */

#define BATCH_PARAMETERS(type)                                                                              \
    Handle *handle, int transa, int transb, int m, int n, int k, const type *alpha, const type *a, int lda, \
        long long stride_a, const type *b, int ldb, long long stride_b, const type *beta,                   \
        type *c, /* NOLINT: a declarator */                                                                 \
        int ldc, long long stride_c, int count

typedef struct Handle {
    Object object;
    Stream *stream;
    int mode; /* it lasts until it is set again */
} Handle;

#pragma GCC visibility push(default)
int cublasCreate_v2(Handle **handle);
int cublasDestroy_v2(Handle *handle);
int cublasSetStream_v2(Handle *handle, Stream *stream);
int cublasSetMathMode(Handle *handle, int mode);
int cublasSgemm_v2(GEMM_PARAMETERS(float));
int cublasDgemm_v2(GEMM_PARAMETERS(double));
int cublasSgemmStridedBatched(BATCH_PARAMETERS(float));
int cublasDgemmStridedBatched(BATCH_PARAMETERS(double));
int cublasGemmEx(Handle *handle, int transa, int transb, int m, int n, int k, const float *alpha,
                 const void *a, int a_type, int lda, const void *b, int b_type, int ldb, const float *beta,
                 void *c, int c_type, int ldc, int compute_type, int algorithm);
int cublasGemmStridedBatchedEx(Handle *handle, int transa, int transb, int m, int n, int k,
                               const float *alpha, const void *a, int a_type, int lda, long long stride_a,
                               const void *b, int b_type, int ldb, long long stride_b, const float *beta,
                               void *c, int c_type, int ldc, long long stride_c, int count, int compute_type,
                               int algorithm);
#pragma GCC visibility pop

/* The sizes are those after the operation. */
typedef struct Matrix {
    const void *address;
    int operation, rows, columns, leading;
    long long stride; /* to the next of a batch */
} Matrix;

typedef struct Product {
    Work work;
    size_t size; /* of an element */
    double alpha, beta;
    Matrix a, b, c;
    int count;
    bool uses_tf32;
    int half_type; /* of the factors, or 0 if they are like the result */
} Product;

static size_t size_in(const Product *product, const Matrix *matrix) {
    return product->half_type && matrix != &product->c ? sizeof(uint16_t) : product->size;
}

static size_t place_of(const Matrix *matrix, size_t row, size_t column) {
    return matrix->operation == TRANSPOSED ? row * matrix->leading + column : column * matrix->leading + row;
}

static unsigned char *find(const Product *product, const Matrix *matrix, int index, const Context *context) {
    size_t hint = 0;
    const size_t extent = place_of(matrix, matrix->rows - 1, matrix->columns - 1) + 1;
    return memory_find(context,
                       (uintptr_t)matrix->address + index * matrix->stride * size_in(product, matrix),
                       extent * size_in(product, matrix), &hint);
}

static double get(const Product *product, const void *elements, size_t place) {
    return product->size == sizeof(float) ? ((const float *)elements)[place]
                                          : ((const double *)elements)[place];
}

/* TF32 keeps 10 of a float's 23 bits of fraction. This rounds as cvt.rna.tf32.f32 does. */
static double get_factor(const Product *product, const void *elements, size_t place) {
    if (product->half_type == REAL_16F)
        return float16_value(((const uint16_t *)elements)[place]);
    if (product->half_type == REAL_16BF)
        return *(float *)memcpy(&(float){0}, &(uint32_t){(uint32_t)((const uint16_t *)elements)[place] << 16},
                                sizeof(float));
    const double exact = get(product, elements, place);
    if (!product->uses_tf32 || !isfinite(exact))
        return exact;
    float value = (float)exact;
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + (1U << 12)) >> 13 << 13;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static CUresult run_one(const Product *self, int index, const Context *context) {
    void *a = find(self, &self->a, index, context), *b = find(self, &self->b, index, context),
         *c = find(self, &self->c, index, context);
    if (!a || !b || !c)
        return refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a matrix of a product is not within an allocation");
    for (int row = 0; row < self->c.rows; row++) {
        for (int column = 0; column < self->c.columns; column++) {
            const size_t place = place_of(&self->c, row, column);
            double sum = 0;
            for (int step = 0; step < self->a.columns; step++)
                sum += get_factor(self, a, place_of(&self->a, row, step)) *
                       get_factor(self, b, place_of(&self->b, step, column));
            sum = self->alpha * sum + (self->beta == 0 ? 0 : self->beta * get(self, c, place));
            if (self->size == sizeof(float))
                ((float *)c)[place] = (float)sum;
            else
                ((double *)c)[place] = sum;
        }
    }
    return CUDA_SUCCESS;
}

static CUresult run_product(Work *work, Context *context) {
    const Product *self = (Product *)work;
    for (int index = 0; index < self->count; index++)
        TRY(run_one(self, index, context));
    return CUDA_SUCCESS;
}

static bool is_valid(const Product *product, const Matrix *matrix) {
    return (matrix->operation == PLAIN || matrix->operation == TRANSPOSED) && matrix->rows > 0 &&
           matrix->columns > 0 &&
           matrix->leading >= (matrix->operation == PLAIN ? matrix->rows : matrix->columns) &&
           (uintptr_t)matrix->address % size_in(product, matrix) == 0;
}

static CUresult queue(const Handle *handle, Product product) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_BLAS));
    Stream *stream = handle->stream;
    TRY(stream_resolve(&stream));
    if (!is_valid(&product, &product.a) || !is_valid(&product, &product.b) || !is_valid(&product, &product.c))
        return refuse(CUDA_ERROR_INVALID_VALUE,
                      "a matrix has a wrong operation, size, leading dimension or alignment");
    if (product.count < 1 ||
        (product.count > 1 && product.c.stride < (long long)product.c.leading * product.c.columns))
        return refuse(CUDA_ERROR_INVALID_VALUE, "a batch is empty, or its results overlap");
    Product *queued = allocate_or_abort(sizeof *queued);
    *queued = product;
    queued->uses_tf32 = handle->mode == TF32_MATH && product.size == sizeof(float) &&
                        current_context()->capability >= FIRST_WITH_TF32;
    queued->work.run = run_product;
    stream_add(stream, &queued->work);
    return CUDA_SUCCESS;
}

static int status_of(CUresult result) {
    return result == CUDA_SUCCESS               ? SUCCESS
           : result == CUDA_ERROR_INVALID_VALUE ? INVALID_VALUE
                                                : EXECUTION_FAILED;
}

static int multiply(const Handle *handle, Product product) {
    const int forced = number_from("EMULATED_GEMM_RESULT", SUCCESS);
    return forced != SUCCESS ? forced : status_of(queue(handle, product));
}

#define PRODUCT(type, stride_a, stride_b, stride_c, count)                                     \
    (Product) {                                                                                \
        {0}, sizeof(type), *alpha, *beta, {a, transa, m, k, lda, stride_a},                    \
            {b, transb, k, n, ldb, stride_b}, {c, PLAIN, m, n, ldc, stride_c}, count, false, 0 \
    }

int cublasSgemm_v2(GEMM_PARAMETERS(float)) { /* NOLINT(readability-non-const-parameter): written later */
    return multiply(handle, PRODUCT(float, 0, 0, 0, 1));
}

int cublasDgemm_v2(GEMM_PARAMETERS(double)) { /* NOLINT(readability-non-const-parameter): written later */
    return multiply(handle, PRODUCT(double, 0, 0, 0, 1));
}

int cublasSgemmStridedBatched(BATCH_PARAMETERS(float)) { /* NOLINT(readability-non-const-parameter) */
    return multiply(handle, PRODUCT(float, stride_a, stride_b, stride_c, count));
}

int cublasDgemmStridedBatched(BATCH_PARAMETERS(double)) { /* NOLINT(readability-non-const-parameter) */
    return multiply(handle, PRODUCT(double, stride_a, stride_b, stride_c, count));
}

static CUresult find_capability(int *capability) {
    ENTER_CONTEXT();
    *capability = current_context()->capability;
    return CUDA_SUCCESS;
}

int cublasGemmStridedBatchedEx(Handle *handle, int transa, int transb, int m, int n, int k,
                               const float *alpha, const void *a, int a_type, int lda, long long stride_a,
                               const void *b, int b_type, int ldb, long long stride_b, const float *beta,
                               void *c, int c_type, int ldc, long long stride_c, int count, int compute_type,
                               int algorithm) {
    int capability = 0;
    CUresult result = find_capability(&capability);
    if ((a_type != REAL_16F && a_type != REAL_16BF) || b_type != a_type || c_type != REAL_32F ||
        compute_type != COMPUTE_32F || algorithm != DEFAULT_ALGORITHM)
        result = refuse(CUDA_ERROR_INVALID_VALUE, "only halves of one type that give float32 are emulated");
    if (result != CUDA_SUCCESS)
        return status_of(result);
    if (a_type == REAL_16BF && capability < FIRST_WITH_BFLOAT16)
        return NOT_SUPPORTED;
    Product product = PRODUCT(float, stride_a, stride_b, stride_c, count);
    product.half_type = a_type;
    return multiply(handle, product);
}

int cublasGemmEx(Handle *handle, int transa, int transb, int m, int n, int k, const float *alpha,
                 const void *a, int a_type, int lda, const void *b, int b_type, int ldb, const float *beta,
                 void *c, int c_type, int ldc, int compute_type, int algorithm) {
    return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, a, a_type, lda, 0, b, b_type,
                                      ldb, 0, beta, c, c_type, ldc, 0, 1, compute_type, algorithm);
}

static CUresult create(Handle **handle) {
    ENTER_CONTEXT();
    *handle = object_new(OBJECT_BLAS, sizeof **handle);
    return CUDA_SUCCESS;
}

int cublasCreate_v2(Handle **handle) {
    return create(handle) == CUDA_SUCCESS ? SUCCESS : NOT_INITIALIZED;
}

static CUresult destroy(Handle *handle) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_BLAS));
    object_destroy(&handle->object);
    return CUDA_SUCCESS;
}

int cublasDestroy_v2(Handle *handle) {
    return status_of(destroy(handle));
}

static CUresult set_stream(Handle *handle, Stream *stream) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_BLAS));
    TRY(stream_resolve(&stream));
    handle->stream = stream;
    return CUDA_SUCCESS;
}

int cublasSetStream_v2(Handle *handle, Stream *stream) {
    return status_of(set_stream(handle, stream));
}

static CUresult set_mode(Handle *handle, int mode) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_BLAS));
    if (mode != DEFAULT_MATH && mode != TF32_MATH)
        return refuse(CUDA_ERROR_INVALID_VALUE, "only the default mode and that of TF32 are emulated");
    handle->mode = mode;
    return CUDA_SUCCESS;
}

int cublasSetMathMode(Handle *handle, int mode) {
    return status_of(set_mode(handle, mode));
}
