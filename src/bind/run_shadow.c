/* The memory in which a kernel checks for races. Between launches it counts as idle. */
#include "base/clock.h"
#include "bind/memory.h"
#include "bind/run.h"

#include <inttypes.h>

/* Clearing it at each launch would make a few elements cost as much as the whole array. */
static bool recall(Kernel *kernel, int64_t words, int64_t stamps, Array *shadow) {
    if (kernel->is_cooperative || words > kernel->shadow_words || kernel->next_stamp + stamps > STAMP_LIMIT)
        return false;
    shadow->buffer =
        buffer_recall(kernel->device, kernel->shadow_key, (size_t)kernel->shadow_words * sizeof(int32_t));
    return shadow->buffer != NULL;
}

void shadow_push(lua_State *L, State *state, Kernel *kernel, Binding *binding) {
    const int64_t stamps = product_of(binding->rank, binding->extents);
    const int64_t words = kernel_shadow_words(kernel, binding) + 1;
    if (stamps >= STAMP_LIMIT)
        check_fail(
            L,
            "the kernel must be checked for races as it runs, which is possible for fewer than %d elements, "
            "and it has %" PRId64 "; launch it in parts, or give the option races = \"allow\"",
            STAMP_LIMIT, stamps);
    Array *shadow = array_push_blank(L, state);
    if (!recall(kernel, words, stamps, shadow)) {
        lua_pop(L, 1);
        shadow = array_push_zeros(L, state, kernel->device, DTYPE_INT32, 1, &words);
        kernel->shadow_key = hash_mix((uint64_t)(uintptr_t)kernel ^ hash_mix((uint64_t)clock_now())) | 1;
        kernel->shadow_words = words;
        kernel->next_stamp = 1;
    }
    buffer_remember(shadow->buffer, kernel->shadow_key);
    binding->shadow = shadow->buffer;
    binding->stamp = kernel->next_stamp;
    kernel->next_stamp += stamps;
}
