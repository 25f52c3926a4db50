#include "compiler/ir/clone.h"

Cloner cloner_new(Builder *builder, const Function *original) {
    return (Cloner){builder, .copies = ARENA_NEW(builder->arena, Node *, original->node_count)};
}

void cloner_restart(Cloner *cloner, Builder *builder) {
    while (cloner->copied.count > 0)
        cloner->copies[cloner->copied.items[--cloner->copied.count]] = NULL;
    cloner->builder = builder;
    cloner->may_restart = true;
}

void clone_name(Node *copy, const Node *original) {
    if (copy && !copy->name && node_class(copy) != CLASS_LEAF)
        copy->name = original->name;
}

static void record(Cloner *cloner, const Node *original, Node *copy) {
    cloner->copies[original->id] = copy;
    if (cloner->may_restart)
        LIST_PUSH(cloner->builder->arena, cloner->copied, original->id);
    clone_name(copy, original);
}

static void clone_value(Cloner *cloner, const Node *node) {
    record(cloner, node, cloner->rewrite ? cloner->rewrite(cloner, node) : clone_plain(cloner, node));
}

Node *clone_of(Cloner *cloner, const Node *node) {
    if (!cloner->copies[node->id])
        clone_value(cloner, node);
    return cloner->copies[node->id];
}

Node *clone_with(Builder *builder, Node model, Node **operands) {
    model.operands = operands;
    return ir_make(builder, model);
}

Node *clone_replacing(Cloner *cloner, const Node *node, int index, Node *operand) {
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < node->count; i++)
        operands[i] = i == index ? operand : clone_of(cloner, node->operands[i]);
    return clone_with(cloner->builder, *node, operands);
}

Node *clone_plain(Cloner *cloner, const Node *node) {
    return clone_replacing(cloner, node, -1, NULL);
}

Node *clone_without_bounds(Cloner *cloner, const Node *node) {
    return node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : clone_plain(cloner, node);
}

Node *clone_hoisted(Cloner *cloner, const Node *node) {
    Node model = *node;
    model.exact = false;
    return clone_without_bounds(cloner, &model);
}

/* Whether a loop's phi keeps its first value. */
static bool is_invariant(const Node *phi) {
    return phi->parent->op == OP_LOOP && (phi_input_count(phi) == 1 || phi_input(phi, 1) == phi);
}

/* The copies of what a loop's entry or a jump carries to the phis of `owner`. */
static NodeList carried_values(Cloner *cloner, const Node *carrier, const Node *owner) {
    NodeList values = {0};
    for (int i = 0; i < carrier->count; i++) {
        const Node *phi = owner->region->phis.items[i];
        if (is_invariant(phi))
            continue;
        Node *value = cloner->carry ? cloner->carry(cloner, carrier->operands[i], phi)
                                    : clone_of(cloner, carrier->operands[i]);
        LIST_PUSH(cloner->builder->arena, values, value);
    }
    return values;
}

void clone_from(Cloner *cloner, const Node *node) {
    for (; node && cloner->builder->reachable; node = node->next) {
        if (cloner->rewrite_rest && cloner->rewrite_rest(cloner, node))
            return;
        clone_node(cloner, node);
    }
}

static void clone_contents(Cloner *cloner, const Node *owner) {
    clone_from(cloner, owner->region->first);
}

static void clone_block(Cloner *cloner, const Node *block) {
    const NodeList *phis = &block->region->phis;
    Node **results = ARENA_NEW(cloner->builder->arena, Node *, phis->count);
    Node *copy = cloner->copies[block->id] = ir_open_block(cloner->builder);
    clone_contents(cloner, block);
    if (!ir_close_block(cloner->builder, copy, results, phis->count))
        return;
    for (int i = 0; i < phis->count; i++)
        record(cloner, phis->items[i], results[i]);
}

static void clone_loop(Cloner *cloner, const Node *loop) {
    NodeList values = carried_values(cloner, loop, loop);
    Node *copy = cloner->copies[loop->id] = ir_open_loop(cloner->builder, values.items, values.count);
    copy->region->expected_iterations = loop->region->expected_iterations;
    for (int i = 0, kept = 0; i < loop->count; i++) {
        const Node *phi = loop->region->phis.items[i];
        record(cloner, phi,
               is_invariant(phi) ? clone_of(cloner, loop->operands[i]) : copy->region->phis.items[kept++]);
    }
    clone_contents(cloner, loop);
    ir_leave(cloner->builder);
}

static void clone_if(Cloner *cloner, const Node *node) {
    Node *condition = ir_known(cloner->builder, clone_of(cloner, node->operands[0]));
    if (is_integer(condition, 0))
        return;
    if (!is_constant(condition))
        ir_open_if(cloner->builder, condition);
    clone_contents(cloner, node);
    if (!is_constant(condition))
        ir_leave(cloner->builder);
}

void clone_node(Cloner *cloner, const Node *node) {
    cloner->builder->position = node->position;
    switch (node->op) {
    case OP_BLOCK: clone_block(cloner, node); break;
    case OP_LOOP: clone_loop(cloner, node); break;
    case OP_IF: clone_if(cloner, node); break;
    case OP_JUMP: {
        NodeList values = carried_values(cloner, node, node->target);
        ir_jump(cloner->builder, cloner->copies[node->target->id], values.items, values.count);
        break;
    }
    default: clone_value(cloner, node);
    }
}

Function *clone_function(const Function *original, Cloner settings) {
    Builder builder = ir_begin(original->module, original->plan);
    settings.builder = &builder;
    settings.copies = ARENA_NEW(builder.arena, Node *, original->node_count);
    settings.copies[original->body->id] = builder.function->body;
    clone_contents(&settings, original->body);
    return ir_end(&builder);
}
