/* Arithmetic on bytes seldom needs 32 bits, and in 16 it takes half the registers. Only what is worked out
 * from narrow loads and constants counts: anything else would first have to be packed. */
#include "compiler/analysis/range.h"
#include "compiler/schedule/cpu/cpu.h"

static Int16Fit int16_fit_of(Range range) {
    if (range.known && range.min >= 0 && range.max <= UINT16_MAX)
        return INT16_UNSIGNED;
    return range.known && range.min >= INT16_MIN && range.max <= INT16_MAX ? INT16_SIGNED : INT16_UNFIT;
}

/* Known only for what is short. */
static Range range_at(const Range *ranges, const Node *node) {
    if (node->type == TYPE_BOOL)
        return range_of_type(TYPE_BOOL);
    if (is_constant(node) && node->type == TYPE_I32)
        return range_in_type(TYPE_I32, node->integer, node->integer);
    return ranges[node->id];
}

static Range value_range(const Module *module, const Range *ranges, const Node *node) {
    if (node->op == OP_LOAD) {
        const DTypeInfo *info = &dtype_table[module->arrays.items[node->array].dtype];
        return range_in_type(TYPE_I32, info->min, info->max);
    }
    Range operands[3] = {0};
    for (int i = 0; i < node->count && node_class(node) == CLASS_PURE; i++) {
        operands[i] = range_at(ranges, node->operands[i]);
        if (!operands[i].known)
            return (Range){0};
    }
    return operands[0].known ? range_of_operation(node, operands) : (Range){0};
}

static Range phi_range(const Range *ranges, const Node *phi) {
    Range range = range_at(ranges, phi_input(phi, 0));
    for (int i = 1; i < phi_input_count(phi); i++)
        range = range_union(range, range_at(ranges, phi_input(phi, i)));
    return range;
}

static void keep_if_int16(Range *ranges, const Node *node, Range range) {
    if (int16_fit_of(range) != INT16_UNFIT)
        ranges[node->id] = range;
}

const Int16Fit *find_int16_arithmetic(const Function *body) {
    const Module *module = body->module;
    Int16Fit *found = ARENA_NEW(module->arena, Int16Fit, body->node_count);
    Range *ranges = ARENA_NEW(module->arena, Range, body->node_count);
    FOR_EACH_NODE (node, body) {
        /* All jumps to a block come before the node that follows it. */
        const Node *block = node->previous;
        for (int i = 0; block && block->op == OP_BLOCK && i < block->region->phis.count; i++) {
            const Node *phi = block->region->phis.items[i];
            if (phi->type == TYPE_I32)
                keep_if_int16(ranges, phi, phi_range(ranges, phi));
        }
        if (node->type != TYPE_I32)
            continue;
        keep_if_int16(ranges, node, value_range(module, ranges, node));
        if (node->op == OP_ADD || node->op == OP_SUBTRACT || node->op == OP_MULTIPLY)
            found[node->id] = int16_fit_of(ranges[node->id]);
    }
    return found;
}
