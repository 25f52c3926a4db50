/* CLBlast, on our queue. */
#include "driver/blas/blas.h"
#include "driver/blas/clblast_api.h"
#include "driver/opencl/opencl.h"

static bool clblast_open(void *session, DriverContext *context, const DeviceInfo *info, bool is_chosen,
                         Error *error) {
    static const char *const names[] = {
        ON_POSIX("libclblast.so.1", "libclblast.1.dylib", "/opt/homebrew/lib/libclblast.1.dylib",
                 "/usr/local/lib/libclblast.1.dylib") ON_WINDOWS("clblast.dll", "libclblast.dll"),
        NULL};
    (void)context;
    (void)info;
    (void)is_chosen;
    Error cause;
    return library_load(names, LIBRARY_NAMES(CLBLAST_FUNCTIONS), session, &cause) ||
           error_set(error,
                     "cannot load CLBlast (%s). Install it (" BY_SYSTEM(
                         "Debian: libclblast1", "MSYS2: mingw-w64-ucrt-x86_64-clblast") ")",
                     cause.message);
}

/* The programs that it keeps would keep our context alive. */
static void clblast_close(void *session, DriverContext *context) {
    (void)context;
    (void)((const ClblastApi *)session)->CLBlastClearCache();
}

static int transposition(const BlasMatrix *matrix) {
    return matrix->is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* Some of its kernels multiply the old result by 0 instead of ignoring it, so that must hold no NaN. */
static bool clblast_multiply(void *session, DriverContext *context, const BlasProduct *product,
                             Error *error) {
    const ClblastApi *api = session;
    OpenclContext *self = opencl_context(context);
    const BlasMatrix *a = &product->a, *b = &product->b;
    const float zero = 0;
    if (!opencl_driver.fill(context, product->result, 0,
                            blas_bytes(product, product->count * blas_area(product)), &zero, sizeof zero,
                            error))
        return false;
#define GEMM(function)                                                                                 \
    api->function(CLBlastLayoutRowMajor, transposition(a), transposition(b), product->rows,            \
                  product->columns, product->depth, 1, a->memory, a->offset + i * a->stride, a->pitch, \
                  b->memory, b->offset + i * b->stride, b->pitch, 0, product->result,                  \
                  i * blas_area(product), product->columns, &self->queue,                              \
                  i == product->count - 1 ? self->last_event : NULL)
    int status = CLBlastSuccess;
    for (int i = 0; i < product->count && status == CLBlastSuccess; i++)
        status = product->dtype == DTYPE_FLOAT64 ? GEMM(CLBlastDgemm) : GEMM(CLBlastSgemm);
#undef GEMM
    (void)opencl_api.clFlush(self->queue);
    const bool lacks_memory =
        status == CLBlastTempBufferAllocFailure || status == CLBlastOpenCLOutOfResources;
    return status == CLBlastSuccess || error_set_kind(error, lacks_memory ? ERROR_NO_MEMORY : ERROR_GENERAL,
                                                      "CLBlast could not multiply: status %d", status);
}

const BlasLibrary clblast_library = {
    .key = "clblast",
    .label = "matmul (CLBlast)",
    .backend = BACKEND_OPENCL,
    .kind = DEVICE_GPU,
    .least_work = 0x1p24,
    .most_elements = 1 << 28, /* its kernels index with an int, over three padded matrices in one buffer */
    .session_size = sizeof(ClblastApi),
    .open = clblast_open,
    .close = clblast_close,
    .multiply = clblast_multiply,
};
