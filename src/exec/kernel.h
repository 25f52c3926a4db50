/* A translated function, ready for any call whose values have the signatures that it was made for. */
#ifndef LUA_GPU_EXEC_KERNEL_H
#define LUA_GPU_EXEC_KERNEL_H

#include "exec/work.h"
#include "runtime/program/program.h"

typedef struct Kernel {
    Digest key; /* of the function and the options */
    Settings settings;
    Placement placement; /* it holds a reference to the device */
    Convention convention;
    int rank;
    Schedule schedule;
    bool floats_serve_wholes; /* as in a Task */
    Compiled compiled;
    struct Kernel *sequel;  /* of an adjoint, or NULL; it is in no cache */
    uint64_t *operand_bits; /* for each node of the host code, the set of those that it reads */

    Program *program;                  /* built at the first launch that has elements */
    Binary *prepared;                  /* until then, if it has been prepared; the kernel is a user of it */
    char *packed;                      /* and with it, room to pack the inputs */
    const struct Binding *derived_for; /* whose inputs the host code last worked on; only for comparing */
    /* The shadow that it used last may still be in the pool, under this key and with older stamps. */
    uint64_t shadow_key;
    int64_t shadow_words, next_stamp;

    int references;
    int serial; /* no other kernel of its cache has had it */
    bool is_cached;
    bool is_spare;       /* it is only for calls that no other kernel of its key serves */
    struct Kernel *next; /* in its bucket */
    uint64_t last_used;
} Kernel;

/* Every input reads this bit, which always counts as changed. Nodes that are 63 apart share one of the
 * others, which at worst works one out again. */
#define INPUT_BIT (UINT64_C(1) << 63)

static inline uint64_t bit_of_node(int index) {
    return UINT64_C(1) << (unsigned)index % 63;
}

/* A kernel that is yet to be translated, with one reference. NULL if the host has no memory. */
Kernel *kernel_new(Placement placement);

enum { MAX_PRECEDENTS = 8 };

/* What a translation goes by, besides the work. */
typedef struct Circumstances {
    ForcedSchedule forced;
    Precedent precedents[MAX_PRECEDENTS]; /* as in a Task */
    int precedent_count;
    bool floats_serve_wholes;
} Circumstances;

/* The caller frees `scratch`, whether or not this succeeds. */
bool kernel_translate(Kernel *kernel, const Work *work, const Layout *layout,
                      const Circumstances *circumstances, const Host *host, Arena *scratch, Error *error);

static inline Kernel *kernel_retain(Kernel *kernel) {
    kernel->references++;
    return kernel;
}

/* This does nothing for NULL. */
void kernel_release(Kernel *kernel);

/* What a capture, or an array parameter, is to the call. The compiler numbers captures in this order. */
typedef enum CaptureRole {
    ROLE_OWN_MEMORY,
    ROLE_FUNCTION,
    ROLE_OPERAND,
    ROLE_CAPTURED,
    ROLE_RESULT
} CaptureRole;

static inline int kernel_first_result(const Kernel *kernel) {
    return kernel->compiled.captures.count - kernel->compiled.result_count;
}

static inline CaptureRole kernel_role(const Kernel *kernel, int capture) {
    if (capture <= 0)
        return capture == 0 ? ROLE_FUNCTION : ROLE_OWN_MEMORY;
    if (capture <= kernel->settings.operand_count)
        return ROLE_OPERAND;
    return capture < kernel_first_result(kernel) ? ROLE_CAPTURED : ROLE_RESULT;
}

static inline const Signature *kernel_result_signature(const Kernel *kernel, int result) {
    return &kernel->compiled.captures.items[kernel_first_result(kernel) + result].signature;
}

/* One call's side of a kernel's parameters. The `identity` of every capture that is passed as an array is its
 * Array. */
typedef struct Binding {
    const Captured *values;
    const Layout *layout;
    uint64_t stream;
    Buffer *shadow; /* if it checks for races in global memory */
    int64_t stamp;
    Array *prints, *inputs; /* if the kernel prints, and if it has its inputs in memory */
} Binding;

/* The signature of an array as a kernel would access it. A pending array has the signature that it will have.
 */
Signature kernel_array_signature(const Array *array);
ArrayLayout kernel_array_layout(const Array *array);
/* What a node of the kernel's host code comes to, which is an integer. `done` counts the nodes that have been
 * worked out for this binding. Once it is above 0, the caller must go on to the last node. */
int64_t kernel_derive(Kernel *kernel, const Binding *binding, int node, int *done);
/* Whether the function is called as the kernel expects, over as many dimensions. */
static inline bool kernel_fits(const Kernel *kernel, const Layout *layout) {
    const Convention *ours = &kernel->convention, *theirs = &layout->convention;
    return kernel->rank == layout->rank && ours->passes_operands == theirs->passes_operands &&
           ours->passes_indices == theirs->passes_indices && ours->in_place == theirs->in_place;
}

/* Sets the values of an adjoint's companions from those of its captures, with an array for each. */
void kernel_describe_companions(const Kernel *kernel, const Layout *layout, Captured *values, Array *arrays);

/* Whether the numbers are within the ranges that the code relies on, and it guards against the same races. */
bool kernel_accepts(Kernel *kernel, const Binding *binding);
/* The first input that is outside its range, or NULL. It follows kernel_accepts. */
const Input *kernel_failed_guard(const Kernel *kernel, const Binding *binding, bool *is_below);

/* How far a call gets through the tests of a kernel, which are in this order. */
typedef enum Match {
    MATCH_UNTRIED,
    MATCH_NOT_CONVENTION,
    MATCH_NOT_CAPTURE,
    MATCH_NOT_PLACEMENT,
    MATCH_NOT_OUT,
    MATCH_NOT_NUMBERS,
    MATCH_WHOLE
} Match;

typedef struct Explanation {
    Match match;
    char text[256]; /* a clause, such as "'gain' changed from an integer to a float" */
} Explanation;

/* Puts a failed match into words. `capture` is the one whose signature differs, if that was the failure. */
void kernel_explain(const Kernel *kernel, const Binding *binding, Match match, int capture, Explanation *why);

/* Whether an out overlaps anything else that the kernel uses, so that it must be written afterwards. */
bool kernel_overlaps_outs(const Kernel *kernel, const Binding *binding);
/* The size of the shadow that an accepted launch needs, in its words. */
int64_t kernel_shadow_words(const Kernel *kernel, const Binding *binding);
/* The kernel has accepted this binding. */
bool kernel_launch(Kernel *kernel, const Binding *binding, Error *error);

/* The threads of an elementwise kernel's block, and its grid with those, before any limit lowers them. */
static inline int kernel_usual_block(const Kernel *kernel) {
    const int fixed = kernel->compiled.source.blocking.threads;
    if (fixed > 0)
        return fixed;
    return kernel->schedule == SCHEDULE_GPU ? 256 : 1;
}
Grid kernel_usual_grid(const Kernel *kernel, const Binding *binding);

/* Starts building the kernel for a launch of that grid, in the background. */
bool kernel_prepare(Kernel *kernel, Grid grid, Error *error);
/* Whether kernel_build would have to wait for that. */
static inline bool kernel_is_building(const Kernel *kernel) {
    return kernel->prepared && binary_is_running(kernel->prepared);
}
/* Gives the kernel its program, unless it has one. */
bool kernel_build(Kernel *kernel, Error *error);

/* The kernels of one Lua state. It holds no Lua value, so it keeps no closure or array alive. */
enum { KERNEL_CACHE_SIZE = 1024 };

typedef struct KernelCache {
    Kernel *buckets[KERNEL_CACHE_SIZE];
    int count, last_serial;
    uint64_t clock;
} KernelCache;

Digest kernel_key(const Work *work, const Signature *function);
/* The kernel with this key that follows `previous`, or the first if that is NULL. None follows a kernel that
 * has left the cache. */
Kernel *kernel_cache_next(KernelCache *cache, Digest key, const Kernel *previous);
/* Lists the kernels with this key that were used last. */
void kernel_cache_find_precedents(KernelCache *cache, Digest key, Circumstances *circumstances);
/* Puts a kernel first among those with its key, unless it has left the cache. */
void kernel_cache_touch(KernelCache *cache, Kernel *kernel);
/* It is then tried after the others of its key, however often it is used. */
void kernel_cache_make_spare(KernelCache *cache, Kernel *kernel);
/* Takes over the caller's reference. The kernel that was used longest ago may go. */
void kernel_cache_add(KernelCache *cache, Kernel *kernel);
void kernel_cache_clear(KernelCache *cache);

#endif
