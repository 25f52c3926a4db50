/* A captured integer may be any 64-bit number, which would make every counter and index that it touches 64
 * bits wide, or a double. So those that are used like sizes, and are small now, are taken to stay small. The
 * launch checks that, and a large value gets a kernel of its own. Other captures never cause a second
 * compile. */
#include "opt/passes.h"

typedef struct Slice {
    Module *module;
    bool *seen;
    NodeList pending;
} Slice;

static void follow(Slice *slice, Node *node) {
    if (slice->seen[node->id])
        return;
    slice->seen[node->id] = true;
    LIST_PUSH(slice->module->arena, slice->pending, node);
}

static void assume_from(Module *module, const Node *node, int64_t min) {
    if (node->op != OP_PARAMETER || node->type == TYPE_F32)
        return;
    InputSlot *slot = &module->inputs.items[node->integer];
    if (slot->input.kind != INPUT_VALUE || !slot->input.is_whole || slot->sample < min ||
        slot->sample > SMALL_LIMIT)
        return;
    slot->input.min = min > slot->input.min ? min : slot->input.min;
    slot->input.max = SMALL_LIMIT < slot->input.max ? SMALL_LIMIT : slot->input.max;
}

static void follow_inputs(Slice *slice, const Node *node) {
    const bool doubles = slice->module->wholes_are_doubles;
    if (type_is_float(node->type) && !(doubles && node->type == TYPE_F64))
        return;
    switch (node->op) {
    case OP_PARAMETER: assume_from(slice->module, node, -SMALL_LIMIT); break;
    case OP_PHI:
        for (int i = 0; i < phi_input_count(node); i++)
            follow(slice, phi_input(node, i));
        break;
    case OP_MODULO:
        /* A double's remainder is only whole if the divisor is not zero, and the dividend is whole. */
        follow(slice, node->operands[1]);
        if (doubles) {
            follow(slice, node->operands[0]);
            assume_from(slice->module, node->operands[1], 1);
        }
        break;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_FLOOR_DIVIDE:
    case OP_SELECT:
    case OP_BOUNDED:
    case OP_CONVERT:
    case OP_TRUNCATE:
        for (int i = 0; i < node->count; i++)
            follow(slice, node->operands[i]);
        break;
    default: break;
    }
}

/* A loop's variable that a constant is added to, or that sum. */
static bool is_counter(const Node *node) {
    if (node->op == OP_ADD || node->op == OP_SUBTRACT)
        node = node->operands[0];
    if (node->op != OP_PHI || node->parent->op != OP_LOOP || phi_input_count(node) < 2)
        return false;
    const Node *next = phi_input(node, 1);
    return (next->op == OP_ADD || next->op == OP_SUBTRACT) && next->operands[0] == node &&
           is_constant(next->operands[1]);
}

static bool is_size_like(const Module *module, const Node *node) {
    if (node->op == OP_LESS || node->op == OP_LESS_EQUAL)
        return is_counter(node->operands[0]) || is_counter(node->operands[1]);
    /* Doubles in a float32 kernel are worth avoiding wherever they are. */
    bool is_costly = module->wholes_are_doubles && module->float_type == TYPE_F32;
    return node->op == OP_INSIDE || node->op == OP_BOUNDED || (is_costly && node->op != OP_CHECK);
}

Function *assume_small_inputs(Function *function) {
    if (function->module->takes_any_number)
        return function;
    Slice slice = {function->module, ARENA_NEW(function->module->arena, bool, function->node_count)};
    FOR_EACH_NODE (node, function) {
        for (int i = 0; i < node->count && is_size_like(function->module, node); i++)
            follow(&slice, node->operands[i]);
    }
    while (slice.pending.count > 0)
        follow_inputs(&slice, slice.pending.items[--slice.pending.count]);
    return function;
}
