/* Where a thread of a cooperative kernel is. All are 32-bit, and count from 0. */
#ifndef LUA_GPU_COMPILER_IR_THREADS_H
#define LUA_GPU_COMPILER_IR_THREADS_H

#include "compiler/ir/build.h"

Node *ir_block_size(Builder *builder, int axis);
Node *ir_thread(Builder *builder, int axis);
/* With the first axis varying fastest, which is how GPUs make up their warps. */
Node *ir_thread_in_block(Builder *builder);
Node *ir_threads_in_block(Builder *builder);
/* The most that ir_threads_in_block can be. */
int most_threads_in_block(const Module *module);

void ir_barrier(Builder *builder, const char *waiter);
/* Zeroes a local array. The threads of a block share the work on a shared one, and do not wait. */
void ir_clear(Builder *builder, int slot);

#endif
