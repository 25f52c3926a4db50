/* A *sweep* builds the adjoint of one element: the launch's own, or one at a fixed distance from that.
 *
 * The replay has no branches but its loops. Each node has a *path* instead, the condition under which the
 * function reaches it, which guards its accesses and selects the values of phis. */
#ifndef LUA_GPU_COMPILER_GRAD_SWEEP_H
#define LUA_GPU_COMPILER_GRAD_SWEEP_H

#include "compiler/grad/study.h"

/* Loads of one array whose patterns differ only in their shifts. The element at `e` gathers the gradient of
 * the cell at `e + anchor.shifts`. */
typedef struct LoadGroup {
    int slot;
    Pattern anchor;
    NodeList loads;
    bool fits;   /* each cell that the loads can reach has an element to gather it, and each element a cell */
    bool splits; /* it needs other elements' gradients, so those must stay unchanged during the launch */
} LoadGroup;

typedef struct Gathering {
    LIST(LoadGroup) groups;
    Pattern **patterns; /* by id, of the loads in groups */
    int *group_of;      /* likewise */
    bool splits;        /* some group does. Then a sequel does what changes the gradient of a stored cell. */
} Gathering;

/* Which gradients a sweep adds to. */
typedef enum Duty {
    DUTY_ALL,      /* but those that are gathered */
    DUTY_UNSTORED, /* likewise, and only of cells that the function does not store to */
    DUTY_SEQUEL,   /* what the gathering launch has left */
    DUTY_NONE,
} Duty;

/* The recomputation of a loop's state, which is only needed if one of these slots is. */
typedef struct Refill {
    Node *block;
    int first_slot, end_slot;
} Refill;

typedef LIST(Refill) RefillList;

typedef struct Sweep {
    Study *study;
    const Gathering *gathering;
    Builder *builder;
    Duty duty;
    int64_t shifts[MAX_RANK];
    bool takes_samples; /* the shifts are then the indices, and all that needs no memory folds to constants */

    bool is_first; /* no iteration is being replayed again, so memory is as the function had it */
    bool records;  /* the loops that it meets are gone back through before they are replayed again */
    Node *top;     /* the entries that the element has logged */
    Node *room;    /* for those; NULL unless there is a rehearsal */
    RefillList refills;
    /* These are by id. */
    Node **values, **paths;
    Node **slopes;   /* the gradient of a value so far, or NULL */
    Node ***carried; /* by a jump; for a loop, the gradients of what its next iteration gets */
    struct LoopTape **tapes;
} Sweep;

/* replay.c */

Sweep sweep_new(Study *study, const Gathering *gathering, Builder *builder, Duty duty);
Node *sweep_value(Sweep *sweep, const Node *node);
/* The index of the sweep's element along a dimension of the launch, plus a shift; and whether that is one. */
Node *index_plus(const Sweep *sweep, int axis, int64_t shift);
Node *is_in_launch(const Sweep *sweep, int axis, int64_t shift);
/* Whether the access happens. */
Node *sweep_guard(Sweep *sweep, const Node *access);
void sweep_indices(Sweep *sweep, const Node *access, Node **indices);
void replay_function(Sweep *sweep, Node *path);
void replay_region(Sweep *sweep, const Node *owner, Node *path);

/* memory.c */

Node *memory_load(Builder *builder, int slot, Node *guard, Node *const *indices);
void memory_store(Builder *builder, int slot, Node *guard, Node *value, Node *const *indices);
Node *memory_atomic(Builder *builder, Atomic atomic, int slot, Node *guard, Node *value,
                    Node *const *indices);
void memory_add(Builder *builder, int slot, Node *guard, Node *value, Node *const *indices);
/* The INPUT_SWITCH of a companion's slot. */
Node *memory_switch(Builder *builder, int slot, const char *name, int64_t sample);
/* Opens a region that only runs where the condition holds. */
Node *open_guarded(Builder *builder, Node *condition);
void close_guarded(Builder *builder, Node *block);

/* reverse.c */

void sweep_add(Sweep *sweep, const Node *node, Node *slope);
/* Whether a load of the sweep's element is where its pattern says. */
Node *keeps_pattern(Sweep *sweep, const Node *load);
void reverse_function(Sweep *sweep);
void reverse_region(Sweep *sweep, const Node *owner);

/* loops.c */

void replay_loop(Sweep *sweep, const Node *loop, Node *path);
void reverse_loop(Sweep *sweep, const Node *loop);

/* shifts.c */

Gathering plan_gathering(Study *study);

/* gather.c */

/* After the element's own sweep, adds the groups' gradients to its cells. */
void gather_groups(Sweep *own);

/* prune.c */

Function *prune_adjoint(Function *function, const Study *study, const RefillList *refills);

#endif
