/* What is known of a function before its adjoint is built. Arrays "by slot" cover the function's own slots.
 */
#ifndef LUA_GPU_COMPILER_GRAD_STUDY_H
#define LUA_GPU_COMPILER_GRAD_STUDY_H

#include "compiler/grad/grad.h"
#include "compiler/ir/build.h"
#include "compiler/race/accumulations.h"

enum { NO_SLOT = -1 };

/* What an access is to the adjoint. */
typedef enum AccessRole {
    ACCESS_PLAIN,
    ACCESS_SEEING, /* a load that may see a store of the same element */
    ACCESS_OLD,    /* the load of an accumulation, through which the gradient passes unchanged */
    ACCESS_SUM,    /* its store, or an atomic sum */
    /* A least or greatest that elements share. The one whose value stays claims the cell's gradient. */
    ACCESS_EXTREME,
    ACCESS_NEUTRAL, /* the load of that */
} AccessRole;

/* Each index of an access is the same for a whole launch, or follows one of the element's at a distance. */
typedef struct Pattern {
    bool is_exact;         /* otherwise that only holds of a typical element, as where indices are clamped */
    int follows[MAX_RANK]; /* a dimension of the launch, or -1 */
    int64_t shifts[MAX_RANK];
    const Node *fixed[MAX_RANK];
} Pattern;

typedef struct StudiedArray {
    int same; /* the first slot that is the same view; only such a slot has the rest */
    Signature signature;
    ArrayLayout layout; /* with no memory unless it is a captured array */
    NodeList loads, stores;
    bool is_tracked, gets_active, has_gradient;
    bool erases;        /* the kernel zeroes the gradient where the function stores */
    int gradient, copy; /* slots */
} StudiedArray;

typedef struct Study {
    Arena *arena;
    Module *module;
    const Function *function;
    const Task *task;
    Translation *translation;
    Adjoint *adjoint;
    int first_companion; /* among the captures */
    Builder scratch;     /* for what only the host works out */

    int slot_count;
    StudiedArray *arrays;
    bool *is_written; /* by slot, also through another view */
    /* These are by id. */
    AccessRole *roles;
    Accumulation **accumulations;
    bool *is_active;    /* of a region: it has something to go back through */
    bool *is_unordered; /* it depends on which element came first to a cell */
    bool *is_restored;  /* of a store: another may follow it to the same cell */
    bool *escapes;      /* a jump leads out of the block and past its end */

    int *cells;                           /* by capture: its place among the numbers, from 1 */
    int numbers, depth, logs[TYPE_COUNT]; /* slots */
    int unordered;                        /* a slot whose loads stand for the results of atomics */
} Study;

Study study_function(const Function *function, const Host *host, const Task *task, Translation *translation,
                     Adjoint *adjoint);

static inline StudiedArray *studied_array(const Study *study, const Node *access) {
    return &study->arrays[study->arrays[access->array].same];
}

static inline Node *const *indices_of(const Study *study, const Node *access) {
    return access->operands + access->count - study->module->arrays.items[access->array].rank;
}

static inline Companion *companion_of(const Study *study, int slot) {
    return &study->adjoint->companions
                .items[study->module->arrays.items[slot].capture - study->first_companion];
}

static inline int rank_of_access(const Study *study, const Node *access) {
    return study->module->arrays.items[access->array].rank;
}

/* Whether an access must give what it gave in the first replay, when a loop's iteration is replayed again. */
static inline bool study_is_logged(const Study *study, const Node *node) {
    const AccessRole role = is_access(node) ? study->roles[node->id] : ACCESS_PLAIN;
    return (role == ACCESS_SEEING || (role == ACCESS_EXTREME && studied_array(study, node)->has_gradient)) &&
           node_is_in_loop(node);
}

/* The cell of a tracked parameter among the numbers, from 1; else 0. */
int study_cell(const Study *study, const Node *node);

/* flow.c */

bool slots_overlap(const Study *study, int a, int b);
/* Whether two accesses can be to one cell. */
bool accesses_meet(Study *study, const Node *a, const Node *b);
/* Whether the function may store to a cell that this loads. */
bool meets_store(Study *study, const Node *load);
/* Sets the roles that follow from the order of accesses, and `is_restored`. */
void find_flow(Study *study);
/* Whether every element that ends has passed one of these. */
bool always_passes(const Study *study, const NodeList *nodes);

/* companions.c */

void add_companions(Study *study);

/* patterns.c */

/* Sets one dimension of a pattern, and gives whether the code itself shows that. */
bool read_index(const Node *index, Pattern *pattern, int dimension);
bool follows_each_once(const Study *study, const Node *access, const Pattern *pattern);
/* False unless both of those hold of the whole access. */
bool find_exact_pattern(const Study *study, const Node *access, Pattern *pattern);

#endif
