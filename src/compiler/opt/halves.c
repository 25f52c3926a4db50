/* Until this pass, a half is loaded and stored as the float32 that it equals. After it, the schedules only
 * see 16-bit integers, so their packs, tiles and narrow lanes serve halves too. */
#include "compiler/opt/halves.h"

#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

static Op from_bits(DType half) {
    return half == DTYPE_FLOAT16 ? OP_FROM_FLOAT16 : OP_FROM_BFLOAT16;
}

/* A value that was a half already keeps its bits, so a copy converts nothing. */
static Node *bits_of(Builder *builder, Node *value, DType half) {
    if (value->op == from_bits(half))
        return value->operands[0];
    return ir_cast(builder, half == DTYPE_FLOAT16 ? OP_TO_FLOAT16 : OP_TO_BFLOAT16, TYPE_I32, value);
}

/* The half that a node loads, stores or rounds a float32 to; else DTYPE_NONE. */
static DType half_of(const Module *module, const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_STORE) {
        const DTypeInfo *half = module->arrays.items[node->array].half;
        return half ? (DType)(half - dtype_table) : DTYPE_NONE;
    }
    if (node->type != TYPE_F32)
        return DTYPE_NONE;
    return is_nearest_half(node, DTYPE_FLOAT16)    ? DTYPE_FLOAT16
           : is_nearest_half(node, DTYPE_BFLOAT16) ? DTYPE_BFLOAT16
                                                   : DTYPE_NONE;
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    const DType half = half_of(builder->function->module, node);
    if (half == DTYPE_NONE)
        return clone_plain(cloner, node);
    if (node->op == OP_STORE)
        return clone_replacing(cloner, node, 1, bits_of(builder, clone_of(cloner, node->operands[1]), half));
    Node load = *node;
    load.type = TYPE_I32;
    Node *bits = node->op == OP_LOAD ? clone_plain(cloner, &load)
                                     : bits_of(builder, clone_of(cloner, node->operands[0]), half);
    return ir_cast(builder, from_bits(half), TYPE_F32, bits);
}

Function *lower_halves(Function *function) {
    Module *module = function->module;
    for (int i = 0; i < module->arrays.count; i++) {
        ArraySlot *array = &module->arrays.items[i];
        if (dtype_table[array->dtype].is_half) {
            array->half = &dtype_table[array->dtype];
            array->dtype = DTYPE_UINT16;
        }
    }
    FOR_EACH_NODE (node, function) {
        if (half_of(module, node) != DTYPE_NONE)
            return remove_dead_code(clone_function(function, (Cloner){.rewrite = rewrite}));
    }
    return NULL;
}
