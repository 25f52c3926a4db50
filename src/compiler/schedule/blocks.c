/* The pieces that both schedules of a cooperative kernel use. */
#include "compiler/ir/threads.h"
#include "compiler/schedule/schedule.h"

Node *block_start(Builder *builder) {
    const Type type = launch_input(builder, INPUT_COUNT, 0)->type;
    Node *position = ir_integer(builder, type, 0);
    for (int axis = GRID_AXES - 1; axis >= 0; axis--) {
        position = ir_exact(builder, OP_MULTIPLY, position, ir_leaf(builder, OP_GRID_SIZE, type, axis));
        position = ir_exact(builder, OP_ADD, position, ir_leaf(builder, OP_GROUP, type, axis));
    }
    return ir_exact(builder, OP_MULTIPLY, position, ir_convert(builder, type, ir_threads_in_block(builder)));
}

const bool *shared_arrays_to_clear(const Function *body) {
    const Module *module = body->module;
    bool *needs_clearing = ARENA_NEW(module->arena, bool, module->arrays.count);
    FOR_EACH_NODE (node, body) {
        if (node->op == OP_LOAD || node->op == OP_ATOMIC)
            needs_clearing[node->array] = module->arrays.items[node->array].is_cleared_at_entry;
    }
    return needs_clearing;
}
