/* Describing the one native device. */
#include "driver/native/native.h"
#include "os/environment.h"
#include "os/machine.h"

#include <stdlib.h>

enum { MAX_THREADS = 4096 };

/* A block's threads take turns, so these could be larger. They are PoCL's, for programs that move between the
 * two. */
enum { MAX_BLOCK = 4096, SHARED_BYTES = 1 << 20 };

/* Arguments are passed by address. */
enum { ARGUMENT_BYTES = 1 << 30 };

bool native_read_threads(int *threads, Error *error) {
    const char *text = environment_get("LUA_GPU_THREADS");
    if (!text)
        return true;
    char *end = NULL;
    const long count = strtol(text, &end, 10);
    if (*end != '\0' || count < 1 || count > MAX_THREADS)
        return error_set(error, "LUA_GPU_THREADS must be a whole number from 1 to %d, not '%.80s'",
                         MAX_THREADS, text);
    *threads = (int)count;
    return true;
}

void native_limit_threads(DeviceInfo *info, DriverContext *context, int threads) {
    if (environment_get("LUA_GPU_THREADS") || threads >= info->compute_units)
        return;
    info->compute_units = threads;
    Workers *fewer = context ? workers_new(threads) : NULL;
    if (fewer) {
        workers_free(native_context(context)->workers);
        native_context(context)->workers = fewer;
    }
}

/* The system ends a process that takes all of the memory, so a quarter is left to others, up to 2 GiB. */
static uint64_t usable_memory(void) {
    const uint64_t all = machine_memory(), most_left = (uint64_t)2 << 30;
    return all - (all / 4 < most_left ? all / 4 : most_left);
}

/* A wrong variable is reported when the device opens, since leaving the device out would hide it. */
bool native_list(DeviceInfo *devices, int capacity, int *count, Error *error) {
    *count = 0;
    if (sizeof(void *) != sizeof(int64_t) || capacity < 1)
        return error_set(error, "it needs a system of 64 bits");
    Toolchain toolchain;
    int threads = machine_cores();
    (void)native_read_threads(&threads, error);
    (void)toolchain_find(&toolchain, error);
    const uint64_t memory = usable_memory();
    DeviceInfo *info = &devices[(*count)++];
    *info = (DeviceInfo){.backend = BACKEND_NATIVE,
                         .kind = DEVICE_CPU,
                         .target = {.language = LANGUAGE_C,
                                    .is_cpu = true,
                                    .has_vectors = true,
                                    .lacks_threads = true,
                                    .float_lanes = toolchain.instructions->float_lanes,
                                    .spare_stack = 4 << 20,
                                    .most_lanes = 4 * toolchain.instructions->float_lanes,
                                    .has_float64 = true,
                                    .divides_exactly = true,
                                    .has_wide_atomics = true,
                                    .can_be_stopped = true,
                                    .offsets_pointers = true,
                                    .max_argument_bytes = ARGUMENT_BYTES,
                                    .shared_memory = SHARED_BYTES},
                         .needs_warm_cache = !toolchain.has_compiler && !toolchain.is_chosen,
                         .compute_units = threads,
                         .max_block = MAX_BLOCK,
                         .largest = {{INT32_MAX, INT32_MAX, INT32_MAX}, {MAX_BLOCK, MAX_BLOCK, MAX_BLOCK}},
                         .part_alignment = 1,
                         .memory = memory,
                         .max_allocation = memory};
    char processor[64];
    machine_processor_name(processor, sizeof processor);
    (void)snprintf(info->name, sizeof info->name, "%s, %s", processor, toolchain.instructions->name);
    (void)snprintf(info->version, sizeof info->version, "native");
    return toolchain_check(&toolchain, error);
}
