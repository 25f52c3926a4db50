/* Modules, their kernels, and the checks of a launch. */
#include "ptx/ptx.h"
#include "toolkit.h"

#include <stdio.h>
#include <string.h>

typedef struct CUfunc_st {
    Object object;
    struct CUmod_st *module;
    const Function *function;
    struct CUfunc_st *next;
    int registers, max_threads, static_shared, max_dynamic_shared;
} Kernel;

typedef struct CUmod_st {
    Object object;
    Program program;
    Kernel *kernels;
} Module;

/* Followed by a Launch. */
typedef struct QueuedLaunch {
    Work work;
    const Kernel *kernel;
} QueuedLaunch;

static void release_module(Object *object) {
    Module *module = (Module *)object;
    for (Kernel *kernel = module->kernels; kernel; kernel = kernel->next)
        object_destroy(&kernel->object);
    program_free(&module->program);
}

static bool names_shared(const Program *program, const Function *function, uint64_t address) {
    for (int i = 0; i < function->shared.count; i++) {
        if (function->shared.items[i].address == address)
            return true;
    }
    for (int i = 0; i < function->callees.count; i++) {
        if (names_shared(program, program->functions.items[function->callees.items[i]], address))
            return true;
    }
    return false;
}

static void add_kernel(Module *module, const Function *function, int registers) {
    Kernel *kernel = object_new(OBJECT_FUNCTION, sizeof *kernel);
    *kernel = (Kernel){kernel->object, module, function, module->kernels, registers, function->max_threads};
    module->kernels = kernel;

    /* A thread's registers come in eights, and the warps that they allow in fours. */
    const int fitting =
        registers ? BLOCK_REGISTERS / ((registers + 7) / 8 * 8) / 128 * 128 : MAX_BLOCK_THREADS;
    if (fitting < kernel->max_threads)
        kernel->max_threads = fitting;

    const Variables *shared = &module->program.shared.variables;
    for (int i = 0; i < shared->count; i++) {
        if (names_shared(&module->program, function, shared->items[i].address))
            kernel->static_shared += (int)shared->items[i].size;
    }
    kernel->max_dynamic_shared = DEFAULT_SHARED_LIMIT - kernel->static_shared;
}

static CUresult check_target(const Program *program, bool is_binary, Error *error) {
    const int device = current_context()->capability, newest = ptx_version_of(driver_version());
    if (is_binary && program->version / 10 > newest / 10) {
        error_format(error, ERROR_GENERAL, "the CUBIN is from a later major release than the driver");
        return CUDA_ERROR_INVALID_IMAGE;
    }
    if (!is_binary && program->version > newest) {
        error_format(error, ERROR_GENERAL, "the PTX has version %d.%d, and the driver knows %d.%d",
                     program->version / 10, program->version % 10, newest / 10, newest % 10);
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (program->architecture > device || (is_binary && program->architecture / 10 != device / 10)) {
        error_format(error, ERROR_GENERAL, "code for sm_%d cannot run on sm_%d", program->architecture,
                     device);
        return is_binary ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_PTX;
    }
    return CUDA_SUCCESS;
}

static CUresult load(CUmodule *loaded, const void *image, char *log, size_t log_size) {
    const bool is_binary = is_cubin(image);
    const char *text = is_binary ? cubin_ptx(image) : image;
    if (!text)
        return refuse(CUDA_ERROR_INVALID_IMAGE, "the CUBIN did not come from the NVRTC shim");

    Error error;
    Module *module = object_new(OBJECT_MODULE, sizeof *module);
    module->object.release = release_module;
    const CUresult result = program_parse(&module->program, current_context(), text, &error)
                                ? check_target(&module->program, is_binary, &error)
                                : CUDA_ERROR_INVALID_PTX;
    if (result != CUDA_SUCCESS) {
        object_destroy(&module->object);
        if (log)
            snprintf(log, log_size, "%s", error.message);
        return refuse(result, "%s", error.message);
    }
    for (int i = 0; i < module->program.functions.count; i++) {
        const Function *function = module->program.functions.items[i];
        if (function->is_kernel)
            add_kernel(module, function, is_binary ? cubin_registers(image, function->name) : 0);
    }
    *loaded = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    return load(module, image, NULL, 0);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int numOptions,
                            CUjit_option *options, void **optionValues) {
    ENTER_CONTEXT();
    char *log = NULL;
    size_t log_size = 0;
    for (unsigned i = 0; i < numOptions; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = optionValues[i];
        else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            log_size = (unsigned)(uintptr_t)optionValues[i];
        else
            return refuse(CUDA_ERROR_INVALID_VALUE, "option %d is not emulated", (int)options[i]);
    }
    return load(module, image, log, log_size);
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER_CONTEXT();
    TRY(object_check(hmod, OBJECT_MODULE));
    object_destroy(&hmod->object);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER_CONTEXT();
    TRY(object_check(hmod, OBJECT_MODULE));
    for (Kernel *kernel = hmod->kernels; kernel; kernel = kernel->next) {
        if (strcmp(kernel->function->name, name) == 0) {
            *hfunc = kernel;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    ENTER_CONTEXT();
    TRY(object_check(hfunc, OBJECT_FUNCTION));
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *pi = hfunc->max_threads; break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *pi = hfunc->static_shared; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *pi = hfunc->max_dynamic_shared; break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *pi = hfunc->registers; break;
    default: return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", (int)attrib);
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    ENTER_CONTEXT();
    TRY(object_check(hfunc, OBJECT_FUNCTION));
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d cannot be set", (int)attrib);
    const int limit =
        device_attribute(current_context(), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (value < 0 || value > limit - hfunc->static_shared)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%d static and %d dynamic bytes of shared memory exceed %d",
                      hfunc->static_shared, value, limit);
    hfunc->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

/* An index past the last is how a caller counts the parameters, so it breaks no rule. */
CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    ENTER_CONTEXT();
    if (driver_version() < 12040)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "drivers before 12.4 have no such function");
    TRY(object_check(func, OBJECT_FUNCTION));
    const Variables *parameters = &func->function->parameters;
    if (paramIndex >= (size_t)parameters->count)
        return CUDA_ERROR_INVALID_VALUE;
    size_t end = 0;
    for (size_t i = 0; i <= paramIndex; i++) {
        const Variable *parameter = &parameters->items[i];
        *paramOffset = round_up(end, parameter->alignment);
        end = *paramOffset + parameter->size;
    }
    if (paramSize)
        *paramSize = end - *paramOffset;
    return CUDA_SUCCESS;
}

static CUresult check_launch(const Kernel *kernel, const Launch *launch) {
    const Context *device = current_context();
    for (int axis = 0; axis < 3; axis++) {
        const unsigned grid = launch->grid[axis], block = launch->block[axis];
        const unsigned required = kernel->function->required_block[axis];
        if (grid == 0 || grid > (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis))
            return refuse(CUDA_ERROR_INVALID_VALUE, "the grid has %u blocks along %c", grid, "xyz"[axis]);
        if (block == 0 || (required && block != required) ||
            block > (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis))
            return refuse(CUDA_ERROR_INVALID_VALUE, "the block has %u threads along %c", block, "xyz"[axis]);
    }
    const int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
    if (threads > kernel->function->max_threads)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the block has %d threads, and the kernel allows %d", threads,
                      kernel->function->max_threads);
    if (threads > kernel->max_threads)
        return refuse(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "%d threads cannot have %d registers each", threads,
                      kernel->registers);
    if (launch->dynamic_shared > (size_t)kernel->max_dynamic_shared)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%zu bytes of dynamic shared memory exceed the kernel's %d",
                      launch->dynamic_shared, kernel->max_dynamic_shared);
    return CUDA_SUCCESS;
}

static CUresult run_launch(Work *work, Context *context) {
    (void)context;
    const QueuedLaunch *queued = (QueuedLaunch *)work;
    if (!queued->kernel->object.context)
        return refuse(CUDA_ERROR_LAUNCH_FAILED, "a module was unloaded under a queued launch");
    TRY((CUresult)number_from("EMULATED_KERNEL_RESULT", CUDA_SUCCESS));
    return launch_run((const Launch *)(queued + 1));
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                        unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                        unsigned int sharedMemBytes, CUstream hStream, void **kernelParams, void **extra) {
    ENTER_CONTEXT();
    TRY(object_check(f, OBJECT_FUNCTION));
    TRY(stream_resolve(&hStream));
    const Launch shape = {
        .program = &f->module->program,
        .kernel = f->function,
        .grid = {gridDimX, gridDimY, gridDimZ},
        .block = {blockDimX, blockDimY, blockDimZ},
        .dynamic_shared = sharedMemBytes,
    };
    TRY(check_launch(f, &shape));
    if (extra)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "the parameter 'extra' is not emulated");

    const Variables *parameters = &f->function->parameters;
    size_t size = 0;
    for (int i = 0; i < parameters->count; i++) {
        if (!kernelParams || !kernelParams[i])
            return refuse(CUDA_ERROR_INVALID_VALUE, "parameter %d is missing", i);
        size += parameters->items[i].size;
    }
    QueuedLaunch *queued = allocate_or_abort(sizeof *queued + sizeof shape + size);
    *queued = (QueuedLaunch){{run_launch}, f};
    Launch *launch = memcpy(queued + 1, &shape, sizeof shape);
    unsigned char *next = launch->parameters;
    for (int i = 0; i < parameters->count; next += parameters->items[i++].size)
        memcpy(next, kernelParams[i], parameters->items[i].size);
    stream_add(hStream, &queued->work);
    return CUDA_SUCCESS;
}
