/* A number that sizes a local array cannot change without a new kernel, so it is a constant wherever it is
 * used. Ranges alone would lose it at the first float, as in math.floor(side / 2). */
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

static Node *fold_if_pinned(Cloner *cloner, const Node *node) {
    return node->op == OP_PARAMETER && input_is_pinned(cloner->builder->function->module, node->integer)
               ? ir_sample(cloner->builder, node)
               : clone_plain(cloner, node);
}

Function *fold_pinned_inputs(Function *function) {
    for (int input = 0; input < function->module->inputs.count; input++) {
        if (input_is_pinned(function->module, input))
            return clone_function(function, (Cloner){.rewrite = fold_if_pinned});
    }
    return function;
}
