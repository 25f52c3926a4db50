/* The module `bench.native`, whose functions bench/native/meta.lua describes. */
#include "native.h"

#include <string.h>

#define BUFFER_TYPE "bench.native.buffer"
#define KERNEL_TYPE "bench.native.kernel"

enum { MAX_DEVICES = 64 };

typedef struct NativeBuffer {
    void *memory;
    size_t count;
} NativeBuffer;

static const NativeBackend *opened;

static const NativeBackend *backend(lua_State *L) {
    if (!opened)
        luaL_error(L, "no device is open");
    return opened;
}

static void *new_object(lua_State *L, size_t size, const char *type) {
    void *object = memset(lua_newuserdata(L, size), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

static NativeBuffer *check_buffer(lua_State *L, int position) {
    return luaL_checkudata(L, position, BUFFER_TYPE);
}

/* Takes a back end's name and a device's number in it. */
static const DeviceInfo *check_device(lua_State *L, const NativeBackend **owner) {
    *owner = luaL_checkoption(L, 1, NULL, (const char *const[]){"opencl", "cuda", NULL}) ? &native_cuda
                                                                                         : &native_opencl;
    const lua_Integer number = luaL_checkinteger(L, 2);
    DeviceInfo *devices = lua_newuserdata(L, MAX_DEVICES * sizeof *devices);
    int count = 0;
    Error error;
    (*owner)->list(devices, MAX_DEVICES, &count, &error);
    luaL_argcheck(L, number >= 1 && number <= count, 2, "no such device");
    return &devices[number - 1];
}

static int describe(lua_State *L) {
    const NativeBackend *owner = NULL;
    const DeviceInfo *device = check_device(L, &owner);
    lua_pushstring(L, device->name);
    lua_pushstring(L, device->version);
    return 2;
}

static int open_device(lua_State *L) {
    if (opened)
        return luaL_error(L, "a device is open already");
    const NativeBackend *owner = NULL;
    const DeviceInfo *device = check_device(L, &owner);
    owner->open(L, device);
    opened = owner;
    return 0;
}

static int new_buffer(lua_State *L) {
    size_t count = (size_t)luaL_checkinteger(L, 1), size = 0;
    const char *bytes = luaL_optlstring(L, 2, NULL, &size);
    luaL_argcheck(L, !bytes || size == count * sizeof(float), 2, "not the buffer's size");
    NativeBuffer *buffer = new_object(L, sizeof *buffer, BUFFER_TYPE);
    *buffer = (NativeBuffer){backend(L)->allocate(L, count * sizeof(float)), count};
    if (bytes)
        backend(L)->write(L, buffer->memory, bytes, size);
    return 1;
}

static int free_buffer(lua_State *L) {
    NativeBuffer *buffer = luaL_checkudata(L, 1, BUFFER_TYPE);
    if (buffer->memory)
        backend(L)->release(buffer->memory);
    buffer->memory = NULL;
    return 0;
}

static int allocate_and_free(lua_State *L) {
    const size_t bytes = (size_t)luaL_checkinteger(L, 1);
    const bool writes = lua_toboolean(L, 2);
    lua_Integer times = luaL_checkinteger(L, 3);
    NativeBuffer *owner = new_object(L, sizeof *owner, BUFFER_TYPE);
    for (const NativeBackend *driver = backend(L); times > 0; times--) {
        owner->memory = driver->allocate(L, bytes);
        if (writes) {
            driver->zero(L, owner->memory, bytes);
            driver->finish(L);
        }
        driver->release(owner->memory);
        owner->memory = NULL;
    }
    return 0;
}

static int read_buffer(lua_State *L) {
    const NativeBuffer *buffer = check_buffer(L, 1);
    const size_t size = buffer->count * sizeof(float);
    char *bytes = lua_newuserdata(L, size);
    backend(L)->read(L, buffer->memory, bytes, size);
    lua_pushlstring(L, bytes, size);
    return 1;
}

static int erase_buffer(lua_State *L) {
    const uint32_t not_a_number = 0x7FC00000;
    const NativeBuffer *buffer = check_buffer(L, 1);
    backend(L)->fill(L, buffer->memory, not_a_number, buffer->count);
    return 0;
}

static int copy_buffer(lua_State *L) {
    const NativeBuffer *target = check_buffer(L, 1), *source = check_buffer(L, 2);
    luaL_argcheck(L, source->count == target->count, 2, "not the target's size");
    backend(L)->copy(L, target->memory, source->memory, source->count * sizeof(float));
    return 0;
}

static int new_kernel(lua_State *L) {
    const char *source = luaL_checkstring(L, 1), *name = luaL_checkstring(L, 2);
    backend(L)->build(L, source, name, new_object(L, sizeof(NativeKernel), KERNEL_TYPE));
    return 1;
}

static int free_kernel(lua_State *L) {
    NativeKernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    if (kernel->program)
        backend(L)->discard(kernel);
    return 0;
}

static int bind_arguments(lua_State *L) {
    NativeKernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    const char *types = luaL_checkstring(L, 2);
    const size_t count = strlen(types);
    luaL_argcheck(L, count <= NATIVE_MAX_ARGUMENTS && strspn(types, "bif") == count, 2,
                  "not a list of types");
    kernel->argument_count = (int)count;
    for (int index = 0; index < kernel->argument_count; index++) {
        NativeArgument *argument = &kernel->arguments[index];
        argument->type = types[index];
        if (argument->type == 'b')
            argument->memory = check_buffer(L, index + 3)->memory;
        else if (argument->type == 'f')
            argument->real = (float)luaL_checknumber(L, index + 3);
        else
            argument->whole = (int32_t)luaL_checkinteger(L, index + 3);
    }
    return 0;
}

static void read_sizes(lua_State *L, int position, size_t sizes[NATIVE_AXES]) {
    luaL_checktype(L, position, LUA_TTABLE);
    for (int axis = 0; axis < NATIVE_AXES; axis++) {
        lua_rawgeti(L, position, axis + 1);
        const lua_Integer size = luaL_optinteger(L, -1, 1);
        luaL_argcheck(L, size > 0, position, "a size is not positive");
        sizes[axis] = (size_t)size;
        lua_pop(L, 1);
    }
}

static int enqueue(lua_State *L) {
    NativeKernel *kernel = luaL_checkudata(L, 1, KERNEL_TYPE);
    NativeGrid grid = {.has_group = lua_toboolean(L, 3)};
    read_sizes(L, 2, grid.global);
    if (grid.has_group)
        read_sizes(L, 3, grid.group);
    backend(L)->enqueue(L, kernel, &grid, luaL_optinteger(L, 4, 1));
    return 0;
}

static int finish(lua_State *L) {
    backend(L)->finish(L);
    return 0;
}

static void define_type(lua_State *L, const char *name, lua_CFunction release) {
    luaL_newmetatable(L, name);
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
    lua_pop(L, 1);
}

__attribute__((visibility("default"))) int luaopen_bench_native(lua_State *L);

int luaopen_bench_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"describe", describe},
                                         {"open", open_device},
                                         {"buffer", new_buffer},
                                         {"allocate_and_free", allocate_and_free},
                                         {"read", read_buffer},
                                         {"erase", erase_buffer},
                                         {"copy", copy_buffer},
                                         {"kernel", new_kernel},
                                         {"bind", bind_arguments},
                                         {"enqueue", enqueue},
                                         {"finish", finish},
                                         {"inspect", native_inspect},
                                         {NULL, NULL}};
    define_type(L, BUFFER_TYPE, free_buffer);
    define_type(L, KERNEL_TYPE, free_kernel);
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
    return 1;
}
