/* A function's control flow, arranged for translation into nested regions.
 *
 * Each block goes inside the code of its dominator, after the method of Ramsey's "Beyond Relooper", with one
 * change: what follows a loop is put after the loop, not in it, so that lanes which leave early wait there.
 */
#ifndef LUA_GPU_COMPILER_FRONT_CONTROL_GRAPH_H
#define LUA_GPU_COMPILER_FRONT_CONTROL_GRAPH_H

#include "compiler/bytecode/bytecode.h"

typedef struct RegisterSet {
    uint64_t words[9]; /* a VM's 256, one more for each `for` base, and the list register */
} RegisterSet;

typedef struct Block Block;
typedef LIST(Block *) BlockList;

struct Block {
    int first, end; /* codes; a loop's latch has none */
    /* Where the last code falls through to, and where it jumps. Either may be NULL. */
    Block *next, *taken;
    BlockList predecessors;
    int order; /* reverse postorder */
    Block *dominator;
    int weight;  /* codes in the blocks that it dominates */
    Block *loop; /* header of the innermost loop around it, itself included */
    RegisterSet live;
    RegisterSet open; /* the locals that a closure may refer to */

    /* A labelled block is reached by jumping out of a region; any other is placed where it is branched to. */
    bool is_labelled;
    BlockList followers; /* labelled blocks that come after this one's code, in order */

    /* Of loop headers. */
    Block *latch; /* the only block that goes back here */
    Block *outer_loop;
    BlockList exits; /* labelled blocks that come after the loop, in order */
    RegisterSet assigned;
};

typedef struct Graph {
    const Prototype *prototype;
    BlockList blocks;              /* the reachable ones, in order */
    const struct Graph **children; /* of the prototype's, once they are called */
    RegisterSet *kept;             /* by code: what is live after it, and not written by it */
} Graph;

Graph *graph_build(Arena *arena, const Prototype *prototype);

/* Fills in the sets of registers. */
void graph_find_registers(Arena *arena, Graph *graph);
RegisterSet graph_live_before(const Graph *graph, int code);

static inline bool register_in(const RegisterSet *set, int index) {
    return set->words[index / 64] >> index % 64 & 1;
}
/* Lua 5.4 closes the locals that a `break` leaves only after its path has met others, on which those
 * registers hold something else. So each path does a block's leading close before it arrives. This gives the
 * first register to close, or the end of the locals. */
int block_closes_from(const Prototype *prototype, const Block *block);

#endif
