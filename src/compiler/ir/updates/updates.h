/* Recognises a value that is an older one combined with something that does not depend on it, as `s + v * v`
 * is of `s`. Such updates can be regrouped, which is what lets a fold run in parallel and a store be an
 * atomic. */
#ifndef LUA_GPU_COMPILER_IR_UPDATES_UPDATES_H
#define LUA_GPU_COMPILER_IR_UPDATES_UPDATES_H

#include "compiler/ir/build.h"

/* Who reads each node of a region. A phi reads what flows into it. */
typedef struct Uses {
    Arena *arena;
    int first_id;
    NodeList *users; /* by id, from the first */
    bool sees_skips; /* the caller looks at the effects that a skip steers, so it tangles nothing */
} Uses;

Uses find_uses(const Function *function, const Node *region);

/* The node that is sure to run next, with no branch or meeting of paths in between; or NULL. */
const Node *straight_on(const Node *node);
/* The `if` from one side of which the way leads straight to this node, or NULL. */
const Node *branch_before(const Node *node);

/* An `if` whose arm, and the rest of whose region, run straight to the same block. */
typedef struct Fork {
    const Node *taken, *passed; /* the jumps; NULL if the `if` is no such thing */
} Fork;

Fork fork_of(const Node *branch);

/* The node after the last that an `if` steers, in its arm and in the rest of its region. */
const Node *after_sides(const Node *branch);
/* Whether the `if` only decides on effects: its sides are small, have no loop, and take no value to the one
 * block that they end at. They may branch again, as for `if v > a[k] and c then`. */
bool is_skip(const Node *branch);

enum { MAX_DEPENDENTS = 256 };

/* The old value, and all that depends on it by data or by a fork. */
typedef struct Dependents {
    NodeList nodes;
    int old_count;     /* the first nodes, which all stand for the old value */
    bool is_tangled;   /* it steers a loop or another kind of branch, or is used too widely to follow */
    bool sees_casts;   /* a conversion to a narrower integer counts as changing nothing, if a check says so */
    bool is_unchecked; /* the user vouches for that instead */
} Dependents;

Dependents find_dependents(const Uses *uses, Node *const *olds, int count);
/* In the list, or -1. */
int dependent_place(const Dependents *dependents, const Node *node);
bool depends(const Dependents *dependents, const Node *node);

typedef enum UpdateKind {
    UPDATE_OTHER,
    UPDATE_NONE, /* the old value itself */
    UPDATE_ADD,
    UPDATE_MULTIPLY,
    UPDATE_MIN,
    UPDATE_MAX,
    UPDATE_AND,
    UPDATE_OR,
    UPDATE_XOR,
} UpdateKind;

typedef struct Update {
    UpdateKind kind;
    bool takes_nan;      /* a least or greatest gives way to a NaN, and a NaN to whatever follows */
    bool is_spelled_out; /* by a comparison, rather than by math.min or math.max */
    bool is_of_32_bits;  /* as LuaJIT's bit library works */
    bool rounds;         /* the old value passes from a double to a float32, or the update blurs */
    int steps;           /* the most operations that it passes through */
    const Node *wrapped; /* where it passes to 32 bits with no check, or NULL */
    /* The value that replaces the old, if it has been cast to an integer since it was compared, and the first
     * such cast; else NULL. The update is only of its kind while the casts are given numbers in their
     * range. */
    const Node *taken, *cast;
    bool blurs; /* a rounding to float32 lets a number win that is not the better, in a finer type */
} Update;

/* The operation that combines, and the value that it leaves any other unchanged by. */
Op update_op(UpdateKind kind);
Node *ir_neutral(Builder *builder, UpdateKind kind, Type type);

Update classify_update(const Dependents *dependents, const Node *value);

/* `condition ? chosen : other`, in which an OP_NOT has been undone by swapping the two. */
typedef struct UpdateSelection {
    const Node *condition, *chosen, *other;
} UpdateSelection;

/* Of an OP_SELECT, or of a phi with only a fork before it; else all are NULL. */
UpdateSelection selection_of(const Node *node);
/* The update that stores `value` where the condition is as given, and else keeps the old value. */
Update classify_replacement(const Dependents *dependents, const Node *condition, bool holds,
                            const Node *value);

/* Whether two nodes are sure to be equal. Loads count if their array is never written, by slot. */
bool are_same_values(const Node *a, const Node *b, const bool *is_written);
/* What a conversion of any kind is made from; NULL for any other node. */
const Node *conversion_source(const Node *node);
/* Looks through every kind of conversion. */
const Node *without_conversions(const Node *node);

#endif
