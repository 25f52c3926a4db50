/* A translated function, ready for any call whose values have the forms that it was made for. */
#ifndef LUA_GPU_EXEC_KERNEL_H
#define LUA_GPU_EXEC_KERNEL_H

#include "compiler/compile.h"
#include "exec/array.h"
#include "runtime/program/program.h"

typedef struct Kernel {
    Digest key; /* of the function and the options */
    Device *device;
    Program *program; /* built at the first launch that has elements */
    char *packed;     /* and with it, room to pack the inputs */
    Compiled compiled;
    Schedule schedule;
    /* The shadow that it used last may still be in the pool, under this key and with older stamps. */
    uint64_t shadow_key;
    int64_t shadow_words, next_stamp;
    DType float_dtype, default_dtype;
    int parameter_count; /* of the Lua function */
    int rank;
    bool passes_operands, passes_indices, in_place, fast, is_cooperative;

    int references;
    bool is_cached;
    struct Kernel *next; /* in its bucket */
    uint64_t last_used;
} Kernel;

static inline Kernel *kernel_retain(Kernel *kernel) {
    kernel->references++;
    return kernel;
}

/* Takes NULL. */
void kernel_release(Kernel *kernel);

/* One call's side of a kernel's parameters. The `identity` of every capture that is passed as an array is its
 * Array. */
typedef struct Binding {
    const Captured *values;
    int rank; /* as the kernel sees the launch */
    const int64_t *extents;
    int shape_rank; /* as the user does */
    const int64_t *shape;
    const Grid *grid; /* of a cooperative kernel; else NULL */
    uint64_t stream;
    Buffer *shadow; /* if it checks for races in global memory */
    int64_t stamp;
    Array *prints, *inputs; /* if the kernel prints, and if it has its inputs in memory */
} Binding;

/* The form of an array as a kernel would access it. */
Form kernel_array_form(const Array *array);
ArrayLayout kernel_array_layout(const Array *array);
/* What a node of the kernel's host code comes to, which is an integer. */
int64_t kernel_derive(const Kernel *kernel, const Binding *binding, int node);
/* Whether the numbers are within the ranges that the code relies on, and it guards against the same races. */
bool kernel_accepts(const Kernel *kernel, const Binding *binding);
/* The size of the shadow that an accepted launch needs, in its words. */
int64_t kernel_shadow_words(const Kernel *kernel, const Binding *binding);
bool kernel_launch(Kernel *kernel, const Binding *binding, Error *error);

/* Merges dimensions that all the arrays step through evenly, and drops those of size 1. Elements keep their
 * row-major order. Every array has the given shape. Gives the new rank. */
int collapse_dimensions(int rank, int64_t *extents, Array *arrays, int count);

/* The kernels of one Lua state. It holds no Lua value, so it keeps no closure or array alive. */
enum { KERNEL_CACHE_SIZE = 1024 };

typedef struct KernelCache {
    Kernel *buckets[KERNEL_CACHE_SIZE];
    int count;
    uint64_t clock;
} KernelCache;

/* The kernel with this key that follows `previous`, or the first if that is NULL. None follows a kernel that
 * has left the cache. */
Kernel *kernel_cache_next(KernelCache *cache, Digest key, const Kernel *previous);
/* Puts a kernel first among those with its key, unless it has left the cache. */
void kernel_cache_touch(KernelCache *cache, Kernel *kernel);
/* Takes over the caller's reference. The kernel that was used longest ago may go. */
void kernel_cache_add(KernelCache *cache, Kernel *kernel);
void kernel_cache_clear(KernelCache *cache);

#endif
