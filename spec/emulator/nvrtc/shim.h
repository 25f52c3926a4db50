/* Stands in for NVRTC, and has the real one do the work. Each CUBIN gets its PTX appended, for the emulated
 * driver. */
#ifndef EMULATOR_NVRTC_SHIM_H
#define EMULATOR_NVRTC_SHIM_H

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stddef.h>

enum { MAX_ARCHITECTURES = 64 };

typedef struct Release {
    int version; /* 12090 for 12.9 */
    int architectures[MAX_ARCHITECTURES], architecture_count;
} Release;

enum { OUTPUT_LOG, OUTPUT_PTX, OUTPUT_CUBIN, OUTPUT_COUNT };

/* Each from malloc. Text counts its NUL. */
typedef struct Outputs {
    size_t sizes[OUTPUT_COUNT];
    char *bytes[OUTPUT_COUNT];
} Outputs;

/* These end the process if the real NVRTC cannot be loaded. */
const Release *real_release(void);
const char *real_error_string(nvrtcResult result);
nvrtcResult real_compile(const char *source, const char *name, const char *const *options, int option_count,
                         Outputs *outputs);

void *allocate_or_abort(size_t size);
void outputs_free(Outputs *outputs);

#endif
