/* This folder finds facts about a function, and changes nothing. Each analysis gives arrays that are indexed
 * by node id, and that hold until the function is next changed: `find_uniformity(body).shapes[node->id]` says
 * how a value differs between lanes. range.h has the intervals of whole numbers, and divergence.h the places
 * where the threads of a block diverge. A function may have a million nodes, so an analysis settles each loop
 * before it goes on, and never recurses along operands without a limit. */
#ifndef LUA_GPU_COMPILER_ANALYSIS_ANALYSIS_H
#define LUA_GPU_COMPILER_ANALYSIS_ANALYSIS_H

#include "compiler/ir/ir.h"

typedef enum Shape {
    SHAPE_UNKNOWN,
    SHAPE_UNIFORM,     /* the same in all active lanes */
    SHAPE_CONSECUTIVE, /* an integer, one more in each lane */
    SHAPE_VARYING,
} Shape;

typedef struct Uniformity {
    Shape *shapes;
    /* It is above 0 for a varying integer that changes by the same amount from each lane to the next, and
     * counts the operations that it takes. */
    uint8_t *stride_depths;
    bool *reconverges;        /* a block that lanes reach at different times, and wait at */
    bool *has_divergent_exit; /* a region that lanes may leave for an outer block that reconverges */
} Uniformity;

Uniformity find_uniformity(const Function *body);

/* For vector code: the dtype that each vector is computed and held in. That of a comparison is its operands',
 * and its mask has lanes of the same size. */
const DType *find_lane_dtypes(const Function *function);

enum { ON_ROW = 1, ON_COLUMN = 2, ON_MEMORY = 4, ON_PATH = 8 };

/* Gives each node the set of those that its value is computed from. The body needs a plan. */
const uint8_t *find_dependences(const Function *body);

#endif
