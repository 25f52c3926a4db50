/* An index is in range wherever its access happens, so offsets are exact, and 32 bits wide for all but huge
 * arrays. */
#include "base/sizes.h"
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

static Node *layout_input(Builder *builder, const ArraySlot *array, InputKind kind, int dimension) {
    const Type type = array->wide ? TYPE_I64 : TYPE_I32;
    if (kind == INPUT_STRIDE && dimension == array->rank - 1 && array->stride != STRIDE_ANY)
        return ir_integer(builder, type, array->stride == STRIDE_ONE);
    if (array->capture == CAPTURE_OF_PRINTS || array->capture == CAPTURE_OF_SHADOW ||
        (kind == INPUT_OFFSET && builder->function->module->pointers_are_offset))
        return ir_integer(builder, type, 0);
    if (array->space != SPACE_GLOBAL)
        return ir_integer(
            builder, type,
            kind == INPUT_STRIDE ? product_of(array->rank - dimension - 1, array->shape + dimension + 1) : 0);
    const int64_t sample = kind == INPUT_STRIDE && dimension == array->rank - 2 ? array->pixel_stride : 0;
    return ir_leaf(
        builder, OP_PARAMETER, type,
        module_input(builder->function->module, kind, array->capture, dimension, sample, array->name));
}

/* A result is only accessed at the element's own indices. */
static Node *offset_of(Cloner *cloner, const ArraySlot *array, Node *const *indices) {
    Builder *builder = cloner->builder;
    if (array->is_new && array->rank > 1)
        return ir_leaf(builder, OP_ELEMENT, array->wide ? TYPE_I64 : TYPE_I32, 0);
    Node *offset = layout_input(builder, array, INPUT_OFFSET, 0);
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Node *index = ir_convert(builder, offset->type, clone_of(cloner, indices[dimension]));
        Node *step =
            ir_exact(builder, OP_MULTIPLY, index, layout_input(builder, array, INPUT_STRIDE, dimension));
        offset = ir_exact(builder, OP_ADD, offset, step);
    }
    return offset;
}

static Node *lower_access(Cloner *cloner, const Node *node) {
    if (!is_access(node))
        return clone_plain(cloner, node);
    Builder *builder = cloner->builder;
    const ArraySlot *array = &builder->function->module->arrays.items[node->array];
    const int first_index = node->count - array->rank;
    Node *offset = offset_of(cloner, array, node->operands + first_index);
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < first_index; i++)
        operands[i] = clone_of(cloner, node->operands[i]);
    operands[first_index] = offset;
    Node model = *node;
    model.operands = operands;
    model.count = first_index + 1;
    return ir_make(builder, model);
}

Function *lower_addresses(Function *function) {
    return clone_function(function, (Cloner){.rewrite = lower_access});
}
