/* The phi of a block as selections: what the block would come to if all its arms were computed. */
#ifndef LUA_GPU_COMPILER_IR_UPDATES_CHOICE_H
#define LUA_GPU_COMPILER_IR_UPDATES_CHOICE_H

#include "compiler/ir/build.h"

/* Whether the way through a block is the same for a whole launch. */
bool block_is_invariant(const Node *block);

/* For the results of an invariant block that has just been closed. A phi whose inputs are invariant too gives
 * way to an invariant equal, for which those move ahead of the block. */
void choose_invariant_phis(Builder *builder, Node *block, Node **results, int count);

#endif
