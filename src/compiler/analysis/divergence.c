/* Everything starts out together and the same in all threads, and is demoted until nothing changes. */
#include "compiler/analysis/divergence.h"

typedef struct ThreadAnalysis {
    const Module *module;
    Divergence found;
    int changes;
} ThreadAnalysis;

/* Both enclose the same place, and a region is made before those inside it. */
static Split farther(Split a, Split b) {
    return !a.until || (b.until && b.until->id < a.until->id) ? b : a;
}

static bool varies(ThreadAnalysis *analysis, const Node *node) {
    if (node->op == OP_THREAD || node->op == OP_ELEMENT)
        analysis->found.varies[node->id] = true;
    return analysis->found.varies[node->id];
}

static void demote(ThreadAnalysis *analysis, const Node *node, bool is_varying) {
    analysis->changes += is_varying && !analysis->found.varies[node->id];
    analysis->found.varies[node->id] |= is_varying;
}

/* Threads that read one place get one value, unless another writes it with no barrier in between. */
static void visit_value(ThreadAnalysis *analysis, const Node *node) {
    bool is_varying =
        node_class(node) == CLASS_EFFECT ||
        (node->op == OP_LOAD && analysis->module->arrays.items[node->array].space == SPACE_PRIVATE);
    for (int i = 0; i < node->count; i++)
        is_varying |= varies(analysis, node->operands[i]);
    demote(analysis, node, is_varying);
}

static void carry(ThreadAnalysis *analysis, const Node *carrier, const Node *owner, bool arrives_apart) {
    for (int i = 0; i < carrier->count; i++)
        demote(analysis, owner->region->phis.items[i],
               varies(analysis, carrier->operands[i]) || arrives_apart);
}

static void visit_jump(ThreadAnalysis *analysis, const Node *jump, Split split) {
    const bool leaves_others = split.until && jump->target->op != OP_LOOP;
    carry(analysis, jump, jump->target, leaves_others);
    analysis->found.reconverges[jump->target->id] |= leaves_others;
    for (const Node *region = jump->parent; leaves_others && region != jump->target->parent;
         region = region->parent) {
        Split *leaving = &analysis->found.leaving[region->id];
        const Split wider = farther(*leaving, (Split){jump->target, split.cause});
        analysis->changes += wider.until != leaving->until;
        *leaving = wider;
    }
}

static void visit_region(ThreadAnalysis *analysis, const Node *owner, Split split);

/* Only in a loop does a finding bear on nodes that came before. Each settles by itself, so a row of loops is
 * not walked once for each. */
static void visit_loop(ThreadAnalysis *analysis, const Node *loop, Split split) {
    carry(analysis, loop, loop, false);
    for (int before = -1; before != analysis->changes;) {
        before = analysis->changes;
        visit_region(analysis, loop, farther(split, analysis->found.leaving[loop->id]));
    }
}

static void visit_region(ThreadAnalysis *analysis, const Node *owner, Split split) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        const Split *leaving = &analysis->found.leaving[node->id];
        analysis->found.before[node->id] = split;
        switch (node->op) {
        case OP_IF: {
            const Split inside =
                split.until || !varies(analysis, node->operands[0]) ? split : (Split){node, node};
            visit_region(analysis, node, inside);
            /* If all threads take the arm or none does, those that go on know nothing of what happens in
             * it. */
            split = inside.until ? farther(split, *leaving) : split;
            break;
        }
        case OP_BLOCK:
            visit_region(analysis, node, split);
            /* Likewise if all threads come to the end of the block, or none. */
            if (analysis->found.reconverges[node->id] && leaving->until != node)
                split = farther(split, *leaving);
            break;
        case OP_LOOP: visit_loop(analysis, node, split); break;
        case OP_JUMP: visit_jump(analysis, node, split); break;
        default: visit_value(analysis, node);
        }
    }
}

static _Noreturn void refuse_barrier(Arena *arena, const Node *barrier, const Node *cause) {
    arena_fail(
        arena,
        "%s: only some threads of a block might reach this gpu.%s, because they can part at %s, by a "
        "condition that differs between them. Every thread must get here: move the call out of the branch "
        "or loop, and guard the work with an `if` instead of returning early",
        position_chain(arena, barrier->position), barrier->waiter, position_line(arena, cause->position));
}

Divergence find_divergence(const Function *function) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    ThreadAnalysis analysis = {function->module,
                               {.varies = ARENA_NEW(arena, bool, count),
                                .before = ARENA_NEW(arena, Split, count),
                                .leaving = ARENA_NEW(arena, Split, count),
                                .reconverges = ARENA_NEW(arena, bool, count),
                                .waits = ARENA_NEW(arena, bool, count),
                                .escapes = ARENA_NEW(arena, bool, count)}};
    visit_region(&analysis, function->body, (Split){0});
    FOR_EACH_NODE (node, function) {
        if (is_collective(node) && analysis.found.before[node->id].until && !analysis.found.divergent_barrier)
            analysis.found.divergent_barrier = node;
        for (const Node *region = node->parent; is_collective(node) && region; region = region->parent)
            analysis.found.waits[region->id] = true;
        for (const Node *region = node->parent; node->op == OP_JUMP && region != node->target;
             region = region->parent)
            analysis.found.escapes[region->id] = true;
    }
    return analysis.found;
}

Divergence require_convergence(const Function *function) {
    const Divergence divergence = find_divergence(function);
    const Node *wait = divergence.divergent_barrier;
    if (wait)
        refuse_barrier(function->module->arena, wait, divergence.before[wait->id].cause);
    return divergence;
}
