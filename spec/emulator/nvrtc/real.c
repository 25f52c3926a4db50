/* The real NVRTC, with its successes kept in the folder that EMULATED_NVRTC_CACHE names. */
#define _POSIX_C_SOURCE 200809L

#include "shim.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

static void *library;
static Release release;

static _Noreturn void give_up(const char *reason) {
    fprintf(stderr, "the NVRTC shim: %s\n", reason);
    abort();
}

void *allocate_or_abort(size_t size) {
    void *memory = calloc(size + 1, 1);
    if (!memory)
        give_up("the host is out of memory");
    return memory;
}

void outputs_free(Outputs *outputs) {
    for (int i = 0; i < OUTPUT_COUNT; i++)
        free(outputs->bytes[i]);
    *outputs = (Outputs){0};
}

static void *find(const char *name) {
    void *address = dlsym(library, name);
    if (!address)
        give_up(dlerror());
    return address;
}

#define REAL(name) (__extension__(__typeof__(name) *) find(#name))

static void open_library(void) {
    const char *path = getenv("EMULATED_NVRTC_LIBRARY");
    library = dlopen(path ? path : "EMULATED_NVRTC_LIBRARY is not set", RTLD_NOW | RTLD_LOCAL);
    if (!path || !library)
        give_up(dlerror());
    int major = 0, minor = 0;
    REAL(nvrtcVersion)(&major, &minor);
    release.version = 1000 * major + 10 * minor;
    REAL(nvrtcGetNumSupportedArchs)(&release.architecture_count);
    if (release.architecture_count > MAX_ARCHITECTURES)
        give_up("NVRTC has too many architectures");
    REAL(nvrtcGetSupportedArchs)(release.architectures);

    /* NVRTC opens this by name, and does not always look beside itself. */
    char builtins[PATH_SIZE];
    const char *slash = strrchr(path, '/');
    snprintf(builtins, sizeof builtins, "%.*slibnvrtc-builtins.so.%d.%d", slash ? (int)(slash + 1 - path) : 0,
             path, major, minor);
    (void)dlopen(builtins, RTLD_NOW | RTLD_LOCAL);
}

const Release *real_release(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return &release;
}

const char *real_error_string(nvrtcResult result) {
    real_release();
    return REAL(nvrtcGetErrorString)(result);
}

static bool read_entry(const char *path, Outputs *outputs) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    bool ok = fread(outputs->sizes, sizeof outputs->sizes, 1, file) == 1;
    for (int i = 0; ok && i < OUTPUT_COUNT; i++) {
        outputs->bytes[i] = allocate_or_abort(outputs->sizes[i]);
        ok = fread(outputs->bytes[i], 1, outputs->sizes[i], file) == outputs->sizes[i];
    }
    fclose(file);
    if (!ok)
        outputs_free(outputs);
    return ok;
}

static void write_entry(const char *path, const Outputs *outputs) {
    char temporary[PATH_SIZE + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return;
    bool ok = write(descriptor, outputs->sizes, sizeof outputs->sizes) == sizeof outputs->sizes;
    for (int i = 0; ok && i < OUTPUT_COUNT; i++)
        ok = write(descriptor, outputs->bytes[i], outputs->sizes[i]) == (ssize_t)outputs->sizes[i];
    if (close(descriptor) != 0 || !ok || rename(temporary, path) != 0)
        unlink(temporary);
}

static nvrtcResult compile(const char *source, const char *name, const char *const *options, int option_count,
                           Outputs *outputs) {
    nvrtcProgram program;
    nvrtcResult result = REAL(nvrtcCreateProgram)(&program, source, name, 0, NULL, NULL);
    if (result != NVRTC_SUCCESS)
        return result;
    result = REAL(nvrtcCompileProgram)(program, option_count, options);
    REAL(nvrtcGetProgramLogSize)(program, &outputs->sizes[OUTPUT_LOG]);
    if (result == NVRTC_SUCCESS) {
        REAL(nvrtcGetPTXSize)(program, &outputs->sizes[OUTPUT_PTX]);
        REAL(nvrtcGetCUBINSize)(program, &outputs->sizes[OUTPUT_CUBIN]);
    }
    for (int i = 0; i < OUTPUT_COUNT; i++)
        outputs->bytes[i] = allocate_or_abort(outputs->sizes[i]);
    REAL(nvrtcGetProgramLog)(program, outputs->bytes[OUTPUT_LOG]);
    if (outputs->sizes[OUTPUT_PTX] > 0)
        REAL(nvrtcGetPTX)(program, outputs->bytes[OUTPUT_PTX]);
    if (outputs->sizes[OUTPUT_CUBIN] > 0)
        REAL(nvrtcGetCUBIN)(program, outputs->bytes[OUTPUT_CUBIN]);
    REAL(nvrtcDestroyProgram)(&program);
    return result;
}

nvrtcResult real_compile(const char *source, const char *name, const char *const *options, int option_count,
                         Outputs *outputs) {
    Digest key = hash_bytes((Digest){(uint64_t)real_release()->version}, source, strlen(source));
    key = hash_bytes(key, name, strlen(name));
    for (int i = 0; i < option_count; i++)
        key = hash_bytes(key, options[i], strlen(options[i]));

    char path[PATH_SIZE];
    const char *folder = getenv("EMULATED_NVRTC_CACHE");
    const bool is_cached =
        folder && *folder &&
        snprintf(path, sizeof path, "%s/%016" PRIx64 "%016" PRIx64, folder, key.high, key.low) < PATH_SIZE;
    if (is_cached && read_entry(path, outputs))
        return NVRTC_SUCCESS;
    const nvrtcResult result = compile(source, name, options, option_count, outputs);
    if (is_cached && result == NVRTC_SUCCESS)
        write_entry(path, outputs);
    return result;
}
