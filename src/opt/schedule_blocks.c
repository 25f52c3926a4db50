/* The schedule of a cooperative kernel, whose user has chosen the grid: on every device, the function is one
 * thread's code. */
#include "ir/threads.h"
#include "opt/passes.h"
#include "opt/schedule.h"

/* Blocks in order, and the threads of each. It names a thread that fails, and seeds its random numbers. */
static Node *position_in_launch(Builder *builder) {
    const Type type = launch_input(builder, INPUT_COUNT, 0)->type;
    Node *position = ir_integer(builder, type, 0);
    for (int axis = GRID_AXES - 1; axis >= 0; axis--) {
        position = ir_exact(builder, OP_MULTIPLY, position, ir_leaf(builder, OP_GRID_SIZE, type, axis));
        position = ir_exact(builder, OP_ADD, position, ir_leaf(builder, OP_GROUP, type, axis));
    }
    position =
        ir_exact(builder, OP_MULTIPLY, position, ir_convert(builder, type, ir_threads_in_block(builder)));
    return ir_exact(builder, OP_ADD, position, ir_convert(builder, type, ir_thread_in_block(builder)));
}

static void clear_shared_arrays(Builder *builder, const Function *body) {
    const Module *module = body->module;
    bool *is_read = ARENA_NEW(module->arena, bool, module->arrays.count);
    FOR_EACH_NODE (node, body) {
        if (node->op == OP_LOAD || node->op == OP_ATOMIC)
            is_read[node->array] = true;
    }
    bool has_cleared = false;
    for (int slot = 0; slot < module->arrays.count; slot++) {
        if (!module->arrays.items[slot].is_cleared_at_entry || !is_read[slot])
            continue;
        ir_clear(builder, slot);
        has_cleared = true;
    }
    if (has_cleared)
        ir_barrier(builder, "shared");
}

Function *schedule_for_blocks(Function *function) {
    raise_checks(function);
    Builder builder = ir_begin(function->module);
    const Place place = {.element = position_in_launch(&builder)};
    clear_shared_arrays(&builder, function);
    add_unchecked_loops(&builder, function, &place);
    add_scalar_code(&builder, function, &place);
    return ir_end(&builder);
}
