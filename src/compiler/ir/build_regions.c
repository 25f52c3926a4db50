/* Makes blocks, loops and conditions, and the phis at which their paths meet. */
#include "compiler/ir/build_parts.h"

/* Bounds the passes' recursion. Device compilers give up at about this depth too. */
enum { MAX_DEPTH = 200 };

static Node *open_region(Builder *builder, Op op, Node *const *operands, int count) {
    if (++builder->depth > MAX_DEPTH)
        arena_fail(builder->arena, "%s: calls, loops and conditions nest more than %d deep",
                   position_chain(builder->arena, builder->position), MAX_DEPTH);
    Node *node = builder_append(builder, &(Node){op, .count = count, .operands = (Node **)operands});
    node->region = ARENA_NEW(builder->arena, Region, 1);
    node->region->is_open = true;
    node->region->fact_count = builder->facts.count;
    /* An unreachable region is linked nowhere, but must still lead back out. */
    node->parent = builder->region;
    builder->region = node;
    return node;
}

static bool is_linked(const Node *node) {
    return node->previous || node->parent->region->first == node;
}

void ir_leave(Builder *builder) {
    Node *node = builder->region;
    node->region->is_open = false;
    builder_forget(builder, node->region->fact_count);
    builder->region = node->parent;
    builder->depth--;
    builder->reachable = node->op == OP_IF && is_linked(node);
    if (builder->reachable)
        builder_learn(builder, node->operands[0], false);
}

Node *ir_open_block(Builder *builder) {
    return open_region(builder, OP_BLOCK, NULL, 0);
}

void ir_open_if(Builder *builder, Node *condition) {
    open_region(builder, OP_IF, &condition, 1);
    builder_learn(builder, condition, true);
}

static Node *add_phi(Builder *builder, Node *owner, const Node *like) {
    Node *phi = builder_new_node(
        builder, &(Node){OP_PHI, like->type, like->vector, .integer = owner->region->phis.count});
    phi->parent = owner;
    LIST_PUSH(builder->arena, owner->region->phis, phi);
    return phi;
}

Node *ir_open_loop(Builder *builder, Node *const *values, int count) {
    Node *loop = open_region(builder, OP_LOOP, values, count);
    for (int i = 0; i < count; i++)
        add_phi(builder, loop, values[i]);
    return loop;
}

Node *ir_carry(Builder *builder, Node *loop, Node *first) {
    Node **operands = ARENA_NEW(builder->arena, Node *, loop->count + 1);
    for (int i = 0; i < loop->count; i++)
        operands[i] = loop->operands[i];
    operands[loop->count++] = first;
    loop->operands = operands;
    return add_phi(builder, loop, first);
}

void ir_discard_loop(Builder *builder, Node *loop) {
    node_unlink(loop);
    for (Node *outer = loop->parent; outer; outer = outer->parent) {
        NodeList *jumps = &outer->region->jumps;
        while (jumps->count > 0 && jumps->items[jumps->count - 1]->id > loop->id)
            jumps->count--;
    }
    builder->reachable = true;
}

void ir_set_operands(Builder *builder, Node *jump, Node *const *values, int count) {
    jump->operands = builder_copy_nodes(builder, values, count);
    jump->count = count;
}

Node *ir_jump(Builder *builder, Node *target, Node *const *values, int count) {
    if (!builder->reachable)
        return NULL;
    Node *jump = builder_append(
        builder, &(Node){OP_JUMP, .count = count, .operands = (Node **)values, .target = target});
    LIST_PUSH(builder->arena, target->region->jumps, jump);
    builder->reachable = false;
    return jump;
}

void ir_jump_if(Builder *builder, Node *condition, Node *target, Node *const *values, int count) {
    condition = ir_known(builder, condition);
    if (is_integer(condition, 0))
        return;
    if (!is_constant(condition))
        ir_open_if(builder, condition);
    ir_jump(builder, target, values, count);
    if (!is_constant(condition))
        ir_leave(builder);
}

void ir_resume(Builder *builder, Node *jump) {
    builder_forget(builder, jump->target->region->fact_count);
    builder->region = jump->parent;
    builder->before = jump;
    builder->position = jump->position;
    builder->reachable = true;
}

/* Puts a block's nodes in its place. */
static void dissolve(Builder *builder, Node *block) {
    if (!block->parent || !is_linked(block))
        return;
    node_unlink(block);
    for (Node *node = block->region->first, *next; node; node = next) {
        next = node->next;
        node_link(node, builder->region, NULL);
    }
}

/* The `if` of a block that ends by only choosing between two lists of values, or NULL. */
static Node *final_choice(const Node *block) {
    const Region *region = block->region;
    if (region->jumps.count != 2 || region->last != region->jumps.items[1])
        return NULL;
    Node *choice = region->last->previous;
    return choice && choice->op == OP_IF && choice->region->first == region->jumps.items[0] ? choice : NULL;
}

static const char *first_name(const NodeList *jumps, int index) {
    for (int i = 0; i < jumps->count; i++) {
        if (jumps->items[i]->operands[index]->name)
            return jumps->items[i]->operands[index]->name;
    }
    return NULL;
}

/* A value needs no phi if every jump carries the same one, from outside the block. */
static void make_phis(Builder *builder, Node *block, Node **results, int count) {
    const NodeList *jumps = &block->region->jumps;
    for (int i = 0; i < count; i++) {
        Node *value = jumps->items[0]->operands[i];
        bool same = node_class(value) == CLASS_LEAF || value->id < block->id;
        for (int j = 1; j < jumps->count; j++)
            same = same && jumps->items[j]->operands[i] == value;
        results[i] = same ? value : add_phi(builder, block, value);
        if (same)
            continue;
        results[i]->name = first_name(jumps, i);
        for (int j = 0; j < jumps->count; j++)
            jumps->items[j]->operands[results[i]->integer] = jumps->items[j]->operands[i];
    }
    for (int j = 0; j < jumps->count; j++)
        jumps->items[j]->count = block->region->phis.count;
}

/* What was added on a jump's path may always fail. */
static void drop_unreachable(NodeList *jumps) {
    int kept = 0;
    for (int i = 0; i < jumps->count; i++) {
        Node *jump = jumps->items[i];
        if (jump->previous && jump->previous->op == OP_UNREACHABLE)
            node_unlink(jump);
        else
            jumps->items[kept++] = jump;
    }
    jumps->count = kept;
}

bool ir_settle_block(Builder *builder, Node *block, Node **results, int count) {
    NodeList *jumps = &block->region->jumps;
    drop_unreachable(jumps);
    builder_forget(builder, block->region->fact_count);
    builder->region = block->parent;
    builder->before = NULL;
    builder->reachable = jumps->count > 0;
    Node *choice = final_choice(block);
    if (jumps->count == 0) {
        dissolve(builder, block);
    } else if (choice || (jumps->count == 1 && jumps->items[0] == block->region->last)) {
        Node *last = block->region->last;
        node_unlink(last);
        if (choice)
            node_unlink(choice);
        dissolve(builder, block);
        for (int i = 0; i < count; i++) {
            results[i] = last->operands[i];
            if (choice) {
                Node *condition =
                    results[i]->vector ? ir_splat(builder, choice->operands[0]) : choice->operands[0];
                results[i] = ir_select(builder, condition, jumps->items[0]->operands[i], results[i]);
            }
        }
    } else {
        make_phis(builder, block, results, count);
    }
    return builder->reachable;
}

bool ir_close_block(Builder *builder, Node *block, Node **results, int count) {
    ir_leave(builder);
    return ir_settle_block(builder, block, results, count);
}

Builder ir_begin(Module *module, Plan *plan) {
    Builder builder = {module->arena, ARENA_NEW(module->arena, Function, 1), .position = {"?", 0},
                       .bucket_count = 128};
    builder.buckets = ARENA_NEW(builder.arena, Node *, builder.bucket_count);
    builder.function->module = module;
    builder.function->plan = plan;
    builder.function->body = ir_open_block(&builder);
    builder.reachable = true;
    return builder;
}

Function *ir_end(Builder *builder) {
    ir_jump(builder, builder->function->body, NULL, 0);
    ir_leave(builder);
    return builder->function;
}
