/* The system's C compiler. */
#ifndef LUA_GPU_DRIVER_NATIVE_TOOLCHAIN_H
#define LUA_GPU_DRIVER_NATIVE_TOOLCHAIN_H

#include "driver/driver.h"
#include "driver/native/instructions.h"
#include "os/command.h"

enum { OPTIONS_SIZE = 1024 };

typedef struct Toolchain {
    const InstructionSet *instructions;
    Executable compiler;
    bool has_compiler;
    bool is_chosen;             /* by LUA_GPU_CC */
    char options[OPTIONS_SIZE]; /* stands for all flags in a cache's key */
} Toolchain;

/* Starts no program. It fails only for a wrong LUA_GPU_CPU, and fills in the toolchain even then. */
bool toolchain_find(Toolchain *self, Error *error);
/* Says what to install. */
bool toolchain_check(const Toolchain *self, Error *error);
/* As Driver.compiler_tag. */
uint64_t toolchain_tag(const Toolchain *self);
/* Builds a shared library in a scratch folder, and gives its bytes, which the caller frees; or NULL. */
void *toolchain_build(const Toolchain *self, const DriverSource *source, const char *scratch, size_t *size,
                      Error *error);

#endif
