/* A GPU's thread overlaps the loads that it meets between two branches, and a CPU's vector loads faster with
 * no mask. So a check goes ahead of the loads that it does not depend on, instead of standing among them. It
 * passes no other check, store or exit, so the same failure is reported. */
#include "compiler/opt/passes.h"

/* Each node may be passed by many checks, so this keeps the work linear. */
enum { MAX_DISTANCE = 64 };

/* Whether running it has no effect, and always ends at its end. */
static bool is_quiet(const Node *top) {
    for (const Node *node = top; node && node_is_within(node, top); node = node_following(node)) {
        if (node_class(node) != CLASS_PURE && node->op != OP_LOAD && node->op != OP_BLOCK &&
            node->op != OP_IF && !(node->op == OP_JUMP && node_is_within(node->target, top)))
            return false;
    }
    return true;
}

/* A phi is needed by way of its block. */
static void need_operands(const Node **needed_by, const Node *node, const Node *check) {
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        needed_by[(operand->op == OP_PHI ? operand->parent : operand)->id] = check;
    }
}

static void hoist_check(const Node **needed_by, Node *check) {
    need_operands(needed_by, check, check);
    Node *earlier = check->previous;
    for (int distance = 0; distance < MAX_DISTANCE && earlier && is_quiet(earlier); distance++) {
        Node *node = earlier;
        earlier = node->previous;
        if (needed_by[node->id] != check) {
            node_unlink(node);
            node_link(node, check->parent, check->next);
        } else if (node_class(node) == CLASS_PURE) {
            need_operands(needed_by, node, check);
        } else {
            return;
        }
    }
}

Function *hoist_checks(Function *function) {
    const Node **needed_by = ARENA_NEW(function->module->arena, const Node *, function->node_count);
    FOR_EACH_NODE (node, function) {
        /* One that always fails stays next to the end of its path. */
        if (node->op == OP_CHECK && !is_constant(node->operands[0]))
            hoist_check(needed_by, node);
    }
    return function;
}
