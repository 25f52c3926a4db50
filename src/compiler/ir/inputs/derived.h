/* Values that are the same for a whole launch. The host works them out, in doubles, and passes them as
 * inputs. */
#ifndef LUA_GPU_COMPILER_IR_INPUTS_DERIVED_H
#define LUA_GPU_COMPILER_IR_INPUTS_DERIVED_H

#include "compiler/ir/build.h"

/* The node of the module's host code that works out an invariant node. */
int derived_host_node(Module *module, Node *root);
/* The input that holds the value of an invariant node. */
int derived_input(Module *module, Node *node);

/* Whether a condition is invariant, and true in the call being translated. The kernel is kept for launches
 * in which the answer is the same. One that must serve any number can only rely on a constant. */
bool holds_for_launch(Builder *builder, Node *condition, const char *reason);
/* Likewise, whether an invariant double is zero, is not finite, or has a size from `least` to below `limit`.
 * A kernel that must serve any number takes that to be so. */
bool stays_moderate(Builder *builder, Node *number, double least, double limit);

/* The value of an operation, from those of the nodes before it. Not for a leaf other than a constant. */
Word flat_evaluate(const FlatCode *code, const Word *values, int index);

#endif
