/* A CUDA driver for tests, which runs PTX on the CPU. Where the API leaves a choice, it takes the one that is
 * hardest on its caller. One lock guards all of it. */
#ifndef EMULATOR_EMULATOR_H
#define EMULATOR_EMULATOR_H

#include "base/error.h"

#pragma GCC visibility push(default)
#include <cuda.h>
/* The header maps this to a name that drivers before 12.8 lack. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#pragma GCC visibility pop

#include <stddef.h>
#include <stdint.h>

/* Every byte of whatever has no defined value. */
enum { POISON = 0xCD };
#define POISON_WORD (UINT64_MAX / 0xFF * POISON)

typedef struct CUctx_st Context;
typedef struct CUstream_st Stream;

typedef enum ObjectKind {
    OBJECT_STREAM = 1,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_BLAS,
    OBJECT_SOLVER
} ObjectKind;

/* The start of whatever a handle points to. It is never freed, so that a stale handle is recognised. */
typedef struct Object {
    ObjectKind kind;
    Context *context; /* NULL once it is destroyed */
    void (*release)(struct Object *self);
    struct Object *next;
} Object;

/* A device, and its primary context. */
struct CUctx_st {
    int capability; /* 90 for 9.0 */
    int references;
    size_t memory_size, memory_used;
    Object *objects;
    Stream *streams, *default_stream;
};

/* context.c */

CUresult driver_enter(const char *function, bool needs_context);
void driver_leave(const CUresult *entry);

#define ENTER(needs_context)                                                                             \
    __attribute__((cleanup(driver_leave))) const CUresult entry = driver_enter(__func__, needs_context); \
    if (entry != CUDA_SUCCESS)                                                                           \
    return entry

/* Both hold the lock until the function returns. */
#define ENTER_DRIVER() ENTER(false)
#define ENTER_CONTEXT() ENTER(true)

#define TRY(call)                      \
    do {                               \
        const CUresult tried = (call); \
        if (tried != CUDA_SUCCESS)     \
            return tried;              \
    } while (0)

/* Names a broken rule on standard error, since the caller may drop the code. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
#define refuse(code, ...) (complain(__VA_ARGS__), (code))

Context *current_context(void);
/* cuda.h says that a fault spoils all further work of the process, not only that of its context. */
extern CUresult process_fault;

int number_from(const char *variable, int otherwise);
int driver_version(void);
/* Zeroed. The emulator ends the process if the host has no memory for its bookkeeping. */
void *allocate_or_abort(size_t size);

void *object_new(ObjectKind kind, size_t size);
CUresult object_check(const void *handle, ObjectKind kind);
void object_destroy(Object *object);

/* device.c */

enum { DEFAULT_SHARED_LIMIT = 48 << 10, BLOCK_REGISTERS = 64 << 10 };

/* Negative for an attribute that is not emulated. */
int device_attribute(const Context *device, CUdevice_attribute attribute);
CUresult device_find(CUdevice ordinal, Context **device);
CUresult devices_configure(void);

/* memory.c */

typedef enum MemoryKind { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_OF_MODULE } MemoryKind;

typedef struct Allocation {
    uint64_t address;
    size_t size;
    unsigned char *bytes;
    Context *context;
    MemoryKind kind;

    /* How the latest launch to touch it has done so: as a whole, and byte by byte. See races.c. */
    uint64_t launch;
    unsigned char uses, *byte_uses;
} Allocation;

/* Zero if there is no room. */
uint64_t memory_allocate(Context *context, size_t size, MemoryKind kind);
bool memory_free(const Context *context, uint64_t address, MemoryKind kind);
void memory_free_all(const Context *context);
/* The host's view of a range that lies in one allocation which the context can reach, or NULL. `hint` is any
 * number that the caller keeps between calls to spare a search. */
unsigned char *memory_find(const Context *context, uint64_t address, size_t size, size_t *hint);
/* The allocation that memory_find has just found. */
Allocation *memory_found(size_t hint);

/* stream.c */

/* The start of a block from malloc, which the stream frees. */
typedef struct Work {
    CUresult (*run)(struct Work *self, Context *context);
    struct Work *next;
} Work;

/* Checks the handle, and replaces NULL by the default stream. */
CUresult stream_resolve(Stream **stream);
void stream_add(Stream *stream, Work *work);
CUresult stream_finish(Stream *stream);

/* float.c */

double float16_value(uint64_t bits);

/* cubin.c */

bool is_cubin(const void *image);
/* NULL unless the NVRTC shim made it. */
const char *cubin_ptx(const void *image);
/* How many registers ptxas gave each thread of a kernel, or zero if it does not say. */
int cubin_registers(const void *image, const char *kernel);

#endif
