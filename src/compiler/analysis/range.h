/* Intervals of whole numbers, and what each operation makes of them. */
#ifndef LUA_GPU_COMPILER_ANALYSIS_RANGE_H
#define LUA_GPU_COMPILER_ANALYSIS_RANGE_H

#include "compiler/ir/ir.h"

/* An integer or a boolean always has a range. A double has one only if it is sure to be whole, and so small
 * that arithmetic on it is exact. */
typedef struct Range {
    bool known;
    bool negative_zero; /* a double that may be -0 */
    int64_t min, max;
} Range;

#define WHOLE_DOUBLE_LIMIT ((int64_t)1 << 52)

static inline Range range_between(int64_t min, int64_t max) {
    return (Range){.known = true, .min = min, .max = max};
}

Range range_of_type(Type type);
/* The range itself if the type holds all of it, else all that the type holds. */
Range range_in_type(Type type, int64_t min, int64_t max);
Range range_union(Range a, Range b);
bool range_contains(Range outer, Range inner);
bool range_within(Range range, int64_t limit);
/* Of a pure node that is no leaf. */
Range range_of_operation(const Node *node, const Range *operands);

/* What holds of a node each time that it runs. */
typedef struct Facts {
    Range result;
    Range operands[3];
    Range carried; /* to a phi, by jumps; in a loop, that is often less than its own range */
} Facts;

/* Gives the facts of each node, by id. Nodes that never run have no known range. */
const Facts *find_ranges(const Function *function);

/* By a loop's phi: how far it can get from its first value, where that is known. NULL if it is for none. */
const Range *find_drifts(const Function *function, const Facts *facts);

#endif
