/* cuBLAS, in our context and on our stream. */
#include "driver/blas/blas.h"
#include "driver/blas/cublas_api.h"
#include "driver/cuda/cuda.h"

typedef struct Cublas {
    CublasApi api;
    void *handle;
} Cublas;

/* This is cuda_leave for a status of cuBLAS. */
static bool leave(int status, const char *action, Error *error) {
    (void)cuda_leave(CUDA_SUCCESS, action, error);
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set_kind(error, status == CUBLAS_STATUS_ALLOC_FAILED ? ERROR_NO_MEMORY : ERROR_GENERAL,
                          "cuBLAS could not %s: status %d", action, status);
}

/* The NVRTC in use suits both the driver and the GPU, and so does the cuBLAS of its major version. */
static bool load(const Nvrtc *nvrtc, CublasApi *api, Error *error) {
    Error cause;
    return cuda_load_library(nvrtc, "cublas", nvrtc->version / 1000, LIBRARY_NAMES(CUBLAS_FUNCTIONS), api,
                             &cause) ||
           error_set(error, "cannot load cuBLAS (%s). It is part of the CUDA toolkit", cause.message);
}

static bool cublas_open(void *session, DriverContext *context, const DeviceInfo *info, bool is_chosen,
                        Error *error) {
    (void)info;
    (void)is_chosen;
    Cublas *self = session;
    const CudaContext *cuda = cuda_context(context);
    if (!load(&cuda->nvrtc, &self->api, error) || !cuda_enter(cuda, error))
        return false;
    int status = self->api.cublasCreate_v2(&self->handle);
    if (status != CUBLAS_STATUS_SUCCESS)
        return leave(status, "start", error);
    status = self->api.cublasSetStream_v2(self->handle, cuda->stream);
    if (status != CUBLAS_STATUS_SUCCESS)
        (void)self->api.cublasDestroy_v2(self->handle);
    return leave(status, "start", error);
}

static void cublas_close(void *session, DriverContext *context) {
    const Cublas *self = session;
    Error ignored;
    if (cuda_enter(cuda_context(context), &ignored))
        (void)leave(self->api.cublasDestroy_v2(self->handle), "stop", &ignored);
}

static const void *address_of(const BlasProduct *product, const BlasMatrix *matrix) {
    return cuda_handle(cuda_address(matrix->memory) + blas_bytes(product, matrix->offset));
}

/* The default mode uses tensor cores for halves. It may add partial sums in the result's type, which is
 * float32 too. */
static int multiply_halves(const Cublas *self, const BlasProduct *product) {
    const BlasMatrix *a = &product->a, *b = &product->b;
    const int type = product->dtype == DTYPE_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
    const int of_a = a->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
              of_b = b->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const float one = 1, zero = 0;
    if (product->count == 1)
        return self->api.cublasGemmEx(self->handle, of_b, of_a, product->columns, product->rows,
                                      product->depth, &one, address_of(product, b), type, (int)b->pitch,
                                      address_of(product, a), type, (int)a->pitch, &zero, product->result,
                                      CUDA_R_32F, product->columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return self->api.cublasGemmStridedBatchedEx(
        self->handle, of_b, of_a, product->columns, product->rows, product->depth, &one,
        address_of(product, b), type, (int)b->pitch, b->stride, address_of(product, a), type, (int)a->pitch,
        a->stride, &zero, product->result, CUDA_R_32F, product->columns, blas_area(product), product->count,
        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

/* cuBLAS is column-major, and so sees each of our matrices transposed. The transpose of a b is that of b
 * times that of a. */
static bool cublas_multiply(void *session, DriverContext *context, const BlasProduct *product, Error *error) {
    const Cublas *self = session;
    const BlasMatrix *a = &product->a, *b = &product->b;
    if (!cuda_enter(cuda_context(context), error))
        return false;
    /* The handle keeps its mode, so each product sets its own. The default keeps all of a float's precision.
     */
    int status = self->api.cublasSetMathMode(self->handle, product->allows_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH
                                                                                : CUBLAS_DEFAULT_MATH);
#define GEMM(function, type)                                                                          \
    self->api.function(self->handle, b->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,                    \
                       a->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, product->columns, product->rows, \
                       product->depth, &(type){1}, address_of(product, b), (int)b->pitch,             \
                       address_of(product, a), (int)a->pitch, &(type){0}, (void *)product->result,    \
                       product->columns)
#define BATCH(function, type)                                                                         \
    self->api.function(self->handle, b->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,                    \
                       a->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, product->columns, product->rows, \
                       product->depth, &(type){1}, address_of(product, b), (int)b->pitch, b->stride,  \
                       address_of(product, a), (int)a->pitch, a->stride, &(type){0},                  \
                       (void *)product->result, product->columns, blas_area(product), product->count)
    if (status == CUBLAS_STATUS_SUCCESS && dtype_table[product->dtype].is_half)
        status = multiply_halves(self, product);
    else if (status == CUBLAS_STATUS_SUCCESS && product->count == 1)
        status = product->dtype == DTYPE_FLOAT64 ? GEMM(cublasDgemm_v2, double) : GEMM(cublasSgemm_v2, float);
    else if (status == CUBLAS_STATUS_SUCCESS)
        status = product->dtype == DTYPE_FLOAT64 ? BATCH(cublasDgemmStridedBatched, double)
                                                 : BATCH(cublasSgemmStridedBatched, float);
#undef GEMM
#undef BATCH
    return leave(status, "multiply", error);
}

const BlasLibrary cublas_library = {
    .key = "cublas",
    .label = "matmul (cuBLAS)",
    .backend = BACKEND_CUDA,
    .kind = DEVICE_GPU,
    .least_work = 0x1p18,
    .has_batches = true,
    .has_halves = true,
    .most_elements = INT64_MAX,
    .session_size = sizeof(Cublas),
    .open = cublas_open,
    .close = cublas_close,
    .multiply = cublas_multiply,
};
