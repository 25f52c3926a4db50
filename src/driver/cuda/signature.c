/* The signatures of hand-written CUDA kernels, which the driver neither tells nor checks.
 *
 * PTX lists the kernels and their parameters' sizes, but has no pointer types. Those come from compiling the
 * source once more, only as far as PTX, with kernels/probes/cuda.cu behind it. If that fails, the sizes
 * remain.
 */

#include "driver/cuda/cuda.h"
#include "driver/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"

/* Nearly every function is inlined. The bound is for recursive ones. */
enum { MAX_CALL_DEPTH = 4 };

/* Gives the place after the first `word` that starts before `end`, or NULL. `end` may be NULL. */
static const char *after(const char *text, const char *end, const char *word) {
    const char *found = strstr(text, word);
    return found && (!end || found < end) ? found + strlen(word) : NULL;
}

/* Reads ".u64 .ptr .align 1 name" or ".align 4 .b8 name[12]". */
static RealParameter read_parameter(const char *text) {
    const size_t length = strcspn(text, ",)");
    if (memchr(text, '[', length))
        return (RealParameter){.kind = PARAMETER_OTHER, .dtype = DTYPE_NONE, .size = 0};
    const long bits = strtol(text + strcspn(text, "0123456789"), NULL, 10);
    return (RealParameter){.kind = PARAMETER_UNKNOWN, .dtype = DTYPE_NONE, .size = (uint16_t)(bits / 8)};
}

typedef struct Symbol {
    const char *name;
    size_t length;
} Symbol;

/* `body` is anywhere between a function's name and its opening brace. */
static bool mentions(const char *body, Symbol symbol) {
    body += strcspn(body, "{;");
    const char *end = *body == '{' ? strstr(body, "\n}") : NULL;
    for (const char *at = body; end && at < end; at++) {
        const size_t length = strspn(at, NAME_CHARACTERS);
        if (length == symbol.length && memcmp(at, symbol.name, length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* Whether the body mentions the symbol, itself or through up to `calls` functions. Each of those is declared
 * as ".func (result) name(parameters)". */
static bool reaches(const char *ptx, const char *body, Symbol symbol, int calls) {
    if (mentions(body, symbol))
        return true;
    for (const char *at = ptx; calls > 0 && (at = after(at, NULL, ".func "));) {
        at += strspn(at, " ");
        if (*at == '(')
            at += strcspn(at, ")");
        at += strspn(at, ") ");
        if (mentions(at, symbol) &&
            reaches(ptx, body, (Symbol){.name = at, .length = strspn(at, NAME_CHARACTERS)}, calls - 1))
            return true;
    }
    return false;
}

/* Each is declared as ".extern .shared .align 16 .b8 name[];". */
static bool uses_unsized_shared(const char *ptx, const char *body) {
    for (const char *at = ptx; (at = after(at, NULL, "\n.extern .shared "));) {
        const char *bracket = at + strcspn(at, "["), *name = bracket;
        while (name[-1] != ' ')
            name--;
        if (reaches(ptx, body, (Symbol){.name = name, .length = (size_t)(bracket - name)}, MAX_CALL_DEPTH))
            return true;
    }
    return false;
}

static bool read_entries(const char *ptx, Signatures *signatures, Error *error) {
    for (const char *name = ptx; (name = after(name, NULL, ".entry "));) {
        const char *close = name + strcspn(name, ")");
        RealSignature *signature = signatures_add(signatures, name, strspn(name, NAME_CHARACTERS), error);
        if (!signature)
            return false;
        for (const char *at = name; (at = after(at, close, ".param ")); signature->count++) {
            if (signature->count < DRIVER_MAX_ARGUMENTS)
                signature->parameters[signature->count] = read_parameter(at);
        }
        signature->has_unsized_shared = uses_unsized_shared(ptx, close);
    }
    return true;
}

/* The caller frees the result. */
static char *write_probe(const char *source, const Signatures *signatures) {
    Probe probe = probe_begin(source, "probes/cuda.cu");
    for (int i = 0; i < signatures->count; i++)
        probe_add(&probe, "#undef %s\nLUA_GPU_STAND_IN(%s)\n", signatures->items[i].name,
                  signatures->items[i].name);
    probe_add(&probe, "extern \"C\" __global__ void lua_gpu_probe() {\n");
    for (int i = 0; i < signatures->count; i++)
        probe_add(&probe, "LUA_GPU_KERNEL(%s)\n", signatures->items[i].name);
    probe_add(&probe, "}\n");
    return probe.text;
}

/* The comments come in the order of the kernels: "kernel <name>", then for each parameter "pointer" or
 * "value", and "type <name>". */
static void read_comments(const char *ptx, Signatures *signatures) {
    int kernel = -1, position = -1;
    for (const char *at = ptx; (at = after(at, NULL, "// lua_gpu "));) {
        char word[16] = "", name[16] = "";
        (void)sscanf(at, "%15[a-z]%*[ ]%15[a-z0-9]", word, name);
        if (strcmp(word, "kernel") == 0) {
            kernel++;
            position = -1;
            continue;
        }
        const bool is_type = strcmp(word, "type") == 0;
        position += !is_type;
        if (kernel < 0 || kernel >= signatures->count || position < 0 || position >= DRIVER_MAX_ARGUMENTS)
            continue;
        RealParameter *parameter = &signatures->items[kernel].parameters[position];
        if (is_type)
            (void)parameter_set_type(parameter, name);
        else
            parameter->kind = strcmp(word, "pointer") == 0 ? PARAMETER_POINTER : PARAMETER_VALUE;
    }
}

bool cuda_read_signatures(const Nvrtc *nvrtc, const char *source, const char *ptx, Signatures *signatures,
                          Error *error) {
    if (!read_entries(ptx, signatures, error))
        return false;
    char *probe = write_probe(source, signatures);
    if (!probe)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    Nvrtc front_end = *nvrtc;
    front_end.makes_machine_code = false;
    size_t size = 0;
    char *answer = nvrtc_compile(&front_end, probe, &size, NULL, error);
    const bool ok = answer || error->kind != ERROR_NO_MEMORY;
    if (answer)
        read_comments(answer, signatures);
    free(answer);
    free(probe);
    return ok;
}
