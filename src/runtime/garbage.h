/* When the host's collector should run for the sake of a device's memory, which it cannot see.
 *
 * A full collection takes time in proportion to the host's heap. Beside a large heap, each request for memory
 * therefore pays for a short stretch of the collector's work instead, until a cycle has ended. That lets more
 * garbage build up, so a full collection remains for when there is too much. */
#ifndef LUA_GPU_RUNTIME_GARBAGE_H
#define LUA_GPU_RUNTIME_GARBAGE_H

#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>

struct Device;

typedef struct Garbage {
    uint64_t collections, steps; /* full ones, and stretches of the collector's work */
    bool is_stepping;
    uint64_t requested;         /* bytes, since the stepping began */
    Nanoseconds owed;           /* to the collector, for those */
    uint64_t certain_survivors; /* bytes that outlived the last cycle over the whole heap */
} Garbage;

typedef enum Remedy { REMEDY_NONE, REMEDY_STEP, REMEDY_COLLECT } Remedy;

/* Comes before each request for memory. For REMEDY_STEP, `owed` says how long the collector should work. */
Remedy garbage_remedy(struct Device *device, size_t bytes, uint64_t heap_bytes);

/* How far the collector has come. A generational one may end a cycle that has seen only young objects. */
typedef enum Progress { PROGRESS_SOME, PROGRESS_YOUNG_CYCLE, PROGRESS_WHOLE_CYCLE } Progress;

void garbage_note_step(struct Device *device, Nanoseconds time, Progress progress);
void garbage_note_collection(struct Device *device);

#endif
