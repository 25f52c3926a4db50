/* Takes doubles out of a kernel where they are rounded to float32 at once: a single product or quotient, and
 * the elements of a captured table. */
#include "compiler/ir/clone.h"
#include "compiler/ir/inputs/derived.h"
#include "compiler/opt/passes.h"

#include <math.h>

/* With an integer of 64 bits, or another such number, this neither overflows nor underflows in float32. */
static bool is_moderate(Builder *builder, Node *node) {
    if (node->is_invariant)
        return stays_moderate(builder, node, 0x1p-60, 0x1p60);
    return node->op == OP_CONVERT && type_is_integer(node->operands[0]->type);
}

static bool is_single_product(Builder *builder, const Node *node) {
    return (node->op == OP_MULTIPLY || node->op == OP_DIVIDE) && is_moderate(builder, node->operands[0]) &&
           is_moderate(builder, node->operands[1]);
}

static Node *test_overflow(Builder *builder, Node *number) {
    if (number->op == OP_CONVERT || is_single_product(builder, number))
        return ir_boolean(builder, false);
    Node *size = ir_unary(builder, OP_ABS, number);
    Node *is_beyond = ir_binary(builder, OP_LESS_EQUAL, ir_float(builder, TYPE_F64, BEYOND_FLOAT32), size);
    return ir_and(builder, is_beyond,
                  ir_binary(builder, OP_LESS, size, ir_float(builder, TYPE_F64, HUGE_VAL)));
}

static Node *round_factor(Builder *builder, Node *factor) {
    return ir_convert(builder, TYPE_F32, factor->is_invariant ? factor : factor->operands[0]);
}

static Node *round_product(Builder *builder, Node *number) {
    if (!is_single_product(builder, number))
        return ir_convert(builder, TYPE_F32, number);
    Node *first = round_factor(builder, number->operands[0]);
    return ir_binary(builder, number->op, first, round_factor(builder, number->operands[1]));
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    if (node->op == OP_NARROW)
        return round_product(builder, clone_of(cloner, node->operands[0]));
    if (node->op == OP_OVERFLOWS)
        return test_overflow(builder, clone_of(cloner, node->operands[0]));
    if (node->op != OP_LOAD || !builder->function->module->arrays.items[node->array].may_be_rounded)
        return clone_plain(cloner, node);
    Node model = *node;
    model.type = TYPE_F32;
    return ir_convert(builder, TYPE_F64, clone_plain(cloner, &model));
}

static bool rounds_operand(const Node *node, int index) {
    return node->op == OP_OVERFLOWS || (node->op == OP_CONVERT && node->type == TYPE_F32) ||
           (node->op == OP_CHECK && index > 1);
}

Function *choose_rounded_tables(Function *function) {
    Module *module = function->module;
    FOR_EACH_NODE (node, function) {
        for (int i = 0; i < node->count; i++) {
            if (node->operands[i]->op == OP_LOAD && !rounds_operand(node, i))
                module->arrays.items[node->operands[i]->array].may_be_rounded = false;
        }
    }
    for (int i = 0; i < module->arrays.count; i++) {
        if (module->arrays.items[i].may_be_rounded)
            module->arrays.items[i].dtype = DTYPE_FLOAT32;
    }
    return function;
}

Function *round_early(Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_NARROW || node->op == OP_OVERFLOWS ||
            (node->op == OP_LOAD && function->module->arrays.items[node->array].may_be_rounded))
            return clone_function(function, (Cloner){.rewrite = rewrite});
    }
    return function;
}

/* A conversion or a comparison counts by what it reads. */
FloatUse find_float_use(const Function *function) {
    FloatUse use = {0};
    FOR_EACH_NODE (node, function) {
        const bool is_access_of_floats =
            is_access(node) && dtype_table[function->module->arrays.items[node->array].dtype].is_float;
        if (is_access(node) && (function->module->arrays.items[node->array].dtype == DTYPE_FLOAT32 ||
                                function->module->arrays.items[node->array].half))
            use.has_float32_array = true;
        else if (is_access_of_floats && function->module->arrays.items[node->array].space == SPACE_GLOBAL &&
                 !function->module->arrays.items[node->array].is_plain)
            use.has_float64_array = true;
        bool is_double = node->type == TYPE_F64;
        for (int i = 0; i < node->count && node->op != OP_CHECK; i++)
            is_double = is_double || node->operands[i]->type == TYPE_F64;
        if (is_double && use.doubles++ == 0)
            use.first_double = node->position;
        use.singles += node->type == TYPE_F32;
    }
    return use;
}
