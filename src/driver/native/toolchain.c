#include "driver/native/toolchain.h"

#include "base/hash.h"
#include "os/environment.h"
#include "os/library.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 64 };

#define SOURCE_NAME "kernel.c"
#define LIBRARY_FILE_NAME "kernel" LIBRARY_EXTENSION

/* Kernels need no errno, and reinterpret memory freely. A function that is called without a declaration would
 * be found in the C library, and given the wrong types. */
#define COMMON_FLAGS                                                                                         \
    "-c " ON_POSIX("-fPIC ") "-std=gnu11 -pipe -fsigned-char -fno-strict-aliasing -flax-vector-conversions " \
                             "-fno-math-errno "                                                              \
                             "-fno-stack-protector -fno-asynchronous-unwind-tables -Wno-psabi "              \
                             "-Werror=implicit-function-declaration -Wfatal-errors"

/* A translated kernel has its vectors already, and must round as Lua does. The library's leave both to the
 * compiler. With -fno-trapping-math, gcc 12 takes (double)(long)x for trunc(x), which may be -0. */
#define TRANSLATED_FLAGS                                                                         \
    "-O2 -fpeel-loops -Wno-ignored-optimization-argument -ffp-contract=off -fno-tree-vectorize " \
    "-fno-tree-slp-vectorize"
#define LIBRARY_FLAGS "-O2 -ffp-contract=fast -fno-trapping-math -ftree-vectorize"

bool toolchain_find(Toolchain *self, Error *error) {
    static const char *const usual[] = {"gcc", "clang", "cc"};
    const char *chosen = environment_get("LUA_GPU_CC");
    self->is_chosen = chosen != NULL;
    self->has_compiler = chosen && command_find(chosen, &self->compiler);
    for (size_t i = 0; !chosen && !self->has_compiler && i < sizeof usual / sizeof *usual; i++)
        self->has_compiler = command_find(usual[i], &self->compiler);
    if (!self->has_compiler)
        (void)snprintf(self->compiler.path, PATH_SIZE, "%s", chosen ? chosen : "");
    const bool ok = instructions_choose(environment_get("LUA_GPU_CPU"), &self->instructions, error);
    (void)snprintf(self->options, sizeof self->options, "%s %s %s %s", COMMON_FLAGS, TRANSLATED_FLAGS,
                   LIBRARY_FLAGS, self->instructions->flags);
    return ok;
}

bool toolchain_check(const Toolchain *self, Error *error) {
    if (self->has_compiler)
        return true;
    if (self->is_chosen)
        return error_set(
            error,
            "no C compiler was found at '%.500s', which LUA_GPU_CC names. It must be one program, by its "
            "path or its name in PATH, without arguments",
            self->compiler.path);
    return error_set(
        error,
        "no C compiler was found to build kernels: PATH has no gcc, clang or cc. Install one (" BY_SYSTEM(
            "Debian: gcc", "MSYS2: mingw-w64-ucrt-x86_64-gcc") "), or name it in LUA_GPU_CC");
}

uint64_t toolchain_tag(const Toolchain *self) {
    if (!self->has_compiler)
        return ANY_COMPILER;
    const Digest version = {(uint64_t)self->compiler.bytes, (uint64_t)self->compiler.changed_at};
    return hash_bytes(version, self->compiler.path, strlen(self->compiler.path)).low >> 1 | 1;
}

static bool write_text(FILE *file, const void *text, Error *error) {
    return file_write(file, text, strlen(text), error);
}

typedef struct BuildStep {
    const char *program, *flags, *input, *output, *scratch;
} BuildStep;

static bool run_step(const BuildStep *step, Error *error) {
    char flags[OPTIONS_SIZE], log[sizeof error->message];
    (void)snprintf(flags, sizeof flags, "%s", step->flags);
    const char *arguments[MAX_ARGUMENTS] = {step->program, step->input, "-o", step->output};
    int count = 4;
    for (char *at = flags; *at; count++) {
        arguments[count] = at;
        at += strcspn(at, " ");
        if (*at)
            *at++ = '\0';
    }
    Error cause;
    const Command command = {
        .arguments = arguments, .scratch = step->scratch, .output = log, .output_size = sizeof log};
    return command_run(&command, &cause) ||
           error_set(error, "the C compiler '%.500s' could not build a kernel: %.200s%s%.3000s",
                     step->program, cause.message, *log ? ". It says:\n" : "", log);
}

/* Asked to compile and link, clang starts itself a second time, which is a quarter of a small build. So the
 * system's linker is run directly. If it does not take the compiler's object, the compiler knows one that
 * does. On Windows, only the compiler knows where its C library is. */
static bool run_compiler(const Toolchain *self, const DriverSource *source, const char *scratch,
                         Error *error) {
    char flags[OPTIONS_SIZE], input[PATH_SIZE + 32], object[sizeof input], output[sizeof input];
    (void)snprintf(flags, sizeof flags, "%s %s %s", COMMON_FLAGS,
                   source->is_translated ? TRANSLATED_FLAGS : LIBRARY_FLAGS, self->instructions->flags);
    command_name_file(scratch, SOURCE_NAME, input, sizeof input);
    command_name_file(scratch, SOURCE_NAME ".o", object, sizeof object);
    command_name_file(scratch, LIBRARY_FILE_NAME, output, sizeof output);
    BuildStep step = {
        .program = self->compiler.path, .flags = flags, .input = input, .output = object, .scratch = scratch};
    if (!run_step(&step, error))
        return false;
    Executable linker;
    step = (BuildStep){.program = linker.path,
                       .flags = library_link_flags,
                       .input = object,
                       .output = output,
                       .scratch = scratch};
    if (BY_SYSTEM(true, false) && command_find("ld", &linker) && run_step(&step, error))
        return true;
    step.program = self->compiler.path;
    return run_step(&step, error);
}

static void *read_library(const char *path, size_t *size, Error *error) {
    int64_t bytes = 0;
    FILE *file = file_open_regular(path, &bytes, error);
    if (!file)
        return NULL;
    *size = (size_t)bytes;
    void *library = malloc(*size + 1);
    if (!library) {
        error_format(error, ERROR_NO_MEMORY, "not enough host memory");
    } else if (!file_read(file, library, *size, error)) {
        free(library);
        library = NULL;
    }
    (void)fclose(file);
    return library;
}

void *toolchain_build(const Toolchain *self, const DriverSource *source, const char *scratch, size_t *size,
                      Error *error) {
    char input[PATH_SIZE + 16], output[PATH_SIZE + 16];
    (void)snprintf(input, sizeof input, "%s/" SOURCE_NAME, scratch);
    (void)snprintf(output, sizeof output, "%s/" LIBRARY_FILE_NAME, scratch);
    Error cause;
    if (!file_replace_private(input, write_text, source->text, &cause)) {
        error_format(error, cause.kind, "cannot write a kernel's source to '%.1000s': %.200s", input,
                     cause.message);
        return NULL;
    }
    if (!run_compiler(self, source, scratch, error))
        return NULL;
    void *library = read_library(output, size, &cause);
    if (!library)
        error_format(error, cause.kind, "cannot read what the C compiler '%.500s' has built: %.200s",
                     self->compiler.path, cause.message);
    return library;
}
