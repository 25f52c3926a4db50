/* Compiling CUDA source. */
#include "driver/cuda/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>

/* From this version on, NVRTC keeps a cache of its own in the user's home unless it is told not to. */
enum { VERSION_WITH_CACHE = 12090 };

/* Before this version, line tables make NVRTC recurse until it crashes on some kernels for sm_90. */
enum { VERSION_WITH_SAFE_LINES = 12020 };

static bool check(const Nvrtc *nvrtc, int status, Error *error) {
    return status == NVRTC_SUCCESS ||
           error_set_kind(error, status == NVRTC_ERROR_OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_GENERAL,
                          "NVRTC could not compile a kernel: %s", nvrtc->api.nvrtcGetErrorString(status));
}

/* Both the log and PTX count their final zero. */
static char *fetch(const Nvrtc *nvrtc, void *program, int (*get_size)(void *, size_t *),
                   int (*get)(void *, char *), size_t *size, Error *error) {
    *size = 0;
    if (!check(nvrtc, get_size(program, size), error))
        return NULL;
    char *bytes = calloc(*size + 1, 1);
    if (check(nvrtc, bytes ? get(program, bytes) : NVRTC_ERROR_OUT_OF_MEMORY, error))
        return bytes;
    free(bytes);
    return NULL;
}

/* Division, square roots and denormals are exact by default. Line tables let profilers show Lua's lines, and
 * do not change the code. */
static bool compile(const Nvrtc *nvrtc, void *program, Error *error) {
    char target[48];
    (void)snprintf(target, sizeof target, "--gpu-architecture=%s_%d",
                   nvrtc->makes_machine_code ? "sm" : "compute", nvrtc->architecture);
    const char *options[5] = {target, "--std=c++17", "--disable-warnings"};
    int count = 3;
    if (nvrtc->version >= VERSION_WITH_SAFE_LINES)
        options[count++] = "--generate-line-info";
    if (nvrtc->version >= VERSION_WITH_CACHE)
        options[count++] = "--no-cache";
    const int status = nvrtc->api.nvrtcCompileProgram(program, count, options);
    if (status == NVRTC_SUCCESS)
        return true;
    size_t size = 0;
    char *log =
        fetch(nvrtc, program, nvrtc->api.nvrtcGetProgramLogSize, nvrtc->api.nvrtcGetProgramLog, &size, error);
    if (log && *log)
        error_format(error, ERROR_GENERAL, "%s:\n%s",
                     status == NVRTC_ERROR_COMPILATION ? "the CUDA compiler refused a kernel"
                                                       : "NVRTC could not compile a kernel",
                     log);
    else
        (void)check(nvrtc, status, error);
    free(log);
    return false;
}

void *nvrtc_compile(const Nvrtc *nvrtc, const char *source, size_t *size, char **ptx, Error *error) {
    const NvrtcApi *api = &nvrtc->api;
    void *program = NULL, *image = NULL;
    if (!check(nvrtc, api->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL), error))
        return NULL;
    if (compile(nvrtc, program, error))
        image = nvrtc->makes_machine_code
                    ? fetch(nvrtc, program, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, size, error)
                    : fetch(nvrtc, program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, size, error);
    if (image && ptx) {
        size_t ptx_size = 0;
        *ptx = fetch(nvrtc, program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, &ptx_size, error);
        if (!*ptx) {
            free(image);
            image = NULL;
        }
    }
    (void)api->nvrtcDestroyProgram(&program);
    return image;
}
