/* Where the barriers of a cooperative kernel lie, as seen from each access. */
#ifndef LUA_GPU_COMPILER_RACE_PHASES_H
#define LUA_GPU_COMPILER_RACE_PHASES_H

#include "compiler/race/model.h"

/* The arrays are indexed by node id. */
typedef struct Phases {
    uint64_t *after, *before; /* see Site */
    int *order;               /* the place in the program */
    bool *waits;              /* of a region: there is a barrier inside */
    /* Of a loop: the places of the first and the last barrier that every iteration goes through, or 0. */
    int *first_gate, *last_gate;
    int barrier_count;
} Phases;

/* Those inside block_reduce and block_scan promise the user nothing. */
bool is_user_barrier(const Node *node);

Phases find_phases(const Function *function);
SiteLoop phases_in_loop(const Phases *phases, const Node *loop, const Node *access);

#endif
