/* driver/ hides each back end behind one table of functions, a `Driver`. A driver is mechanism only:
 * counting, pooling, caching and checking are the runtime's work, which is so written once for all back ends.
 * The vendors' libraries are opened at run time, and each *_api.h declares what we use of one, so building
 * needs no SDK. */
#ifndef LUA_GPU_DRIVER_DRIVER_H
#define LUA_GPU_DRIVER_DRIVER_H

#include "abi/failure.h"
#include "abi/grid.h"
#include "abi/target.h"
#include "base/error.h"
#include "driver/signature.h"
#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each back end with its Driver. Among GPUs, and among other devices, this is the order of preference.
 * Nothing else lists them. */
#define BACKENDS(X) \
    X(BACKEND_CUDA, cuda_driver) X(BACKEND_NATIVE, native_driver) X(BACKEND_OPENCL, opencl_driver)

#define BACKEND_ENUMERATOR(backend, driver) backend,
typedef enum Backend { BACKENDS(BACKEND_ENUMERATOR) BACKEND_COUNT } Backend;
#undef BACKEND_ENUMERATOR

typedef enum DeviceKind { DEVICE_GPU, DEVICE_CPU, DEVICE_OTHER, DEVICE_KIND_COUNT } DeviceKind;

enum { DEVICE_ID_SIZE = 24 };

typedef struct DeviceInfo {
    char id[DEVICE_ID_SIZE]; /* "opencl:1"; filled in by the runtime */
    char name[256];
    char version[512]; /* everything besides the name that a compiled kernel depends on */
    Backend backend;
    DeviceKind kind;
    Target target;
    bool knows_kernel_block; /* the limit that `build` gives is exact, and not only a size that is safe */
    bool compiles_at_launch; /* code generation may go on, in the driver's threads, after `build` */
    bool needs_warm_cache;   /* it has no compiler, and is of no use unless kernels of its own are on disk */
    int compute_units;       /* at least 1 */
    int max_block;           /* threads in all */
    Grid largest;            /* along each axis */
    size_t part_alignment;   /* of where a part of a memory object starts */
    uint64_t memory, max_allocation;
    uint64_t own_shared_memory; /* that the driver may add to a kernel's, and the target's leaves out */
    int rank, size;             /* of a group, whose rank counts from 1; else 0 */
    void *handle;               /* the driver's own */
} DeviceInfo;

/* A device that is open, with one in-order queue. */
typedef struct DriverContext DriverContext;
typedef struct DriverMemory DriverMemory;
typedef struct DriverKernel DriverKernel;

/* What builds and launches a kernel: an open device's own driver, or its guest. */
typedef struct Runner {
    const struct Driver *driver;
    DriverContext *context;
    const DeviceInfo *info;
} Runner;

/* In place of a tag, for a driver whose compiler is missing. It then takes what any has built. */
#define ANY_COMPILER UINT64_MAX

typedef struct DriverSource {
    const char *text, *entry;
    bool fast;
    bool is_translated;       /* from Lua, and not written by hand or for the library */
    const char *cache_folder; /* where a build may make a scratch folder; or NULL */
    size_t shared_bytes;      /* that a CUDA kernel's `extern __shared__` array has */
    /* For a hand-written source, which has no `entry`: what is built from it can only be saved, or given to
     * `find`. A build from text adds the source's kernels here, and the caller frees them whatever happens.
     */
    Signatures *signatures;
} DriverSource;

/* What a kernel gets of a memory object, in bytes; all zero for the whole. If the target `offsets_pointers`,
 * any kernel may be given any offset, and `bytes` may stay 0. Elsewhere only a hand-written one takes a part,
 * which starts at a multiple of `part_alignment`. Parts of one launch that start together are equal. */
typedef struct DriverPart {
    size_t offset, bytes;
} DriverPart;

typedef struct DriverArgument {
    DriverMemory *memory; /* or NULL for a value */
    uint64_t bytes;       /* the value is the first `size` of them, and the rest are zero */
    int size;
    const void *block;   /* if set, the value is here instead */
    DriverPart part;     /* of `memory` */
    size_t memory_bytes; /* of all of `memory` */
} DriverArgument;

/* The driver's events. It starts zeroed, and may be used again once its work has finished. */
typedef struct DriverTimer {
    void *start, *end;
    Nanoseconds began, ended; /* where the host's clock serves instead */
} DriverTimer;

/* Where `build` may run from text, beside other builds and the context's other calls. */
typedef enum BuildThreads {
    BUILDS_ON_CALLER,
    /* The compiler is a library, whose first use registers exit handlers that must not run under a build.
     * With the first of these, builds may not overlap, so a thread only helps a caller that has other work.
     */
    BUILDS_IN_TURN_ONCE_WARM,
    BUILDS_ANYWHERE_ONCE_WARM,
    BUILDS_ANYWHERE
} BuildThreads;

/* The form of a translated kernel's launch, without its data. */
typedef struct Rehearsal {
    Grid grid;
    int packed_bytes; /* of the struct of its inputs, or 0 if that lies in memory */
} Rehearsal;

/* Transfers, copies, fills and launches are only queued, and never empty. Host memory given to them must stay
 * as it is until `finish`. Lack of memory is reported as ERROR_NO_MEMORY. */
typedef struct Driver {
    const char *name;
    const char *source_extension;
    const char *empty_source; /* of a kernel called `lua_empty`, if the compiler has to be warm */
    const char *naming_rule;  /* a sentence for a user whose kernel is not found; or NULL */
    size_t max_pattern_size;  /* of a fill */
    BuildThreads build_threads;
    bool is_immediate; /* it queues nothing, and does its work inside the call; so it also survives a fork */

    /* Says without starting the driver whether `list` might find a GPU. NULL if it never does. */
    bool (*may_have_gpu)(void);
    /* Fails if it finds no device or has to leave one out, and says why and what to install. `count` is right
     * either way. Calls must not overlap. */
    bool (*list)(DeviceInfo *devices, int capacity, int *count, Error *error);
    bool (*open)(const DeviceInfo *info, DriverContext **context, Error *error);
    void (*close)(DriverContext *context);
    bool (*finish)(DriverContext *context, Error *error);
    /* Whether `finish` would return at once, with or without an error. It sees to it that the work gets done.
     * `has_new_work` tells whether any was queued since the last call. NULL if the driver is immediate. */
    bool (*is_idle)(DriverContext *context, bool has_new_work);

    /* The memory is really there on success, so later calls do not fail for lack of it. */
    bool (*allocate)(DriverContext *context, size_t bytes, DriverMemory **memory, Error *error);
    /* The same for the context's one FailureArea, with all FAILURE_BYTES. The flag is zero, and lasts until
     * `close`. It stays NULL unless the target `can_be_stopped`. */
    bool (*allocate_record)(DriverContext *context, DriverMemory **memory, volatile int32_t **flag,
                            Error *error);
    /* Queued work may still be using the memory. */
    void (*deallocate)(DriverContext *context, DriverMemory *memory);
    /* Host memory that transfers are fastest from; NULL if there is none. Queued work may still be using it.
     */
    void *(*allocate_host)(DriverContext *context, size_t bytes);
    void (*deallocate_host)(DriverContext *context, void *memory);
    bool (*write)(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes, const void *from,
                  Error *error);
    /* Only a driver with CPU devices has these. `map` waits, and lends the host the first `bytes` to
     * overwrite. `unmap` counts as a transfer. */
    bool (*map)(DriverContext *context, DriverMemory *memory, size_t bytes, void **host, Error *error);
    bool (*unmap)(DriverContext *context, DriverMemory *memory, void *host, Error *error);
    bool (*read)(DriverContext *context, DriverMemory *from, size_t offset, size_t bytes, void *to,
                 Error *error);
    bool (*copy)(DriverContext *context, DriverMemory *to, size_t to_offset, DriverMemory *from,
                 size_t from_offset, size_t bytes, Error *error);
    /* The pattern's size is a power of two, and it is copied at once. */
    bool (*fill)(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes, const void *pattern,
                 size_t pattern_size, Error *error);

    /* Stands for the compiler and options that `build` uses, in the key of a cached binary. */
    const char *(*options)(DriverContext *context, bool fast);
    /* For a driver whose compiler is a program of the system's: a number above 0 that stands for that; else
     * NULL. */
    uint64_t (*compiler_tag)(DriverContext *context);
    /* Comes before each build, and each launch that may compile. It refuses where the system lacks something
     * that the compiler would not survive without. May be NULL. */
    bool (*check_compiler)(DriverContext *context, Error *error);
    /* Builds from `binary`, which `save` gave for the same source, or from the text if that is NULL. */
    bool (*build)(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                  DriverKernel **kernel, int *max_block, Error *error);
    /* Makes the driver do what it would put off until a launch of this form. It runs where `build` may,
     * before the kernel's first use. A failure shows at the launch. May be NULL. */
    void (*rehearse)(DriverContext *context, DriverKernel *kernel, const Rehearsal *rehearsal);
    /* Finds one kernel of a hand-written source. It is unloaded before `whole` is. */
    bool (*find)(DriverContext *context, DriverKernel *whole, const char *entry, DriverKernel **kernel,
                 int *max_block, Error *error);
    /* This is called at most once. The caller frees the result, which is NULL if the driver has no binary to
     * give. */
    void *(*save)(DriverContext *context, DriverKernel *kernel, size_t *size);
    /* No queued launch uses the kernel. */
    void (*unload)(DriverContext *context, DriverKernel *kernel);
    bool (*launch)(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                   const DriverArgument *arguments, int argument_count, Error *error);

    /* For a driver that cannot build all of the language that users write for it; else NULL. This gives a
     * runner that can, on the same memory, or says what to install. That lasts until `close`, and has only
     * the functions from `options` to `launch`. */
    bool (*open_guest)(DriverContext *context, Runner *guest, Error *error);

    /* Timers only work while this is on. It may wait for queued work. NULL if they always work. */
    bool (*set_timing)(DriverContext *context, bool is_on, Error *error);
    /* These stand around one transfer, copy, fill or launch, and time it on the device. */
    bool (*start_timer)(DriverContext *context, DriverTimer *timer, Error *error);
    void (*stop_timer)(DriverContext *context, DriverTimer *timer);
    /* This comes after `finish`. The start counts from that of `origin`. */
    bool (*read_timer)(DriverContext *context, const DriverTimer *origin, const DriverTimer *timer,
                       Nanoseconds *start, Nanoseconds *duration);
    void (*drop_timer)(DriverContext *context, DriverTimer *timer);
} Driver;

#define BACKEND_DECLARATION(backend, driver) extern const Driver driver;
BACKENDS(BACKEND_DECLARATION)
#undef BACKEND_DECLARATION

/* The driver of a group, which is no back end. It lacks the functions for kernels and timers. */
extern const Driver hollow_driver;

const Driver *driver_for(Backend backend);

#endif
