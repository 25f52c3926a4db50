/* A hand-written source with questions for the compiler behind it. */
#ifndef LUA_GPU_DRIVER_PROBE_H
#define LUA_GPU_DRIVER_PROBE_H

#include "base/error.h"

#include <stddef.h>

/* The caller frees the text, which is NULL once memory has run out. This is no memory stream, since glibc's
 * can drop a write without noting an error, and the parameters of a probe that is cut go unchecked. */
typedef struct Probe {
    char *text;
    size_t length;
} Probe;

/* `file` is the one in kernels/ that the questions rely on. */
Probe probe_begin(const char *source, const char *file);
void probe_add(Probe *probe, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
