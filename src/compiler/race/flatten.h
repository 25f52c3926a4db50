/* Copies what indices and conditions are computed from into a model. */
#ifndef LUA_GPU_COMPILER_RACE_FLATTEN_H
#define LUA_GPU_COMPILER_RACE_FLATTEN_H

#include "compiler/race/model.h"

typedef struct Flattener {
    const Function *function;
    RaceModel *model;
    const bool *varies; /* by id, between the threads of a block; NULL unless the kernel is cooperative */
    int *places;        /* by id: in the model, from 1 */
    bool *is_fraction;  /* by id: a float that may not be whole */
    bool *is_common;    /* by id: see ModelNode */
} Flattener;

/* `is_written` is by slot. */
Flattener flattener_new(const Function *function, RaceModel *model, const bool *is_written);

/* Each gives a node of the model. */
int flatten(Flattener *flattener, const Node *node);
/* An OP_NOT, OP_AND or OP_OR of conditions; or for an OP_PHI, a condition about which nothing is known. */
int flat_condition(Flattener *flattener, Op op, int a, int b);

#endif
