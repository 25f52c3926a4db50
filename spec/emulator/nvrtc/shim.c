/* NVRTC's functions, for the release that the environment claims. */
#define _POSIX_C_SOURCE 200809L

#include "shim.h"

#include "../toolkit.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_CACHE_SINCE = 12090, MAX_OPTIONS = 64, LINE_SIZE = 256 };

typedef struct _nvrtcProgram {
    char *source, *name;
    Outputs outputs;
} Program;

/* Options that not every supported release has. */
static const struct {
    const char *name;
    int since;
} LATE_OPTIONS[] = {
    {"no-cache", NO_CACHE_SINCE}, {"pch", 12080},  {"minimal", 12040},       {"split-compile", 12010},
    {"std=c++20", 12000},         {"dopt", 11070}, {"device-int128", 11050}, {"Ofast-compile", 12090},
};

static Release claimed_release(void) {
    Release release = *real_release();
    const char *version = getenv("EMULATED_NVRTC_VERSION"), *list = getenv("EMULATED_NVRTC_ARCHITECTURES");
    char *end;
    if (version)
        release.version = (int)strtol(version, NULL, 10);
    if (list)
        release.architecture_count = 0;
    for (; list && release.architecture_count < MAX_ARCHITECTURES; list = end) {
        const int architecture = (int)strtol(list, &end, 10);
        if (end == list)
            break;
        release.architectures[release.architecture_count++] = architecture;
    }
    return release;
}

static bool supports(const Release *release, int architecture) {
    for (int i = 0; i < release->architecture_count; i++) {
        if (release->architectures[i] == architecture)
            return true;
    }
    return false;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    const int version = claimed_release().version;
    *major = version / 1000;
    *minor = version % 1000 / 10;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = claimed_release().architecture_count;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    const Release release = claimed_release();
    memcpy(supportedArchs, release.architectures, (size_t)release.architecture_count * sizeof(int));
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return real_error_string(result);
}

static char *copy_text(const char *text) {
    return memcpy(allocate_or_abort(strlen(text) + 1), text, strlen(text) + 1);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                               const char *const *headers, const char *const *includeNames) {
    (void)headers, (void)includeNames;
    if (!src || numHeaders != 0)
        return NVRTC_ERROR_INVALID_INPUT;
    *prog = allocate_or_abort(sizeof(Program));
    **prog = (Program){copy_text(src), copy_text(name ? name : "default_program")};
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    if (!*prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    outputs_free(&(*prog)->outputs);
    free((*prog)->source);
    free((*prog)->name);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

static void replace_output(Outputs *outputs, int which, char *bytes, size_t size) {
    free(outputs->bytes[which]);
    outputs->bytes[which] = bytes;
    outputs->sizes[which] = size;
}

static nvrtcResult refuse_option(Program *program, const char *option) {
    char *log = allocate_or_abort(LINE_SIZE);
    snprintf(log, LINE_SIZE, "nvrtc: error: this release has no option %s\n", option);
    replace_output(&program->outputs, OUTPUT_LOG, log, strlen(log) + 1);
    return NVRTC_ERROR_INVALID_OPTION;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Makes the PTX say what the claimed release would have. */
static void rewrite_header(Outputs *outputs, int release, int architecture) {
    const char *ptx = outputs->bytes[OUTPUT_PTX], *rest = strstr(ptx, "\n.address_size");
    const char *start = strstr(ptx, ".version");
    if (!start || !rest)
        return;
    const size_t size = outputs->sizes[OUTPUT_PTX] + LINE_SIZE;
    char *text = allocate_or_abort(size);
    snprintf(text, size, "%.*s.version %d.%d\n.target sm_%d%s", (int)(start - ptx), ptx,
             ptx_version_of(release) / 10, ptx_version_of(release) % 10, architecture, rest);
    replace_output(outputs, OUTPUT_PTX, text, strlen(text) + 1);
}

static void append_ptx(Outputs *outputs) {
    const uint32_t offset = (uint32_t)outputs->sizes[OUTPUT_CUBIN];
    const size_t size = offset + outputs->sizes[OUTPUT_PTX];
    char *image = memcpy(allocate_or_abort(size), outputs->bytes[OUTPUT_CUBIN], offset);
    memcpy(image + offset, outputs->bytes[OUTPUT_PTX], outputs->sizes[OUTPUT_PTX]);
    memcpy(image + PTX_OFFSET_AT, &offset, sizeof offset);
    replace_output(outputs, OUTPUT_CUBIN, image, size);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    if (!prog || numOptions >= MAX_OPTIONS)
        return NVRTC_ERROR_INVALID_INPUT;
    const Release claimed = claimed_release(), *real = real_release();
    const char *passed[MAX_OPTIONS];
    char substitute[LINE_SIZE];
    int count = 0, architecture = claimed.architectures[0];
    outputs_free(&prog->outputs);
    for (int i = 0; i < numOptions; i++) {
        const char *name = options[i] + strspn(options[i], "-"), *number = strchr(name, '_');
        for (size_t late = 0; late < sizeof LATE_OPTIONS / sizeof *LATE_OPTIONS; late++) {
            if (starts_with(name, LATE_OPTIONS[late].name) && claimed.version < LATE_OPTIONS[late].since)
                return refuse_option(prog, options[i]);
        }
        if (starts_with(name, "no-cache") && real->version < NO_CACHE_SINCE)
            continue;
        passed[count++] = options[i];
        if (!number || !(starts_with(name, "arch=") || starts_with(name, "gpu-architecture=")))
            continue;
        architecture = (int)strtol(number + 1, NULL, 10);
        if (!supports(&claimed, architecture))
            return refuse_option(prog, options[i]);
        if (!supports(real, architecture)) {
            snprintf(substitute, sizeof substitute, "%.*s_%d", (int)(number - options[i]), options[i],
                     real->architectures[0]);
            passed[count - 1] = substitute;
        }
    }
    /* A release without the cache does not call cuInit. */
    if (claimed.version < NO_CACHE_SINCE && real->version >= NO_CACHE_SINCE)
        passed[count++] = "--no-cache";

    const nvrtcResult result = real_compile(prog->source, prog->name, passed, count, &prog->outputs);
    if (prog->outputs.sizes[OUTPUT_PTX] > 0)
        rewrite_header(&prog->outputs, claimed.version, architecture);
    if (prog->outputs.sizes[OUTPUT_CUBIN] > 0)
        append_ptx(&prog->outputs);
    return result;
}

static nvrtcResult get_size(const Program *program, int which, size_t *size) {
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    *size = program->outputs.sizes[which];
    return NVRTC_SUCCESS;
}

static nvrtcResult get_bytes(const Program *program, int which, char *bytes) {
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (program->outputs.sizes[which] > 0)
        memcpy(bytes, program->outputs.bytes[which], program->outputs.sizes[which]);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    return get_size(prog, OUTPUT_LOG, logSizeRet);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    return get_bytes(prog, OUTPUT_LOG, log);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
    return get_size(prog, OUTPUT_PTX, ptxSizeRet);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
    return get_bytes(prog, OUTPUT_PTX, ptx);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    return get_size(prog, OUTPUT_CUBIN, cubinSizeRet);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    return get_bytes(prog, OUTPUT_CUBIN, cubin);
}
