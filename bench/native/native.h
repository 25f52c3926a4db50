/* What the module `bench.native` needs of a back end to run hand-written float32 kernels. It finds devices
 * and their compilers as lua-gpu does, and from then on calls the driver itself, so a baseline pays for
 * nothing else. A failure is a Lua error. */
#ifndef LUA_GPU_BENCH_NATIVE_H
#define LUA_GPU_BENCH_NATIVE_H

#include "driver/driver.h"

#include <lauxlib.h>
#include <lua.h>

enum { NATIVE_AXES = 2, NATIVE_MAX_ARGUMENTS = 16 };

typedef struct NativeArgument {
    char type; /* b(uffer), i(nt) or f(loat) */
    union {
        void *memory;
        int32_t whole;
        float real;
    };
} NativeArgument;

typedef struct NativeKernel {
    void *program, *function;
    int argument_count;
    NativeArgument arguments[NATIVE_MAX_ARGUMENTS];
} NativeKernel;

/* In threads. An axis that is not used has size 1. */
typedef struct NativeGrid {
    size_t global[NATIVE_AXES], group[NATIVE_AXES];
    bool has_group;
} NativeGrid;

/* One device is open, for as long as the process lives. Work is done in order. */
typedef struct NativeBackend {
    bool (*list)(DeviceInfo *devices, int capacity, int *count, Error *error);
    void (*open)(lua_State *L, const DeviceInfo *device);
    void *(*allocate)(lua_State *L, size_t bytes);
    void (*release)(void *memory);
    /* These two wait. */
    void (*write)(lua_State *L, void *memory, const void *source, size_t bytes);
    void (*read)(lua_State *L, void *memory, void *target, size_t bytes);
    void (*fill)(lua_State *L, void *memory, uint32_t word, size_t count);
    void (*zero)(lua_State *L, void *memory, size_t bytes);
    void (*copy)(lua_State *L, void *target, void *source, size_t bytes);
    void (*build)(lua_State *L, const char *source, const char *name, NativeKernel *kernel);
    void (*discard)(NativeKernel *kernel);
    void (*enqueue)(lua_State *L, NativeKernel *kernel, const NativeGrid *grid, lua_Integer times);
    void (*finish)(lua_State *L);
} NativeBackend;

extern const NativeBackend native_cuda, native_opencl;

/* inspect(source, architecture) -> PTX, the assembler's report, NVRTC's version. It needs no device. */
int native_inspect(lua_State *L);

static inline void native_require(lua_State *L, bool succeeded, const Error *error) {
    if (!succeeded)
        luaL_error(L, "%s", error->message);
}

#endif
