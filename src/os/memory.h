/* The host's virtual memory. */
#ifndef LUA_GPU_OS_MEMORY_H
#define LUA_GPU_OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the process could have this much more. No page is touched, so only a limit on the process, or
 * strict accounting, makes the answer no. */
bool memory_has_room(size_t bytes);
/* Gives memory that starts on a line of the cache, or NULL. */
void *memory_allocate_aligned(size_t bytes);
void memory_free_aligned(void *memory);
/* Asks for large pages behind memory that is about to be filled. Touching new memory a small page at a time
 * takes several times as long as filling it. */
void memory_prefer_large_pages(char *memory, size_t bytes);

#endif
