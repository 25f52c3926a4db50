/* What the process may use of this machine. */
#ifndef LUA_GPU_OS_MACHINE_H
#define LUA_GPU_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These heed the process's affinity, and the limits of its control group and of those above it. On Windows,
 * they heed its affinity and its job's limit on memory. There is at least one core. */
int machine_cores(void);
uint64_t machine_memory(void);

/* Tells for each core whether the process's affinity has it, and gives for how many it has told. That is 0 on
 * a system that has no affinity. */
int machine_allowed_cores(bool *is_allowed, int capacity);

/* The processor's name, as its maker gives it. */
void machine_processor_name(char *name, size_t size);

#endif
