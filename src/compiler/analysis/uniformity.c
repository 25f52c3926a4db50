/* Which values differ between lanes, and where lanes diverge. Everything starts out uniform and is demoted
 * until nothing changes, so a loop's counter stays a scalar even when lanes leave the loop at different
 * times. */
#include "compiler/analysis/analysis.h"

typedef struct LaneAnalysis {
    Uniformity found;
    const Module *module;
    int last_dimension;
} LaneAnalysis;

static Shape meet(Shape a, Shape b) {
    if (a == SHAPE_UNKNOWN || b == SHAPE_UNKNOWN)
        return a == SHAPE_UNKNOWN ? b : a;
    return a == b ? a : SHAPE_VARYING;
}

/* Gives whether that changed it. */
static bool demote(LaneAnalysis *analysis, const Node *node, Shape shape) {
    Shape *current = &analysis->found.shapes[node->id];
    const Shape before = *current;
    *current = meet(before, shape);
    return *current != before;
}

static Shape shape_of(LaneAnalysis *analysis, const Node *node) {
    if (node_class(node) == CLASS_LEAF) {
        bool moves =
            node->op == OP_ELEMENT || (node->op == OP_INDEX && node->integer == analysis->last_dimension);
        analysis->found.shapes[node->id] = moves ? SHAPE_CONSECUTIVE : SHAPE_UNIFORM;
    }
    return analysis->found.shapes[node->id];
}

/* A guard only decides whether a load happens, and not what it gives. */
static Shape result_shape(LaneAnalysis *analysis, const Node *node) {
    int consecutive = 0;
    int varying = 0;
    for (int i = 0; i < node->count; i++) {
        Shape shape = shape_of(analysis, node->operands[i]);
        consecutive += shape == SHAPE_CONSECUTIVE;
        varying += shape == SHAPE_VARYING && !(node->op == OP_LOAD && i == 0);
    }
    if (node->op == OP_ATOMIC || node->op == OP_CALL ||
        (node->op == OP_LOAD && analysis->module->arrays.items[node->array].has_lanes))
        return SHAPE_VARYING;
    if (node->op == OP_BOUNDED)
        return shape_of(analysis, node->operands[0]);
    if (varying > 0 || consecutive == 0)
        return varying > 0 ? SHAPE_VARYING : SHAPE_UNIFORM;
    switch (node->op) {
    case OP_CONVERT: return type_is_integer(node->type) ? SHAPE_CONSECUTIVE : SHAPE_VARYING;
    case OP_ADD: return node->exact && consecutive == 1 ? SHAPE_CONSECUTIVE : SHAPE_VARYING;
    case OP_SUBTRACT:
        if (!node->exact || shape_of(analysis, node->operands[0]) != SHAPE_CONSECUTIVE)
            return SHAPE_VARYING;
        return consecutive == 1 ? SHAPE_CONSECUTIVE : SHAPE_UNIFORM;
    case OP_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL: return consecutive == 2 ? SHAPE_UNIFORM : SHAPE_VARYING;
    default: return SHAPE_VARYING;
    }
}

/* A jump can only be taken for real if no other lanes are waiting to run between it and its target. */
static bool leaves_lanes_behind(LaneAnalysis *analysis, const Node *jump) {
    for (const Node *region = jump->parent; region != jump->target; region = region->parent) {
        if (analysis->found.reconverges[region->id] ||
            (region->op == OP_IF && shape_of(analysis, region->operands[0]) == SHAPE_VARYING))
            return true;
    }
    return false;
}

static bool visit_carrier(LaneAnalysis *analysis, const Node *carrier, const Node *owner) {
    bool has_changed = false;
    for (int i = 0; i < carrier->count; i++) {
        Shape shape = shape_of(analysis, carrier->operands[i]);
        has_changed |= demote(analysis, owner->region->phis.items[i],
                              analysis->found.reconverges[owner->id] ? SHAPE_VARYING : shape);
    }
    return has_changed;
}

/* Gives the node to visit next. Only two findings bear on nodes that came before: that a block reconverges,
 * and a loop's phis. The walk then goes back to that region alone, so a row of loops is not walked once for
 * each. */
static const Node *visit(LaneAnalysis *analysis, const Node *node) {
    if (node->op == OP_LOOP) {
        visit_carrier(analysis, node, node);
    } else if (node->op != OP_JUMP) {
        demote(analysis, node, result_shape(analysis, node));
    } else if (!analysis->found.reconverges[node->target->id] && leaves_lanes_behind(analysis, node)) {
        analysis->found.reconverges[node->target->id] = true;
        return node->target;
    } else if (visit_carrier(analysis, node, node->target) && node->target->op == OP_LOOP) {
        return node->target;
    }
    return node_following(node);
}

static uint8_t stride_depth(const Uniformity *found, const Node *node) {
    enum { MAX_DEPTH = 8 };
    const bool copies = node->op == OP_CONVERT || node->op == OP_BOUNDED;
    const bool is_sum = node->op == OP_ADD || node->op == OP_SUBTRACT || node->op == OP_NEGATE;
    if (!type_is_integer(node->type) || found->shapes[node->id] != SHAPE_VARYING ||
        !(copies || (node->exact && (is_sum || node->op == OP_MULTIPLY))))
        return 0;
    int deepest = 0, moving = 0;
    for (int i = 0; i < (copies ? 1 : node->count); i++) {
        const int id = node->operands[i]->id;
        if (found->shapes[id] == SHAPE_VARYING && found->stride_depths[id] == 0)
            return 0;
        moving += found->shapes[id] != SHAPE_UNIFORM;
        deepest = found->stride_depths[id] > deepest ? found->stride_depths[id] : deepest;
    }
    return deepest == MAX_DEPTH || (node->op == OP_MULTIPLY && moving > 1) ? 0 : (uint8_t)(deepest + 1);
}

Uniformity find_uniformity(const Function *body) {
    Arena *arena = body->module->arena;
    LaneAnalysis analysis = {.found = {.shapes = ARENA_NEW(arena, Shape, body->node_count),
                                       .stride_depths = ARENA_NEW(arena, uint8_t, body->node_count),
                                       .reconverges = ARENA_NEW(arena, bool, body->node_count),
                                       .has_divergent_exit = ARENA_NEW(arena, bool, body->node_count)},
                             .module = body->module,
                             .last_dimension = body->module->rank - 1};
    for (const Node *node = body->body; node;)
        node = visit(&analysis, node);
    FOR_EACH_NODE (node, body) {
        analysis.found.stride_depths[node->id] = stride_depth(&analysis.found, node);
        if (node->op != OP_JUMP || !analysis.found.reconverges[node->target->id])
            continue;
        for (const Node *region = node->parent; region != node->target; region = region->parent)
            analysis.found.has_divergent_exit[region->id] = true;
    }
    return analysis.found;
}
