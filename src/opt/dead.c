/* Removes values that no effect depends on. */
#include "opt/passes.h"

typedef struct Marker {
    Arena *arena;
    bool *is_live;
    NodeList pending;
} Marker;

static void mark(Marker *marker, Node *node) {
    if (marker->is_live[node->id])
        return;
    marker->is_live[node->id] = true;
    LIST_PUSH(marker->arena, marker->pending, node);
}

/* What a jump or a loop carries is only as live as the phi that it goes to. */
static void mark_inputs(Marker *marker, const Node *node) {
    if (node->op == OP_PHI) {
        for (int i = 0; i < phi_input_count(node); i++)
            mark(marker, phi_input(node, i));
    } else if (node->op != OP_JUMP && node->op != OP_LOOP) {
        for (int i = 0; i < node->count; i++)
            mark(marker, node->operands[i]);
    }
}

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
    Arena *arena = function->module->arena;
    Marker marker = {arena, ARENA_NEW(arena, bool, function->node_count)};
    FOR_EACH_NODE (node, function) {
        if (node_class(node) >= CLASS_EFFECT)
            mark(&marker, node);
    }
    while (marker.pending.count > 0)
        mark_inputs(&marker, marker.pending.items[--marker.pending.count]);
    /* An unlinked node still leads to the one after it. */
    FOR_EACH_NODE (node, function) {
        if (!marker.is_live[node->id])
            node_unlink(node);
        else if (node_class(node) == CLASS_REGION)
            remove_dead_phis(node, marker.is_live);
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
