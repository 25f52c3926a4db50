/* Vector code for the arrays that no other work item sees: private ones, and the copies of copies.c. */
#include "base/sizes.h"
#include "compiler/ir/updates/updates.h"
#include "compiler/schedule/cpu/accesses.h"

enum { MOST_ROWS_CLEARED_IN_LINE = 32 };

/* Private arrays, in which each offset has a row with a cell for each lane */

/* No other thread sees the row, so inactive lanes may get their old values again. Without a mask, the
 * device's compiler can keep the row in a register. */
static void store_own_row(Lanes *lanes, int slot, Node *value, Node *row) {
    Builder *builder = lanes->builder;
    Node *old = load_run(builder, slot, all_lanes(builder), row);
    store_run(builder, slot, all_lanes(builder), ir_select(builder, lanes->mask, value, old), row);
}

static Node *add_private_access(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    const Node *offset = offset_of(node);
    const int width = builder->function->plan->lanes;
    if (lane_shape(lanes, offset) != SHAPE_UNIFORM) {
        note_lane_by_lane(lanes, node, "the index into a private array differs between elements");
        Node *rows = ir_binary(builder, OP_MULTIPLY, vector_of(lanes, offset),
                               ir_splat(builder, ir_integer(builder, offset->type, width)));
        return add_scattered(lanes, node,
                             ir_binary(builder, OP_ADD, rows, lane_numbers(builder, offset->type)));
    }
    Node *row = ir_exact(builder, OP_MULTIPLY, ir_convert(builder, TYPE_I64, copy_of(lanes, offset)),
                         wide(builder, width));
    Node *value = node->op == OP_STORE ? vector_of(lanes, node->operands[1]) : NULL;
    if (!is_integer(node->operands[0], 1))
        return remade(builder, node, active_lanes(lanes, node), value, row);
    if (!value)
        return remade(builder, node, all_lanes(builder), NULL, row);
    store_own_row(lanes, node->array, value, row);
    return NULL;
}

/* A lane that has left a loop may still hold the array that it made there, even if the loop is unrolled. */
static void clear_own_rows(Lanes *lanes, const Node *clear) {
    Builder *builder = lanes->builder;
    const int width = builder->function->plan->lanes;
    const int64_t cells = array_of(lanes, clear)->shape[0];
    Node *zero = ir_splat(builder, ir_integer(builder, type_of_dtype(array_of(lanes, clear)->dtype), 0));
    Lanes clearing = *lanes;
    clearing.mask =
        node_is_in_loop(clear) || lanes->is_cleared[clear->array] ? lanes->mask : all_lanes(builder);
    lanes->is_cleared[clear->array] = true;
    if (cells / width <= MOST_ROWS_CLEARED_IN_LINE) {
        for (int64_t row = 0; row < cells; row += width)
            store_own_row(&clearing, clear->array, zero, wide(builder, row));
        return;
    }
    Node *row = wide(builder, 0);
    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, &row, 1);
    loop->region->is_brief = true;
    loop->region->expected_iterations = (float)cells / (float)width;
    row = loop->region->phis.items[0];
    store_own_row(&clearing, clear->array, zero, row);
    row = ir_exact(builder, OP_ADD, row, wide(builder, width));
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, row, wide(builder, cells)), done, NULL, 0);
    ir_jump(builder, loop, &row, 1);
    ir_leave(builder);
    ir_close_block(builder, done, NULL, 0);
}

/* Accumulations into a work item's own copy */

static Op combining_op(Atomic kind) {
    return (Op[]){[ATOMIC_ADD] = OP_ADD, [ATOMIC_MIN] = OP_MIN, [ATOMIC_MAX] = OP_MAX}[kind];
}

/* Adding -0 leaves even the sign of a zero as it is. */
Node *combine_lanes(Builder *builder, Atomic kind, Node *vector) {
    return ir_make(builder,
                   (Node){OP_COMBINE, vector->type, .count = 1, .operands = &vector, .atomic = kind});
}

static void add_accumulation(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    const Node *offset = offset_of(node);
    Node *mask = active_lanes(lanes, node), *value = vector_of(lanes, node->operands[1]);
    if (lane_shape(lanes, offset) == SHAPE_VARYING) {
        remade(builder, node, mask, value, vector_of(lanes, offset));
    } else if (lane_shape(lanes, offset) == SHAPE_CONSECUTIVE || array_of(lanes, node)->is_spread) {
        Node *first = copy_of(lanes, offset);
        Node *old = load_run(builder, node->array, mask, first);
        store_run(builder, node->array, mask, ir_binary(builder, combining_op(node->atomic), value, old),
                  first);
    } else {
        value = ir_select(builder, mask, value,
                          ir_splat(builder, neutral_for(builder, node->atomic, value->type)));
        Node *total = combine_lanes(builder, node->atomic, value);
        remade(builder, node, mask == lanes->mask ? ir_boolean(builder, true) : any_of(builder, mask), total,
               copy_of(lanes, offset));
    }
}

/* Both kinds */

bool is_own_access(const Lanes *lanes, const Node *node) {
    return node->op == OP_ATOMIC
               ? array_of(lanes, node)->is_scratch
               : node->op == OP_CLEAR || (is_access(node) && array_of(lanes, node)->has_lanes);
}

Node *add_own_access(Lanes *lanes, const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_STORE)
        return add_private_access(lanes, node);
    (node->op == OP_CLEAR ? clear_own_rows : add_accumulation)(lanes, node);
    lanes->has_stored |= node->op == OP_ATOMIC;
    return NULL;
}

bool prevents_retry(const Module *module, const Node *node) {
    for (const Node *inner = node; node_is_within(inner, node); inner = node_following(inner)) {
        if (changes_state(inner) && (inner->op != OP_STORE || !module->arrays.items[inner->array].has_lanes))
            return true;
    }
    return false;
}

static Node *use_own_slot(Cloner *cloner, const Node *node) {
    int *slots = cloner->context;
    Module *module = cloner->builder->function->module;
    if ((node->op != OP_LOAD && node->op != OP_STORE && node->op != OP_CLEAR) ||
        module->arrays.items[node->array].space != SPACE_PRIVATE)
        return clone_plain(cloner, node);
    if (slots[node->array] == 0) {
        const ArraySlot array = module->arrays.items[node->array];
        const int64_t cells = product_of(array.rank, array.shape) * cloner->builder->function->plan->lanes;
        slots[node->array] = add_private_vector(module, array.dtype, cells, array.name);
        module->arrays.items[slots[node->array]].has_lanes = true;
    }
    Node model = *node;
    model.array = slots[node->array];
    return clone_plain(cloner, &model);
}

Function *lay_out_by_lane(const Function *body) {
    FOR_EACH_NODE (node, body) {
        const bool uses_array = node->op == OP_LOAD || node->op == OP_STORE || node->op == OP_CLEAR;
        if (uses_array && body->module->arrays.items[node->array].space == SPACE_PRIVATE)
            return clone_function(
                body, (Cloner){.rewrite = use_own_slot,
                               .context = ARENA_NEW(body->module->arena, int, body->module->arrays.count)});
    }
    return NULL;
}
