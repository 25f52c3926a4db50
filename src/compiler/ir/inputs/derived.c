#include "compiler/ir/inputs/derived.h"

#include "compiler/ir/evaluate.h"

#include <math.h>

Word flat_evaluate(const FlatCode *code, const Word *values, int index) {
    const FlatNode *node = &code->items[index];
    if (node->op == OP_CONSTANT)
        return (Word){node->integer};
    Word operands[3] = {{0}};
    for (int i = 0; i < node->count; i++)
        operands[i] = values[node->operands[i]];
    return evaluate(node->op, node->type, code->items[node->operands[0]].type, node->function, operands);
}

/* Equal nodes of different functions share one place. */
static void add_host_node(Module *module, Node *node) {
    FlatNode flat = {node->op, node->type, node->count, .integer = node->integer};
    if (node->op == OP_MATH)
        flat.function = host_function(node->symbol);
    for (int i = 0; i < node->count; i++)
        flat.operands[i] = node->operands[i]->host_node - 1;
    const int64_t key[] = {flat.op,          flat.type,        flat.operands[0],
                           flat.operands[1], flat.operands[2], flat.integer};
    const int count = module->host_code.count;
    node->host_node = 1 + index_find_or_add(module->arena, &module->host_index,
                                            hash_bytes((Digest){0}, key, sizeof key), count);
    if (node->host_node <= count)
        return;
    LIST_PUSH(module->arena, module->host_code, flat);
    const InputSlot *slot = node->op == OP_PARAMETER ? &module->inputs.items[node->integer] : NULL;
    const Word sample = slot ? input_as(&slot->input, peek_sample(module, (int)node->integer), node->type)
                             : flat_evaluate(&module->host_code, module->host_samples.items, count);
    LIST_PUSH(module->arena, module->host_samples, sample);
}

/* A chain of operands may be as long as the function, so this keeps a stack of its own. */
int derived_host_node(Module *module, Node *root) {
    NodeList pending = {0};
    LIST_PUSH(module->arena, pending, root);
    while (pending.count > 0) {
        const int count = pending.count;
        Node *node = pending.items[count - 1];
        for (int i = 0; i < node->count; i++) {
            if (node->operands[i]->host_node == 0)
                LIST_PUSH(module->arena, pending, node->operands[i]);
        }
        if (pending.count == count)
            add_host_node(module, pending.items[--pending.count]);
    }
    return root->host_node - 1;
}

int derived_input(Module *module, Node *node) {
    const int index = derived_host_node(module, node);
    const int input = module_input(module, INPUT_DERIVED, 0, index, module->host_samples.items[index].integer,
                                   node->name ? node->name : "derived");
    module->inputs.items[input].input.is_whole = !type_is_float(node->type);
    return input;
}

bool holds_for_launch(Builder *builder, Node *condition, const char *reason) {
    Module *module = builder->function->module;
    if (is_constant(condition))
        return condition->integer;
    if (!condition->is_invariant || module->takes_any_number)
        return false;
    return specialize_on_value(module, derived_input(module, condition), reason);
}

bool stays_moderate(Builder *builder, Node *number, double least, double limit) {
    Node *size = ir_unary(builder, OP_ABS, number);
    Node *is_tiny = ir_and(builder, ir_binary(builder, OP_LESS, ir_float(builder, TYPE_F64, 0), size),
                           ir_binary(builder, OP_LESS, size, ir_float(builder, TYPE_F64, least)));
    Node *is_huge =
        ir_and(builder, ir_binary(builder, OP_LESS_EQUAL, ir_float(builder, TYPE_F64, limit), size),
               ir_binary(builder, OP_LESS, size, ir_float(builder, TYPE_F64, HUGE_VAL)));
    return !holds_for_launch(builder, ir_or(builder, is_tiny, is_huge),
                             "a captured number left or entered the range of float32");
}
