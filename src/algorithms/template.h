/* Hand-written kernels of kernels/ that are built for each dtype and shape of tile, from macros put before
 * them. */
#ifndef LUA_GPU_ALGORITHMS_TEMPLATE_H
#define LUA_GPU_ALGORITHMS_TEMPLATE_H

#include "exec/array.h"
#include "runtime/program/program.h"

/* program_obtain, with `definitions` and then the file as the source's text. */
bool template_obtain(Device *device, const char *definitions, const char *file, ProgramSource source,
                     Program **program, Error *error);

/* The kernel takes the two implicit parameters, the result, the inputs, and one struct of int64 fields. It
 * has no checks, so nothing that it reads may decide an address. */
typedef struct TemplateLaunch {
    const char *file, *entry, *name; /* the last is for profiles */
    char definitions[256];
    int64_t blocks;
    int threads;
    Array *result; /* all of which is written */
    const Array *inputs[2];
    const void *numbers;
    int numbers_size;
} TemplateLaunch;

/* Adds a line "#define ...". */
void template_define(TemplateLaunch *launch, const char *format, ...) PRINTF_LIKE(2, 3);
/* Defines what kernels/library/value.cl needs to compute in that dtype, which is a float or int64. */
void template_define_value(TemplateLaunch *launch, const DeviceInfo *device, DType dtype);
/* Launches nothing, and still succeeds, if the kernel that was built takes fewer threads than the launch has.
 * `*most_threads` is then that number, for the caller to plan again. */
bool template_launch(const TemplateLaunch *launch, int *most_threads, Error *error);

/* The threads in a block of a GPU form: 256 or 64, and no more than `most`. With 0 it takes the CPU form,
 * which has no barriers and asks nothing of a block. */
int template_gpu_threads(const Device *device, bool prefers_cpu, int most);
/* In a vector of the CPU form: from 2 to 16. */
int template_lanes(const DeviceInfo *device, DType dtype);

#endif
