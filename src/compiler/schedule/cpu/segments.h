/* Cuts a cooperative kernel for a device that runs a block's threads one after another.
 *
 * Barriers, and the branches that a whole block takes together around them, are the block's own steps. Each
 * stretch between two of those is a segment, which every thread runs before any goes on. */
#ifndef LUA_GPU_COMPILER_SCHEDULE_CPU_SEGMENTS_H
#define LUA_GPU_COMPILER_SCHEDULE_CPU_SEGMENTS_H

#include "compiler/analysis/divergence.h"

enum { NO_SEGMENT = 0 };

/* The arrays are indexed by node id. */
typedef struct Segments {
    Divergence divergence;
    int *numbers; /* of a node's segment; NO_SEGMENT for the block's steps, their phis, and leaves */
    /* One more than the private array that keeps a value between segments: an element for each thread if it
     * varies, else one. It is 0 if the value is not needed, or is worked out again where it is. */
    int *slots;
} Segments;

Segments find_segments(const Function *function);

#endif
