/* Holds a function to the rules of ops.def. A pass that breaks one is caught here, not by a wrong answer. */
#include "compiler/ir/ir.h"

typedef struct Verifier {
    const Function *function;
    const char *stage;
    bool *visible; /* by id; for a region, that we are inside it */
} Verifier;

static void expect(const Verifier *verifier, const Node *node, bool holds, const char *rule) {
    if (!holds)
        arena_fail(verifier->function->module->arena,
                   "%s:%d: internal error in lua-gpu, please report it: after %s, %s (%s %d)",
                   node->position.file, node->position.line, verifier->stage, rule, op_table[node->op].name,
                   node->id);
}

static bool same_type(const Node *a, const Node *b) {
    return a->type == b->type && a->vector == b->vector;
}

static bool is_well_typed(const Node *node) {
    Node *const *operands = node->operands;
    switch (op_table[node->op].rule) {
    case RULE_SAME:
        for (int i = 0; i < node->count; i++) {
            if (!same_type(node, operands[i]))
                return false;
        }
        return true;
    case RULE_FIRST: return same_type(node, operands[0]);
    case RULE_COMPARE:
        return node->type == TYPE_BOOL && node->vector == operands[0]->vector &&
               same_type(operands[0], operands[1]);
    case RULE_SELECT:
        return operands[0]->type == TYPE_BOOL && operands[0]->vector == node->vector &&
               same_type(node, operands[1]) && same_type(node, operands[2]);
    case RULE_GUARDED: return operands[0]->type == TYPE_BOOL && operands[0]->vector == node->vector;
    default: return true;
    }
}

static void verify_carried(const Verifier *verifier, const Node *carrier, const Node *owner) {
    const NodeList *phis = &owner->region->phis;
    expect(verifier, carrier, carrier->count == phis->count, "the values do not match the phis");
    for (int i = 0; i < phis->count; i++)
        expect(verifier, carrier, same_type(carrier->operands[i], phis->items[i]),
               "a value does not fit its phi");
}

static void show_phis(const Verifier *verifier, const Node *owner, bool visible) {
    for (int i = 0; i < owner->region->phis.count; i++)
        verifier->visible[owner->region->phis.items[i]->id] = visible;
}

static void verify_node(const Verifier *verifier, const Node *node) {
    const OpInfo *info = &op_table[node->op];
    expect(verifier, node, info->count < 0 || info->count == node->count, "the number of operands is wrong");
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        expect(verifier, node, node_class(operand) == CLASS_LEAF || verifier->visible[operand->id],
               "an operand is not visible");
    }
    expect(verifier, node, is_well_typed(node), "types do not match");
    bool leaves = node->op == OP_JUMP || node->op == OP_UNREACHABLE || node->op == OP_LOOP;
    expect(verifier, node, leaves == !node->next || !node->parent,
           "a region does not end with its last node");
    if (node->op == OP_LOOP)
        verify_carried(verifier, node, node);
    if (node->op != OP_JUMP)
        return;
    expect(verifier, node, verifier->visible[node->target->id], "a jump's target does not enclose it");
    expect(verifier, node, node->target->op != OP_LOOP || node->parent == node->target,
           "a loop repeats from within");
    verify_carried(verifier, node, node->target);
}

static void verify_region(const Verifier *verifier, const Node *owner) {
    expect(verifier, owner, owner->region->first != NULL, "a region is empty");
    verifier->visible[owner->id] = true;
    show_phis(verifier, owner, owner->op == OP_LOOP);
    for (const Node *node = owner->region->first; node; node = node->next) {
        expect(verifier, node, node->parent == owner, "a node is in another region than it says");
        verify_node(verifier, node);
        if (node_class(node) == CLASS_REGION)
            verify_region(verifier, node);
        else
            verifier->visible[node->id] = true;
    }
    for (const Node *node = owner->region->first; node; node = node->next) {
        verifier->visible[node->id] = false;
        if (node->op == OP_BLOCK)
            show_phis(verifier, node, false);
    }
    verifier->visible[owner->id] = false;
    show_phis(verifier, owner, owner->op == OP_BLOCK);
}

void ir_verify(const Function *function, const char *stage) {
    Verifier verifier = {function, stage, ARENA_NEW(function->module->arena, bool, function->node_count)};
    verify_region(&verifier, function->body);
}
