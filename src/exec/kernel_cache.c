#include "exec/kernel.h"

#include <stdlib.h>

Kernel *kernel_new(Placement placement) {
    Kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return NULL;
    *kernel = (Kernel){.placement = placement, .references = 1};
    if (placement.device)
        device_retain(placement.device);
    return kernel;
}

void kernel_release(Kernel *kernel) {
    if (!kernel || --kernel->references > 0)
        return;
    if (kernel->prepared)
        kernel->prepared->users--;
    kernel_release(kernel->sequel);
    program_release(kernel->program);
    device_release(kernel->placement.device);
    arena_free(&kernel->compiled.arena);
    free(kernel->packed);
    free(kernel->operand_bits);
    free(kernel);
}

Digest kernel_key(const Work *work, const Signature *function) {
    Digest key = function->digest;
    key.high ^= (uint64_t)function->builtin;
    key = hash_bytes(key, &work->settings, offsetof(Settings, dtypes) + work->settings.dtype_count);
    if (work->fusion)
        key = formula_hash(key, &work->fusion->formula);
    return work->name ? hash_bytes(key, work->name, strlen(work->name)) : key;
}

static Kernel **bucket_of(KernelCache *cache, Digest key) {
    return &cache->buckets[key.low % KERNEL_CACHE_SIZE];
}

Kernel *kernel_cache_next(KernelCache *cache, Digest key, const Kernel *previous) {
    Kernel *kernel = previous ? previous->next : *bucket_of(cache, key);
    while (kernel && !digest_equal(kernel->key, key))
        kernel = kernel->next;
    return kernel;
}

void kernel_cache_find_precedents(KernelCache *cache, Digest key, Circumstances *circumstances) {
    circumstances->precedent_count = 0;
    for (const Kernel *kernel = NULL; circumstances->precedent_count < MAX_PRECEDENTS &&
                                      (kernel = kernel_cache_next(cache, key, kernel)) != NULL;) {
        const Compiled *compiled = &kernel->compiled;
        circumstances->precedents[circumstances->precedent_count++] =
            (Precedent){.captures = compiled->captures.items,
                        .inputs = compiled->inputs.items,
                        .capture_count = compiled->captures.count,
                        .input_count = compiled->inputs.count};
    }
}

static void unlink_kernel(KernelCache *cache, Kernel *kernel) {
    Kernel **link = bucket_of(cache, kernel->key);
    while (*link != kernel)
        link = &(*link)->next;
    *link = kernel->next;
    kernel->next = NULL;
    kernel->is_cached = false;
}

static void link_first(KernelCache *cache, Kernel *kernel) {
    Kernel **bucket = bucket_of(cache, kernel->key);
    kernel->next = *bucket;
    kernel->is_cached = true;
    kernel->last_used = ++cache->clock;
    *bucket = kernel;
}

void kernel_cache_touch(KernelCache *cache, Kernel *kernel) {
    if (!kernel->is_cached)
        return;
    if (kernel->is_spare) {
        kernel->last_used = ++cache->clock;
        return;
    }
    unlink_kernel(cache, kernel);
    link_first(cache, kernel);
}

void kernel_cache_make_spare(KernelCache *cache, Kernel *kernel) {
    if (!kernel->is_cached)
        return;
    unlink_kernel(cache, kernel);
    Kernel **link = bucket_of(cache, kernel->key);
    while (*link)
        link = &(*link)->next;
    *link = kernel;
    kernel->is_cached = kernel->is_spare = true;
}

static void evict_oldest(KernelCache *cache) {
    Kernel *oldest = NULL;
    for (int i = 0; i < KERNEL_CACHE_SIZE; i++) {
        for (Kernel *kernel = cache->buckets[i]; kernel; kernel = kernel->next)
            oldest = !oldest || kernel->last_used < oldest->last_used ? kernel : oldest;
    }
    if (!oldest)
        return;
    unlink_kernel(cache, oldest);
    kernel_release(oldest);
    cache->count--;
}

void kernel_cache_add(KernelCache *cache, Kernel *kernel) {
    kernel->serial = cache->last_serial = cache->last_serial % INT32_MAX + 1;
    if (cache->count == KERNEL_CACHE_SIZE)
        evict_oldest(cache);
    link_first(cache, kernel);
    cache->count++;
}

void kernel_cache_clear(KernelCache *cache) {
    while (cache->count > 0)
        evict_oldest(cache);
}
