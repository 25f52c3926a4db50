/* Where the threads of a block may have parted. A thread that fails does not count as parting: see votes.c.
 */
#ifndef LUA_GPU_COMPILER_ANALYSIS_DIVERGENCE_H
#define LUA_GPU_COMPILER_ANALYSIS_DIVERGENCE_H

#include "compiler/ir/ir.h"

typedef struct Parting {
    const Node *until; /* the region at whose end they are all together again; NULL if they have not parted */
    const Node *cause; /* an `if` */
} Parting;

/* By id. */
typedef struct Divergence {
    bool *varies;    /* a value that may differ between the threads that compute it */
    Parting *before; /* just ahead of a node */
    Parting
        *leaving;  /* of a region: the farthest that some threads jump from inside it, without the others */
    bool *gathers; /* a block whose end threads may reach while they are apart */
    bool *waits;   /* a region with a barrier or a shuffle inside */
    bool *escapes; /* a region that a jump leads out of */
    const Node *lonely_wait; /* the first barrier or shuffle that only some threads might reach, or NULL */
} Divergence;

Divergence find_divergence(const Function *function);
/* The same, but refuses a lonely wait. */
Divergence require_convergence(const Function *function);

#endif
