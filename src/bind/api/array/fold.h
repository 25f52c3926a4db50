/* Reductions and scans over arrays on the stack, which may be pending. */
#ifndef LUA_GPU_BIND_API_ARRAY_FOLD_H
#define LUA_GPU_BIND_API_ARRAY_FOLD_H

#include "algorithms/fold_plan.h"
#include "bind/values/array.h"

enum { FOLD_ALL = -1 };

typedef struct Fold {
    lua_State *L;
    State *state;
    const char *name;      /* of the method */
    const char *operation; /* see kernels/lua/fold.lua */
    DType dtype;           /* of the totals. The elements are of its kind: floats, integers or booleans. */
    int function, init;    /* places on the stack, or 0 */
    int dimension;         /* from 0, or FOLD_ALL */
    bool lifts;            /* each element first goes through the function; see Grouping */
    bool keeps_doubles;    /* a float32 sum is given as the float64 that it was added up in, if it was */
    bool locates;          /* gives the extreme's position in place of its value */
    int64_t limit;         /* if set, a part of this size makes the total NaN; see kernels/lua/fold.lua */
    double huge;           /* the size from which an element may make a sum overflow */
    bool mends;            /* the last kernel takes a line again in order, if its total is marked */
    const char *marks;     /* how the huge elements are marked, or NULL */
} Fold;

/* Each takes an array that is not empty, and pushes a contiguous one, which the caller gives its shape. */
Array *fold_reduce(const Fold *fold, int source);
Array *fold_scan(const Fold *fold, int source, bool is_exclusive);
typedef enum Keeps { KEEPS_LAST, KEEPS_INCLUSIVE, KEEPS_EXCLUSIVE } Keeps;

/* Either of those, by taking each element in turn. `note` names one in kernels/lua/in_order.lua. */
Array *fold_in_order(const Fold *fold, int source, Keeps keeps, const char *note);
/* Of a vector: pushes the total up to the end of each chunk, and gives the plan by which a scan would go
 * through those. */
Array *fold_running_totals(const Fold *fold, int source, FoldPlan *plan);

#endif
