/* Stores such as `a[k] = a[k] + v`, in which the old value has no other use, so that one atomic can do it
 * all. */
#ifndef LUA_GPU_COMPILER_RACE_ACCUMULATIONS_H
#define LUA_GPU_COMPILER_RACE_ACCUMULATIONS_H

#include "compiler/ir/updates/updates.h"

/* Each gives what Lua gives, with no other rounding, where a cell turns out to have only one element. */
typedef enum AccumulationMethod {
    METHOD_COMBINE, /* the code runs on the neutral value, and an atomic combines the result with the cell */
    METHOD_COMPARE, /* it compares with a value that the cell has had, and an atomic compares again */
    METHOD_RETRY,   /* it runs on the cell's value until a compare-and-swap finds that unchanged */
} AccumulationMethod;

typedef struct Accumulation {
    const Node *store;
    Update update;
    AccumulationMethod method;
    Dependents dependents; /* of its loads */
    const Node *updated; /* the new value, before it is converted to be stored; NULL for `if v > a[k] then` */
    NodeList between;    /* other stores to its memory since the loads, which must be to other cells */
} Accumulation;

/* The other slots whose arrays may have cells in common with one. */
typedef LIST(int) Aliases;

/* Gives, by id, the accumulation that a load or a store belongs to, or NULL. The arguments are by slot. */
Accumulation **find_accumulations(const Function *function, const bool *is_written, const Aliases *aliases);

#endif
