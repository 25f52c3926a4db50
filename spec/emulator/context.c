/* Initialisation, contexts, handles and error codes. */
#include "emulator.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_CONTEXT_DEPTH = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_initialised, is_forked, is_exiting;
CUresult process_fault;

static _Thread_local const char *running_function;
static _Thread_local Context *context_stack[MAX_CONTEXT_DEPTH];
static _Thread_local int context_depth;

void complain(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "emulated CUDA: %s: %s\n", running_function, text);
}

void *allocate_or_abort(size_t size) {
    void *memory = calloc(size ? size : 1, 1);
    if (!memory) {
        complain("the host is out of memory");
        abort();
    }
    return memory;
}

int number_from(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

int driver_version(void) {
    return number_from("EMULATED_DRIVER_VERSION", CUDA_VERSION);
}

Context *current_context(void) {
    return context_depth > 0 ? context_stack[context_depth - 1] : NULL;
}

CUresult driver_enter(const char *function, bool needs_context) {
    running_function = function;
    if (is_forked)
        return refuse(CUDA_ERROR_NOT_INITIALIZED, "the process was forked after cuInit");
    pthread_mutex_lock(&lock);
    if (is_exiting)
        return CUDA_ERROR_DEINITIALIZED;
    if (!is_initialised)
        return refuse(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    if (!needs_context)
        return CUDA_SUCCESS;
    const Context *context = current_context();
    if (!context)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    if (context->references == 0)
        return refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been released");
    return process_fault;
}

void driver_leave(const CUresult *entry) {
    (void)entry;
    if (!is_forked)
        pthread_mutex_unlock(&lock);
}

static void note_fork(void) {
    is_forked = true;
}

static void note_exit(void) {
    is_exiting = true;
}

CUresult cuInit(unsigned int Flags) {
    running_function = __func__;
    if (is_forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (Flags != 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    pthread_mutex_lock(&lock);
    CUresult result = (CUresult)number_from("EMULATED_INIT_RESULT", CUDA_SUCCESS);
    if (result == CUDA_SUCCESS && !is_initialised && (result = devices_configure()) == CUDA_SUCCESS) {
        is_initialised = true;
        pthread_atfork(NULL, NULL, note_fork);
        atexit(note_exit);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = driver_version();
    return CUDA_SUCCESS;
}

/* NVRTC asks for private tables, and crashes if the function is missing. */
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    (void)pExportTableId;
    *ppExportTable = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER_DRIVER();
    TRY(device_find(dev, pctx));
    (*pctx)->references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    ENTER_DRIVER();
    Context *context;
    TRY(device_find(dev, &context));
    if (context->references == 0)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--context->references > 0)
        return CUDA_SUCCESS;
    for (Object *object = context->objects; object; object = object->next)
        object_destroy(object);
    context->streams = context->default_stream = NULL;
    memory_free_all(context);
    return CUDA_SUCCESS;
}

static CUresult push_context(Context *context) {
    if (!context || context->references == 0)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (context_depth == MAX_CONTEXT_DEPTH)
        return refuse(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and never popped");
    context_stack[context_depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    ENTER_DRIVER();
    return push_context(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    ENTER_DRIVER();
    if (context_depth == 0)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    if (pctx)
        *pctx = current_context();
    context_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    ENTER_DRIVER();
    if (context_depth > 0)
        context_depth--;
    return ctx ? push_context(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ENTER_DRIVER();
    *pctx = current_context();
    return CUDA_SUCCESS;
}

void *object_new(ObjectKind kind, size_t size) {
    Object *object = allocate_or_abort(size);
    Context *context = current_context();
    *object = (Object){.kind = kind, .context = context, .next = context->objects};
    return context->objects = object;
}

CUresult object_check(const void *handle, ObjectKind kind) {
    const Object *object = handle;
    if (!object || object->kind != kind)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the handle is null or of another kind");
    if (!object->context)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the handle's object has been destroyed");
    if (object->context != current_context())
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the handle belongs to another context");
    return CUDA_SUCCESS;
}

void object_destroy(Object *object) {
    if (object->context && object->release)
        object->release(object);
    object->context = NULL;
}
