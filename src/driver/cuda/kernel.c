/* Building and launching CUDA kernels. */
#include "driver/cuda/cuda.h"

#include <stdlib.h>

enum { LOG_SIZE = 2048 };

typedef struct CudaKernel {
    void *module, *function; /* a hand-written source has only the first, and its kernels only the second */
    unsigned shared_bytes;
    void *image; /* what NVRTC made, until `save` takes it */
    size_t image_size;
} CudaKernel;

/* What `fast` allows is in the source. */
const char *cuda_options(DriverContext *context, bool fast) {
    (void)fast;
    return cuda_context(context)->options;
}

static int find_function(CudaKernel *kernel, void *module, const char *entry, int *max_block) {
    int status = cuda_api.cuModuleGetFunction(&kernel->function, module, entry);
    /* Beyond 48 KB, shared memory has to be asked for. */
    if (status == CUDA_SUCCESS && kernel->shared_bytes > 0)
        status = cuda_api.cuFuncSetAttribute(
            kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)kernel->shared_bytes);
    if (status == CUDA_SUCCESS)
        status =
            cuda_api.cuFuncGetAttribute(max_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function);
    return status;
}

static bool load(const CudaContext *self, CudaKernel *kernel, const DriverSource *source, const void *image,
                 int *max_block, Error *error) {
    char log[LOG_SIZE + 1] = "";
    int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, cuda_handle(LOG_SIZE)};
    void *module = NULL;
    if (!cuda_enter(self, error))
        return false;
    const int status = cuda_api.cuModuleLoadDataEx(&module, image, 2, options, values);
    if (status == CUDA_SUCCESS) {
        kernel->module = module;
        return cuda_leave(source->entry ? find_function(kernel, module, source->entry, max_block) : status,
                          "find a kernel's entry point", error);
    }
    Error cause;
    (void)cuda_leave(status, "load a kernel", &cause);
    return error_set_kind(error, cause.kind, "%s%s%s", cause.message, *log ? "\n" : "", log);
}

static bool compile(const Nvrtc *nvrtc, CudaKernel *kernel, const DriverSource *source, Error *error) {
    char *ptx = NULL;
    kernel->image =
        nvrtc_compile(nvrtc, source->text, &kernel->image_size, source->signatures ? &ptx : NULL, error);
    const bool ok =
        kernel->image && (!ptx || cuda_read_signatures(nvrtc, source->text, ptx, source->signatures, error));
    free(ptx);
    return ok;
}

/* The driver finds the end of an image by itself. The disk cache's checksum shows that it is whole. */
bool cuda_build(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                DriverKernel **result, int *max_block, Error *error) {
    (void)binary_size;
    const CudaContext *self = cuda_context(context);
    CudaKernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    kernel->shared_bytes = (unsigned)source->shared_bytes;
    if (!binary && compile(&self->nvrtc, kernel, source, error))
        binary = kernel->image;
    if (!binary || !load(self, kernel, source, binary, max_block, error)) {
        cuda_unload(context, (DriverKernel *)kernel);
        return false;
    }
    *result = (DriverKernel *)kernel;
    return true;
}

bool cuda_find(DriverContext *context, DriverKernel *whole, const char *entry, DriverKernel **result,
               int *max_block, Error *error) {
    CudaKernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    if (!cuda_enter(cuda_context(context), error) ||
        !cuda_leave(find_function(kernel, ((CudaKernel *)whole)->module, entry, max_block),
                    "find a kernel's entry point", error)) {
        free(kernel);
        return false;
    }
    *result = (DriverKernel *)kernel;
    return true;
}

void *cuda_save(DriverContext *context, DriverKernel *kernel, size_t *size) {
    (void)context;
    CudaKernel *saved = (CudaKernel *)kernel;
    void *image = saved->image;
    *size = saved->image_size;
    saved->image = NULL;
    return image;
}

void cuda_unload(DriverContext *context, DriverKernel *kernel) {
    CudaKernel *unloaded = (CudaKernel *)kernel;
    Error ignored;
    if (unloaded->module && cuda_enter(cuda_context(context), &ignored))
        (void)cuda_leave(cuda_api.cuModuleUnload(unloaded->module), "unload a kernel", &ignored);
    free(unloaded->image);
    free(unloaded);
}

bool cuda_launch(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                 const DriverArgument *arguments, int argument_count, Error *error) {
    const CudaContext *self = cuda_context(context);
    const CudaKernel *launched = (CudaKernel *)kernel;
    uint64_t words[DRIVER_MAX_ARGUMENTS];
    void *values[DRIVER_MAX_ARGUMENTS];
    for (int i = 0; i < argument_count; i++) {
        words[i] = arguments[i].memory ? cuda_address(arguments[i].memory) + arguments[i].part.offset
                                       : arguments[i].bytes;
        values[i] = arguments[i].block ? (void *)arguments[i].block : &words[i];
    }
    return cuda_enter(self, error) &&
           cuda_leave(cuda_api.cuLaunchKernel(
                          launched->function, (unsigned)grid->groups[0], (unsigned)grid->groups[1],
                          (unsigned)grid->groups[2], (unsigned)grid->block[0], (unsigned)grid->block[1],
                          (unsigned)grid->block[2], launched->shared_bytes, self->stream, values, NULL),
                      "launch a kernel", error);
}
