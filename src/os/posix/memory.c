#include "os/system.h"

#ifndef _WIN32

#include "os/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LARGE_PAGE_BYTES = 2 << 20, LINE_BYTES = 128 };

bool memory_has_room(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

void *memory_allocate_aligned(size_t bytes) {
    void *memory = NULL;
    return posix_memalign(&memory, LINE_BYTES, bytes) == 0 ? memory : NULL;
}

void memory_free_aligned(void *memory) {
    free(memory);
}

void memory_prefer_large_pages(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    size_t before = (size_t)(-(uintptr_t)memory % LARGE_PAGE_BYTES);
    if (bytes >= before + LARGE_PAGE_BYTES)
        (void)madvise(memory + before, (bytes - before) / LARGE_PAGE_BYTES * LARGE_PAGE_BYTES, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)bytes;
#endif
}

#endif
