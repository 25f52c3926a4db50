/* The system's CBLAS, on the native device's memory or on the mapped memory of an OpenCL device. */
#include "driver/blas/blas.h"
#include "driver/blas/cblas_api.h"
#include "driver/opencl/opencl.h"

#include <string.h>

static bool check_openblas(void *library, const DeviceInfo *info, bool is_chosen, Error *error) {
    OpenblasApi api;
    const bool is_openblas = library_bind(library, LIBRARY_NAMES(OPENBLAS_FUNCTIONS), &api, error);
    if (is_openblas && strstr(api.openblas_get_config(), "USE64BITINT"))
        return error_set(error, "this OpenBLAS is built for 64-bit integers");
    if (!is_openblas || is_chosen)
        return true;
    /* It takes a processor that is newer than itself for a Pentium 4. */
    if (info->target.float_lanes >= 8 && strcmp(api.openblas_get_corename(), "Prescott") == 0)
        return error_set(error, "this OpenBLAS does not know the processor");
    return 2 * api.openblas_get_num_threads() > info->compute_units ||
           error_set(error, "this OpenBLAS leaves half of the cores idle");
}

/* libblas.so.3 is not among the names: it may be the reference BLAS, which is far slower than our own kernel.
 */
static bool cblas_open(void *session, DriverContext *context, const DeviceInfo *info, bool is_chosen,
                       Error *error) {
    static const char *const names[] = {
        ON_POSIX("libopenblas.so.0", "libmkl_rt.so.3", "libmkl_rt.so.2",
                 "/System/Library/Frameworks/Accelerate.framework/Accelerate")
            ON_WINDOWS("libopenblas.dll", "openblas.dll", "mkl_rt.3.dll", "mkl_rt.2.dll"),
        NULL};
    (void)context;
    Error cause;
    void *library = library_load(names, LIBRARY_NAMES(CBLAS_FUNCTIONS), session, &cause);
    return (library && check_openblas(library, info, is_chosen, &cause)) ||
           error_set(error,
                     "cannot load a CBLAS (%s). Install OpenBLAS (" BY_SYSTEM(
                         "Debian: libopenblas0", "MSYS2: mingw-w64-ucrt-x86_64-openblas") ")",
                     cause.message);
}

static int transposition(const BlasMatrix *matrix) {
    return matrix->is_transposed ? CblasTrans : CblasNoTrans;
}

static void multiply_mapped(const CblasApi *api, const BlasProduct *product, const void *a, const void *b,
                            void *result) {
#define GEMM(function, type)                                                                                \
    api->function(CblasRowMajor, transposition(&product->a), transposition(&product->b), product->rows,     \
                  product->columns, product->depth, 1, (const type *)a + i * product->a.stride,             \
                  (int)product->a.pitch, (const type *)b + i * product->b.stride, (int)product->b.pitch, 0, \
                  (type *)result + i * blas_area(product), product->columns)
    for (int i = 0; i < product->count; i++) {
        if (product->dtype == DTYPE_FLOAT64)
            GEMM(cblas_dgemm, double);
        else
            GEMM(cblas_sgemm, float);
    }
#undef GEMM
}

/* The last map waits for the queue, so the driver's threads are idle while the library's work. */
static bool cblas_multiply(void *session, DriverContext *context, const BlasProduct *product, Error *error) {
    enum { COUNT = 3, LAST = COUNT - 1 };
    const OpenclContext *self = opencl_context(context);
    const BlasMatrix matrices[COUNT] = {
        product->a, product->b, {.memory = product->result, .extent = product->count * blas_area(product)}};
    void *mapped[COUNT] = {0};
    int32_t status = CL_SUCCESS;
    for (int i = 0; i < COUNT && status == CL_SUCCESS; i++)
        mapped[i] = opencl_api.clEnqueueMapBuffer(
            self->queue, matrices[i].memory, i == LAST,
            i == LAST ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, blas_bytes(product, matrices[i].offset),
            blas_bytes(product, matrices[i].extent), 0, NULL, i == LAST ? self->event : NULL, &status);
    if (status == CL_SUCCESS)
        multiply_mapped(session, product, mapped[0], mapped[1], mapped[LAST]);
    for (int i = 0; i < COUNT && mapped[i]; i++) {
        const int32_t unmapped = opencl_api.clEnqueueUnmapMemObject(
            self->queue, matrices[i].memory, mapped[i], 0, NULL, i == LAST ? self->last_event : NULL);
        status = status == CL_SUCCESS ? unmapped : status;
    }
    return opencl_check(status, "map device memory", error);
}

static bool cblas_multiply_in_place(void *session, DriverContext *context, const BlasProduct *product,
                                    Error *error) {
    (void)context, (void)error;
    multiply_mapped(session, product, (char *)product->a.memory + blas_bytes(product, product->a.offset),
                    (char *)product->b.memory + blas_bytes(product, product->b.offset), product->result);
    return true;
}

/* After a product the library's threads spin for a while, and slow the kernels that follow. Only a large one
 * makes up for that. */
#define CBLAS_LIBRARY(own_backend, function)                                                     \
    {                                                                                            \
        .key = "cblas", .label = "matmul (CBLAS)", .backend = (own_backend), .kind = DEVICE_CPU, \
        .least_work = 0x1p29, .most_elements = INT64_MAX, .session_size = sizeof(CblasApi),      \
        .open = cblas_open, .multiply = (function)                                               \
    }

const BlasLibrary opencl_cblas_library = CBLAS_LIBRARY(BACKEND_OPENCL, cblas_multiply);
const BlasLibrary native_cblas_library = CBLAS_LIBRARY(BACKEND_NATIVE, cblas_multiply_in_place);
