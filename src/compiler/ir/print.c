/* The IR as text, for those who work on the compiler. */
#include "compiler/ir/ir.h"

#include <inttypes.h>

static void print_type(Text *text, const Node *node) {
    static const char *const names[TYPE_COUNT] = {"", "bool", "i32", "i64", "f32", "f64"};
    if (node->type != TYPE_VOID)
        text_format(text, ":%s%s", names[node->type], node->vector ? "v" : "");
}

static void print_value(Text *text, const Node *node) {
    if (node_class(node) != CLASS_LEAF) {
        text_format(text, " %s%%%d", node->name ? node->name : "", node->id);
        return;
    }
    if (!is_constant(node))
        text_format(text, " %s[%" PRId64 "]", op_table[node->op].name, node->integer);
    else if (type_is_float(node->type))
        text_format(text, " %.17g", node->number);
    else
        text_format(text, " %" PRId64, node->integer);
    print_type(text, node);
}

static void print_node(Text *text, const Node *node, int depth) {
    text_format(text, "%4d %*s", node->position.line, 2 * depth, "");
    print_value(text, node);
    print_type(text, node);
    text_format(text, " = %s%s", op_table[node->op].name, node->exact ? " exact" : "");
    if (node->op == OP_JUMP)
        text_format(text, " to %%%d", node->target->id);
    else if (node->op == OP_MATH)
        text_format(text, " %s", node->symbol);
    else if (is_access(node) || node->op == OP_CLEAR || node->op == OP_LOAD_PACK || node->op == OP_STORE_PACK)
        text_format(text, " array %d", node->array);
    for (int i = 0; i < node->count; i++)
        print_value(text, node->operands[i]);
    if (node_class(node) != CLASS_REGION) {
        text_add(text, "\n");
        return;
    }
    for (int i = 0; i < node->region->phis.count; i++) {
        text_add(text, i == 0 ? " ->" : "");
        print_value(text, node->region->phis.items[i]);
        print_type(text, node->region->phis.items[i]);
    }
    text_add(text, "\n");
    for (const Node *inner = node->region->first; inner; inner = inner->next)
        print_node(text, inner, depth + 1);
}

void ir_print(Text *text, const Function *function) {
    print_node(text, function->body, 0);
}
