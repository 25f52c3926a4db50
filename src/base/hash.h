/* A fast 128-bit hash. It is wide enough to stand for the bytes it was made from, and not cryptographic. */
#ifndef LUA_GPU_BASE_HASH_H
#define LUA_GPU_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Digest {
    uint64_t low, high;
} Digest;

/* Chains: pass (Digest){0} first, then the previous result. The boundaries between pieces count. */
Digest hash_bytes(Digest seed, const void *bytes, size_t size);

/* A bijection in which every input bit reaches every output bit. */
uint64_t hash_mix(uint64_t value);

static inline bool digest_equal(Digest a, Digest b) {
    return a.low == b.low && a.high == b.high;
}

#endif
