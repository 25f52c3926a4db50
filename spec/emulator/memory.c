/* Device and pinned memory. A device address means nothing to the host, and is never given out twice. */
#include "emulator.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, GAP = 1 << 20 };

/* In order of address. */
static Allocation *allocations;
static size_t count, capacity;

static uint64_t next_address = (uint64_t)0x2000 << 32;

/* How many allocations start at or before the address. */
static size_t count_up_to(uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (allocations[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(Allocation allocation) {
    if (count == capacity) {
        capacity = 2 * count + 64;
        Allocation *larger = allocate_or_abort(capacity * sizeof *larger);
        if (count > 0)
            memcpy(larger, allocations, count * sizeof *larger);
        free(allocations);
        allocations = larger;
    }
    const size_t at = count_up_to(allocation.address);
    memmove(allocations + at + 1, allocations + at, (count++ - at) * sizeof *allocations);
    allocations[at] = allocation;
}

uint64_t memory_allocate(Context *context, size_t size, MemoryKind kind) {
    if (kind == MEMORY_DEVICE && size > context->memory_size - context->memory_used)
        return 0;
    unsigned char *bytes = malloc(size);
    if (!bytes)
        return 0;
    memset(bytes, POISON, size);
    uint64_t address = (uintptr_t)bytes;
    if (kind != MEMORY_PINNED) {
        /* No better aligned than is promised. */
        address = next_address + ALIGNMENT;
        next_address += (size / GAP + 2) * GAP;
    }
    if (kind == MEMORY_DEVICE)
        context->memory_used += size;
    insert((Allocation){address, size, bytes, context, kind});
    return address;
}

static void remove_at(size_t at) {
    if (allocations[at].kind == MEMORY_DEVICE)
        allocations[at].context->memory_used -= allocations[at].size;
    free(allocations[at].bytes);
    free(allocations[at].byte_uses);
    memmove(allocations + at, allocations + at + 1, (--count - at) * sizeof *allocations);
}

bool memory_free(const Context *context, uint64_t address, MemoryKind kind) {
    const size_t at = count_up_to(address) - 1;
    if (at >= count || allocations[at].address != address || allocations[at].context != context ||
        allocations[at].kind != kind)
        return false;
    remove_at(at);
    return true;
}

void memory_free_all(const Context *context) {
    for (size_t at = count; at-- > 0;) {
        if (allocations[at].context == context)
            remove_at(at);
    }
}

unsigned char *memory_find(const Context *context, uint64_t address, size_t size, size_t *hint) {
    if (*hint >= count || address - allocations[*hint].address >= allocations[*hint].size)
        *hint = count_up_to(address) - 1;
    if (*hint >= count)
        return NULL;
    const Allocation *found = &allocations[*hint];
    const uint64_t offset = address - found->address;
    if (offset >= found->size || size > found->size - offset ||
        (found->context != context && found->kind != MEMORY_PINNED))
        return NULL;
    return found->bytes + offset;
}

Allocation *memory_found(size_t hint) {
    return &allocations[hint];
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER_CONTEXT();
    if (bytesize == 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the size is zero");
    const uint64_t address = memory_allocate(current_context(), bytesize, MEMORY_DEVICE);
    if (!address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = address;
    return CUDA_SUCCESS;
}

/* A real driver may wait for queued work here. This one does not, so such work faults. */
CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER_CONTEXT();
    if (!memory_free(current_context(), dptr, MEMORY_DEVICE))
        return refuse(CUDA_ERROR_INVALID_VALUE, "%#llx is no allocation of this context", dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags) {
    ENTER_CONTEXT();
    const unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    if (bytesize == 0 || (Flags & ~known))
        return refuse(CUDA_ERROR_INVALID_VALUE, "the size is zero, or a flag is unknown");
    size_t hint = 0;
    Context *context = current_context();
    *pp = memory_find(context, memory_allocate(context, bytesize, MEMORY_PINNED), bytesize, &hint);
    return *pp ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *p) {
    ENTER_CONTEXT();
    if (!memory_free(current_context(), (uintptr_t)p, MEMORY_PINNED))
        return refuse(CUDA_ERROR_INVALID_VALUE, "%p is no pinned allocation of this context", p);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    ENTER_CONTEXT();
    *total = current_context()->memory_size;
    *free = *total - current_context()->memory_used;
    return CUDA_SUCCESS;
}
