/* The derivative of each pure operation. */
#ifndef LUA_GPU_COMPILER_GRAD_SLOPES_H
#define LUA_GPU_COMPILER_GRAD_SLOPES_H

#include "compiler/ir/build.h"

/* False where a float is constant, but for jumps, as that operand varies. */
bool varies_with(const Node *node, int operand);

/* `g` times the derivative of the node by one of its operands, in the type of `g`, which is the node's.
 * `values` has the node and its operands as the builder's function has them, by id. */
Node *slope_through(Builder *builder, Node *const *values, const Node *node, int operand, Node *g);

/* A product that is 0 where `g` is, whatever the slope. */
Node *slope_scaled(Builder *builder, Node *g, Node *slope);
/* `value` where the condition holds, and else 0. */
Node *slope_where(Builder *builder, Node *condition, Node *value);
/* Either may be NULL, for 0. */
Node *slope_sum(Builder *builder, Node *a, Node *b);

#endif
