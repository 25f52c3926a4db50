#include "driver/dense/cusolver.h"

#include "driver/blas/cublas_api.h"
#include "driver/cuda/cuda.h"
#include "os/environment.h"

/* The workspace of gesvd grows with the square of the rows. Past this it may overflow to a size that looks
 * right. */
enum { MOST_SVD_ROWS = 1 << 15 };

/* This is cuda_leave for a status of cuSOLVER. */
static bool leave(int status, const char *action, Error *error) {
    (void)cuda_leave(CUDA_SUCCESS, action, error);
    return status == CUSOLVER_STATUS_SUCCESS ||
           error_set_kind(error, status == CUSOLVER_STATUS_ALLOC_FAILED ? ERROR_NO_MEMORY : ERROR_GENERAL,
                          "cuSOLVER could not %s: status %d", action, status);
}

/* The cuSOLVER of NVRTC's toolkit suits the driver and the GPU too. CUDA 11 and 12 both have version 11. */
static bool load(const Nvrtc *nvrtc, CusolverApi *api, Error *error) {
    const char *chosen = environment_get("LUA_GPU_CUSOLVER"), *const *functions =
                                                                  LIBRARY_NAMES(CUSOLVER_FUNCTIONS);
    const int major = nvrtc->version / 1000;
    Error cause;
    if (chosen)
        return library_load((const char *const[]){chosen, NULL}, functions, api, &cause) ||
               error_set(error, "cannot load cuSOLVER (%s). LUA_GPU_CUSOLVER names this library",
                         cause.message);
    return cuda_load_library(nvrtc, "cusolver", major > 12 ? major - 1 : 11, functions, api, &cause) ||
           error_set(error, "cannot load cuSOLVER (%s). It is part of the CUDA toolkit", cause.message);
}

bool cusolver_open(Cusolver *self, DriverContext *context, Error *error) {
    const CudaContext *cuda = cuda_context(context);
    if (!load(&cuda->nvrtc, &self->api, error) || !cuda_enter(cuda, error))
        return false;
    void *handle = NULL;
    int status = self->api.cusolverDnCreate(&handle);
    if (status != CUSOLVER_STATUS_SUCCESS)
        return leave(status, "start", error);
    status = self->api.cusolverDnSetStream(handle, cuda->stream);
    if (status == CUSOLVER_STATUS_SUCCESS)
        self->handle = handle;
    else
        (void)self->api.cusolverDnDestroy(handle);
    return leave(status, "start", error);
}

void cusolver_close(Cusolver *self, DriverContext *context) {
    Error ignored;
    if (self->handle && cuda_enter(cuda_context(context), &ignored))
        (void)leave(self->api.cusolverDnDestroy(self->handle), "stop", &ignored);
    self->handle = NULL;
}

static int eigen_mode(const DenseTask *task) {
    return task->has_option ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static int ask_for_work(const Cusolver *self, const DenseTask *task, void *a, void *second, int *count) {
    const CusolverRoutines *api = &self->api.of[task->is_double];
    const int m = (int)task->m, n = (int)task->n, k = (int)task->k;
    switch (task->routine) {
    case DENSE_GETRF: return api->getrf_bufferSize(self->handle, m, n, a, m, count);
    case DENSE_POTRF: return api->potrf_bufferSize(self->handle, CUBLAS_FILL_MODE_LOWER, n, a, n, count);
    case DENSE_GEQRF: return api->geqrf_bufferSize(self->handle, m, n, a, m, count);
    case DENSE_ORGQR: return api->orgqr_bufferSize(self->handle, m, n, k, a, m, second, count);
    case DENSE_GESVD: return api->gesvd_bufferSize(self->handle, m, n, count);
    case DENSE_SYEVD:
        return api->syevd_bufferSize(self->handle, eigen_mode(task), CUBLAS_FILL_MODE_LOWER, n, a, n, second,
                                     count);
    default: return CUSOLVER_STATUS_SUCCESS;
    }
}

bool cusolver_plan(const Cusolver *self, DriverContext *context, const DenseTask *task,
                   CusolverMemory *memory, Error *error) {
    memory->work_count = 0;
    if (!cuda_enter(cuda_context(context), error) ||
        !leave(ask_for_work(self, task, memory->operands[0], memory->operands[1], &memory->work_count),
               "size its workspace", error))
        return false;
    return (memory->work_count >= 0 && (task->routine != DENSE_GESVD || task->m <= MOST_SVD_ROWS)) ||
           error_set(error, "the matrix is too large for cuSOLVER, which counts its workspace in 32 bits");
}

static int call(const Cusolver *self, const DenseTask *task, void *const *operands,
                const CusolverMemory *memory, int *info) {
    const CusolverRoutines *api = &self->api.of[task->is_double];
    const int m = (int)task->m, n = (int)task->n, k = (int)task->k, size = memory->work_count;
    void *handle = self->handle, *a = operands[0], *second = operands[1], *work = memory->work;
    const signed char job = (signed char)(!task->has_option ? 'N' : k > n ? 'A' : 'S');
    switch (task->routine) {
    case DENSE_GETRF: return api->getrf(handle, m, n, a, m, work, second, info);
    case DENSE_GETRS:
        return api->getrs(handle, task->has_option ? CUBLAS_OP_T : CUBLAS_OP_N, n, k, a, n, second,
                          operands[2], n, info);
    case DENSE_POTRF: return api->potrf(handle, CUBLAS_FILL_MODE_LOWER, n, a, n, work, size, info);
    case DENSE_GEQRF: return api->geqrf(handle, m, n, a, m, second, work, size, info);
    case DENSE_ORGQR: return api->orgqr(handle, m, n, k, a, m, second, work, size, info);
    case DENSE_GESVD:
        return api->gesvd(handle, job, job, m, n, a, m, second, operands[2], m, operands[3], n, work, size,
                          NULL, info);
    default:
        return api->syevd(handle, eigen_mode(task), CUBLAS_FILL_MODE_LOWER, n, a, n, second, work, size,
                          info);
    }
}

bool cusolver_run(const Cusolver *self, DriverContext *context, const DenseTask *task,
                  const CusolverMemory *memory, Error *error) {
    if (!cuda_enter(cuda_context(context), error))
        return false;
    int status = CUSOLVER_STATUS_SUCCESS;
    for (int64_t matrix = 0; matrix < task->count && status == CUSOLVER_STATUS_SUCCESS; matrix++) {
        void *places[DENSE_OPERANDS];
        for (int i = 0; i < DENSE_OPERANDS; i++)
            places[i] =
                cuda_handle(cuda_address(memory->operands[i]) + matrix * dense_operand(task, i).bytes);
        status =
            call(self, task, places, memory, cuda_handle(cuda_address(memory->infos) + matrix * sizeof(int)));
    }
    return leave(status, "factor a matrix", error);
}
