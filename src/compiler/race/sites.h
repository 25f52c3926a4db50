/* Builds the model of a function's accesses. */
#ifndef LUA_GPU_COMPILER_RACE_SITES_H
#define LUA_GPU_COMPILER_RACE_SITES_H

#include "compiler/front/front.h"
#include "compiler/race/accumulations.h"
#include "compiler/race/model.h"

typedef struct SiteSurvey {
    RaceModel model;
    NodeList accesses;            /* by site; of an accumulation, its store */
    Accumulation **accumulations; /* by id */
    const ArrayLayout *layouts;   /* by the model's arrays, in the call being translated; or NULL */
} SiteSurvey;

/* The function's numbers have been narrowed, and it has no dead code. The model only holds for launches in
 * which the same arrays meet as in the host's call. Without a host, none are taken to. */
SiteSurvey survey_accesses(const Function *function, const Host *host);

#endif
