#include "runtime/garbage.h"

#include "base/sizes.h"
#include "runtime/device.h"

/* Garbage below this is not worth a collection. A CPU device is faster when it cycles through few arrays,
 * since they stay in its cache; a GPU outruns a collector that is run so often. */
#define CPU_GARBAGE_FLOOR (UINT64_C(16) << 20)
#define GPU_GARBAGE_FLOOR (UINT64_C(64) << 20)
/* After this many reuses in a row, the pool has the blocks that the script's loop needs. */
enum { SETTLED_REUSES = 64 };

/* A full collection of a smaller heap takes no longer than the longest step. */
enum { SMALL_HEAP = 2 << 20 };
/* A step is as long as this for each byte requested, within bounds. The upper one is a fifth of a frame. */
#define NANOSECONDS_PER_BYTE 0.5
enum { SHORTEST_STEP = 250000, LONGEST_STEP = 3000000 };
/* While the collector is stepped, garbage may grow to so many times the heap, and to this part of the limit.
 */
enum { MOST_HEAPS_OF_GARBAGE = 64, PARTS_OF_LIMIT = 4 };

static int64_t garbage_floor(const Device *device) {
    return (int64_t)(device->info.kind == DEVICE_GPU ? GPU_GARBAGE_FLOOR : CPU_GARBAGE_FLOOR);
}

/* A larger heap earns more garbage, since a cycle over it takes longer. */
static bool has_grown(const Device *device, size_t bytes, int64_t heap) {
    const Pool *pool = &device->pool;
    return pool->bytes_live > 0 &&
           (int64_t)(pool->bytes_live + bytes) >
               max_int64(garbage_floor(device) + 2 * heap, 2 * (int64_t)pool->survivors);
}

/* A loop that has long reused its blocks only runs out when the host's own collector is later than usual.
 * Collecting then is cheaper than growing the pool, so the floor does not apply. */
static bool is_late(const Pool *pool, int64_t heap) {
    return pool->reuses_in_a_row >= SETTLED_REUSES &&
           (int64_t)pool->bytes_live > max_int64(heap, 2 * (int64_t)pool->survivors);
}

static bool has_too_much(const Device *device, size_t bytes, int64_t heap) {
    const Pool *pool = &device->pool;
    const int64_t allowed = min_int64(garbage_floor(device) + MOST_HEAPS_OF_GARBAGE * heap,
                                      (int64_t)(pool->limit / PARTS_OF_LIMIT));
    return (int64_t)(pool->bytes_live + bytes) > 2 * (int64_t)device->garbage.certain_survivors + allowed;
}

/* Stepping does not wait until the pool is empty, or that would grow by what each cycle takes. */
Remedy garbage_remedy(Device *device, size_t bytes, uint64_t heap_bytes) {
    Garbage *garbage = &device->garbage;
    const int64_t heap = (int64_t)heap_bytes;
    if (bytes > device->pool.limit)
        return REMEDY_NONE;
    const bool is_due = has_grown(device, bytes, heap);
    if (heap < SMALL_HEAP)
        return (is_due || is_late(&device->pool, heap)) && !pool_has_idle(device, bytes) ? REMEDY_COLLECT
                                                                                         : REMEDY_NONE;
    garbage->certain_survivors =
        (uint64_t)min_int64((int64_t)garbage->certain_survivors, (int64_t)device->pool.bytes_live);
    if (!is_due) {
        garbage->is_stepping = false;
        return REMEDY_NONE;
    }
    if (has_too_much(device, bytes, heap) && !pool_has_idle(device, bytes))
        return REMEDY_COLLECT;
    if (!garbage->is_stepping) {
        garbage->is_stepping = true;
        garbage->requested = 0;
        garbage->owed = 0;
    }
    garbage->owed =
        min_int64(garbage->owed + (Nanoseconds)(NANOSECONDS_PER_BYTE * (double)bytes), LONGEST_STEP);
    garbage->requested += bytes;
    return garbage->owed >= SHORTEST_STEP ? REMEDY_STEP : REMEDY_NONE;
}

/* What was requested during a cycle may have come too late for it, and so is not known to have survived. */
void garbage_note_step(Device *device, Nanoseconds time, Progress progress) {
    Garbage *garbage = &device->garbage;
    Pool *pool = &device->pool;
    garbage->steps++;
    garbage->owed -= time;
    if (progress == PROGRESS_SOME)
        return;
    garbage->is_stepping = false;
    pool->survivors = (uint64_t)max_int64((int64_t)pool->bytes_live - (int64_t)garbage->requested, 0);
    if (progress == PROGRESS_WHOLE_CYCLE)
        garbage->certain_survivors = pool->survivors;
}

void garbage_note_collection(Device *device) {
    device->garbage.collections++;
    device->garbage.is_stepping = false;
    device->garbage.certain_survivors = device->pool.survivors = device->pool.bytes_live;
    device->pool.reuses_in_a_row = 0;
}
