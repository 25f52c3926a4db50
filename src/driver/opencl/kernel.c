/* Making and launching OpenCL kernels. */
#include "driver/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

/* Some GPU drivers hold work back until a flush, and a flush is too dear for every launch. */
enum { LAUNCHES_PER_FLUSH = 8 };

/* Holds the numbers of all but the largest kernels. */
enum { REMEMBERED_BLOCK_BYTES = 256 };

typedef struct OpenclKernel {
    void *program, *kernel; /* a hand-written source has only the first, and its kernels only the second */
    uint64_t deallocations; /* the context's count when `bound` was last right */
    int argument_count;
    int block_index; /* of the argument whose bytes `block` holds, or -1 */
    unsigned char block[REMEMBERED_BLOCK_BYTES];
    DriverArgument bound[]; /* what the kernel object holds; a size of -1 is unknown */
} OpenclKernel;

static void forget_arguments(OpenclKernel *kernel) {
    kernel->block_index = -1;
    for (int i = 0; i < kernel->argument_count; i++)
        kernel->bound[i] = (DriverArgument){.size = -1};
}

static OpenclKernel *wrap(void *object, uint32_t argument_count, Error *error) {
    OpenclKernel *kernel = malloc(sizeof *kernel + argument_count * sizeof kernel->bound[0]);
    if (!kernel) {
        error_format(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
        return NULL;
    }
    *kernel = (OpenclKernel){.kernel = object, .argument_count = (int)argument_count};
    forget_arguments(kernel);
    return kernel;
}

static OpenclKernel *create_kernel(const OpenclContext *self, void *program, const char *entry,
                                   int *max_block, Error *error) {
    int32_t status = CL_SUCCESS;
    void *object = opencl_api.clCreateKernel(program, entry, &status);
    if (!opencl_check(status, "find a kernel's entry point", error))
        return NULL;
    uint32_t count = 0;
    size_t block = 0;
    status = opencl_api.clGetKernelInfo(object, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (status == CL_SUCCESS)
        status = opencl_api.clGetKernelWorkGroupInfo(object, self->device, CL_KERNEL_WORK_GROUP_SIZE,
                                                     sizeof block, &block, NULL);
    *max_block = block > INT32_MAX ? INT32_MAX : (int)block;
    OpenclKernel *kernel =
        opencl_check(status, "inspect a kernel", error) ? wrap(object, count, error) : NULL;
    if (!kernel)
        (void)opencl_api.clReleaseKernel(object);
    return kernel;
}

bool opencl_build(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                  DriverKernel **result, int *max_block, Error *error) {
    const OpenclContext *self = opencl_context(context);
    void *program = opencl_build_program(context, source, binary, binary_size, error);
    if (!program)
        return false;
    OpenclKernel *kernel = NULL;
    if (!source->signatures)
        kernel = create_kernel(self, program, source->entry, max_block, error);
    else if (binary || opencl_read_signatures(context, source->text, program, source->signatures, error))
        kernel = wrap(NULL, 0, error);
    if (!kernel) {
        (void)opencl_api.clReleaseProgram(program);
        return false;
    }
    kernel->program = program;
    *result = (DriverKernel *)kernel;
    return true;
}

bool opencl_find(DriverContext *context, DriverKernel *whole, const char *entry, DriverKernel **result,
                 int *max_block, Error *error) {
    void *program = ((OpenclKernel *)whole)->program;
    *result = (DriverKernel *)create_kernel(opencl_context(context), program, entry, max_block, error);
    return *result != NULL;
}

void *opencl_save(DriverContext *context, DriverKernel *kernel, size_t *size) {
    if (!opencl_can_save(opencl_context(context)))
        return NULL;
    void *program = ((OpenclKernel *)kernel)->program;
    if (opencl_api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL) !=
            CL_SUCCESS ||
        *size == 0)
        return NULL;
    void *binary = calloc(*size, 1);
    if (binary && opencl_api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) !=
                      CL_SUCCESS) {
        free(binary);
        return NULL;
    }
    return binary;
}

void opencl_unload(DriverContext *context, DriverKernel *kernel) {
    (void)context;
    OpenclKernel *self = (OpenclKernel *)kernel;
    if (self->kernel)
        (void)opencl_api.clReleaseKernel(self->kernel);
    if (self->program)
        (void)opencl_api.clReleaseProgram(self->program);
    free(self);
}

static bool is_bound(const OpenclKernel *kernel, int index, const DriverArgument *argument) {
    const DriverArgument *bound = &kernel->bound[index];
    if (bound->memory != argument->memory || bound->bytes != argument->bytes || bound->size != argument->size)
        return false;
    return !argument->block || (kernel->block_index == index &&
                                memcmp(kernel->block, argument->block, (size_t)argument->size) == 0);
}

static void note_bound(OpenclKernel *kernel, int index, const DriverArgument *argument) {
    kernel->bound[index] = *argument;
    if (!argument->block)
        return;
    kernel->block_index = argument->size <= REMEMBERED_BLOCK_BYTES ? index : -1;
    if (kernel->block_index == index)
        memcpy(kernel->block, argument->block, (size_t)argument->size);
}

static bool bind_arguments(OpenclKernel *kernel, const DriverArgument *arguments, Error *error) {
    for (int i = 0; i < kernel->argument_count; i++) {
        const DriverArgument *argument = &arguments[i];
        if (is_bound(kernel, i, argument))
            continue;
        int32_t status =
            argument->memory
                ? opencl_api.clSetKernelArg(kernel->kernel, (uint32_t)i, sizeof(void *), &argument->memory)
                : opencl_api.clSetKernelArg(kernel->kernel, (uint32_t)i, (size_t)argument->size,
                                            argument->block ? argument->block : &argument->bytes);
        if (!opencl_check(status, "set a kernel's argument", error)) {
            forget_arguments(kernel);
            return false;
        }
        note_bound(kernel, i, argument);
    }
    return true;
}

static bool refuse_block(const OpenclContext *self, void *kernel, const size_t block[GRID_AXES],
                         Error *error) {
    size_t required[GRID_AXES] = {0};
    (void)opencl_api.clGetKernelWorkGroupInfo(kernel, self->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                              sizeof required, required, NULL);
    if (required[0] == 0)
        return opencl_check(CL_INVALID_WORK_GROUP_SIZE, "launch a kernel", error);
    return error_set(error, "the kernel's source requires a block of {%zu, %zu, %zu}, got {%zu, %zu, %zu}",
                     required[0], required[1], required[2], block[0], block[1], block[2]);
}

static int32_t enqueue_grid(void *queue, void *kernel, const Grid *grid, void **event) {
    size_t items[GRID_AXES];
    for (int axis = 0; axis < GRID_AXES; axis++)
        items[axis] = grid->groups[axis] * grid->block[axis];
    const uint32_t axes = items[2] > 1 ? 3 : items[1] > 1 ? 2 : 1;
    return opencl_api.clEnqueueNDRangeKernel(queue, kernel, axes, NULL, items, grid->block, 0, NULL, event);
}

/* PoCL generates code at a kernel's first launch. This one has a queue of its own, and a record that stops it
 * at its entry, which also stands in for its arrays. */
void opencl_rehearse(DriverContext *context, DriverKernel *kernel, const Rehearsal *rehearsal) {
    const OpenclContext *self = opencl_context(context);
    OpenclKernel *launched = (OpenclKernel *)kernel;
    if (!self->is_pocl)
        return;
    unsigned char stopped[FAILURE_BYTES];
    memset(stopped, 1, sizeof stopped);
    void *inputs = calloc(1, (size_t)rehearsal->packed_bytes + 1);
    void *record = opencl_api.clCreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                             sizeof stopped, stopped, &(int32_t){0});
    void *queue = opencl_api.clCreateCommandQueue(self->context, self->device, 0, &(int32_t){0});
    DriverArgument arguments[DRIVER_MAX_ARGUMENTS];
    for (int i = 0; i < DRIVER_MAX_ARGUMENTS; i++)
        arguments[i] = (DriverArgument){.memory = record};
    arguments[1] = (DriverArgument){.size = sizeof(int32_t), .block = &(int32_t){1}};
    if (rehearsal->packed_bytes > 0)
        arguments[2] = (DriverArgument){.size = rehearsal->packed_bytes, .block = inputs};
    Error ignored;
    if (inputs && record && queue && bind_arguments(launched, arguments, &ignored) &&
        enqueue_grid(queue, launched->kernel, &rehearsal->grid, NULL) == CL_SUCCESS)
        (void)opencl_api.clFinish(queue);
    forget_arguments(launched);
    if (queue)
        (void)opencl_api.clReleaseCommandQueue(queue);
    if (record)
        (void)opencl_api.clReleaseMemObject(record);
    free(inputs);
}

static bool enqueue(OpenclContext *self, OpenclKernel *launched, const Grid *grid,
                    const DriverArgument *arguments, Error *error) {
    if (launched->deallocations != self->deallocations) {
        launched->deallocations = self->deallocations;
        forget_arguments(launched);
    }
    if (!bind_arguments(launched, arguments, error))
        return false;
    const int32_t status = enqueue_grid(self->queue, launched->kernel, grid, self->event);
    if (!self->is_cpu && self->launches++ % LAUNCHES_PER_FLUSH == 0)
        (void)opencl_api.clFlush(self->queue);
    if (status == CL_INVALID_WORK_GROUP_SIZE)
        return refuse_block(self, launched->kernel, grid->block, error);
    return opencl_check(status, "launch a kernel", error);
}

/* Arguments that start together share a sub-buffer: OpenCL does not define writes to two that overlap. */
static int find_first_with_part(const DriverArgument *arguments, int index) {
    int first = 0;
    while (arguments[first].memory != arguments[index].memory || arguments[first].part.bytes == 0 ||
           arguments[first].part.offset != arguments[index].part.offset)
        first++;
    return first;
}

/* A sub-buffer may be released as soon as its kernel is queued. */
static bool enqueue_with_parts(OpenclContext *self, OpenclKernel *launched, const Grid *grid,
                               const DriverArgument *arguments, Error *error) {
    DriverArgument resolved[DRIVER_MAX_ARGUMENTS];
    void *made[DRIVER_MAX_ARGUMENTS];
    int made_count = 0;
    int32_t status = CL_SUCCESS;
    for (int i = 0; i < launched->argument_count && status == CL_SUCCESS; i++) {
        const DriverPart part = arguments[i].part;
        resolved[i] = arguments[i];
        if (part.bytes == 0)
            continue;
        const int first = find_first_with_part(arguments, i);
        if (first < i) {
            resolved[i].memory = resolved[first].memory;
            continue;
        }
        resolved[i].memory =
            opencl_api.clCreateSubBuffer(arguments[i].memory, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                         (const size_t[]){part.offset, part.bytes}, &status);
        if (status == CL_SUCCESS)
            made[made_count++] = resolved[i].memory;
    }
    const bool ok = opencl_check(status, "use a part of device memory", error) &&
                    enqueue(self, launched, grid, resolved, error);
    /* PoCL 7 aborts if one of its threads frees a sub-buffer while another launch looks at the parent's. So
     * the last reference is ours. A failure of the wait shows again at the next one. */
    if (self->is_pocl && made_count > 0)
        (void)opencl_api.clFinish(self->queue);
    while (made_count > 0)
        opencl_deallocate((DriverContext *)self, made[--made_count]);
    return ok;
}

bool opencl_launch(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                   const DriverArgument *arguments, int argument_count, Error *error) {
    OpenclContext *self = opencl_context(context);
    OpenclKernel *launched = (OpenclKernel *)kernel;
    if (argument_count != launched->argument_count)
        return error_set(error, "a kernel of %d parameters was given %d arguments", launched->argument_count,
                         argument_count);
    const bool is_hand_written = !launched->program;
    return is_hand_written && argument_count > 0 ? enqueue_with_parts(self, launched, grid, arguments, error)
                                                 : enqueue(self, launched, grid, arguments, error);
}
