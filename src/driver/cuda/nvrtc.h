/* NVIDIA's run-time compiler. A machine may have several, and each GPU gets the one that suits it. */
#ifndef LUA_GPU_DRIVER_CUDA_NVRTC_H
#define LUA_GPU_DRIVER_CUDA_NVRTC_H

#include "driver/cuda/nvrtc_api.h"

/* Versions are 1000 * major + 10 * minor, and architectures 10 * major + minor. */
typedef struct Nvrtc {
    void *library;
    NvrtcApi api;
    int version;
    int architecture;        /* that it compiles for */
    bool makes_machine_code; /* or else PTX, which the driver compiles for a GPU that NVRTC does not know */
} Nvrtc;

/* A version for "%d.%d". */
#define CUDA_VERSION_PARTS(version) (version) / 1000, (version) % 1000 / 10

/* Finds an NVRTC whose output this driver can run on this architecture, or says what to install. Reads
 * LUA_GPU_NVRTC, CUDA_HOME and CUDA_PATH. */
bool nvrtc_find(int driver_version, int architecture, Nvrtc *nvrtc, Error *error);

/* Gives an image for cuModuleLoadDataEx, which the caller frees; or NULL. With an image comes `*ptx`, if it
 * is asked for, which the caller frees too. */
void *nvrtc_compile(const Nvrtc *nvrtc, const char *source, size_t *size, char **ptx, Error *error);

#endif
