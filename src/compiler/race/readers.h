/* The check for races where it needs no shadow. A minimum or maximum with a cell of its own races only if it
 * changes a cell that another element reads. If every element makes such a read, at indices that are its own
 * or the same for all, then a cell's indices tell who reads it. */
#ifndef LUA_GPU_COMPILER_RACE_READERS_H
#define LUA_GPU_COMPILER_RACE_READERS_H

#include "compiler/race/sites.h"

/* Whether all that the sites need is of that kind. The arrays must be apart. */
bool are_readers_known(const Function *function, const SiteSurvey *survey, const uint8_t *needs);

typedef const char *DescribeRace(const Module *module, const SiteSurvey *survey, int site, int other);

Function *check_against_readers(const Function *function, const SiteSurvey *survey, const uint8_t *needs,
                                DescribeRace *describe);

#endif
