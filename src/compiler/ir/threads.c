#include "compiler/ir/threads.h"

Node *ir_block_size(Builder *builder, int axis) {
    const int size = builder->function->module->block[axis];
    return size > 0 ? ir_integer(builder, TYPE_I32, size) : ir_leaf(builder, OP_BLOCK_SIZE, TYPE_I32, axis);
}

Node *ir_thread(Builder *builder, int axis) {
    return builder->function->module->block[axis] == 1 ? ir_integer(builder, TYPE_I32, 0)
                                                       : ir_leaf(builder, OP_THREAD, TYPE_I32, axis);
}

Node *ir_thread_in_block(Builder *builder) {
    Node *position = ir_integer(builder, TYPE_I32, 0);
    for (int axis = GRID_AXES - 1; axis >= 0; axis--) {
        position = ir_exact(builder, OP_MULTIPLY, position, ir_block_size(builder, axis));
        position = ir_exact(builder, OP_ADD, position, ir_thread(builder, axis));
    }
    return position;
}

Node *ir_threads_in_block(Builder *builder) {
    Node *count = ir_block_size(builder, 0);
    for (int axis = 1; axis < GRID_AXES; axis++)
        count = ir_exact(builder, OP_MULTIPLY, count, ir_block_size(builder, axis));
    return count;
}

int most_threads_in_block(const Module *module) {
    return module->block[0] > 0 ? module->block[0] * module->block[1] * module->block[2] : MAX_UNKNOWN_BLOCK;
}

void ir_barrier(Builder *builder, const char *waiter) {
    ir_make(builder, (Node){OP_BARRIER, .waiter = waiter});
}

void ir_clear(Builder *builder, int slot) {
    const bool is_shared = builder->function->module->arrays.items[slot].space == SPACE_SHARED;
    Node *first = is_shared ? ir_thread_in_block(builder) : ir_integer(builder, TYPE_I32, 0);
    Node *step = is_shared ? ir_threads_in_block(builder) : ir_integer(builder, TYPE_I32, 1);
    ir_make(builder, (Node){OP_CLEAR, .count = 2, .operands = (Node *[]){first, step}, .array = slot});
}
