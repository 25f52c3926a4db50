/* The processor's instructions that kernels may use. */
#ifndef LUA_GPU_DRIVER_NATIVE_INSTRUCTIONS_H
#define LUA_GPU_DRIVER_NATIVE_INSTRUCTIONS_H

#include "base/error.h"

/* We name the instructions ourselves. With -march=native only the compiler would know them, and a cache's key
 * has to be made without it. */
typedef struct InstructionSet {
    const char *name;
    int float_lanes;
    const char *flags; /* with one space between each two */
} InstructionSet;

/* Chooses the best set that the processor has, up to the one that `most` names unless that is NULL. It fails
 * for an unknown name, and chooses even then. */
bool instructions_choose(const char *most, const InstructionSet **chosen, Error *error);

#endif
