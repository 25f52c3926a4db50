/* The pieces that both schedules use, and the one for GPUs: an element for each thread, so that neighbouring
 * threads touch neighbouring memory. */
#include "opt/schedule.h"
#include "opt/passes.h"

InputSlot *launch_extent(Module *module, int dimension) {
    const int input = module_input(module, INPUT_EXTENT, 0, dimension, 0, NULL);
    return &module->inputs.items[input];
}

Node *launch_input(Builder *builder, InputKind kind, int dimension) {
    Module *module = builder->function->module;
    const int count = module_input(module, INPUT_COUNT, 0, 0, 0, NULL);
    const Type type = module->inputs.items[count].input.max <= (int64_t)1 << 30 ? TYPE_I32 : TYPE_I64;
    return ir_leaf(builder, OP_PARAMETER, type, module_input(module, kind, 0, dimension, 0, "run"));
}

/* A GPU has no instruction for division, and takes some twenty for one of 32 bits. */
static Node *divide_by_extent(Builder *builder, Node *position, int dimension, Node *extent) {
    if (position->type != TYPE_I32)
        return ir_binary(builder, OP_QUOTIENT, position, extent);
    Node *twice = ir_binary(builder, OP_ADD, position, position);
    Node *high =
        ir_binary(builder, OP_MULTIPLY_HIGH, twice, launch_input(builder, INPUT_RECIPROCAL, dimension));
    return ir_binary(builder, OP_SHIFT_RIGHT, high, launch_input(builder, INPUT_SHIFT, dimension));
}

Node *take_index(Builder *builder, Node **position, int dimension, Node *extent) {
    Node *whole = *position;
    *position = divide_by_extent(builder, whole, dimension, extent);
    return ir_exact(builder, OP_SUBTRACT, whole, ir_exact(builder, OP_MULTIPLY, *position, extent));
}

void find_indices(Builder *builder, Place *place, Node *position, int rank) {
    for (int dimension = rank - 1; dimension > 0; dimension--)
        place->indices[dimension] =
            take_index(builder, &position, dimension, launch_input(builder, INPUT_EXTENT, dimension));
    place->indices[0] = position;
}

Place place_of_element(Builder *builder, Node *element) {
    Place place = {.element = element};
    find_indices(builder, &place, element, builder->function->module->rank);
    return place;
}

Node *place_leaf(Builder *builder, const Place *place, const Node *node) {
    if (node->op == OP_OUTER && place->outer_values)
        return place->outer_values[node->integer];
    if (node->op != OP_INDEX && node->op != OP_ELEMENT)
        return NULL;
    return ir_convert(builder, node->type,
                      node->op == OP_INDEX ? place->indices[node->integer] : place->element);
}

static Node *place_node(Cloner *cloner, const Node *node) {
    return node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : clone_plain(cloner, node);
}

Node **place_leaves(Builder *builder, const Function *body, const Place *place) {
    Node **copies = ARENA_NEW(builder->arena, Node *, body->node_count);
    FOR_EACH_NODE (node, body) {
        for (int i = 0; i < node->count; i++)
            copies[node->operands[i]->id] = place_leaf(builder, place, node->operands[i]);
    }
    return copies;
}

void add_scalar_code(Builder *builder, const Function *body, const Place *place) {
    Cloner cloner = {builder, place_leaves(builder, body, place), place_node};
    const Position position = builder->position;
    clone_node(&cloner, body->body);
    builder->position = position;
}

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
