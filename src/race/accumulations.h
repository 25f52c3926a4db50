/* Stores such as `a[k] = a[k] + v`, in which the old value has no other use, so that one atomic can do it
 * all. */
#ifndef LUA_GPU_RACE_ACCUMULATIONS_H
#define LUA_GPU_RACE_ACCUMULATIONS_H

#include "ir/updates.h"

typedef struct Accumulation {
    const Node *store;
    UpdateKind kind;
    Dependents dependents; /* of its loads */
    const Node *updated; /* the new value, before it is converted to be stored; NULL for `if v > a[k] then` */
    const Node *is_large; /* whether a selection chose an integer that its float would round; may be NULL */
    NodeList between;     /* other stores to the array since the loads, which must be to other cells */
} Accumulation;

/* By id: the accumulation that a load or a store belongs to, or NULL. */
Accumulation **find_accumulations(const Function *function);

#endif
