/* Keeps a failed thread from leaving the rest of its block waiting.
 *
 * It skips to a vote: a barrier that all the others are sure to reach next, at which they learn of the
 * failure and leave with it. That is the next barrier wherever the way there is straight. Where the whole
 * block comes to a branch first, which the failed thread could not follow, a barrier is added ahead of the
 * branch. */
#include "compiler/analysis/divergence.h"
#include "compiler/ir/threads.h"
#include "compiler/schedule/gpu/gpu.h"

typedef struct Voter {
    Function *function;
    Divergence divergence;
    NodeList *held;   /* by region: checks made while threads were apart until its end */
    NodeList pending; /* checks that the next vote will serve */
    int waits_ahead;  /* in the order of the text */
} Voter;

static void vote_at(Voter *voter, Node *barrier) {
    for (int i = 0; i < voter->pending.count; i++)
        voter->function->votes[voter->pending.items[i]->id] = voter->function->votes[barrier->id] = barrier;
    voter->pending.count = 0;
}

static bool may_wait_again(const Voter *voter, const Node *node) {
    for (; node; node = node->parent) {
        if (node->op == OP_LOOP && voter->divergence.waits[node->id])
            return true;
    }
    return voter->waits_ahead > 0;
}

/* Past the last barrier, a thread that fails just ends. */
static void vote_before(Voter *voter, Node *node) {
    if (voter->pending.count > 0 && may_wait_again(voter, node)) {
        Builder builder = {.arena = voter->function->module->arena,
                           .function = voter->function,
                           .region = node->parent,
                           .before = node,
                           .reachable = true,
                           .position = node->position};
        ir_barrier(&builder, NULL);
        vote_at(voter, node->previous);
    }
    voter->pending.count = 0;
}

static void move_checks(Voter *voter, NodeList *to, NodeList *from) {
    for (int i = 0; i < from->count; i++)
        LIST_PUSH(voter->function->module->arena, *to, from->items[i]);
    from->count = 0;
}

static void collect_checks(Voter *voter, Node *start) {
    for (Node *node = start; node_is_within(node, start); node = node_following(node)) {
        if (node->op == OP_CHECK)
            LIST_PUSH(voter->function->module->arena, voter->pending, node);
    }
}

static void place_in(Voter *voter, const Node *owner) {
    for (Node *node = owner->region->first; node; node = node->next) {
        const Node *apart_until = voter->divergence.before[node->id].until;
        const bool is_open = voter->divergence.waits[node->id] || voter->divergence.escapes[node->id];
        const bool parts = node->op == OP_IF && voter->divergence.varies[node->operands[0]->id];
        if (!is_open)
            collect_checks(voter, node);
        if (apart_until)
            move_checks(voter, &voter->held[apart_until->id], &voter->pending);
        else if (node->op == OP_BARRIER)
            vote_at(voter, node);
        else if (node->op == OP_JUMP || node->op == OP_SHUFFLE || (is_open && !parts))
            vote_before(voter, node);
        voter->waits_ahead -= is_collective(node);
        if (is_open) {
            place_in(voter, node);
            move_checks(voter, &voter->pending, &voter->held[node->id]);
        }
    }
    /* The whole block has failed, or goes round a loop for ever. */
    voter->pending.count = 0;
}

Function *place_votes(Function *function) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    Voter voter = {.function = function,
                   .divergence = require_convergence(function),
                   .held = ARENA_NEW(arena, NodeList, count)};
    FOR_EACH_NODE (node, function)
        voter.waits_ahead += is_collective(node);
    if (voter.waits_ahead == 0)
        return function;
    /* Each new barrier has a check of its own. */
    function->votes = ARENA_NEW(arena, Node *, 2 * count);
    place_in(&voter, function->body);
    return function;
}
