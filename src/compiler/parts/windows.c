#include "compiler/ir/clone.h"
#include "compiler/parts/parts.h"

static uint8_t traits_of(const CaptureList *captures, const ArraySlot *array) {
    return array && array->capture > 0 ? captures->items[array->capture].signature.traits : 0;
}

/* The front end has added these inputs, since only it knows their samples. */
static Node *input_of(Builder *builder, const ArraySlot *array, InputKind kind) {
    return ir_leaf(builder, OP_PARAMETER, TYPE_I64,
                   module_input(builder->function->module, kind, array->capture, 0, 0, array->name));
}

static Node *wrapped(Builder *builder, Node *row, Node *period) {
    Node *is_before = ir_binary(builder, OP_LESS, row, ir_integer(builder, TYPE_I64, 0));
    Node *is_inside = ir_binary(builder, OP_LESS, row, period);
    return ir_select(builder, is_before, ir_binary(builder, OP_ADD, row, period),
                     ir_select(builder, is_inside, row, ir_binary(builder, OP_SUBTRACT, row, period)));
}

/* The footprint has promised that the row is there. The check keeps a fault in it from becoming a wrong
 * answer, and lets the later passes take the window for an array like any other. */
static Node *rewrite(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    const ArraySlot *array = is_access(node) ? &builder->function->module->arrays.items[node->array] : NULL;
    const uint8_t traits = traits_of(cloner->context, array);
    if (!array || !(traits & TRAIT_WINDOW))
        return clone_plain(cloner, node);
    const int place = node->count - array->rank;
    Node *row = ir_binary(builder, OP_SUBTRACT,
                          ir_convert(builder, TYPE_I64, clone_of(cloner, node->operands[place])),
                          input_of(builder, array, INPUT_FIRST_KEY));
    if (traits & TRAIT_CYCLIC)
        row = wrapped(builder, row, input_of(builder, array, INPUT_KEY_COUNT));
    Node *is_held = ir_binary(builder, OP_INSIDE, row, input_of(builder, array, INPUT_SIZE));
    ir_require(
        builder, ir_or(builder, ir_not(builder, clone_of(cloner, node->operands[0])), is_held),
        "internal error in lua-gpu, please report it: a kernel used a row that its part does not hold");
    return clone_replacing(cloner, node, place, row);
}

Function *index_windows(Function *function, const CaptureList *captures) {
    for (int i = 0; i < function->module->arrays.count; i++) {
        if (traits_of(captures, &function->module->arrays.items[i]) & TRAIT_WINDOW)
            return clone_function(function, (Cloner){.rewrite = rewrite, .context = (void *)captures});
    }
    return NULL;
}
