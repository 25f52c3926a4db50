/* Turns one element's code into code for a vector of neighbours, with a mask of the lanes that are active.
 *
 * Uniform and consecutive values stay scalars, and uniform branches stay branches. Where lanes diverge, both
 * ways run, one after the other: a lane that jumps leaves its values in the target's variables and goes
 * inactive, and rejoins at the end of that block. Pure operations run regardless of the mask. Nothing else
 * runs for an inactive lane, nor at all once the mask is empty. */
#include "compiler/schedule/cpu/lanes.h"
#include "compiler/ir/updates/updates.h"

/* Skipping fewer nodes than this saves less than the test costs. */
enum { WORTH_SKIPPING = 16 };

static Node *shaped_like(Lanes *lanes, const Node *node, const Node *user) {
    return lane_shape(lanes, user) == SHAPE_VARYING ? vector_of(lanes, node) : copy_of(lanes, node);
}

static void skip_if_empty(Lanes *lanes) {
    if (lanes->may_be_empty)
        ir_jump_if(lanes->builder, ir_not(lanes->builder, any_of(lanes->builder, lanes->mask)), lanes->resume,
                   NULL, 0);
    lanes->may_be_empty = false;
}

/* Values and effects */

static Node *call_helper(Builder *builder, const char *name, Node *a, Node *b) {
    return ir_make(builder, (Node){OP_MATH, a->type, a->vector, .count = b ? 2 : 1,
                                   .operands = (Node *[]){a, b}, .symbol = name});
}

static Node *add_pure(Lanes *lanes, const Node *node) {
    if (node->op == OP_BOUNDED)
        return shaped_like(lanes, node->operands[0], node);
    Node *operands[3] = {0};
    Node model = *node;
    for (int i = 0; i < node->count; i++)
        operands[i] = shaped_like(lanes, node->operands[i], node);
    model.vector = lane_shape(lanes, node) == SHAPE_VARYING;
    model.operands = operands;
    return ir_make(lanes->builder, model);
}

static Node *extract(Builder *builder, Node *vector, Node *lane) {
    return ir_make(builder,
                   (Node){OP_EXTRACT, vector->type, .count = 2, .operands = (Node *[]){vector, lane}});
}

static Node *value_in_lane(Lanes *lanes, const Node *node, Node *lane) {
    Builder *builder = lanes->builder;
    Node *copy = copy_of(lanes, node);
    if (lane_shape(lanes, node) == SHAPE_CONSECUTIVE)
        return ir_exact(builder, OP_ADD, copy, ir_convert(builder, copy->type, lane));
    return copy->vector ? extract(builder, copy, lane) : copy;
}

/* For atomics and hand-written functions, which have no vector form. The code around them keeps its own. */
static Node *add_lane_by_lane(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    if (node->op == OP_ATOMIC && node->atomic != ATOMIC_RECORD)
        note_slow_access(lanes, node, "it updates cells atomically, one by one");
    const int has_result = node->type != TYPE_VOID;
    Node *carried[2] = {ir_integer(builder, TYPE_I32, 0)};
    if (has_result)
        carried[1] = ir_splat(builder, ir_integer(builder, node->type, 0));
    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, carried, 1 + has_result);
    Node *lane = loop->region->phis.items[0];
    lane->name = "lane";
    loop->region->expected_iterations = (float)builder->function->plan->lanes;
    Node *is_active = extract(builder, lanes->mask, lane);
    Node *operands[MAX_NODE_OPERANDS] = {
        ir_and(builder, is_active, value_in_lane(lanes, node->operands[0], lane))};
    for (int i = 1; i < node->count; i++)
        operands[i] = value_in_lane(lanes, node->operands[i], lane);
    Node *result = clone_with(builder, *node, operands);
    if (has_result) {
        Node *is_this =
            ir_binary(builder, OP_EQUAL, lane_numbers(builder, TYPE_I32), ir_splat(builder, lane));
        carried[1] = ir_select(builder, is_this, ir_splat(builder, result), loop->region->phis.items[1]);
    }
    carried[0] = ir_exact(builder, OP_ADD, lane, ir_integer(builder, TYPE_I32, 1));
    ir_jump_if(builder,
               ir_binary(builder, OP_EQUAL, carried[0],
                         ir_integer(builder, TYPE_I32, builder->function->plan->lanes)),
               done, carried + 1, has_result);
    ir_jump(builder, loop, carried, 1 + has_result);
    ir_leave(builder);
    ir_close_block(builder, done, carried + 1, has_result);
    lanes->has_stored = true;
    return carried[1];
}

/* Picking a lane's values takes much code, so that is only done where the elements cannot be run again. The
 * first lane that fails then reports, and ends the work item: its results are spoiled in any case. */
static void add_check(Lanes *lanes, const Node *check) {
    Builder *builder = lanes->builder;
    Node *failing = lanes->mask;
    Node *fails = ir_not(builder, copy_of(lanes, check->operands[0]));
    if (fails->vector && !lanes->has_stored) {
        lanes->failed = lanes->failed ? ir_or(builder, lanes->failed, fails) : fails;
        return;
    }
    if (fails->vector) {
        failing = ir_and(builder, failing, fails);
        fails = any_of(builder, failing);
    }
    if (!lanes->has_stored) {
        ir_jump_if(builder, fails, lanes->retry, &lanes->column, 1);
        return;
    }
    fails = ir_known(builder, fails);
    if (is_integer(fails, 0))
        return;
    if (!is_constant(fails))
        ir_open_if(builder, fails);
    Node *lane = ir_make(builder, (Node){OP_FIRST_LANE, TYPE_I32, .count = 1, .operands = &failing});
    Node *operands[2 + MESSAGE_VALUES] = {ir_boolean(builder, false)};
    for (int i = 1; i < check->count; i++)
        operands[i] = value_in_lane(lanes, check->operands[i], lane);
    ir_make(builder,
            (Node){OP_CHECK, .count = check->count, .operands = operands, .message = check->message});
    if (!is_constant(fails))
        ir_leave(builder);
}

/* Checks that follow each other share one test, which comes before the next thing that relies on them. */
static void retry_if_failed(Lanes *lanes) {
    Builder *builder = lanes->builder;
    if (lanes->failed)
        ir_jump_if(builder, any_of(builder, ir_and(builder, lanes->mask, lanes->failed)), lanes->retry,
                   &lanes->column, 1);
    lanes->failed = NULL;
}

/* Lookups */

static Node *lane_bits(Builder *builder, Node *mask) {
    if (is_constant(mask))
        return ir_integer(builder, TYPE_I32, mask->integer * ((1 << builder->function->plan->lanes) - 1));
    return ir_make(builder, (Node){OP_LANE_BITS, TYPE_I32, .count = 1, .operands = &mask});
}

/* A bit for each active lane that does not follow an active one with the same keys. */
static Node *starts_of_runs(Lanes *lanes, const Lookup *lookup) {
    Builder *builder = lanes->builder;
    Node *repeats = all_lanes(builder);
    for (int i = 0; i < lookup->key_count; i++) {
        Node *key = vector_of(lanes, lookup->keys[i]);
        repeats = ir_and(builder, repeats,
                         ir_binary(builder, OP_EQUAL, key, call_helper(builder, "lane_before", key, NULL)));
    }
    Node *active = lane_bits(builder, lanes->mask);
    Node *follows = ir_exact(builder, OP_ADD, active, active);
    return ir_and(builder, active, ir_not(builder, ir_and(builder, follows, lane_bits(builder, repeats))));
}

static Node *scalar_of(Lanes *lanes, const Lookup *lookup, const Node *node, Node *lane) {
    if (lane_shape(lanes, node) == SHAPE_UNIFORM && !follows_loads(&lanes->finder, lookup, node))
        return copy_of(lanes, node);
    if (lanes->scalar_lanes[node->id] == lane)
        return lanes->scalars[node->id];
    for (int i = 0; i < lookup->key_count; i++) {
        if (node == lookup->keys[i])
            return extract(lanes->builder, vector_of(lanes, node), lane);
    }
    if (node->op == OP_BOUNDED)
        return scalar_of(lanes, lookup, node->operands[0], lane);
    Node *operands[3];
    for (int i = 0; i < node->count; i++)
        operands[i] = scalar_of(lanes, lookup, node->operands[i], lane);
    lanes->scalar_lanes[node->id] = lane;
    return lanes->scalars[node->id] = clone_with(lanes->builder, *node, operands);
}

static void add_pure_part(Lanes *lanes, const Lookup *lookup, bool is_after_loads) {
    for (const Node *node = lookup->first; node != lookup->last; node = node->next) {
        if (node_class(node) != CLASS_PURE || follows_loads(&lanes->finder, lookup, node) != is_after_loads)
            continue;
        lanes->builder->position = node->position;
        lanes->copies[node->id] = add_pure(lanes, node);
        clone_name(lanes->copies[node->id], node);
    }
}

/* Each iteration gives its loads to all lanes from its own on, and later ones write over theirs. */
static void add_lookup(Lanes *lanes, const Lookup *lookup) {
    Builder *builder = lanes->builder;
    REMARK(builder->function->module, "lookup at line %d", lookup->first->position.line);
    add_pure_part(lanes, lookup, false);
    NodeList values = {0};
    LIST_PUSH(builder->arena, values, starts_of_runs(lanes, lookup));
    for (const Node *node = lookup->first; node != lookup->last->next; node = node->next) {
        if (node->op != OP_LOAD)
            continue;
        Node *zero = ir_integer(builder, node->type, 0);
        LIST_PUSH(builder->arena, values,
                  lane_shape(lanes, node) == SHAPE_UNIFORM ? zero : ir_splat(builder, zero));
    }
    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, values.items, values.count);
    Node *const *phis = loop->region->phis.items;
    phis[0]->name = "starts";
    loop->region->is_brief = true;
    /* Neighbours often round to one cell of a grid, but seldom read the same key from an array. */
    const Node *key = without_conversions(lookup->keys[0]);
    const bool is_read =
        (key->op == OP_ADD || key->op == OP_SUBTRACT ? without_conversions(key->operands[0]) : key)->op ==
        OP_LOAD;
    loop->region->expected_iterations = (float)builder->function->plan->lanes * (is_read ? 1 : 0.25F);
    Node *lane = call_helper(builder, "lowest_bit", phis[0], NULL);
    lane->name = "lane";
    Node *is_reached =
        ir_binary(builder, OP_LESS_EQUAL, ir_splat(builder, lane), lane_numbers(builder, TYPE_I32));
    int count = 1;
    for (const Node *node = lookup->first; node != lookup->last->next; node = node->next) {
        builder->position = node->position;
        if (node->op == OP_CHECK) {
            ir_jump_if(builder, ir_not(builder, scalar_of(lanes, lookup, node->operands[0], lane)),
                       lanes->retry, &lanes->column, 1);
        } else if (node->op == OP_LOAD) {
            Node *value = scalar_of(lanes, lookup, node, lane);
            values.items[count] = phis[count]->vector
                                      ? ir_select(builder, is_reached, ir_splat(builder, value), phis[count])
                                      : value;
            count++;
        }
    }
    values.items[0] =
        ir_and(builder, phis[0], ir_exact(builder, OP_SUBTRACT, phis[0], ir_integer(builder, TYPE_I32, 1)));
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, values.items[0], ir_integer(builder, TYPE_I32, 0)), done,
               values.items + 1, count - 1);
    ir_jump(builder, loop, values.items, count);
    ir_leave(builder);
    if (!ir_close_block(builder, done, values.items + 1, count - 1))
        return;
    count = 1;
    for (const Node *node = lookup->first; node != lookup->last->next; node = node->next) {
        if (node->op == OP_LOAD)
            clone_name(lanes->copies[node->id] = values.items[count++], node);
    }
    add_pure_part(lanes, lookup, true);
}

/* Control */

static void add_contents(Lanes *lanes, const Node *owner);

/* What goes to the phis of a region where lanes do not reconverge; then the mask, if lanes may have left
 * it. */
static NodeList carried_values(Lanes *lanes, const Node *carrier, const Node *owner) {
    NodeList values = {0};
    for (int i = 0; i < carrier->count; i++)
        LIST_PUSH(lanes->builder->arena, values,
                  shaped_like(lanes, carrier->operands[i], owner->region->phis.items[i]));
    if (lanes->uniformity.has_divergent_exit[owner->id])
        LIST_PUSH(lanes->builder->arena, values, lanes->mask);
    return values;
}

static void take_values(Lanes *lanes, const Node *owner, Node *const *values) {
    const NodeList *phis = &owner->region->phis;
    for (int i = 0; i < phis->count; i++) {
        lanes->copies[phis->items[i]->id] = values[i];
        clone_name(values[i], phis->items[i]);
    }
    if (lanes->uniformity.has_divergent_exit[owner->id])
        lanes->mask = values[phis->count];
}

static void merge(Builder *builder, Node *variable, Node *mask, Node *value) {
    ir_make(builder, (Node){OP_MERGE, .count = 3, .operands = (Node *[]){variable, mask, value}});
}

/* The first jump to a block, if it runs only once, finds no waiting values to keep. */
static bool is_first_arrival(const Node *jump) {
    for (const Node *region = jump->parent; region != jump->target; region = region->parent) {
        if (region->op == OP_LOOP)
            return false;
    }
    return jump == jump->target->region->jumps.items[0];
}

static void add_jump(Lanes *lanes, const Node *jump) {
    Builder *builder = lanes->builder;
    const Node *target = jump->target;
    if (!lanes->uniformity.reconverges[target->id]) {
        if (target->op == OP_LOOP)
            skip_if_empty(lanes);
        NodeList values = carried_values(lanes, jump, target);
        lanes->arrives_empty[target->id] |= lanes->may_be_empty;
        ir_jump(builder, lanes->copies[target->id], values.items, values.count);
        return;
    }
    Node *written = is_first_arrival(jump) ? all_lanes(builder) : lanes->mask;
    for (int i = 0; i < jump->count; i++)
        merge(builder, lanes->copies[target->region->phis.items[i]->id], written,
              vector_of(lanes, jump->operands[i]));
    if (lanes->arrived[target->id])
        merge(builder, lanes->arrived[target->id], lanes->mask, all_lanes(builder));
    ir_jump(builder, lanes->resume, NULL, 0);
}

/* Runs a region until none of its lanes is left. */
static void add_resumable(Lanes *lanes, const Node *owner) {
    Node *outer = lanes->resume;
    Node *block = lanes->resume = ir_open_block(lanes->builder);
    add_contents(lanes, owner);
    ir_close_block(lanes->builder, block, NULL, 0);
    lanes->resume = outer;
}

static void add_block(Lanes *lanes, const Node *block) {
    Builder *builder = lanes->builder;
    const NodeList *phis = &block->region->phis;
    const bool has_divergent_exit = lanes->uniformity.has_divergent_exit[block->id];
    const Lanes entry = *lanes;
    Node **values = ARENA_NEW(builder->arena, Node *, phis->count + 1);
    if (lanes->uniformity.reconverges[block->id]) {
        for (int i = 0; i < phis->count + has_divergent_exit; i++)
            values[i] = ir_make(
                builder, (Node){OP_VARIABLE, i < phis->count ? phis->items[i]->type : TYPE_BOOL, true});
        for (int i = 0; i < phis->count; i++)
            lanes->copies[phis->items[i]->id] = values[i];
        lanes->arrived[block->id] = values[phis->count];
        lanes->arrives_empty[block->id] = true;
        add_resumable(lanes, block);
    } else {
        Node *copy = lanes->copies[block->id] = ir_open_block(builder);
        add_contents(lanes, block);
        ir_close_block(builder, copy, values, phis->count + has_divergent_exit);
    }
    lanes->mask = entry.mask;
    lanes->may_be_empty = has_divergent_exit ? lanes->arrives_empty[block->id] : entry.may_be_empty;
    if (builder->reachable)
        take_values(lanes, block, values);
}

static void add_loop(Lanes *lanes, const Node *loop) {
    lanes->has_stored = lanes->has_stored || prevents_retry(lanes->builder->function->module, loop);
    NodeList values = carried_values(lanes, loop, loop);
    Node *copy = lanes->copies[loop->id] = ir_open_loop(lanes->builder, values.items, values.count);
    copy->region->expected_iterations = loop->region->expected_iterations;
    take_values(lanes, loop, copy->region->phis.items);
    if (lanes->uniformity.has_divergent_exit[loop->id])
        lanes->mask->name = "active";
    add_contents(lanes, loop);
    ir_leave(lanes->builder);
}

static void add_if(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    const Lanes entry = *lanes;
    Node *condition = ir_known(builder, copy_of(lanes, node->operands[0]));
    if (lane_shape(lanes, node->operands[0]) == SHAPE_VARYING) {
        lanes->mask = ir_and(builder, entry.mask, condition);
        lanes->may_be_empty = true;
        add_resumable(lanes, node);
        /* If no lane can leave the arm, any that enters it has ended the work item. */
        bool has_divergent_exit = lanes->uniformity.has_divergent_exit[node->id];
        lanes->mask =
            has_divergent_exit ? ir_and(builder, entry.mask, ir_not(builder, condition)) : entry.mask;
        lanes->may_be_empty = entry.may_be_empty || has_divergent_exit;
        return;
    }
    if (is_integer(condition, 0))
        return;
    if (!is_constant(condition))
        ir_open_if(builder, condition);
    add_contents(lanes, node);
    if (!is_constant(condition))
        ir_leave(builder);
    lanes->mask = entry.mask;
    lanes->may_be_empty = entry.may_be_empty;
}

/* Whether an empty mask must, or had better, skip from here. */
static bool needs_active_lane(const Node *node) {
    if (node->op == OP_LOAD || changes_state(node) || node->op == OP_CLEAR || node->op == OP_CHECK ||
        node->op == OP_LOOP || node->op == OP_MATH || node->op == OP_UNREACHABLE)
        return true;
    int length = 0;
    for (; node && node_class(node) == CLASS_PURE && length < WORTH_SKIPPING; node = node->next)
        length++;
    return length == WORTH_SKIPPING;
}

static Node *add_operation(Lanes *lanes, const Node *node) {
    if (node_class(node) == CLASS_PURE)
        return add_pure(lanes, node);
    if (is_own_access(lanes, node))
        return add_own_access(lanes, node);
    return (node->op == OP_ATOMIC || node->op == OP_CALL ? add_lane_by_lane : add_access)(lanes, node);
}

static void add_contents(Lanes *lanes, const Node *owner) {
    Builder *builder = lanes->builder;
    for (const Node *node = owner->region->first; node && builder->reachable; node = node->next) {
        builder->position = node->position;
        if (lanes->may_be_empty && needs_active_lane(node))
            skip_if_empty(lanes);
        Lookup lookup;
        const bool starts_lookup =
            builder->reachable && find_lookup(&lanes->finder, node, !lanes->has_stored, &lookup);
        if (starts_lookup || (node_class(node) != CLASS_PURE && node->op != OP_CHECK))
            retry_if_failed(lanes);
        if (!builder->reachable)
            break;
        if (starts_lookup) {
            add_lookup(lanes, &lookup);
            node = lookup.last;
            continue;
        }
        switch (node->op) {
        case OP_BLOCK: add_block(lanes, node); break;
        case OP_LOOP: add_loop(lanes, node); break;
        case OP_IF: add_if(lanes, node); break;
        case OP_JUMP: add_jump(lanes, node); break;
        case OP_CHECK: add_check(lanes, node); break;
        case OP_UNREACHABLE: ir_make(builder, *node); break;
        default:
            lanes->copies[node->id] = add_operation(lanes, node);
            clone_name(lanes->copies[node->id], node);
        }
    }
    lanes->failed = NULL;
}

static Node *first_lanes(Builder *builder, Node *count) {
    return ir_binary(builder, OP_LESS, lane_numbers(builder, TYPE_I32),
                     ir_splat(builder, ir_convert(builder, TYPE_I32, count)));
}

void add_vector_code(Builder *builder, const Function *body, const Coordinates *place,
                     VectorSetting setting) {
    Arena *arena = builder->arena;
    const Function *in_words = RUN_PASS(compute_in_words, body);
    body = in_words ? in_words : body;
    const Function *speculative = RUN_PASS(speculate_word_sums, body);
    body = speculative ? speculative : body;
    Lanes lanes = {.builder = builder,
                   .uniformity = find_uniformity(body),
                   .copies = place_leaves(builder, body, place),
                   .arrived = ARENA_NEW(arena, Node *, body->node_count),
                   .arrives_empty = ARENA_NEW(arena, bool, body->node_count),
                   .mask = setting.active ? first_lanes(builder, setting.active) : all_lanes(builder),
                   .store_groups = ARENA_NEW(arena, NodeList, body->node_count),
                   .is_cleared = ARENA_NEW(builder->arena, bool, body->module->arrays.count),
                   .retry = setting.retry,
                   .column = place->indices[body->module->rank - 1],
                   .element = place->element,
                   .streamed = setting.streamed};
    lanes.prefetches = choose_prefetches(body, lanes.uniformity.shapes);
    lanes.finder = lookup_finder_new(body, &lanes.uniformity);
    lanes.scalars = ARENA_NEW(arena, Node *, body->node_count);
    lanes.scalar_lanes = ARENA_NEW(arena, Node *, body->node_count);
    const Position position = builder->position;
    add_block(&lanes, body->body);
    builder->position = position;
}
