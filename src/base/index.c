#include "base/index.h"

enum { FIRST_CAPACITY = 32 };

typedef struct IndexEntry {
    Digest key;
    int position;
    bool is_used;
} IndexEntry;

/* The capacity is a power of two, and at least half of it is unused. */
static IndexEntry *entry_for(const Index *index, Digest key) {
    for (uint64_t at = key.low;; at++) {
        IndexEntry *entry = &index->entries[at & (uint64_t)(index->capacity - 1)];
        if (!entry->is_used || digest_equal(entry->key, key))
            return entry;
    }
}

static void grow(Arena *arena, Index *index) {
    const Index old = *index;
    index->capacity = old.capacity > 0 ? 2 * old.capacity : FIRST_CAPACITY;
    index->entries = ARENA_NEW(arena, IndexEntry, index->capacity);
    for (int i = 0; i < old.capacity; i++) {
        if (old.entries[i].is_used)
            *entry_for(index, old.entries[i].key) = old.entries[i];
    }
}

int index_find_or_add(Arena *arena, Index *index, Digest key, int next) {
    if (2 * index->count == index->capacity)
        grow(arena, index);
    IndexEntry *entry = entry_for(index, key);
    if (!entry->is_used) {
        *entry = (IndexEntry){.key = key, .position = next, .is_used = true};
        index->count++;
    }
    return entry->position;
}
