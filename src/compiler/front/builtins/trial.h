/* A call of a function that combines two values, translated only to be looked at. */
#ifndef LUA_GPU_COMPILER_FRONT_BUILTINS_TRIAL_H
#define LUA_GPU_COMPILER_FRONT_BUILTINS_TRIAL_H

#include "compiler/front/translator.h"

typedef struct Trial {
    Node *loop; /* holds the code, and is linked nowhere. Its phis are the parts of the arguments. */
    const Value *function, *left, *right;
    const Value *result; /* NULL if the call always fails */
    bool draws_random, changes_objects;
} Trial;

/* The arguments are any values of these types. */
Trial try_combining(Translator *translator, const Value *function, ValueType left, ValueType right);

/* The first node that changes an array, prints or calls a hand-written function; or NULL. */
const Node *trial_effect(const Trial *trial);

/* For an update: whether it takes the right argument as it is. */
bool trial_only_combines(const Trial *trial);

/* Sets the grouping and the update. */
FoldShape trial_grouping(Translator *translator, const Trial *trial);

#endif
