/* The memory in which a kernel checks for races. Between launches it counts as idle. */
#include "bind/call/dispatch.h"
#include "bind/core/memory.h"
#include "os/clock.h"

/* Clearing it at each launch would make a few elements cost as much as the whole array. */
static bool recall(Kernel *kernel, int64_t words, int64_t stamps, Array *shadow) {
    const DType word = kernel->compiled.races.shadow_word;
    if (kernel->settings.is_cooperative || words > kernel->shadow_words ||
        kernel->next_stamp + stamps > stamp_limit(word))
        return false;
    shadow->buffer = buffer_recall(kernel->placement.device, kernel->shadow_key,
                                   (size_t)kernel->shadow_words * (size_t)dtype_table[word].size);
    return shadow->buffer != NULL;
}

/* The user has not asked for this memory, so a failure to get it says what it is for. */
static Array *push_cleared(lua_State *L, State *state, const Kernel *kernel, int64_t words) {
    Array *shadow =
        array_push_layout(L, state, kernel->placement.device, kernel->compiled.races.shadow_word, 1, &words);
    Error error;
    if (memory_try_acquire(L, state, kernel->placement.device, array_bytes(shadow), &shadow->buffer,
                           &error) &&
        array_fill(shadow, &(int64_t){0}, &error))
        return shadow;
    if (error.kind == ERROR_GENERAL || error.kind == ERROR_NO_MEMORY)
        check_fail(
            L,
            "%s. That memory is for checking the kernel for races as it runs: give it smaller views of its "
            "arrays, or the option races = \"allow\"",
            error.message);
    state_raise(L, &error);
}

void shadow_push(lua_State *L, State *state, Kernel *kernel, Binding *binding) {
    const int64_t stamps = product_of(binding->layout->rank, binding->layout->extents);
    const int64_t words = kernel_shadow_words(kernel, binding) + 1;
    Array *shadow = array_push_blank(L, state);
    if (!recall(kernel, words, stamps, shadow)) {
        lua_pop(L, 1);
        shadow = push_cleared(L, state, kernel, words);
        kernel->shadow_key = hash_mix((uint64_t)(uintptr_t)kernel ^ hash_mix((uint64_t)clock_now())) | 1;
        kernel->shadow_words = words;
        kernel->next_stamp = 1;
    }
    buffer_remember(shadow->buffer, kernel->shadow_key);
    binding->shadow = shadow->buffer;
    binding->stamp = kernel->next_stamp;
    kernel->next_stamp += stamps;
}
