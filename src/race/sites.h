/* Builds the model of a function's accesses. */
#ifndef LUA_GPU_RACE_SITES_H
#define LUA_GPU_RACE_SITES_H

#include "race/accumulations.h"
#include "race/model.h"

typedef struct Survey {
    RaceModel model;
    NodeList accesses;            /* by site; of an accumulation, its store */
    Accumulation **accumulations; /* by id */
} Survey;

/* The function's numbers have been narrowed, and it has no dead code. */
Survey survey_accesses(const Function *function);

#endif
