/* A device's memory, kept for reuse. With one in-order queue a block is reusable the moment it is released.
 */
#ifndef LUA_GPU_RUNTIME_POOL_H
#define LUA_GPU_RUNTIME_POOL_H

#include "driver/driver.h"

struct Device;

/* Each doubling of size is cut into this many bins, so rounding wastes at most an eighth. */
enum { POOL_BINS_PER_DOUBLING = 8, POOL_BINS = 64 * POOL_BINS_PER_DOUBLING };

typedef struct PoolBlock {
    DriverMemory *memory;
    size_t capacity;
    int bin;
    int held_launches; /* that use it. The driver knows nothing of those, so it must not get the block back.
                        */
    uint64_t key;      /* names contents that are worth remembering, or is 0 */
    struct PoolBlock *next; /* in its bin, while idle */
} PoolBlock;

/* Bytes are counted as the driver gave them, after rounding. */
typedef struct Pool {
    uint64_t allocations, reuses;
    uint64_t bytes_live, bytes_idle;
    uint64_t bytes_peak; /* of live and idle together, which `limit` caps */
    uint64_t limit;
    uint64_t most_live;         /* since idle memory was last given back */
    uint64_t reuses_in_a_row;   /* since the last allocation, or collection that the pool asked for */
    uint64_t survivors;         /* bytes that outlived the last collection, less what has gone since */
    PoolBlock *idle[POOL_BINS]; /* last released first: it is the likeliest to be in a cache */
    PoolBlock *remembered;      /* idle too, but with a key, and so not for reuse; last released first */
} Pool;

/* Takes an idle block that is large enough, or gives NULL. */
PoolBlock *pool_reuse(struct Device *device, size_t bytes);
/* Asks the driver of an open device for a new block. That may queue work, so queue_make_room comes first. */
bool pool_allocate(struct Device *device, size_t bytes, PoolBlock **result, Error *error);
void pool_give_back(struct Device *device, PoolBlock *block);
/* Takes the idle block with this key, or gives NULL. */
PoolBlock *pool_recall(struct Device *device, uint64_t key);
/* Makes ordinary idle blocks of all that are remembered. */
void pool_forget(struct Device *device);
void pool_trim(struct Device *device);
/* The driver needs device memory for code and stacks too. If `failure` is a lack of it, and some was idle,
 * this gives that back and says that another try is worth while. */
bool pool_make_way(struct Device *device, const Error *failure);

bool pool_has_idle(const struct Device *device, size_t bytes);

#endif
