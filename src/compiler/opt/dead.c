/* Removes values that no effect depends on. */
#include "compiler/ir/worklist.h"
#include "compiler/opt/passes.h"

static void keep_carried(Node *carrier, const NodeList *phis, const bool *is_live) {
    carrier->count = 0;
    for (int i = 0; i < phis->count; i++) {
        if (is_live[phis->items[i]->id])
            carrier->operands[carrier->count++] = carrier->operands[i];
    }
}

static void remove_dead_phis(Node *owner, const bool *is_live) {
    NodeList *phis = &owner->region->phis;
    if (owner->op == OP_LOOP)
        keep_carried(owner, phis, is_live);
    for (int i = 0; i < owner->region->jumps.count; i++)
        keep_carried(owner->region->jumps.items[i], phis, is_live);
    int kept = 0;
    for (int i = 0; i < phis->count; i++) {
        if (is_live[phis->items[i]->id]) {
            phis->items[i]->integer = kept;
            phis->items[kept++] = phis->items[i];
        }
    }
    phis->count = kept;
}

Function *remove_dead_code(Function *function) {
    Worklist live = worklist_new(function);
    FOR_EACH_NODE (node, function) {
        if (node_class(node) >= CLASS_EFFECT)
            worklist_add(&live, node);
    }
    /* What a jump or a loop carries is only as live as the phi that it goes to. */
    for (const Node *node; (node = worklist_take(&live)) != NULL;) {
        if (node->op != OP_JUMP && node->op != OP_LOOP)
            worklist_add_inputs(&live, node);
    }
    /* An unlinked node still leads to the one after it. */
    FOR_EACH_NODE (node, function) {
        if (!live.has[node->id])
            node_unlink(node);
        else if (node_class(node) == CLASS_REGION)
            remove_dead_phis(node, live.has);
    }
    return function;
}

Function *remove_assumptions(Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_ASSUME)
            node_unlink(node);
    }
    return remove_dead_code(function);
}
