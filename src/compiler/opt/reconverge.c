/* Lua's jumps lead straight to where a path goes on, so one join may serve several statements. Threads then
 * seem to part for longer than the source has them, and a barrier would be refused. Two rewrites undo
 * that. */
#include "compiler/analysis/divergence.h"
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

/* Threads that part only in order to fail */

/* The block or loop that a jump from the rest of `start`'s region leads out to, or NULL for any other
 * node. */
static const Node *way_out(const Node *node, const Node *start) {
    return node->op == OP_JUMP && node_is_within(start->parent, node->target) ? node->target : NULL;
}

/* `must_fail` says of each node whether every path from there to the end of its region fails before it
 * waits. */
static bool is_doomed(const bool *must_fail, const Node *target) {
    return target->op == OP_BLOCK && target->parent && must_fail[target->next->id];
}

static bool may_go_on(const bool *must_fail, const Node *top) {
    for (const Node *node = top; node_is_within(node, top); node = node_following(node)) {
        if (is_collective(node) || (way_out(node, top) && !is_doomed(must_fail, node->target)))
            return true;
    }
    return false;
}

/* Outer regions come first, since jumps lead to what follows them. */
static const bool *find_failing_paths(const Function *function) {
    bool *must_fail = ARENA_NEW(function->module->arena, bool, function->node_count);
    FOR_EACH_NODE (owner, function) {
        for (const Node *node = node_class(owner) == CLASS_REGION ? owner->region->last : NULL;
             node && !may_go_on(must_fail, node); node = node->previous)
            must_fail[node->id] = true;
    }
    return must_fail;
}

/* `if c then A end; fail` becomes `if not c then fail end; A`. */
static void clone_turned_round(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    builder->position = node->position;
    Node *fails = ir_known(builder, ir_not(builder, clone_of(cloner, node->operands[0])));
    if (!is_constant(fails))
        ir_open_if(builder, fails);
    if (!is_integer(fails, 0))
        clone_from(cloner, node->next);
    if (!is_constant(fails))
        ir_leave(builder);
    clone_from(cloner, node->region->first);
}

/* A jump to a failure becomes a copy of it. Where nothing else can happen, that would only multiply code. */
static bool fail_in_place(Cloner *cloner, const Node *node) {
    const bool *must_fail = cloner->context;
    if (node->op == OP_IF && !must_fail[node->region->first->id] && must_fail[node->next->id]) {
        clone_turned_round(cloner, node);
        return true;
    }
    if (node->op != OP_JUMP || !is_doomed(must_fail, node->target) || must_fail[node->target->id])
        return false;
    for (int i = 0; i < node->count; i++)
        cloner->copies[node->target->region->phis.items[i]->id] = clone_of(cloner, node->operands[i]);
    clone_from(cloner, node->target->next);
    return true;
}

static Function *nest_failures(const Function *function) {
    return clone_function(
        function, (Cloner){.rewrite_rest = fail_in_place, .context = (void *)find_failing_paths(function)});
}

/* Threads that part and meet at a join which others reach too */

/* Where all jumps out of the rest of `start`'s region lead, or NULL. */
static const Node *only_way_out(const Node *start) {
    const Node *only = NULL;
    for (const Node *node = start; node_is_within(node, start->parent); node = node_following(node)) {
        const Node *target = way_out(node, start);
        if (target && only && target != only)
            return NULL;
        only = target ? target : only;
    }
    return only;
}

/* Each jump converts what it carries by itself. Copies that are made ahead are shared by all. */
static void convert_ahead(Cloner *cloner, const Node *value, const Node *start) {
    const Node *origin = value;
    while (origin->op == OP_CONVERT)
        origin = origin->operands[0];
    if (origin->id < start->id || node_class(origin) == CLASS_LEAF)
        clone_of(cloner, value);
}

/* In `if n > 1 then k = 2 if t == 1 then ... end end`, threads bring k to one join by different ways. They
 * get a join of their own first, where a value that all ways carry needs no phi. */
static bool reconverge_early(Cloner *cloner, const Node *node) {
    const Divergence *divergence = cloner->context;
    /* Most regions end in a jump that settles this, and need no search. */
    const Node *last = node->parent->region->last;
    if (!divergence->leaving[node->id].until || (last->op == OP_JUMP && last->count == 0))
        return false;
    const Node *target = only_way_out(node);
    if (!target || target->op != OP_BLOCK || target->region->phis.count == 0)
        return false;
    const int count = target->region->phis.count;
    for (const Node *jump = node; node_is_within(jump, node->parent); jump = node_following(jump)) {
        for (int i = 0; way_out(jump, node) && i < count; i++)
            convert_ahead(cloner, jump->operands[i], node);
    }
    Builder *builder = cloner->builder;
    Node **values = ARENA_NEW(builder->arena, Node *, count);
    Node *join = cloner->copies[target->id];
    Node *inner_join = cloner->copies[target->id] = ir_open_block(builder);
    clone_node(cloner, node);
    clone_from(cloner, node->next);
    cloner->copies[target->id] = join;
    ir_close_block(builder, inner_join, values, count);
    ir_jump(builder, join, values, count);
    return true;
}

Function *reconverge_threads(Function *function) {
    if (!find_divergence(function).divergent_barrier)
        return function;
    function = nest_failures(function);
    Divergence divergence = find_divergence(function);
    if (divergence.divergent_barrier)
        function =
            clone_function(function, (Cloner){.rewrite_rest = reconverge_early, .context = &divergence});
    return remove_dead_code(function);
}

static void refuse_own_values(const Function *function) {
    const Divergence divergence = require_convergence(function);
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_SHARED_VALUE && divergence.varies[node->operands[0]->id])
            arena_fail(
                function->module->arena,
                "%s: the function given to gpu.%s reads a thread's own variable, and any thread may make "
                "any call of it; put what it needs into the value, or into a shared array",
                position_chain(function->module->arena, node->position), node->waiter);
    }
}

Function *check_shared_values(Function *function) {
    bool is_checked = false;
    FOR_EACH_NODE (node, function) {
        if (node->op != OP_SHARED_VALUE)
            continue;
        if (!is_checked)
            refuse_own_values(reconverge_threads(clone_function(function, (Cloner){0})));
        is_checked = true;
        node_unlink(node);
    }
    return function;
}
