/* What the builder's two files share. */
#ifndef LUA_GPU_COMPILER_IR_BUILD_PARTS_H
#define LUA_GPU_COMPILER_IR_BUILD_PARTS_H

#include "compiler/ir/build.h"

Node **builder_copy_nodes(Builder *builder, Node *const *nodes, int count);
/* Neither folds or shares. The second also places the node, unless the place cannot be reached. */
Node *builder_new_node(Builder *builder, const Node *model);
Node *builder_append(Builder *builder, const Node *model);

void builder_learn(Builder *builder, Node *condition, bool holds);
/* Keeps only that many of the facts. */
void builder_forget(Builder *builder, int fact_count);

#endif
