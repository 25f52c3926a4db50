/* A hand-written source with questions for the compiler behind it. */
#ifndef LUA_GPU_DRIVER_PROBE_H
#define LUA_GPU_DRIVER_PROBE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct Probe {
    FILE *stream; /* for the questions */
    char *text;
    size_t size;
} Probe;

/* `file` is the one in kernels/ that the questions rely on. False for lack of memory. */
bool probe_begin(Probe *probe, const char *source, const char *file);
/* The caller frees the result. NULL for lack of memory. */
char *probe_end(Probe *probe);

#endif
