/* Nodes to visit, each at most once. */
#ifndef LUA_GPU_COMPILER_IR_WORKLIST_H
#define LUA_GPU_COMPILER_IR_WORKLIST_H

#include "compiler/ir/ir.h"

typedef struct Worklist {
    Arena *arena;
    bool *has; /* by id: it was ever added */
    NodeList pending;
} Worklist;

static inline Worklist worklist_new(const Function *function) {
    Arena *arena = function->module->arena;
    return (Worklist){arena, ARENA_NEW(arena, bool, function->node_count)};
}

static inline void worklist_add(Worklist *list, Node *node) {
    if (list->has[node->id])
        return;
    list->has[node->id] = true;
    LIST_PUSH(list->arena, list->pending, node);
}

/* Its operands, or what flows into a phi. */
static inline void worklist_add_inputs(Worklist *list, const Node *node) {
    for (int i = 0; i < (node->op == OP_PHI ? phi_input_count(node) : node->count); i++)
        worklist_add(list, node->op == OP_PHI ? phi_input(node, i) : node->operands[i]);
}

/* NULL when none is left. */
static inline Node *worklist_take(Worklist *list) {
    return list->pending.count > 0 ? list->pending.items[--list->pending.count] : NULL;
}

#endif
