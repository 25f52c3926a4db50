/* Where the threads of a block may have diverged. A thread that fails does not count: see votes.c. */
#ifndef LUA_GPU_COMPILER_ANALYSIS_DIVERGENCE_H
#define LUA_GPU_COMPILER_ANALYSIS_DIVERGENCE_H

#include "compiler/ir/ir.h"

typedef struct Split {
    const Node
        *until; /* the region at whose end they are all together again; NULL if they have not diverged */
    const Node *cause; /* an `if` */
} Split;

/* The arrays are indexed by node id. */
typedef struct Divergence {
    bool *varies;   /* a value that may differ between the threads that compute it */
    Split *before;  /* just ahead of a node */
    Split *leaving; /* of a region: the farthest that some threads jump from inside it, without the others */
    bool *reconverges; /* a block whose end threads may reach while they are apart */
    bool *waits;       /* a region with a barrier or a shuffle inside */
    bool *escapes;     /* a region that a jump leads out of */
    const Node
        *divergent_barrier; /* the first barrier or shuffle that only some threads might reach, or NULL */
} Divergence;

Divergence find_divergence(const Function *function);
/* The same, but refuses a divergent barrier. */
Divergence require_convergence(const Function *function);

#endif
