#include "driver/opencl/opencl.h"
#include "driver/opencl/opencl_api.h"
#include "native.h"

static struct { void *device, *context, *queue; } session;

static void check(lua_State *L, int32_t status, const char *action) {
    Error error;
    native_require(L, opencl_check(status, action, &error), &error);
}

static void open_device(lua_State *L, const DeviceInfo *device) {
    int32_t status = 0;
    session.device = device->handle;
    session.context = opencl_api.clCreateContext(NULL, 1, &session.device, NULL, NULL, &status);
    check(L, status, "make a context");
    session.queue = opencl_api.clCreateCommandQueue(session.context, session.device, 0, &status);
    check(L, status, "make a queue");
}

static void *allocate(lua_State *L, size_t bytes) {
    int32_t status = 0;
    void *memory = opencl_api.clCreateBuffer(session.context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(L, status, "allocate");
    return memory;
}

static void release(void *memory) {
    opencl_api.clReleaseMemObject(memory);
}

static void write_memory(lua_State *L, void *memory, const void *source, size_t bytes) {
    check(L, opencl_api.clEnqueueWriteBuffer(session.queue, memory, 1, 0, bytes, source, 0, NULL, NULL),
          "write");
}

static void read_memory(lua_State *L, void *memory, void *target, size_t bytes) {
    check(L, opencl_api.clEnqueueReadBuffer(session.queue, memory, 1, 0, bytes, target, 0, NULL, NULL),
          "read");
}

static void fill(lua_State *L, void *memory, uint32_t word, size_t count) {
    check(L,
          opencl_api.clEnqueueFillBuffer(session.queue, memory, &word, sizeof word, 0, count * sizeof word, 0,
                                         NULL, NULL),
          "fill");
}

static void zero(lua_State *L, void *memory, size_t bytes) {
    const uint8_t byte = 0;
    check(L, opencl_api.clEnqueueFillBuffer(session.queue, memory, &byte, 1, 0, bytes, 0, NULL, NULL),
          "fill");
}

static void copy(lua_State *L, void *target, void *source, size_t bytes) {
    check(L, opencl_api.clEnqueueCopyBuffer(session.queue, source, target, 0, 0, bytes, 0, NULL, NULL),
          "copy");
}

static void build(lua_State *L, const char *source, const char *name, NativeKernel *kernel) {
    int32_t status = 0;
    kernel->program = opencl_api.clCreateProgramWithSource(session.context, 1, &source, NULL, &status);
    check(L, status, "make a program");
    if (opencl_api.clBuildProgram(kernel->program, 1, &session.device, "-w", NULL, NULL) != CL_SUCCESS) {
        char log[8192] = "";
        opencl_api.clGetProgramBuildInfo(kernel->program, session.device, CL_PROGRAM_BUILD_LOG,
                                         sizeof log - 1, log, NULL);
        luaL_error(L, "cannot build '%s'\n%s", name, log);
    }
    kernel->function = opencl_api.clCreateKernel(kernel->program, name, &status);
    check(L, status, "find a kernel");
}

static void discard(NativeKernel *kernel) {
    if (kernel->function)
        opencl_api.clReleaseKernel(kernel->function);
    opencl_api.clReleaseProgram(kernel->program);
}

static void enqueue(lua_State *L, NativeKernel *kernel, const NativeGrid *grid, lua_Integer times) {
    for (int i = 0; i < kernel->argument_count; i++) {
        const NativeArgument *argument = &kernel->arguments[i];
        const size_t size = argument->type == 'b' ? sizeof(void *) : 4;
        check(L, opencl_api.clSetKernelArg(kernel->function, (uint32_t)i, size, &argument->memory),
              "set an argument");
    }
    const uint32_t rank = grid->global[1] > 1 ? 2 : 1;
    int32_t status = CL_SUCCESS;
    for (; times > 0 && status == CL_SUCCESS; times--)
        status = opencl_api.clEnqueueNDRangeKernel(session.queue, kernel->function, rank, NULL, grid->global,
                                                   grid->has_group ? grid->group : NULL, 0, NULL, NULL);
    check(L, status, "launch");
}

static void finish(lua_State *L) {
    check(L, opencl_api.clFinish(session.queue), "finish");
}

const NativeBackend native_opencl = {opencl_list, open_device, allocate, release, write_memory,
                                     read_memory, fill,        zero,     copy,    build,
                                     discard,     enqueue,     finish};
