/* What each value is computed from, leaving aside which way branches go. */
#include "compiler/analysis/analysis.h"

static unsigned own_dependence(const Function *body, const Node *node) {
    switch (node->op) {
    case OP_INDEX: return node->integer < row_dimension(body) ? ON_ROW : ON_COLUMN;
    case OP_ELEMENT: return ON_COLUMN;
    case OP_LOAD: return ON_MEMORY;
    case OP_PHI: return ON_PATH;
    default: return 0;
    }
}

static bool inherit(const Function *body, uint8_t *depends, const Node *node, const Node *source) {
    depends[source->id] |= (uint8_t)own_dependence(body, source);
    const uint8_t before = depends[node->id];
    depends[node->id] |= depends[source->id];
    return depends[node->id] != before;
}

const uint8_t *find_dependences(const Function *body) {
    uint8_t *depends = ARENA_NEW(body->module->arena, uint8_t, body->node_count);
    for (const Node *node = body->body; node;) {
        const Node *owner = node->op == OP_JUMP ? node->target : node->op == OP_LOOP ? node : NULL;
        bool has_changed = false;
        for (int i = 0; i < node->count; i++)
            has_changed |=
                inherit(body, depends, owner ? owner->region->phis.items[i] : node, node->operands[i]);
        /* Only what goes round a loop bears on nodes that came before. */
        const bool repeats = has_changed && node->op == OP_JUMP && node->target->op == OP_LOOP;
        node = repeats ? node->target : node_following(node);
    }
    return depends;
}
