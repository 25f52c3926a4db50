/* Where the threads of a block may have parted. A thread that fails does not count as parting: see votes.c.
 */
#ifndef LUA_GPU_OPT_DIVERGENCE_H
#define LUA_GPU_OPT_DIVERGENCE_H

#include "ir/ir.h"

typedef struct Parting {
    const Node *until; /* the region at whose end they are all together again; NULL if they have not parted */
    const Node *cause; /* an `if` */
} Parting;

/* By id. */
typedef struct Divergence {
    bool *varies;    /* a value that may differ between the threads that compute it */
    Parting *before; /* just ahead of a node */
    bool *waits;     /* a region with a barrier or a shuffle inside */
    bool *escapes;   /* a region that a jump leads out of */
} Divergence;

/* Refuses a barrier that only some threads might reach. */
Divergence find_divergence(const Function *function);

#endif
