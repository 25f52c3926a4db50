/* Gives a function the atomics and the checks that a verdict asks for. */
#ifndef LUA_GPU_COMPILER_RACE_REWRITE_H
#define LUA_GPU_COMPILER_RACE_REWRITE_H

#include "compiler/race/shadow.h"

/* `messages` are by site, for those that are checked. */
Function *rewrite_accesses(const Function *function, const SiteSurvey *survey, const uint8_t *needs,
                           const char *const *messages, Shadows shadows);

#endif
