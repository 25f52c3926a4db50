#include "compiler/schedule/cpu/segments.h"

#include "compiler/ir/threads.h"

/* Bounds the work of computing a value again. */
enum { MAX_REPEATED_DEPTH = 32 };

typedef struct Cutter {
    Module *module;
    Segments found;
    int count;
    int *depths; /* by id: 0 for a value that has to be kept, else the depth of the expression that repeats it
                  */
    bool *is_needed;
} Cutter;

static bool is_step_of_block(const Divergence *divergence, const Node *node) {
    if (divergence->before[node->id].until)
        return false;
    if (node_class(node) != CLASS_REGION)
        return node->op == OP_BARRIER || node->op == OP_JUMP;
    return (divergence->waits[node->id] || divergence->escapes[node->id]) &&
           !divergence->before[node->region->first->id].until;
}

static void number_within(Cutter *cutter, const Node *top) {
    for (const Node *node = top; node_is_within(node, top); node = node_following(node)) {
        cutter->found.numbers[node->id] = cutter->count;
        for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->phis.count; i++)
            cutter->found.numbers[node->region->phis.items[i]->id] = cutter->count;
    }
}

static void cut_region(Cutter *cutter, const Node *owner) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (!is_step_of_block(&cutter->found.divergence, node)) {
            cutter->count += !node->previous || cutter->found.numbers[node->previous->id] == NO_SEGMENT;
            number_within(cutter, node);
        } else if (node_class(node) == CLASS_REGION) {
            cut_region(cutter, node);
        }
    }
}

/* An index that is worked out again is still seen to be one more in each thread, and so makes vector
 * accesses. */
static int repeated_depth(const Cutter *cutter, const Node *node) {
    const bool *varies = cutter->found.divergence.varies;
    if (node_class(node) != CLASS_PURE || (varies[node->id] && type_is_float(node->type)))
        return 0;
    int depth = 0;
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        if (varies[operand->id] && node_class(operand) != CLASS_LEAF && cutter->depths[operand->id] == 0)
            return 0;
        depth = cutter->depths[operand->id] > depth ? cutter->depths[operand->id] : depth;
    }
    return depth < MAX_REPEATED_DEPTH ? depth + 1 : 0;
}

static void need_elsewhere(Cutter *cutter, const Node *value) {
    if (node_class(value) == CLASS_LEAF || cutter->is_needed[value->id])
        return;
    cutter->is_needed[value->id] = true;
    const bool varies = cutter->found.divergence.varies[value->id];
    if (cutter->depths[value->id] > 0) {
        for (int i = 0; i < value->count; i++)
            need_elsewhere(cutter, value->operands[i]);
    } else if (varies || cutter->found.numbers[value->id] != NO_SEGMENT) {
        const int64_t size = varies ? most_threads_in_block(cutter->module) : 1;
        cutter->found.slots[value->id] =
            1 + add_private_vector(cutter->module, dtype_of_type(value->type), size, value->name);
    }
}

/* What a step carries to a phi that varies is stored by the segment before it. */
static int segment_of_use(const Cutter *cutter, const Node *user, int index) {
    const Node *owner = user->op == OP_JUMP ? user->target : user;
    const bool is_stored = (user->op == OP_JUMP || user->op == OP_LOOP) && user->previous &&
                           cutter->found.divergence.varies[owner->region->phis.items[index]->id];
    const int own = cutter->found.numbers[user->id];
    return own == NO_SEGMENT && is_stored ? cutter->found.numbers[user->previous->id] : own;
}

Segments find_segments(const Function *function) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    Cutter cutter = {
        function->module,
        {require_convergence(function), ARENA_NEW(arena, int, count), ARENA_NEW(arena, int, count)},
        .depths = ARENA_NEW(arena, int, count),
        .is_needed = ARENA_NEW(arena, bool, count)};
    const int *numbers = cutter.found.numbers;
    cut_region(&cutter, function->body);
    FOR_EACH_NODE (node, function) {
        cutter.depths[node->id] = repeated_depth(&cutter, node);
        for (int i = 0; i < node->count; i++) {
            if (numbers[node->operands[i]->id] != segment_of_use(&cutter, node, i))
                need_elsewhere(&cutter, node->operands[i]);
        }
        for (int i = 0; numbers[node->id] == NO_SEGMENT && node_class(node) == CLASS_REGION &&
                        i < node->region->phis.count;
             i++)
            need_elsewhere(&cutter, node->region->phis.items[i]);
    }
    return cutter.found;
}
