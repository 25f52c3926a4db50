/* The module `bench.opencl`: just enough OpenCL to run hand-written float32 kernels. It shares no code with
 * lua-gpu, so a baseline pays for nothing but the driver. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <string.h>

#define BUFFER_TYPE "bench.opencl.buffer"
#define KERNEL_TYPE "bench.opencl.kernel"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 16, MAX_RANK = 2 };

/* Lives as long as the process. Every function has it as its upvalue. */
typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} Session;

typedef struct {
    cl_mem memory;
    size_t count;
} Buffer;

static Session *session_of(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(1));
}

static void check(lua_State *L, cl_int status, const char *call) {
    if (status != CL_SUCCESS)
        luaL_error(L, "%s failed with status %d", call, (int)status);
}

static void *new_object(lua_State *L, size_t size, const char *type) {
    void *object = memset(lua_newuserdata(L, size), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

static bool find_device(const char *wanted, cl_device_id *found) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint device_count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &device_count);
        for (cl_uint d = 0; d < device_count && d < MAX_DEVICES; d++) {
            char name[256] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
            if (strstr(name, wanted)) {
                *found = devices[d];
                return true;
            }
        }
    }
    return false;
}

/* open(device_name) */
static int open_device(lua_State *L) {
    Session *session = session_of(L);
    const char *name = luaL_checkstring(L, 1);
    if (!find_device(name, &session->device))
        return luaL_error(L, "no OpenCL device is called '%s'", name);
    cl_int status;
    session->context = clCreateContext(NULL, 1, &session->device, NULL, NULL, &status);
    check(L, status, "clCreateContext");
    session->queue = clCreateCommandQueue(session->context, session->device, 0, &status);
    check(L, status, "clCreateCommandQueue");
    return 0;
}

/* buffer(count [, list of numbers]) */
static int new_buffer(lua_State *L) {
    Session *session = session_of(L);
    size_t count = (size_t)luaL_checkinteger(L, 1), bytes = count * sizeof(float);
    bool filled = lua_istable(L, 2);
    float *values = lua_newuserdata(L, bytes);
    for (size_t index = 0; index < count; index++) {
        if (filled)
            lua_rawgeti(L, 2, (int)index + 1);
        else
            lua_pushnumber(L, 0);
        values[index] = (float)lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    Buffer *buffer = new_object(L, sizeof *buffer, BUFFER_TYPE);
    cl_int status;
    buffer->count = count;
    buffer->memory = clCreateBuffer(session->context, CL_MEM_COPY_HOST_PTR, bytes, values, &status);
    check(L, status, "clCreateBuffer");
    return 1;
}

static int release_buffer(lua_State *L) {
    Buffer *buffer = luaL_checkudata(L, 1, BUFFER_TYPE);
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    return 0;
}

/* read(buffer) -> list of numbers */
static int read_buffer(lua_State *L) {
    Buffer *buffer = luaL_checkudata(L, 1, BUFFER_TYPE);
    size_t bytes = buffer->count * sizeof(float);
    float *values = lua_newuserdata(L, bytes);
    check(L,
          clEnqueueReadBuffer(session_of(L)->queue, buffer->memory, CL_TRUE, 0, bytes, values, 0, NULL, NULL),
          "clEnqueueReadBuffer");
    lua_createtable(L, (int)buffer->count, 0);
    for (size_t index = 0; index < buffer->count; index++) {
        lua_pushnumber(L, values[index]);
        lua_rawseti(L, -2, (int)index + 1);
    }
    return 1;
}

/* kernel(source, name) */
static int new_kernel(lua_State *L) {
    Session *session = session_of(L);
    const char *source = luaL_checkstring(L, 1), *name = luaL_checkstring(L, 2);
    cl_kernel *kernel = new_object(L, sizeof(cl_kernel), KERNEL_TYPE);
    cl_int status;
    cl_program program = clCreateProgramWithSource(session->context, 1, &source, NULL, &status);
    check(L, status, "clCreateProgramWithSource");
    char log[8192] = "";
    status = clBuildProgram(program, 1, &session->device, "-w", NULL, NULL);
    if (status == CL_SUCCESS)
        *kernel = clCreateKernel(program, name, &status);
    else
        clGetProgramBuildInfo(program, session->device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
    clReleaseProgram(program);
    if (status != CL_SUCCESS)
        return luaL_error(L, "cannot build '%s' (status %d)\n%s", name, (int)status, log);
    return 1;
}

static int release_kernel(lua_State *L) {
    cl_kernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    if (*kernel)
        clReleaseKernel(*kernel);
    return 0;
}

/* bind(kernel, types, argument...), with a letter for each argument: b(uffer), i(nt) or f(loat) */
static int bind_arguments(lua_State *L) {
    cl_kernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    const char *types = luaL_checkstring(L, 2);
    for (cl_uint index = 0; types[index]; index++) {
        int position = (int)index + 3;
        cl_int status;
        if (types[index] == 'b') {
            Buffer *buffer = luaL_checkudata(L, position, BUFFER_TYPE);
            status = clSetKernelArg(*kernel, index, sizeof(cl_mem), &buffer->memory);
        } else if (types[index] == 'i') {
            cl_int whole = (cl_int)luaL_checkinteger(L, position);
            status = clSetKernelArg(*kernel, index, sizeof whole, &whole);
        } else {
            cl_float real = (cl_float)luaL_checknumber(L, position);
            status = clSetKernelArg(*kernel, index, sizeof real, &real);
        }
        check(L, status, "clSetKernelArg");
    }
    return 0;
}

static cl_uint read_sizes(lua_State *L, int position, size_t sizes[MAX_RANK]) {
    cl_uint rank = 0;
    while (lua_istable(L, position) && rank < MAX_RANK) {
        lua_rawgeti(L, position, (int)rank + 1);
        sizes[rank] = (size_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
        if (sizes[rank] == 0)
            break;
        rank++;
    }
    return rank;
}

/* enqueue(kernel, global sizes [, local sizes [, times]]) */
static int enqueue(lua_State *L) {
    cl_command_queue queue = session_of(L)->queue;
    cl_kernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    size_t global[MAX_RANK], local[MAX_RANK];
    cl_uint rank = read_sizes(L, 2, global);
    const size_t *group = read_sizes(L, 3, local) == rank ? local : NULL;
    for (lua_Integer times = luaL_optinteger(L, 4, 1); times > 0; times--)
        check(L, clEnqueueNDRangeKernel(queue, *kernel, rank, NULL, global, group, 0, NULL, NULL),
              "clEnqueueNDRangeKernel");
    return 0;
}

static int finish(lua_State *L) {
    check(L, clFinish(session_of(L)->queue), "clFinish");
    return 0;
}

static void define_type(lua_State *L, const char *name, lua_CFunction release) {
    luaL_newmetatable(L, name);
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
    lua_pop(L, 1);
}

__attribute__((visibility("default"))) int luaopen_bench_opencl(lua_State *L);

int luaopen_bench_opencl(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", open_device},    {"buffer", new_buffer}, {"read", read_buffer}, {"kernel", new_kernel},
        {"bind", bind_arguments}, {"enqueue", enqueue},   {"finish", finish},    {NULL, NULL}};
    define_type(L, BUFFER_TYPE, release_buffer);
    define_type(L, KERNEL_TYPE, release_kernel);
    lua_newtable(L);
    memset(lua_newuserdata(L, sizeof(Session)), 0, sizeof(Session));
    luaL_setfuncs(L, functions, 1);
    return 1;
}
