/* What is kept of a kernel's accesses to the arrays that its elements share. Whether two of them can meet
 * depends on sizes, captured numbers and which arrays are views of one memory, so each launch asks anew. */
#ifndef LUA_GPU_COMPILER_RACE_MODEL_H
#define LUA_GPU_COMPILER_RACE_MODEL_H

#include "compiler/ir/ir.h"

/* What an access does with its cell. The run-time check in kernels/helpers/common.cl relies on these
 * numbers. */
typedef enum Use { USE_READ, USE_WRITE, USE_ADD, USE_MIN, USE_MAX, USE_ATOMIC } Use;

/* A node that an index or a condition is computed from. As an OP_PHI it is one that cannot be followed; if
 * that has operands, it is a loop's variable, and they are its first value and its step. */
typedef struct ModelNode {
    FlatNode flat;   /* of an OP_PARAMETER, `integer` is a place among the model's parameters */
    bool is_whole;   /* it holds an integer, whatever its type */
    bool is_counted; /* a loop's variable that takes every value that its bounds allow */
    bool is_common;  /* all elements have the same */
    /* The number of loops around it, if a block's threads have the same in each iteration; else -1. */
    int uniform_depth;
} ModelNode;

/* A condition on the way to an access. */
typedef struct Fact {
    int node, previous; /* -1 ends the list */
} Fact;

enum { SITE_LOOPS = 8 };

/* A loop around an access, in a cooperative kernel. */
typedef struct SiteLoop {
    int id;
    bool waits;         /* there is a barrier inside */
    bool follows_start; /* no barrier need come between the start of an iteration and the access */
    bool precedes_end;
} SiteLoop;

typedef struct Site {
    int array; /* among the model's */
    Use use;
    int indices[MAX_RANK];
    int facts;
    /* Sets of barriers, by their numbers modulo 64: those that may be the last before it, and the next. */
    uint64_t after, before;
    int depth;
    SiteLoop loops[SITE_LOOPS];
} Site;

typedef struct ModelArray {
    int slot, capture, rank;
    DType dtype;
    bool is_shared, is_written;
    int64_t shape[MAX_RANK]; /* of a shared one */
} ModelArray;

typedef struct ModelParameter {
    int input;
    Type type;
    bool is_size;
} ModelParameter;

typedef struct RaceModel {
    LIST(ModelNode) nodes;
    LIST(Fact) facts;
    LIST(Site) sites;
    LIST(ModelArray) arrays;
    LIST(ModelParameter) parameters;
    int rank;
    bool is_cooperative, has_few_barriers;
    int block[GRID_AXES];
} RaceModel;

/* One launch's side. Without parameters, extents and layouts, what is found holds for any launch in which no
 * arrays share memory. */
typedef struct RaceLaunch {
    const Word *parameters;
    const int64_t *extents;
    const ArrayLayout *layouts; /* by the model's arrays; unused for shared ones */
} RaceLaunch;

/* What an access needs, as bits. */
enum { NEEDS_ATOMIC = 1, NEEDS_CHECK = 2 };

/* A minimum or maximum that has its cell to itself only counts as a write if it changes the cell. Other
 * elements may read the rest, as they read the pivot's row in Floyd and Warshall's algorithm. */
static inline bool writes_only_changes(const Site *site, unsigned needs) {
    return (site->use == USE_MIN || site->use == USE_MAX) && !(needs & NEEDS_ATOMIC);
}

typedef enum Clash {
    CLASH_NONE,
    CLASH_IN_BLOCK, /* between two threads of one */
    CLASH_APART,    /* between two elements, or two blocks */
    CLASH_OF_DTYPES,
} Clash;

typedef struct Verdict {
    uint8_t *needs; /* by site */
    int *partners;  /* by site, or NULL: one that it is checked for */
    /* The first reason to refuse the launch, and the sites that it lies between. */
    Clash clash;
    int first, second;
} Verdict;

/* The caller gives the verdict its memory. */
void race_judge(const RaceModel *model, const RaceLaunch *launch, Verdict *verdict);

/* Whether the two are one array, or may be views of the same cells. */
bool race_arrays_meet(const RaceModel *model, const RaceLaunch *launch, int a, int b);

#endif
