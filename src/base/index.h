/* Finds an item of a growing list by the digest of its key, in constant time. */
#ifndef LUA_GPU_BASE_INDEX_H
#define LUA_GPU_BASE_INDEX_H

#include "base/arena.h"
#include "base/hash.h"

/* All zeros is an empty one. */
typedef struct Index {
    struct IndexEntry *entries;
    int count, capacity;
} Index;

/* The position that the key has. A new key is given `next`, where the caller then puts its item. */
int index_find_or_add(Arena *arena, Index *index, Digest key, int next);

#endif
