/* The pieces that both schedules of a cooperative kernel use, and the one for GPUs, where the function is one
 * thread's code as it stands. */
#include "ir/threads.h"
#include "opt/passes.h"
#include "opt/schedule.h"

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

Function *schedule_blocks_for_gpu(Function *function) {
    function = gather_threads(function);
    raise_checks(function);
    Builder builder = ir_begin(function->module);
    Node *start = block_start(&builder);
    const Place place = {.element =
                             ir_exact(&builder, OP_ADD, start,
                                      ir_convert(&builder, start->type, ir_thread_in_block(&builder)))};
    const bool *needs_clearing = shared_arrays_to_clear(function);
    bool has_cleared = false;
    for (int slot = 0; slot < function->module->arrays.count; slot++) {
        if (needs_clearing[slot])
            ir_clear(&builder, slot);
        has_cleared = has_cleared || needs_clearing[slot];
    }
    if (has_cleared)
        ir_barrier(&builder, "shared");
    /* Translated source may meet a driver that mishandles barriers in branches. */
    if (!function->module->takes_any_number)
        add_unchecked_loops(&builder, function, &place);
    add_scalar_code(&builder, function, &place);
    return place_votes(remove_dead_code(ir_end(&builder)));
}
