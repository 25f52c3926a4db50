#include "compiler/race/flatten.h"

#include "compiler/analysis/divergence.h"
#include "compiler/ir/evaluate.h"

#include <math.h>

/* What lies deeper in an expression is not followed. */
enum { MAX_DEPTH = 24 };

static bool is_fraction(const Flattener *flattener, const Node *node) {
    if (!type_is_float(node->type))
        return false;
    if (node->op == OP_PARAMETER)
        return !flattener->function->module->inputs.items[node->integer].input.is_whole;
    return is_constant(node) ? node->number != floor(node->number) : flattener->is_fraction[node->id];
}

static bool gives_fraction(const Flattener *flattener, const Node *node) {
    switch (node->op) {
    case OP_FLOOR:
    case OP_CEIL: return false;
    case OP_PHI:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_SELECT:
    case OP_CONVERT:
        for (int i = 0; i < (node->op == OP_PHI ? phi_input_count(node) : node->count); i++) {
            if (is_fraction(flattener, node->op == OP_PHI ? phi_input(node, i) : node->operands[i]))
                return true;
        }
        return false;
    default: return true;
    }
}

/* Every float starts out whole. A loop is walked again until none of its variables stops being so. */
static void find_fractions(Flattener *flattener, const Node *owner) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (node_class(node) != CLASS_REGION) {
            flattener->is_fraction[node->id] = gives_fraction(flattener, node);
            continue;
        }
        for (bool repeats = true; repeats;) {
            find_fractions(flattener, node);
            repeats = false;
            for (int i = 0; i < node->region->phis.count; i++) {
                const Node *phi = node->region->phis.items[i];
                const bool is_new = !flattener->is_fraction[phi->id] && gives_fraction(flattener, phi);
                flattener->is_fraction[phi->id] |= is_new;
                repeats = repeats || (is_new && node->op == OP_LOOP);
            }
        }
    }
}

static bool is_common(const Flattener *flattener, const Node *node) {
    return is_constant(node) || node->op == OP_PARAMETER || node->op == OP_GRID_SIZE ||
           node->op == OP_BLOCK_SIZE || flattener->is_common[node->id];
}

Flattener flattener_new(const Function *function, RaceModel *model, const bool *is_written) {
    Arena *arena = function->module->arena;
    const int count = function->node_count;
    Flattener flattener = {.function = function,
                           .model = model,
                           .varies = model->is_cooperative ? find_divergence(function).varies : NULL,
                           .places = ARENA_NEW(arena, int, count),
                           .is_fraction = ARENA_NEW(arena, bool, count),
                           .is_common = ARENA_NEW(arena, bool, count)};
    find_fractions(&flattener, function->body);
    FOR_EACH_NODE (node, function) {
        bool is_same = node_class(node) == CLASS_PURE || (node->op == OP_LOAD && !is_written[node->array]);
        for (int i = 0; i < node->count; i++)
            is_same = is_same && is_common(&flattener, node->operands[i]);
        flattener.is_common[node->id] = is_same;
    }
    return flattener;
}

static int add_node(Flattener *flattener, ModelNode node) {
    LIST_PUSH(flattener->function->module->arena, flattener->model->nodes, node);
    return flattener->model->nodes.count - 1;
}

int flat_condition(Flattener *flattener, Op op, int a, int b) {
    const int count = op == OP_PHI ? 0 : op_table[op].count;
    return add_node(flattener, (ModelNode){{op, TYPE_BOOL, count, {a, b}}, .uniform_depth = -1});
}

static int uniform_depth_of(const Flattener *flattener, const Node *node) {
    if (!flattener->varies || flattener->varies[node->id])
        return -1;
    int depth = 0;
    for (const Node *region = node->parent; region; region = region->parent)
        depth += region->op == OP_LOOP;
    return depth;
}

static bool has_one_exit(const Node *loop) {
    int exits = 0;
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node))
        exits += node->op == OP_JUMP && node->target->id < loop->id;
    return exits == 1;
}

static int flatten_within(Flattener *flattener, const Node *node, int depth);

static void describe_counter(Flattener *flattener, const Node *phi, int place, int depth) {
    if (phi->op != OP_PHI || phi->parent->op != OP_LOOP || phi_input_count(phi) < 2 || phi->type == TYPE_F32)
        return;
    const Node *next = phi_input(phi, 1);
    const bool is_bounded = next->op == OP_BOUNDED;
    while (next->op == OP_BOUNDED || (next->op == OP_CONVERT && type_is_integer(next->operands[0]->type)))
        next = next->operands[0];
    const Node *counter = next->op == OP_ADD ? next->operands[0] : NULL;
    while (counter && counter->op == OP_CONVERT && type_is_integer(counter->operands[0]->type))
        counter = counter->operands[0];
    if (counter != phi || !is_common(flattener, next->operands[1]))
        return;
    const int first = flatten_within(flattener, phi_input(phi, 0), depth);
    const int step = flatten_within(flattener, next->operands[1], depth);
    ModelNode *node = &flattener->model->nodes.items[place];
    node->flat = (FlatNode){OP_PHI, phi->type, 2, {first, step}};
    node->is_counted = is_bounded && has_one_exit(phi->parent);
}

static int flatten_within(Flattener *flattener, const Node *node, int depth) {
    if (flattener->places[node->id] > 0)
        return flattener->places[node->id] - 1;
    const Module *module = flattener->function->module;
    ModelNode copy = {{OP_PHI, node->type},
                      .is_whole = node->type != TYPE_BOOL && !is_fraction(flattener, node),
                      .is_common = is_common(flattener, node),
                      .uniform_depth = uniform_depth_of(flattener, node)};
    if (node->op == OP_PARAMETER && node->is_invariant) {
        copy.flat = (FlatNode){OP_PARAMETER, node->type, .integer = flattener->model->parameters.count};
        const bool is_size = module->inputs.items[node->integer].input.kind == INPUT_SIZE;
        LIST_PUSH(module->arena, flattener->model->parameters,
                  (ModelParameter){.input = (int)node->integer, .type = node->type, .is_size = is_size});
    } else if (node_class(node) == CLASS_LEAF && node->op != OP_PARAMETER) {
        copy.flat = (FlatNode){node->op, node->type, .integer = node->integer};
    } else if (depth > 0 && node_class(node) == CLASS_PURE && can_evaluate(node) &&
               (node->is_invariant || node->operands[0]->type != TYPE_F32)) {
        copy.flat = (FlatNode){node->op, node->type, node->count,
                               .function = node->op == OP_MATH ? host_function(node->symbol) : NULL};
        for (int i = 0; i < node->count; i++)
            copy.flat.operands[i] = flatten_within(flattener, node->operands[i], depth - 1);
    }
    const int place = add_node(flattener, copy);
    flattener->places[node->id] = place + 1;
    if (depth > 0)
        describe_counter(flattener, node, place, depth - 1);
    return place;
}

int flatten(Flattener *flattener, const Node *node) {
    return flatten_within(flattener, node, MAX_DEPTH);
}
