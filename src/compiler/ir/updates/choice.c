#include "compiler/ir/updates/choice.h"

bool block_is_invariant(const Node *block) {
    for (const Node *node = block->region->first; node; node = node->next) {
        if (node->op == OP_LOOP || (node->op == OP_IF && !node->operands[0]->is_invariant) ||
            (node_class(node) == CLASS_REGION && !block_is_invariant(node)))
            return false;
    }
    return true;
}

/* A block that the walk is inside, and the condition under which a jump so far leads to its end. */
typedef struct OpenBlock {
    const Node *block;
    Node *arrives;
    struct OpenBlock *outer;
} OpenBlock;

typedef struct Chooser {
    Builder *builder;
    const Node *phi;
    NodeList conditions, values; /* of the jumps to the phi's block */
} Chooser;

static void note_jump(Chooser *chooser, const Node *jump, Node *reached, OpenBlock *open) {
    Builder *builder = chooser->builder;
    if (jump->target == chooser->phi->parent) {
        LIST_PUSH(builder->arena, chooser->conditions, reached);
        LIST_PUSH(builder->arena, chooser->values, jump->operands[chooser->phi->integer]);
    }
    for (; open; open = open->outer) {
        if (open->block == jump->target)
            open->arrives = ir_or(builder, open->arrives, reached);
    }
}

static bool leads_out(const Node *owner, const Node *block) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (node->op == OP_JUMP ? node->target->id < block->id
                                : node_class(node) == CLASS_REGION && leads_out(node, block))
            return true;
    }
    return false;
}

/* `reached` need not rule out the jumps to the phi's block that came before, as the first that holds wins. */
static bool walk(Chooser *chooser, const Node *owner, Node *reached, OpenBlock *open) {
    Builder *builder = chooser->builder;
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (node->op == OP_LOOP)
            return false;
        if (node->op == OP_JUMP) {
            note_jump(chooser, node, reached, open);
        } else if (node->op == OP_IF) {
            if (!walk(chooser, node, ir_and(builder, reached, node->operands[0]), open))
                return false;
            if (open)
                reached = ir_and(builder, reached, ir_not(builder, node->operands[0]));
        } else if (node->op == OP_BLOCK && leads_out(node, node)) {
            OpenBlock inner = {.block = node, .arrives = ir_boolean(builder, false), .outer = open};
            if (!walk(chooser, node, reached, &inner))
                return false;
            reached = inner.arrives;
        }
    }
    return true;
}

/* Gives NULL if the block holds a loop. The selections use the nodes inside the block as they are, so they
 * only serve an analysis, unless those have been moved out of it. */
static Node *choice_of_phi(Builder *builder, const Node *phi) {
    Chooser chooser = {builder, phi};
    if (!walk(&chooser, phi->parent, ir_boolean(builder, true), NULL) || chooser.values.count == 0)
        return NULL;
    Node *choice = chooser.values.items[chooser.values.count - 1];
    for (int i = chooser.values.count - 2; i >= 0; i--)
        choice = ir_select(builder, chooser.conditions.items[i], chooser.values.items[i], choice);
    return choice;
}

/* Pure operations are total, so they may run ahead of the conditions that guarded them. */
static void hoist_out_of_choice(Node *owner, Node *block) {
    for (Node *node = owner->region->first, *next; node; node = next) {
        next = node->next;
        if (node_class(node) == CLASS_REGION) {
            hoist_out_of_choice(node, block);
        } else if (node->is_invariant) {
            node_unlink(node);
            node_link(node, block->parent, block);
        }
    }
}

static bool has_invariant_inputs(const Node *phi) {
    for (int i = 0; i < phi_input_count(phi); i++) {
        if (!phi_input(phi, i)->is_invariant)
            return false;
    }
    return true;
}

void choose_invariant_phis(Builder *builder, Node *block, Node **results, int count) {
    bool has_raised = false;
    for (int i = 0; i < count; i++) {
        if (results[i]->op != OP_PHI || results[i]->parent != block || !has_invariant_inputs(results[i]))
            continue;
        if (!has_raised)
            hoist_out_of_choice(block, block);
        has_raised = true;
        results[i] = choice_of_phi(builder, results[i]);
    }
}
