#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer only sees an overrun inside a chunk if there is a poisoned gap after each allocation. */
#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1 // NOLINT: GCC's name for it
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 32 << 10, LIMIT_MEGABYTES = 512 };

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
    size_t size;
    void *saved; /* at the last mark */
    max_align_t bytes[];
} ArenaChunk;

static void add_chunk(Arena *arena, size_t bytes) {
    if (bytes < CHUNK_BYTES)
        bytes = CHUNK_BYTES;
    ArenaChunk *chunk = malloc(sizeof *chunk + bytes);
    if (!chunk)
        arena_fail(arena, "out of memory while translating a function");
    *chunk = (ArenaChunk){.previous = arena->chunks, .size = bytes};
    arena->chunks = chunk;
    arena->next = (char *)chunk->bytes;
    arena->end = arena->next + bytes;
    arena->total += bytes;
    ASAN_POISON_MEMORY_REGION(arena->next, bytes);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    const size_t limit = (size_t)LIMIT_MEGABYTES << 20;
    if (count > limit || size > limit || arena->total + count * size > limit)
        arena_fail(arena, "the function is too large: translating it needs over %d MB", LIMIT_MEGABYTES);
    size_t bytes = (count * size + GAP_BYTES + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->chunks || bytes > (size_t)(arena->end - arena->next))
        add_chunk(arena, bytes);
    void *memory = arena->next;
    arena->next += bytes;
    ASAN_UNPOISON_MEMORY_REGION(memory, count * size);
    return memset(memory, 0, count * size);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, size, 1);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *bytes, size_t size) {
    char *copy = arena_allocate(arena, size + 1, 1);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    *capacity = count < 4 ? 8 : 2 * count;
    void *larger = arena_allocate(arena, (size_t)*capacity, size);
    return count > 0 ? memcpy(larger, items, (size_t)count * size) : larger;
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *previous = arena->chunks->previous;
        free(arena->chunks);
        arena->chunks = previous;
    }
    *arena = (Arena){0};
}

ArenaMark arena_mark(Arena *arena) {
    ArenaMark mark = arena->chunks;
    /* All that follows goes into new chunks, so the old ones can be saved whole. */
    arena->next = arena->end;
    for (ArenaChunk *chunk = mark; chunk; chunk = chunk->previous) {
        ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size);
        chunk->saved = arena_copy(arena, chunk->bytes, chunk->size);
    }
    return mark;
}

void arena_restore(ArenaMark mark) {
    for (ArenaChunk *chunk = mark; chunk; chunk = chunk->previous)
        memcpy(chunk->bytes, chunk->saved, chunk->size);
}

_Noreturn void arena_escape(Arena *arena) {
    longjmp(*arena->escape, 1);
}
