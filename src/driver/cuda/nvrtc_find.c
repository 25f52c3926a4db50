/* Choosing among the copies of NVRTC that a machine has. */
#include "driver/cuda/nvrtc.h"

#include "os/environment.h"
#include "os/folder.h"

#include <stdio.h>

enum { MAX_ARCHITECTURES = 128 };

/* The newest comes first. The last serves 11.2 to 11.8. */
static const char *const file_names[] = {BY_SYSTEM("libnvrtc.so.13", "nvrtc64_130_0.dll"),
                                         BY_SYSTEM("libnvrtc.so.12", "nvrtc64_120_0.dll"),
                                         BY_SYSTEM("libnvrtc.so.11.2", "nvrtc64_112_0.dll")};

#define BUILTINS_NAME BY_SYSTEM("libnvrtc-builtins.so.%d.%d", "nvrtc-builtins64_%d%d.dll")
#define USUAL_PLACES                                                        \
    BY_SYSTEM("on the library path, under CUDA_HOME or in /usr/local/cuda", \
              "beside the program or the module, in PATH or under CUDA_PATH")

typedef struct NvrtcSearch {
    int driver_version, architecture;
    Nvrtc *best;    /* its version is 0 until one fits */
    Error *refusal; /* of the first that loaded and does not fit; empty until then */
} NvrtcSearch;

static bool is_done(const NvrtcSearch *search) {
    return search->best->makes_machine_code;
}

/* NVRTC opens its builtins by name while compiling, and some builds do not look beside themselves. */
static void preload_builtins(void *library, int version) {
    char folder[PATH_SIZE], path[PATH_SIZE + 64];
    if (!library_folder(library, "nvrtcVersion", folder, sizeof folder))
        return;
    (void)snprintf(path, sizeof path, "%s/" BUILTINS_NAME, folder, CUDA_VERSION_PARTS(version));
    Error ignored;
    (void)library_open_file(path, &ignored);
}

/* Takes the highest architecture that is not above the GPU's. */
static bool choose_architecture(const NvrtcSearch *search, Nvrtc *nvrtc, Error *error) {
    int known[MAX_ARCHITECTURES], count = 0, lowest = 0;
    if (nvrtc->api.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count < 1 ||
        count > MAX_ARCHITECTURES || nvrtc->api.nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return error_set(error, "NVRTC %d.%d does not say which GPUs it supports",
                         CUDA_VERSION_PARTS(nvrtc->version));
    for (int i = 0; i < count; i++) {
        if (known[i] <= search->architecture && known[i] > nvrtc->architecture)
            nvrtc->architecture = known[i];
        if (i == 0 || known[i] < lowest)
            lowest = known[i];
    }
    nvrtc->makes_machine_code = nvrtc->architecture == search->architecture;
    if (nvrtc->architecture == 0)
        return error_set(
            error,
            "the GPU is too old for NVRTC %d.%d: its compute capability is %d.%d, and that needs "
            "%d.%d. Install an older NVRTC: 12 serves 5.0 and later, and 11 serves 3.5",
            CUDA_VERSION_PARTS(nvrtc->version), search->architecture / 10, search->architecture % 10,
            lowest / 10, lowest % 10);
    return true;
}

static bool inspect(const NvrtcSearch *search, void *library, Nvrtc *nvrtc, Error *error) {
    Error cause;
    if (!library_bind(library, LIBRARY_NAMES(NVRTC_FUNCTIONS), &nvrtc->api, &cause))
        return error_set(error, "the library is not NVRTC 11.2 or later (%s)", cause.message);
    nvrtc->library = library;
    int major = 0, minor = 0;
    (void)nvrtc->api.nvrtcVersion(&major, &minor);
    nvrtc->version = 1000 * major + 10 * minor;
    if (!choose_architecture(search, nvrtc, error))
        return false;
    /* Machine code runs on any driver of its major version. PTX needs a driver that is at least as new. */
    const int needed = nvrtc->makes_machine_code ? 1000 * major : nvrtc->version;
    if (search->driver_version < needed)
        return error_set(error,
                         "the NVIDIA driver is too old for NVRTC %d.%d: it supports CUDA %d.%d. Update the "
                         "driver, or install an NVRTC that is no newer than it",
                         major, minor, CUDA_VERSION_PARTS(search->driver_version));
    return true;
}

static void try_file(NvrtcSearch *search, const char *path, bool must_load) {
    if (is_done(search))
        return;
    Error error, cause;
    Nvrtc nvrtc = {0};
    void *library = library_open_file(path, &cause);
    if (!library && !must_load)
        return;
    if (!library)
        error_format(&error, ERROR_GENERAL, "cannot load NVRTC (%s)", cause.message);
    if (!library || !inspect(search, library, &nvrtc, &error)) {
        if (!search->refusal->message[0])
            *search->refusal = error;
    } else if (nvrtc.makes_machine_code || nvrtc.architecture > search->best->architecture) {
        preload_builtins(library, nvrtc.version);
        *search->best = nvrtc;
    }
}

/* With no folder, this searches the library path. */
static void try_folder(NvrtcSearch *search, const char *folder, const char *below) {
    for (size_t i = 0; i < sizeof file_names / sizeof *file_names; i++) {
        char path[PATH_SIZE];
        if (!folder)
            try_file(search, file_names[i], false);
        else if (snprintf(path, sizeof path, "%s%s/%s", folder, below, file_names[i]) < (int)sizeof path &&
                 file_exists(path))
            try_file(search, path, true);
    }
}

static void try_toolkit(void *search, const char *folder) {
    if (!folder)
        return;
    try_folder(search, folder, BY_SYSTEM("/lib64", "/bin/x64"));
    try_folder(search, folder, BY_SYSTEM("/lib", "/bin"));
}

static void try_usual_places(NvrtcSearch *search) {
    static const char *const toolkits[] = {ON_POSIX("usr/local/cuda", "opt/cuda", "usr/local/cuda-*")
                                               ON_WINDOWS("NVIDIA GPU Computing Toolkit/CUDA/v*")};
    const char *root = BY_SYSTEM("", environment_get("ProgramFiles"));
    try_folder(search, NULL, "");
    try_toolkit(search, environment_get("CUDA_HOME"));
    try_toolkit(search, environment_get("CUDA_PATH"));
    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits && !is_done(search); i++) {
        char pattern[PATH_SIZE];
        if (root && snprintf(pattern, sizeof pattern, "%s/%s", root, toolkits[i]) < PATH_SIZE)
            folder_visit_matches(pattern, try_toolkit, search);
    }
}

bool nvrtc_find(int driver_version, int architecture, Nvrtc *nvrtc, Error *error) {
    Error refusal = {0};
    NvrtcSearch search = {
        .driver_version = driver_version, .architecture = architecture, .best = nvrtc, .refusal = &refusal};
    *nvrtc = (Nvrtc){0};
    const char *chosen = environment_get("LUA_GPU_NVRTC");
    const bool is_chosen = chosen != NULL;
    if (is_chosen) {
        try_folder(&search, chosen, "");
        if (nvrtc->version == 0)
            try_file(&search, chosen, true);
    } else {
        try_usual_places(&search);
    }
    if (nvrtc->version != 0)
        return true;
    if (refusal.message[0])
        return error_set(error, "%s%s", refusal.message,
                         is_chosen ? ". LUA_GPU_NVRTC names this library" : "");
    return error_set(error,
                     "the NVIDIA driver works, but its compiler, NVRTC, was not found " USUAL_PLACES
                     ". Install the CUDA toolkit %d.%d, or only its NVRTC, and "
                     "set LUA_GPU_NVRTC to the library if it is elsewhere",
                     CUDA_VERSION_PARTS(driver_version));
}
