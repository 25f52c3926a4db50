#include "compiler/race/phases.h"

#include <string.h>

bool is_user_barrier(const Node *node) {
    return node->op == OP_BARRIER && strncmp(node->waiter, "block_", strlen("block_")) != 0;
}

typedef struct Flow {
    Phases phases;
    uint64_t *bits;    /* by id: a barrier's own */
    uint64_t *at_ends; /* by id: the set where a jump to that region arrives */
} Flow;

/* A loop is walked again while its start gains barriers, which inner loops remember for the next time. */
static void flow_forward(Flow *flow, const Node *owner, uint64_t after) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        uint64_t *at_end = &flow->at_ends[node->op == OP_JUMP ? node->target->id : node->id];
        flow->phases.after[node->id] |= after;
        if (node->op == OP_JUMP || node->op == OP_LOOP)
            *at_end |= after;
        for (uint64_t walked = 0; node->op == OP_LOOP && walked != *at_end;)
            flow_forward(flow, node, walked = *at_end);
        if (node->op == OP_IF || node->op == OP_BLOCK)
            flow_forward(flow, node, after);
        after = node->op == OP_BLOCK ? *at_end : flow->bits[node->id] ? flow->bits[node->id] : after;
    }
}

/* A thread that fails counts as having reached the end. Gives the set at the start of the region. */
static uint64_t flow_backward(Flow *flow, const Node *owner) {
    uint64_t before = 1;
    for (const Node *node = owner->region->last; node; node = node->previous) {
        uint64_t *at_end = &flow->at_ends[node->op == OP_JUMP ? node->target->id : node->id];
        if (node->op == OP_BLOCK)
            *at_end = before;
        if (node->op == OP_LOOP) {
            while ((before = flow_backward(flow, node)) & ~*at_end)
                *at_end |= before;
        } else if (node_class(node) == CLASS_REGION) {
            before = flow_backward(flow, node) | (node->op == OP_IF ? before : 0);
        }
        before = node->op == OP_JUMP ? *at_end : flow->bits[node->id] ? flow->bits[node->id] : before;
        flow->phases.before[node->id] |= before;
    }
    return before;
}

/* The loop of which each iteration goes through the barrier, or NULL. */
static const Node *loop_gated_by(const Phases *phases, const Node *barrier) {
    const Node *region = barrier->parent;
    for (; region && region->op == OP_BLOCK; region = region->parent) {
        for (int i = 0; i < region->region->jumps.count; i++) {
            if (phases->order[region->region->jumps.items[i]->id] < phases->order[barrier->id])
                return NULL;
        }
    }
    return region && region->op == OP_LOOP ? region : NULL;
}

static void note_barrier(Flow *flow, const Node *barrier) {
    Phases *phases = &flow->phases;
    flow->bits[barrier->id] = (uint64_t)1 << ++phases->barrier_count % 64;
    for (const Node *region = barrier->parent; region; region = region->parent)
        phases->waits[region->id] = true;
    const Node *loop = loop_gated_by(phases, barrier);
    if (loop && phases->first_gate[loop->id] == 0)
        phases->first_gate[loop->id] = phases->order[barrier->id];
    if (loop)
        phases->last_gate[loop->id] = phases->order[barrier->id];
}

Phases find_phases(const Function *function) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    Flow flow = {.phases = {ARENA_NEW(arena, uint64_t, count), ARENA_NEW(arena, uint64_t, count),
                            ARENA_NEW(arena, int, count), ARENA_NEW(arena, bool, count),
                            ARENA_NEW(arena, int, count), ARENA_NEW(arena, int, count)},
                 .bits = ARENA_NEW(arena, uint64_t, count),
                 .at_ends = ARENA_NEW(arena, uint64_t, count)};
    int place = 0;
    FOR_EACH_NODE (node, function)
        flow.phases.order[node->id] = ++place;
    FOR_EACH_NODE (node, function) {
        if (is_user_barrier(node))
            note_barrier(&flow, node);
    }
    flow_forward(&flow, function->body, 1);
    memset(flow.at_ends, 0, (size_t)count * sizeof *flow.at_ends);
    flow.at_ends[function->body->id] = 1;
    flow_backward(&flow, function->body);
    return flow.phases;
}

SiteLoop phases_in_loop(const Phases *phases, const Node *loop, const Node *access) {
    const int first = phases->first_gate[loop->id], place = phases->order[access->id];
    return (SiteLoop){.id = loop->id,
                      .waits = phases->waits[loop->id],
                      .follows_start =
                          first == 0 || place<first, .precedes_end = place> phases->last_gate[loop->id]};
}
