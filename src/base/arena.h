/* The compiler's memory, and its one way of failing: everything is freed at once, after a jump to `escape`.
 */
#ifndef LUA_GPU_BASE_ARENA_H
#define LUA_GPU_BASE_ARENA_H

#include "base/error.h"

#include <setjmp.h>
#include <stddef.h>

typedef struct Arena {
    struct ArenaChunk *chunks;
    char *next, *end;
    size_t total;
    jmp_buf *escape; /* set before anything is allocated */
    Error *error;    /* filled in before the jump */
} Arena;

/* Zeroed memory. Never NULL: running out jumps to the escape. */
void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *bytes, size_t size);
/* A copy with a terminating zero. */
char *arena_string(Arena *arena, const char *bytes, size_t size);
void arena_free(Arena *arena);

/* A mark saves a copy of all that the arena holds, and replaces any earlier mark. Restoring it undoes every
 * change to that memory, as often as wanted. What was allocated since stays as it is. */
typedef struct ArenaChunk *ArenaMark;
ArenaMark arena_mark(Arena *arena);
void arena_restore(ArenaMark mark);

_Noreturn void arena_escape(Arena *arena);
#define arena_fail(arena, ...) \
    (error_format((arena)->error, ERROR_IN_KERNEL, __VA_ARGS__), arena_escape(arena))

#define ARENA_NEW(arena, Type, count) ((Type *)arena_allocate((arena), (size_t)(count), sizeof(Type)))

/* A growing list. Pushing may move the items, and `item` must not itself push to the list. */
#define LIST(Type)           \
    struct {                 \
        Type *items;         \
        int count, capacity; \
    }

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t size);

/* Items are often pointers, whose size is what is meant. */
// NOLINTNEXTLINE(bugprone-sizeof-expression)
#define LIST_ITEM_SIZE(list) (sizeof *(list).items)

#define LIST_PUSH(arena, list, ...)                                                                          \
    ((list).items = arena_grow((arena), (list).items, (list).count, &(list).capacity, LIST_ITEM_SIZE(list)), \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

#endif
