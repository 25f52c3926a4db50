#include "runtime/pool.h"

#include "base/sizes.h"
#include "runtime/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SMALLEST_BLOCK = 256 };

/* Idle memory below this is never given back unasked. */
#define IDLE_FLOOR (UINT64_C(64) << 20)

/* Beyond these, the contents that were used longest ago are forgotten. */
#define MOST_REMEMBERED_BYTES (UINT64_C(48) << 20)
enum { MOST_REMEMBERED_BLOCKS = 64 };

/* `*rounded` is the largest size of the bin. */
static int bin_of(uint64_t bytes, uint64_t *rounded) {
    uint64_t last = (bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes) - 1;
    int doubling = floor_log2(last);
    int step_bits = doubling - 3;
    _Static_assert(POOL_BINS_PER_DOUBLING == 1 << 3, "step_bits follows from the number of bins");
    *rounded = ((last >> step_bits) + 1) << step_bits;
    return doubling * POOL_BINS_PER_DOUBLING + (int)((last >> step_bits) % POOL_BINS_PER_DOUBLING);
}

/* A block is smaller than its bin's size only if it was made close to a limit. */
static PoolBlock **find_idle(Pool *pool, size_t bytes) {
    uint64_t rounded = 0;
    PoolBlock **link = &pool->idle[bin_of(bytes, &rounded)];
    while (*link && (*link)->capacity < bytes)
        link = &(*link)->next;
    return link;
}

bool pool_has_idle(const Device *device, size_t bytes) {
    return *find_idle((Pool *)&device->pool, bytes) != NULL;
}

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static void deallocate(Device *device, PoolBlock *block) {
    if (!device_is_lost(device))
        device->driver->deallocate(device->context, block->memory);
    free(block);
}

static void put_in_bin(Pool *pool, PoolBlock *block) {
    block->key = 0;
    block->next = pool->idle[block->bin];
    pool->idle[block->bin] = block;
}

static void forget_beyond(Pool *pool, int blocks, uint64_t bytes) {
    for (PoolBlock **link = &pool->remembered; *link;) {
        PoolBlock *block = *link;
        if (blocks > 0 && block->capacity <= bytes) {
            blocks--;
            bytes -= block->capacity;
            link = &block->next;
        } else {
            *link = block->next;
            put_in_bin(pool, block);
        }
    }
}

void pool_forget(Device *device) {
    forget_beyond(&device->pool, 0, 0);
}

void pool_trim(Device *device) {
    Pool *pool = &device->pool;
    pool->most_live = pool->bytes_live;
    if (pool->bytes_idle == 0)
        return;
    pool_forget(device);
    /* The driver holds on to memory that queued work uses. A failure shows again at the next wait. */
    Error ignored;
    (void)device->driver->finish(device->context, &ignored);
    for (int bin = 0; bin < POOL_BINS; bin++) {
        for (PoolBlock **link = &pool->idle[bin]; *link;) {
            PoolBlock *block = *link;
            if (block->held_launches > 0) {
                link = &block->next;
                continue;
            }
            *link = block->next;
            pool->bytes_idle -= block->capacity;
            deallocate(device, block);
        }
    }
}

bool pool_make_way(Device *device, const Error *failure) {
    const uint64_t idle = device->pool.bytes_idle;
    if (failure->kind != ERROR_NO_MEMORY || idle == 0)
        return false;
    pool_trim(device);
    return device->pool.bytes_idle < idle;
}

static bool choose_capacity(const Device *device, size_t bytes, PoolBlock *block, Error *error) {
    const Pool *pool = &device->pool;
    uint64_t room = pool->limit > pool->bytes_live ? pool->limit - pool->bytes_live : 0;
    uint64_t least = larger(bytes, 1);
    if (least > device->info.max_allocation)
        return error_set(error,
                         "out of device memory: %zu bytes were asked for, and %s allows %" PRIu64
                         " in one allocation",
                         bytes, device->info.id, device->info.max_allocation);
    if (least > room)
        return error_set_kind(error, ERROR_NO_MEMORY,
                              "out of device memory: %zu bytes were asked for, and %s has %" PRIu64
                              " in use under a limit of %" PRIu64,
                              bytes, device->info.id, pool->bytes_live, pool->limit);
    uint64_t rounded = 0;
    block->bin = bin_of(bytes, &rounded);
    /* Near a limit, rounding up could cost the room that this or the next request needs. */
    bool is_tight = rounded > device->info.max_allocation || rounded > room / 4 || rounded > SIZE_MAX;
    block->capacity = (size_t)(is_tight ? least : rounded);
    return true;
}

static bool allocate(Device *device, size_t bytes, PoolBlock *block, Error *error) {
    Pool *pool = &device->pool;
    if (!choose_capacity(device, bytes, block, error))
        return false;
    /* Sizes that are no longer asked for would otherwise pile up. */
    if (pool->bytes_live + pool->bytes_idle + block->capacity > pool->limit ||
        pool->bytes_idle > larger(IDLE_FLOOR, 2 * pool->most_live))
        pool_trim(device);
    while (!device->driver->allocate(device->context, block->capacity, &block->memory, error)) {
        if (pool_make_way(device, error))
            continue;
        if (error->kind == ERROR_NO_MEMORY)
            error_format(error, ERROR_NO_MEMORY,
                         "out of device memory: the driver of %s refused %zu bytes, with %" PRIu64 " in use",
                         device->info.id, bytes, pool->bytes_live);
        return false;
    }
    return true;
}

static void count_as_live(Pool *pool, const PoolBlock *block) {
    pool->bytes_live += block->capacity;
    pool->most_live = larger(pool->most_live, pool->bytes_live);
    pool->bytes_peak = larger(pool->bytes_peak, pool->bytes_live + pool->bytes_idle);
}

static PoolBlock *take_idle(Pool *pool, PoolBlock **link) {
    PoolBlock *block = *link;
    if (block) {
        *link = block->next;
        pool->bytes_idle -= block->capacity;
        count_as_live(pool, block);
    }
    return block;
}

PoolBlock *pool_recall(Device *device, uint64_t key) {
    PoolBlock **link = &device->pool.remembered;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return take_idle(&device->pool, link);
}

PoolBlock *pool_reuse(Device *device, size_t bytes) {
    Pool *pool = &device->pool;
    PoolBlock *block = take_idle(pool, find_idle(pool, bytes));
    if (block) {
        pool->reuses++;
        pool->reuses_in_a_row++;
    }
    return block;
}

bool pool_allocate(Device *device, size_t bytes, PoolBlock **result, Error *error) {
    PoolBlock *block = calloc(1, sizeof *block);
    if (!block)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a buffer");
    if (!allocate(device, bytes, block, error)) {
        free(block);
        return false;
    }
    device->pool.allocations++;
    device->pool.reuses_in_a_row = 0;
    count_as_live(&device->pool, block);
    *result = block;
    return true;
}

void pool_give_back(Device *device, PoolBlock *block) {
    Pool *pool = &device->pool;
    bool over_limit = pool->bytes_live + pool->bytes_idle > pool->limit;
    pool->bytes_live -= block->capacity;
    if (pool->survivors > pool->bytes_live)
        pool->survivors = pool->bytes_live;
    if (over_limit && block->held_launches == 0) {
        deallocate(device, block);
        return;
    }
    pool->bytes_idle += block->capacity;
    if (block->key == 0) {
        put_in_bin(pool, block);
        return;
    }
    block->next = pool->remembered;
    pool->remembered = block;
    forget_beyond(pool, MOST_REMEMBERED_BLOCKS, MOST_REMEMBERED_BYTES);
}
