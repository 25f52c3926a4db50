#include "os/system.h"

#ifdef _WIN32

#include "os/memory.h"

#include <malloc.h>
#include <windows.h>

enum { LINE_BYTES = 128 };

bool memory_has_room(size_t bytes) {
    void *memory = VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return memory && VirtualFree(memory, 0, MEM_RELEASE);
}

void *memory_allocate_aligned(size_t bytes) {
    return _aligned_malloc(bytes, LINE_BYTES);
}

void memory_free_aligned(void *memory) {
    _aligned_free(memory);
}

/* Large pages take a privilege that users do not have. */
void memory_prefer_large_pages(char *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

#endif
