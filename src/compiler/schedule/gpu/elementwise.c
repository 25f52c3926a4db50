/* The schedule for GPUs: an element for each thread, so that neighbouring threads touch neighbouring memory.
 */
#include "compiler/opt/passes.h"
#include "compiler/schedule/schedule.h"

void add_unchecked_loops(Builder *builder, const Function *body, const Place *place) {
    Node *is_safe = NULL;
    const Function *unchecked = hoist_loop_checks(builder, body, &is_safe);
    if (!unchecked)
        return;
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, is_safe), block, NULL, 0);
    add_scalar_code(builder, unchecked, place);
    ir_jump(builder, builder->function->body, NULL, 0);
    ir_close_block(builder, block, NULL, 0);
}

Place place_of_thread(Builder *builder) {
    Node *count = launch_input(builder, INPUT_COUNT, 0);
    Node *element = ir_leaf(builder, OP_WORK_ITEM, count->type, 0);
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, count, element), builder->function->body, NULL, 0);
    return place_of_element(builder, element);
}

Function *schedule_for_gpu(Function *function) {
    Builder builder = ir_begin(function->module);
    const Place place = place_of_thread(&builder);
    add_unchecked_loops(&builder, function, &place);
    add_scalar_code(&builder, function, &place);
    return ir_end(&builder);
}
