/* Everything starts out together and the same in all threads, and is demoted until nothing changes. */
#include "compiler/analysis/divergence.h"

#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

typedef struct Analysis {
    const Module *module;
    Divergence found;
    int changes;
} Analysis;

/* Both enclose the same place, and a region is made before those inside it. */
static Parting farther(Parting a, Parting b) {
    return !a.until || (b.until && b.until->id < a.until->id) ? b : a;
}

static bool varies(Analysis *analysis, const Node *node) {
    if (node->op == OP_THREAD || node->op == OP_ELEMENT)
        analysis->found.varies[node->id] = true;
    return analysis->found.varies[node->id];
}

static void demote(Analysis *analysis, const Node *node, bool is_varying) {
    analysis->changes += is_varying && !analysis->found.varies[node->id];
    analysis->found.varies[node->id] |= is_varying;
}

/* Threads that read one place get one value, unless another writes it with no barrier in between. */
static void visit_value(Analysis *analysis, const Node *node) {
    bool is_varying =
        node_class(node) == CLASS_EFFECT ||
        (node->op == OP_LOAD && analysis->module->arrays.items[node->array].space == SPACE_PRIVATE);
    for (int i = 0; i < node->count; i++)
        is_varying |= varies(analysis, node->operands[i]);
    demote(analysis, node, is_varying);
}

static void carry(Analysis *analysis, const Node *carrier, const Node *owner, bool arrives_apart) {
    for (int i = 0; i < carrier->count; i++)
        demote(analysis, owner->region->phis.items[i],
               varies(analysis, carrier->operands[i]) || arrives_apart);
}

static void visit_jump(Analysis *analysis, const Node *jump, Parting parting) {
    const bool leaves_others = parting.until && jump->target->op != OP_LOOP;
    carry(analysis, jump, jump->target, leaves_others);
    analysis->found.gathers[jump->target->id] |= leaves_others;
    for (const Node *region = jump->parent; leaves_others && region != jump->target->parent;
         region = region->parent) {
        Parting *leaving = &analysis->found.leaving[region->id];
        const Parting wider = farther(*leaving, (Parting){jump->target, parting.cause});
        analysis->changes += wider.until != leaving->until;
        *leaving = wider;
    }
}

static void visit_region(Analysis *analysis, const Node *owner, Parting parting);

/* Only in a loop does a finding bear on nodes that came before. Each settles by itself, so a row of loops is
 * not walked once for each. */
static void visit_loop(Analysis *analysis, const Node *loop, Parting parting) {
    carry(analysis, loop, loop, false);
    for (int before = -1; before != analysis->changes;) {
        before = analysis->changes;
        visit_region(analysis, loop, farther(parting, analysis->found.leaving[loop->id]));
    }
}

static void visit_region(Analysis *analysis, const Node *owner, Parting parting) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        const Parting *leaving = &analysis->found.leaving[node->id];
        analysis->found.before[node->id] = parting;
        switch (node->op) {
        case OP_IF: {
            const Parting inside =
                parting.until || !varies(analysis, node->operands[0]) ? parting : (Parting){node, node};
            visit_region(analysis, node, inside);
            /* If all threads take the arm or none does, those that go on know nothing of what happens in it.
             */
            parting = inside.until ? farther(parting, *leaving) : parting;
            break;
        }
        case OP_BLOCK:
            visit_region(analysis, node, parting);
            /* Likewise if all threads come to the end of the block, or none. */
            if (analysis->found.gathers[node->id] && leaving->until != node)
                parting = farther(parting, *leaving);
            break;
        case OP_LOOP: visit_loop(analysis, node, parting); break;
        case OP_JUMP: visit_jump(analysis, node, parting); break;
        default: visit_value(analysis, node);
        }
    }
}

static _Noreturn void refuse_barrier(Arena *arena, const Node *barrier, const Node *cause) {
    const Position at = barrier->position;
    arena_fail(
        arena,
        "%s%s: only some threads of a block might reach this gpu.%s, because they can part at %s%s, by a "
        "condition that differs between them. Every thread must get here: move the call out of the branch "
        "or loop, and guard the work with an `if` instead of returning early",
        at.file, at.line > 0 ? arena_format(arena, ":%d", at.line) : "", barrier->waiter,
        cause->position.file,
        cause->position.line > 0 ? arena_format(arena, ":%d", cause->position.line) : "");
}

Divergence find_divergence(const Function *function) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    Analysis analysis = {function->module,
                         {.varies = ARENA_NEW(arena, bool, count),
                          .before = ARENA_NEW(arena, Parting, count),
                          .leaving = ARENA_NEW(arena, Parting, count),
                          .gathers = ARENA_NEW(arena, bool, count),
                          .waits = ARENA_NEW(arena, bool, count),
                          .escapes = ARENA_NEW(arena, bool, count)}};
    visit_region(&analysis, function->body, (Parting){0});
    FOR_EACH_NODE (node, function) {
        if (is_collective(node) && analysis.found.before[node->id].until && !analysis.found.lonely_wait)
            analysis.found.lonely_wait = node;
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
    const Node *wait = divergence.lonely_wait;
    if (wait)
        refuse_barrier(function->module->arena, wait, divergence.before[wait->id].cause);
    return divergence;
}

static void refuse_own_values(const Function *function) {
    const Divergence divergence = require_convergence(function);
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_SHARED_VALUE && divergence.varies[node->operands[0]->id])
            arena_fail(
                function->module->arena,
                "%s:%d: the function given to gpu.%s reads a thread's own variable, and any thread may make "
                "any call of it; put what it needs into the value, or into a shared array",
                node->position.file, node->position.line, node->waiter);
    }
}

Function *check_shared_values(Function *function) {
    bool is_checked = false;
    FOR_EACH_NODE (node, function) {
        if (node->op != OP_SHARED_VALUE)
            continue;
        if (!is_checked)
            refuse_own_values(gather_threads(clone_function(function, (Cloner){0})));
        is_checked = true;
        node_unlink(node);
    }
    return function;
}
