#include "ir/build.h"

#include <string.h>

/* Bounds on the passes' recursion and running time. Device compilers give up at about this depth too. */
enum { MAX_DEPTH = 200, MAX_NODES = 1000000 };

static Node **copy_nodes(Builder *builder, Node *const *nodes, int count) {
    return arena_copy(builder->arena, nodes, (size_t)count * sizeof(Node *));
}

static Node *new_node(Builder *builder, const Node *model) {
    if (builder->function->node_count == MAX_NODES)
        arena_fail(builder->arena,
                   "%s:%d: the function is too large: with its calls inlined it has over %d operations",
                   builder->position.file, builder->position.line, MAX_NODES);
    Node *node = ARENA_NEW(builder->arena, Node, 1);
    *node = (Node){model->op,
                   model->type,
                   model->vector,
                   model->exact,
                   .id = builder->function->node_count++,
                   .count = model->count,
                   .integer = model->integer,
                   .position = builder->position};
    node->operands = copy_nodes(builder, model->operands, model->count);
    return node;
}

static void link_node(Node *node, Node *parent, Node *before) {
    Region *region = parent->region;
    node->parent = parent;
    node->next = before;
    node->previous = before ? before->previous : region->last;
    *(node->previous ? &node->previous->next : &region->first) = node;
    *(before ? &before->previous : &region->last) = node;
}

static Node *append(Builder *builder, const Node *model) {
    Node *node = new_node(builder, model);
    if (builder->reachable)
        link_node(node, builder->region, builder->before);
    return node;
}

/* Sharing */

static Node **bucket_of(const Builder *builder, const Node *node) {
    uint64_t hash = (uint64_t)node->integer * 31 + (uint64_t)node->op * TYPE_COUNT + node->type;
    for (int i = 0; i < node->count; i++)
        hash = hash * 1000003 + (uint64_t)node->operands[i]->id;
    return &builder->buckets[hash_mix(hash) & (uint64_t)(builder->bucket_count - 1)];
}

static void add_to_bucket(Builder *builder, Node *node) {
    Node **bucket = bucket_of(builder, node);
    node->same_hash = *bucket;
    *bucket = node;
}

static void share(Builder *builder, Node *node) {
    if (builder->shared_count++ == builder->bucket_count) {
        Node **old = builder->buckets;
        int old_count = builder->bucket_count;
        builder->bucket_count *= 4;
        builder->buckets = ARENA_NEW(builder->arena, Node *, builder->bucket_count);
        for (int i = 0; i < old_count; i++) {
            for (Node *moved = old[i], *next; moved; moved = next) {
                next = moved->same_hash;
                add_to_bucket(builder, moved);
            }
        }
    }
    add_to_bucket(builder, node);
}

static Node *find_shared(const Builder *builder, const Node *model) {
    Node **link = bucket_of(builder, model);
    while (*link) {
        Node *node = *link;
        if (node->parent && !node->parent->region->is_open) {
            *link = node->same_hash;
            continue;
        }
        if (node->op == model->op && node->type == model->type && node->vector == model->vector &&
            node->exact == model->exact && node->integer == model->integer && node->count == model->count &&
            (node->count == 0 ||
             memcmp(node->operands, model->operands, (size_t)node->count * sizeof(Node *)) == 0))
            return node;
        link = &node->same_hash;
    }
    return NULL;
}

/* Facts */

static void learn(Builder *builder, Node *condition, bool holds) {
    if (is_constant(condition) || condition->truth != 0)
        return;
    condition->truth = holds ? 1 : -1;
    LIST_PUSH(builder->arena, builder->facts, condition);
    if (condition->op == OP_NOT) {
        learn(builder, condition->operands[0], !holds);
    } else if (condition->op == (holds ? OP_AND : OP_OR)) {
        learn(builder, condition->operands[0], holds);
        learn(builder, condition->operands[1], holds);
    }
}

static void forget(Builder *builder, int fact_count) {
    while (builder->facts.count > fact_count)
        builder->facts.items[--builder->facts.count]->truth = 0;
}

Node *ir_known(Builder *builder, Node *node) {
    if (node->truth != 0)
        return ir_boolean(builder, node->truth > 0);
    if (node->op == OP_NOT && node->operands[0]->truth != 0)
        return ir_boolean(builder, node->operands[0]->truth < 0);
    return node;
}

/* Values */

static Node *make_shared(Builder *builder, const Node *model) {
    Node *node = find_shared(builder, model);
    if (node)
        return ir_known(builder, node);
    bool is_leaf = node_class(model) == CLASS_LEAF;
    node = is_leaf ? new_node(builder, model) : append(builder, model);
    if (is_leaf || builder->reachable)
        share(builder, node);
    return node;
}

static Node *make_check(Builder *builder, const Node *model) {
    Node *condition = model->operands[0];
    if (is_integer(condition, 1))
        return NULL;
    Node *node = append(builder, model);
    if (is_constant(condition))
        ir_make(builder, (Node){.op = OP_UNREACHABLE});
    else
        learn(builder, condition, true);
    return node;
}

Node *ir_make(Builder *builder, Node model) {
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < model.count; i++)
        operands[i] = ir_known(builder, model.operands[i]);
    model.operands = operands;
    if (node_class(&model) == CLASS_LEAF)
        return make_shared(builder, &model);
    if (node_class(&model) == CLASS_PURE) {
        Node *folded = ir_fold(builder, &model);
        return folded ? folded : make_shared(builder, &model);
    }
    if (model.op == OP_CHECK || model.op == OP_ASSUME)
        return make_check(builder, &model);
    if (model.op == OP_LOAD)
        return make_shared(
            builder, is_integer(operands[0], 0) ? &(Node){OP_CONSTANT, model.type, model.vector} : &model);
    Node *node = append(builder, &model);
    if (model.op == OP_UNREACHABLE)
        builder->reachable = false;
    return node;
}

Node *ir_leaf(Builder *builder, Op op, Type type, int64_t index) {
    return make_shared(builder, &(Node){op, type, .integer = index});
}

Node *ir_float(Builder *builder, Type type, double value) {
    return make_shared(builder,
                       &(Node){OP_CONSTANT, type, .number = type == TYPE_F32 ? (float)value : value});
}

Node *ir_integer(Builder *builder, Type type, int64_t value) {
    if (type_is_float(type))
        return ir_float(builder, type, type == TYPE_F32 ? (double)(float)value : (double)value);
    return ir_leaf(builder, OP_CONSTANT, type,
                   type == TYPE_I32    ? (int32_t)value
                   : type == TYPE_BOOL ? value & 1
                                       : value);
}

Node *ir_boolean(Builder *builder, bool value) {
    return ir_leaf(builder, OP_CONSTANT, TYPE_BOOL, value);
}

Node *ir_cast(Builder *builder, Op op, Type type, Node *a) {
    return ir_make(builder, (Node){op, type, a->vector, .count = 1, .operands = &a});
}

Node *ir_unary(Builder *builder, Op op, Node *a) {
    return ir_cast(builder, op, a->type, a);
}

Node *ir_binary(Builder *builder, Op op, Node *a, Node *b) {
    Type type = op_table[op].rule == RULE_COMPARE ? TYPE_BOOL : a->type;
    return ir_make(builder, (Node){op, type, a->vector, .count = 2, .operands = (Node *[]){a, b}});
}

Node *ir_exact(Builder *builder, Op op, Node *a, Node *b) {
    return ir_make(builder, (Node){op, a->type, a->vector, true, .count = 2, .operands = (Node *[]){a, b}});
}

Node *ir_select(Builder *builder, Node *condition, Node *a, Node *b) {
    return ir_make(
        builder, (Node){OP_SELECT, a->type, a->vector, .count = 3, .operands = (Node *[]){condition, a, b}});
}

Node *ir_convert(Builder *builder, Type type, Node *a) {
    if (a->type == type)
        return a;
    return ir_cast(builder, type_is_float(a->type) && !type_is_float(type) ? OP_TRUNCATE : OP_CONVERT, type,
                   a);
}

Node *ir_splat(Builder *builder, Node *a) {
    a = ir_known(builder, a);
    if (a->vector)
        return a;
    if (is_constant(a))
        return ir_make(builder, (Node){OP_CONSTANT, a->type, true, .integer = a->integer});
    return ir_make(builder, (Node){OP_SPLAT, a->type, true, .count = 1, .operands = &a});
}

Node *ir_not(Builder *builder, Node *a) {
    return ir_unary(builder, OP_NOT, a);
}

Node *ir_and(Builder *builder, Node *a, Node *b) {
    return ir_binary(builder, OP_AND, a, b);
}

Node *ir_or(Builder *builder, Node *a, Node *b) {
    return ir_binary(builder, OP_OR, a, b);
}

/* Regions */

static Node *open_region(Builder *builder, Op op, Node *const *operands, int count) {
    if (++builder->depth > MAX_DEPTH)
        arena_fail(builder->arena, "%s:%d: calls, loops and conditions nest more than %d deep",
                   builder->position.file, builder->position.line, MAX_DEPTH);
    Node *node = append(builder, &(Node){op, .count = count, .operands = (Node **)operands});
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
    forget(builder, node->region->fact_count);
    builder->region = node->parent;
    builder->depth--;
    builder->reachable = node->op == OP_IF && is_linked(node);
    if (builder->reachable)
        learn(builder, node->operands[0], false);
}

Node *ir_open_block(Builder *builder) {
    return open_region(builder, OP_BLOCK, NULL, 0);
}

void ir_open_if(Builder *builder, Node *condition) {
    open_region(builder, OP_IF, &condition, 1);
    learn(builder, condition, true);
}

static Node *add_phi(Builder *builder, Node *owner, const Node *like) {
    Node *phi =
        new_node(builder, &(Node){OP_PHI, like->type, like->vector, .integer = owner->region->phis.count});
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
    jump->operands = copy_nodes(builder, values, count);
    jump->count = count;
}

Node *ir_jump(Builder *builder, Node *target, Node *const *values, int count) {
    if (!builder->reachable)
        return NULL;
    Node *jump =
        append(builder, &(Node){OP_JUMP, .count = count, .operands = (Node **)values, .target = target});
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
    forget(builder, jump->target->region->fact_count);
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
        link_node(node, builder->region, NULL);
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
    forget(builder, block->region->fact_count);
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

Builder ir_begin(Module *module) {
    Builder builder = {module->arena, ARENA_NEW(module->arena, Function, 1), .position = {"?", 0},
                       .bucket_count = 128};
    builder.buckets = ARENA_NEW(builder.arena, Node *, builder.bucket_count);
    builder.function->module = module;
    builder.function->body = ir_open_block(&builder);
    builder.reachable = true;
    return builder;
}

Function *ir_end(Builder *builder) {
    ir_jump(builder, builder->function->body, NULL, 0);
    ir_leave(builder);
    return builder->function;
}
