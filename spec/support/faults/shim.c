/* Stands between the built module and what it calls: the C allocator, Lua's allocator and the drivers. It
 * fails a chosen call, and counts what the module holds. Nothing else in the process is affected. */
#define _GNU_SOURCE

#include "driver/blas/cublas_api.h"
#include "driver/cuda/cuda_api.h"
#include "driver/cuda/nvrtc_api.h"
#include "driver/opencl/opencl_api.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <link.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

/* Choosing the call that fails */

typedef enum Kind { LUA_MEMORY, C_MEMORY, DRIVER_MEMORY, DRIVER_ERROR, NO_KIND } Kind;
static const char *const KIND_NAMES[] = {"Lua memory", "C memory", "driver memory", "driver error", NULL};

/* Kernels are also built on other threads. */
static struct {
    Kind kind;
    long first, last;
    _Atomic long seen;
    const char *_Atomic failed; /* the name of the first call that did */
} plan = {NO_KIND};

static bool is_due(Kind kind, const char *name) {
    if (plan.kind != kind)
        return false;
    const long number = ++plan.seen;
    if (number < plan.first || number > plan.last)
        return false;
    plan.failed = plan.failed ? plan.failed : name;
    errno = ENOMEM;
    return true;
}

/* The C library */

static _Atomic long blocks;

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

static void *our_malloc(size_t size) {
    return is_due(C_MEMORY, "malloc") ? NULL : counted(malloc(size));
}

static void *our_calloc(size_t count, size_t size) {
    return is_due(C_MEMORY, "calloc") ? NULL : counted(calloc(count, size));
}

static void *our_realloc(void *block, size_t size) {
    return is_due(C_MEMORY, "realloc") ? NULL : block ? realloc(block, size) : counted(malloc(size));
}

static int our_posix_memalign(void **block, size_t alignment, size_t size) {
    if (is_due(C_MEMORY, "posix_memalign") || posix_memalign(block, alignment, size) != 0)
        return ENOMEM;
    (void)counted(*block);
    return 0;
}

static void our_free(void *block) {
    blocks -= block != NULL;
    free(block);
}

/* The stream's text is the caller's to free. */
static FILE *our_open_memstream(char **text, size_t *size) {
    return is_due(C_MEMORY, "open_memstream") ? NULL : counted(open_memstream(text, size));
}

static FILE *our_fopen(const char *path, const char *mode) {
    return is_due(C_MEMORY, "fopen") ? NULL : fopen(path, mode);
}

static FILE *our_fdopen(int descriptor, const char *mode) {
    return is_due(C_MEMORY, "fdopen") ? NULL : fdopen(descriptor, mode);
}

/* This is also how a full disk looks. */
static size_t our_fwrite(const void *bytes, size_t size, size_t count, FILE *file) {
    return is_due(C_MEMORY, "fwrite") ? 0 : fwrite(bytes, size, count, file);
}

static DIR *our_opendir(const char *path) {
    return is_due(C_MEMORY, "opendir") ? NULL : opendir(path);
}

static lua_State *our_luaL_newstate(void) {
    return is_due(C_MEMORY, "luaL_newstate") ? NULL : luaL_newstate();
}

/* The drivers. None of their functions takes a float, so one signature can pass all of them on. */

#define DRIVER_FUNCTIONS(X) OPENCL_FUNCTIONS(X) CUDA_FUNCTIONS(X) NVRTC_FUNCTIONS(X) CUBLAS_FUNCTIONS(X)

typedef intptr_t Word;
#define PARAMETERS                                                                                          \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m, \
        Word n, Word o, Word p, Word q, Word r, Word s, Word t, Word u, Word v, Word w
typedef Word (*Forwarded)(PARAMETERS);

#define NUMBER(result, name, parameters) NUMBER_##name,
enum { DRIVER_FUNCTIONS(NUMBER) FUNCTION_COUNT };

/* What is special about a function. Arguments count from 1. */
typedef struct Traits {
    const char *takes, *gives_back; /* a kind of object */
    int status_at;                  /* of one that returns an object */
    int event_at;
    bool works_anyway;     /* its failure is only reported: nobody could mend one that left work running */
    bool fails_only_first; /* a lost context can still be made current */
    bool never_fails;
} Traits;

static const Traits TRAITS[FUNCTION_COUNT] = {
    [NUMBER_clCreateContext] = {"contexts", .status_at = 6},
    [NUMBER_clCreateCommandQueue] = {"queues", .status_at = 4},
    [NUMBER_clCreateBuffer] = {"buffers", .status_at = 5},
    [NUMBER_clCreateSubBuffer] = {"buffers", .status_at = 5},
    [NUMBER_clCreateProgramWithSource] = {"programs", .status_at = 5},
    [NUMBER_clCreateProgramWithBinary] = {"programs", .status_at = 7},
    [NUMBER_clCreateKernel] = {"kernels", .status_at = 3},
    [NUMBER_clEnqueueMapBuffer] = {"mappings", .status_at = 10},
    [NUMBER_clReleaseContext] = {NULL, "contexts"},
    [NUMBER_clReleaseCommandQueue] = {NULL, "queues"},
    [NUMBER_clReleaseMemObject] = {NULL, "buffers"},
    [NUMBER_clReleaseProgram] = {NULL, "programs"},
    [NUMBER_clReleaseKernel] = {NULL, "kernels"},
    [NUMBER_clReleaseEvent] = {NULL, "events"},
    [NUMBER_clEnqueueUnmapMemObject] = {NULL, "mappings", .event_at = 6},
    [NUMBER_clEnqueueWriteBuffer] = {.event_at = 9},
    [NUMBER_clEnqueueReadBuffer] = {.event_at = 9},
    [NUMBER_clEnqueueCopyBuffer] = {.event_at = 9},
    [NUMBER_clEnqueueFillBuffer] = {.event_at = 9},
    [NUMBER_clEnqueueNDRangeKernel] = {.event_at = 9},
    [NUMBER_clEnqueueMarkerWithWaitList] = {.event_at = 4},
    [NUMBER_clFinish] = {.works_anyway = true},

    [NUMBER_cuDevicePrimaryCtxRetain] = {"contexts"},
    [NUMBER_cuCtxPushCurrent_v2] = {"current contexts", .fails_only_first = true},
    [NUMBER_cuStreamCreate] = {"queues"},
    [NUMBER_cuEventCreate] = {"events"},
    [NUMBER_cuMemAlloc_v2] = {"buffers"},
    [NUMBER_cuMemHostAlloc] = {"pinned buffers"},
    [NUMBER_cuModuleLoadDataEx] = {"programs"},
    [NUMBER_nvrtcCreateProgram] = {"compilations"},
    [NUMBER_cublasCreate_v2] = {"library handles"},
    [NUMBER_cuDevicePrimaryCtxRelease_v2] = {NULL, "contexts"},
    [NUMBER_cuCtxPopCurrent_v2] = {NULL, "current contexts"},
    [NUMBER_cuStreamDestroy_v2] = {NULL, "queues"},
    [NUMBER_cuEventDestroy_v2] = {NULL, "events"},
    [NUMBER_cuMemFree_v2] = {NULL, "buffers"},
    [NUMBER_cuMemFreeHost] = {NULL, "pinned buffers"},
    [NUMBER_cuModuleUnload] = {NULL, "programs"},
    [NUMBER_nvrtcDestroyProgram] = {NULL, "compilations"},
    [NUMBER_cublasDestroy_v2] = {NULL, "library handles"},
    [NUMBER_cuStreamSynchronize] = {.works_anyway = true},
    [NUMBER_cuEventSynchronize] = {.works_anyway = true},
    [NUMBER_nvrtcGetErrorString] = {.never_fails = true},
};

#define NAME(result, name, parameters) #name,
static const char *const NAMES[] = {DRIVER_FUNCTIONS(NAME)};
static Forwarded real_functions[FUNCTION_COUNT];

static struct {
    const char *name;
    long count;
} objects[16];

static void count_objects(const char *name, long change) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (objects[at].name && strcmp(objects[at].name, name) != 0)
        at++;
    objects[at].name = name;
    objects[at].count += change;
    pthread_mutex_unlock(&lock);
}

static int32_t failure_status(const char *name) {
    enum { CUBLAS_INTERNAL_ERROR = 14 };
    const bool lacks_memory = plan.kind == DRIVER_MEMORY;
    if (strncmp(name, "cl", 2) == 0)
        return lacks_memory ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES;
    if (strncmp(name, "cublas", 6) == 0)
        return lacks_memory ? CUBLAS_STATUS_ALLOC_FAILED : CUBLAS_INTERNAL_ERROR;
    if (strncmp(name, "nvrtc", 5) == 0) /* its other failures depend only on the source */
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return lacks_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
}

static Word call_and_count(int number, const Word *a, bool is_failing) {
    const Traits *traits = &TRAITS[number];
    Word passed[23];
    memcpy(passed, a, sizeof passed);
    if (is_failing && traits->event_at)
        passed[traits->event_at - 1] = 0;
    a = passed;
    const Word result =
        real_functions[number](a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                               a[12], a[13], a[14], a[15], a[16], a[17], a[18], a[19], a[20], a[21], a[22]);
    if (traits->status_at ? result == 0 : (int32_t)result != 0)
        return result;
    if (traits->takes || traits->gives_back)
        count_objects(traits->takes ? traits->takes : traits->gives_back, traits->takes ? 1 : -1);
    if (traits->event_at && a[traits->event_at - 1])
        count_objects("events", 1);
    if (number == NUMBER_clCreateKernelsInProgram && a[2])
        count_objects("kernels", (uint32_t)a[1]);
    return result;
}

static Word intercept(int number, const Word *arguments) {
    const Traits *traits = &TRAITS[number];
    const char *name = NAMES[number];
    const bool is_spared = traits->never_fails || (traits->fails_only_first && plan.failed);
    if (is_spared || !(is_due(DRIVER_MEMORY, name) || is_due(DRIVER_ERROR, name)))
        return call_and_count(number, arguments, false);
    if (traits->works_anyway || traits->gives_back)
        (void)call_and_count(number, arguments, true);
    if (!traits->status_at)
        return failure_status(name);
    int32_t *status = (int32_t *)arguments[traits->status_at - 1];
    if (status)
        *status = failure_status(name);
    return 0;
}

#define DEFINITION(result, name, parameters)                                               \
    static Word our_##name(PARAMETERS) {                                                   \
        return intercept(NUMBER_##name, (const Word[]){a, b, c, d, e, f, g, h, i, j, k, l, \
                                                       m, n, o, p, q, r, s, t, u, v, w});  \
    }
DRIVER_FUNCTIONS(DEFINITION)

static void *our_dlsym(void *library, const char *name) {
#define ADDRESS(result, name, parameters) our_##name,
    static const Forwarded ours[] = {DRIVER_FUNCTIONS(ADDRESS)};
    void *real = dlsym(library, name);
    for (int number = 0; real && number < FUNCTION_COUNT; number++) {
        if (strcmp(name, NAMES[number]) == 0) {
            real_functions[number] = (Forwarded)real;
            return (void *)ours[number];
        }
    }
    return real;
}

/* Rewriting the module's table of imports */

#define IMPORT(name) \
    { #name, (void *)our_##name }
static const struct {
    const char *name;
    void *ours;
} IMPORTS[] = {IMPORT(malloc), IMPORT(calloc),         IMPORT(posix_memalign), IMPORT(realloc),
               IMPORT(free),   IMPORT(open_memstream), IMPORT(fopen),          IMPORT(fdopen),
               IMPORT(fwrite), IMPORT(opendir),        IMPORT(dlsym),          IMPORT(luaL_newstate)};

static uintptr_t dynamic_entry(const struct link_map *map, int tag) {
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr;
}

static void redirect(const struct link_map *map, int table_tag, int size_tag) {
    const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_entry(map, table_tag);
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(map, DT_SYMTAB);
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (size_t at = 0; at < dynamic_entry(map, size_tag) / sizeof *relocations; at++) {
        const char *name = (const char *)dynamic_entry(map, DT_STRTAB) +
                           symbols[ELF64_R_SYM(relocations[at].r_info)].st_name;
        const uintptr_t slot = map->l_addr + relocations[at].r_offset;
        for (size_t i = 0; i < COUNT_OF(IMPORTS); i++) {
            if (strcmp(name, IMPORTS[i].name) == 0 &&
                mprotect((void *)(slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
                *(void **)slot = IMPORTS[i].ours;
        }
    }
}

/* install(path of the module), before anything has used it. */
static int install(lua_State *L) {
    void *module = dlopen(luaL_checkstring(L, 1), RTLD_NOW);
    struct link_map *map = NULL;
    if (!module || dlinfo(module, RTLD_DI_LINKMAP, &map) != 0)
        return luaL_error(L, "%s", dlerror());
    redirect(map, DT_JMPREL, DT_PLTRELSZ);
    redirect(map, DT_RELA, DT_RELASZ);
    return 0;
}

/* Lua */

typedef struct Allocator {
    lua_Alloc allocate;
    void *data;
} Allocator;

/* Lua takes it that a block can always shrink. */
static void *our_allocate(void *data, void *block, size_t old_size, size_t size) {
    const Allocator *real = data;
    const bool grows = size > (block ? old_size : 0);
    return grows && is_due(LUA_MEMORY, "Lua's allocator") ? NULL
                                                          : real->allocate(real->data, block, old_size, size);
}

/* call(kind, first, last, fn) calls fn while the calls of that kind with these numbers fail. It gives the
 * name of the first that did, or nil; whether fn returned; and its result or error. */
static int call(lua_State *L) {
    const Kind kind = (Kind)luaL_checkoption(L, 1, NULL, KIND_NAMES);
    Allocator real;
    real.allocate = lua_getallocf(L, &real.data);
    plan.first = (long)luaL_checkinteger(L, 2);
    plan.last = (long)luaL_checkinteger(L, 3);
    plan.seen = 0;
    plan.failed = NULL;
    lua_setallocf(L, our_allocate, &real);
    plan.kind = kind;
    const int status = lua_pcall(L, 0, 1, 0);
    plan.kind = NO_KIND;
    lua_setallocf(L, real.allocate, real.data);
    lua_pushstring(L, plan.failed);
    lua_pushboolean(L, status == 0);
    lua_pushvalue(L, -3);
    return 3;
}

static void set_count(lua_State *L, const char *name, long count) {
    lua_pushinteger(L, count);
    lua_setfield(L, -2, name);
}

/* How many things of each kind the module holds, and how many files the process has open. */
static int held(lua_State *L) {
    long files = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        files += fcntl(descriptor, F_GETFD) != -1;
    lua_newtable(L);
    set_count(L, "files", files);
    set_count(L, "blocks of the C heap", blocks);
    for (size_t at = 0; objects[at].name; at++)
        set_count(L, objects[at].name, objects[at].count);
    return 1;
}

/* in_new_state(path, strings...) runs a script with `call` and those as its arguments, closes its state, and
 * gives the string or nil that it returned. */
static int in_new_state(lua_State *L) {
    lua_State *fresh = luaL_newstate();
    luaL_openlibs(fresh);
    int status = luaL_loadfile(fresh, luaL_checkstring(L, 1));
    if (status == 0) {
        lua_pushcfunction(fresh, call);
        for (int index = 2; index <= lua_gettop(L); index++)
            lua_pushstring(fresh, lua_tostring(L, index));
        status = lua_pcall(fresh, lua_gettop(L), 1, 0);
    }
    lua_pushstring(L, lua_tostring(fresh, -1));
    lua_close(fresh);
    return status == 0 ? 1 : lua_error(L);
}

int open_shim(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"install", install}, {"held", held}, {"in_new_state", in_new_state}};
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        lua_pushcfunction(L, functions[i].func);
        lua_setfield(L, -2, functions[i].name);
    }
    return 1;
}
