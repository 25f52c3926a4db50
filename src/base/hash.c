#include "base/hash.h"

#include <string.h>

uint64_t hash_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31);
}

/* For fixed words this is a bijection of the state, so no input can erase what came before it. */
static inline Digest absorb(Digest state, const uint64_t words[2]) {
    uint64_t low = hash_mix(state.low ^ words[0]);
    uint64_t high = hash_mix(state.high ^ words[1]);
    low += high + 0x9E3779B97F4A7C15U;
    return (Digest){low, high + (low << 23 | low >> 41)};
}

Digest hash_bytes(Digest seed, const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t words[2];
    size_t left = size;
    for (; left >= sizeof words; left -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        seed = absorb(seed, words);
    }
    words[0] = words[1] = 0;
    if (left > 0)
        memcpy(words, at, left);
    /* The tail never fills the last byte, which says how long it is. */
    ((unsigned char *)words)[sizeof words - 1] = (unsigned char)left;
    return absorb(seed, words);
}
