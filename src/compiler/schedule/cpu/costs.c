/* A rough model of the time that code takes on a CPU, by which the schedule chooses among its forms. It reads
 * the code that a form really gives. The unit is a simple scalar instruction, of which a core starts about
 * four in a cycle, where it starts two on vectors. */
#include "compiler/schedule/cpu/cpu.h"

#include <math.h>

enum { VECTOR_FACTOR = 2, UNKNOWN_ITERATIONS = 8 };

/* An iteration that adds to a float cannot end before the last one's sum is ready. */
enum { CHAIN_LATENCY = 14 };

/* A processor does not foresee a load from another row of a large array, however many lanes it has. */
enum { NEW_ROW = 24, OFFSET_DEPTH = 6 };

/* For each lane. A scatter's stores and a transposition's share of a block come on top of the offsets. Lanes
 * that accumulate often wait for each other's stores. */
static const double GATHER = 2.5, SCATTER = 3.5, ACCUMULATION = 10, STRIDED = 2, TRANSPOSITION = 0.5;

static double cost_of_operation(const Node *node) {
    switch (node->op) {
    case OP_BOUNDED:
    case OP_VARIABLE:
    case OP_JUMP:
    case OP_UNREACHABLE: return 0;
    case OP_DIVIDE: return 6;
    case OP_MATH: return 12;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
    case OP_QUOTIENT:
    case OP_REMAINDER: return is_constant(node->operands[1]) ? 5 : 20;
    case OP_MIX: return 8;
    case OP_TRUNCATE:
    case OP_ANY:
    case OP_EXTRACT: return 3;
    case OP_COMBINE: return COMBINING_COST;
    case OP_CALL: return 30;
    default: return 1;
    }
}

static double registers_of(const Costs *costs, const Node *vector) {
    const int bytes = costs->function->plan->lanes * dtype_table[costs->lane_dtypes[vector->id]].size;
    return fmax(1, bytes / (4.0 * costs->function->module->target->float_lanes));
}

/* Whether the offset grows by a whole row in each iteration of the loop. */
static bool walks_down_column(const Node *offset, const Node *loop, int depth) {
    if (depth == 0 || !loop || node_class(offset) != CLASS_PURE)
        return false;
    if (offset->op == OP_MULTIPLY && offset->operands[1]->op == OP_PARAMETER) {
        const Node *row = offset->operands[0];
        while (row->op == OP_ADD || row->op == OP_CONVERT)
            row = row->operands[0];
        return row->op == OP_PHI && row->parent == loop;
    }
    return walks_down_column(offset->operands[0], loop, depth - 1) ||
           (offset->op == OP_ADD && walks_down_column(offset->operands[1], loop, depth - 1));
}

static double cost_of_access(const Costs *costs, const Node *node) {
    const int lanes = costs->function->plan->lanes;
    const Node *last = node->operands[node->count - 1];
    const bool is_load = node->op == OP_LOAD || node->op == OP_LOAD_STRIDED;
    if (node->op == OP_ATOMIC && costs->function->module->arrays.items[node->array].space == SPACE_GLOBAL)
        return 60;
    if (!node->vector)
        return node->op == OP_ATOMIC ? 3 : 1;
    const double run = VECTOR_FACTOR * registers_of(costs, is_load ? node : node->operands[is_access(node)]);
    if (is_access(node) && last->vector)
        return lanes * (is_load ? GATHER : node->op == OP_ATOMIC ? ACCUMULATION : SCATTER);
    if (is_access(node))
        return run + (walks_down_column(last, loop_around(node), OFFSET_DEPTH) ? NEW_ROW : 0);
    if (is_load ? !is_constant(last) || last->integer > MOST_INTERLEAVED : node->count == 3)
        return lanes * STRIDED;
    return run * fabs((double)last->integer) * (is_load ? 1.5 : (double)last->integer);
}

static double cost_of_node(const Costs *costs, const Node *node) {
    if (node->op == OP_TRANSPOSE)
        return TRANSPOSITION * costs->function->plan->lanes;
    if (is_access(node) || op_table[node->op].rule == RULE_STRIDED)
        return cost_of_access(costs, node);
    const Node *vector = node->op == OP_MERGE ? node->operands[0] : node;
    if (!vector->vector)
        return cost_of_operation(node);
    return cost_of_operation(node) * (node->op == OP_SPLAT ? 1 : VECTOR_FACTOR * registers_of(costs, vector));
}

static double cost_of_loop(const Node *loop, double iteration) {
    const double iterations = loop->region->expected_iterations;
    bool parts = false;
    for (int i = 0; i < loop->region->phis.count; i++) {
        const Node *phi = loop->region->phis.items[i];
        if (type_is_float(phi->type))
            iteration = fmax(iteration, CHAIN_LATENCY);
        parts = parts || (phi->vector && phi->type == TYPE_BOOL);
    }
    /* Lanes that leave at times of their own all wait for the last, which a known limit keeps nearer. */
    return iteration *
           (iterations > 0 ? iterations * (parts ? 1.5 : 1) : UNKNOWN_ITERATIONS * (parts ? 2 : 1));
}

double cost_of(const Costs *costs, const Node *node) {
    if (costs->settled && costs->settled[node->id] > 0)
        return costs->settled[node->id];
    if (node_class(node) != CLASS_REGION)
        return node->id >= costs->first_id ? cost_of_node(costs, node) : 0;
    double sum = 0;
    for (const Node *inner = node->region->first; inner; inner = inner->next)
        sum += cost_of(costs, inner);
    if (node->op == OP_IF)
        return (node->id >= costs->first_id) + sum / 2;
    return node->op == OP_LOOP ? cost_of_loop(node, sum) : sum;
}

CostTrial begin_trial(Module *module) {
    const CostTrial trial = {.module = module, .before = *module};
    module->observer.see = NULL;
    return trial;
}

double end_trial(const CostTrial *trial, Builder *builder, int first_id) {
    const Function *function = remove_dead_code(ir_end(builder));
    const Costs costs = {
        .function = function, .lane_dtypes = find_lane_dtypes(function), .first_id = first_id};
    const double cost = cost_of(&costs, function->body);
    trial->module->observer = trial->before.observer;
    trial->module->arrays.count = trial->before.arrays.count;
    trial->module->note = trial->before.note;
    trial->module->has_noted_atomic = trial->before.has_noted_atomic;
    trial->module->has_noted_gather = trial->before.has_noted_gather;
    return cost;
}
