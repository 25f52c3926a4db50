/* Chooses the form of each access in vector code, by how the lanes' offsets differ.
 *
 *     equal            one scalar
 *     by one           a run, which is one instruction, under a mask if need be
 *     by a few cells   whole runs and shuffles, as for the columns of an {n, 3} array
 *     by a long row    in a loop along the rows, blocks of them are transposed; else lane by lane
 *     in no pattern    lane by lane: a gather or a scatter
 */
#include "compiler/schedule/cpu/accesses.h"

#include "base/sizes.h"
#include "compiler/analysis/loops.h"

#include <stdlib.h>

/* Reaches the constant in `row + (column + 1)`, and in `(row + 3) + column`. */
enum { WIDENED_DEPTH = 2 };
enum { CACHE_LINE_BYTES = 64, MAX_GROUP_DISTANCE = 400 };

/* The offset of lane i is first + i * stride. Both have 64 bits, since an inactive lane's may be far out. */
typedef struct LaneOffsets {
    Node *first, *stride;
} LaneOffsets;

Node *remade(Builder *builder, const Node *access, Node *guard, Node *value, Node *offset) {
    Node model = *access;
    model.vector = guard->vector;
    return clone_with(builder, model, value ? (Node *[]){guard, value, offset} : (Node *[]){guard, offset});
}

Node *load_run(Builder *builder, int slot, Node *mask, Node *offset) {
    Module *module = builder->function->module;
    return ir_make(builder, (Node){OP_LOAD, type_of_dtype(module->arrays.items[slot].dtype), true, .count = 2,
                                   .operands = (Node *[]){mask, offset}, .array = slot,
                                   .epoch = -++module->fresh_loads});
}

void store_run(Builder *builder, int slot, Node *mask, Node *value, Node *offset) {
    ir_make(builder, (Node){OP_STORE, .vector = true, .count = 3, .operands = (Node *[]){mask, value, offset},
                            .array = slot});
}

/* Runs */

/* Sums of 64 bits can become a pointer and a step. The device's compiler would first reorder those of 32, and
 * forget that they do not wrap. */
static Node *widened(Builder *builder, Node *offset, int depth) {
    if (offset->type == TYPE_I64 || offset->op != OP_ADD || !offset->exact || depth == 0)
        return ir_convert(builder, TYPE_I64, offset);
    Node *first = widened(builder, offset->operands[0], depth - 1);
    return ir_exact(builder, OP_ADD, first, widened(builder, offset->operands[1], depth - 1));
}

static void add_prefetch(Builder *builder, const Node *access, Node *offset) {
    REMARK(builder->function->module, "prefetch at line %d", builder->position.line);
    ir_make(builder, (Node){OP_PREFETCH, .count = 1, .operands = &offset, .array = access->array});
}

/* A cache line that gets both kinds of store takes as long as dozens of others. */
static void add_streaming_store(Lanes *lanes, Node model, Node *value, Node *offset) {
    Builder *builder = lanes->builder;
    const int width = builder->function->plan->lanes;
    const int in_line = CACHE_LINE_BYTES / dtype_table[array_of(lanes, &model)->dtype].size;
    const int count = in_line > width ? in_line : width;
    const Type type = lanes->element->type;
    Node *first = ir_and(builder, lanes->element, ir_integer(builder, type, -count));
    Node *end = ir_exact(builder, OP_ADD, first, ir_integer(builder, type, count));
    Node *is_inside = ir_and(builder, ir_binary(builder, OP_LESS_EQUAL, lanes->streamed.first, first),
                             ir_binary(builder, OP_LESS_EQUAL, end, lanes->streamed.end));
    Node *done = ir_open_block(builder);
    Node *outside = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, is_inside), outside, NULL, 0);
    model.keeps_cached = false;
    remade(builder, &model, all_lanes(builder), value, offset);
    ir_jump(builder, done, NULL, 0);
    ir_close_block(builder, outside, NULL, 0);
    if (lanes->prefetches[model.id])
        add_prefetch(builder, &model, offset);
    model.keeps_cached = true;
    remade(builder, &model, all_lanes(builder), value, offset);
    ir_jump(builder, done, NULL, 0);
    ir_close_block(builder, done, NULL, 0);
}

static Node *are_within_reach(Builder *builder, const Node *access, LaneOffsets at) {
    const ArrayReach reach = array_reach_of(builder, access->array);
    const int64_t width = at.stride->integer * (builder->function->plan->lanes - 1);
    Node *least = ir_binary(builder, OP_ADD, at.first, wide(builder, min_int64(width, 0)));
    Node *room =
        ir_binary(builder, OP_MAX, ir_exact(builder, OP_SUBTRACT, reach.span, wide(builder, llabs(width))),
                  wide(builder, 0));
    return is_within_reach(builder, (ArrayReach){.lowest = reach.lowest, .span = room}, least);
}

/* In a loop that lanes leave one by one, the mask comes from the last iteration's work. A load under it would
 * wait for that. And only AVX-512 can load 8 or 16 bits under a mask. So there, inactive lanes are loaded
 * too, unless that would leave the array. */
static Node *load_ahead_of_mask(Lanes *lanes, const Node *load, Node *mask, Node *offset) {
    Builder *builder = lanes->builder;
    Node *done = ir_open_block(builder);
    Node *inside = ir_open_block(builder);
    ir_jump_if(builder, are_within_reach(builder, load, (LaneOffsets){offset, wide(builder, 1)}), inside,
               NULL, 0);
    Node *value = remade(builder, load, mask, NULL, offset);
    ir_jump(builder, done, &value, 1);
    ir_close_block(builder, inside, NULL, 0);
    value = remade(builder, load, all_lanes(builder), NULL, offset);
    ir_jump(builder, done, &value, 1);
    ir_close_block(builder, done, &value, 1);
    return value;
}

static bool is_in_parting_loop(const Lanes *lanes, const Node *node) {
    while (node && !(node->op == OP_LOOP && lanes->uniformity.has_divergent_exit[node->id]))
        node = node->parent;
    return node != NULL;
}

static Node *add_run(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    Node *mask = active_lanes(lanes, node);
    Node *value = node->op == OP_STORE ? vector_of(lanes, node->operands[1]) : NULL;
    Node *offset = widened(builder, copy_of(lanes, offset_of(node)), WIDENED_DEPTH);
    if (value && plan_streams(builder->function->plan, node->array) && is_integer(mask, 1)) {
        add_streaming_store(lanes, *node, value, offset);
        return NULL;
    }
    if (lanes->prefetches[node->id] && !is_integer(mask, 0))
        add_prefetch(builder, node, offset);
    const ArraySlot *array = array_of(lanes, node);
    if (!value && !is_constant(mask) && has_reach(array) &&
        (dtype_table[array->dtype].size < 4 || is_in_parting_loop(lanes, node)))
        return load_ahead_of_mask(lanes, node, mask, offset);
    return remade(builder, node, mask, value, offset);
}

/* Gathers and scatters */

void note_slow_access(Lanes *lanes, const Node *access, const char *text) {
    Module *module = module_of(lanes);
    bool *is_noted = access->op == OP_ATOMIC ? &module->has_noted_atomic : &module->has_noted_gather;
    if (!position_is_in_library(access->position) && access->position.line > 0 && !*is_noted)
        module_note(module, arena_format(module->arena, "At line %d %s.", access->position.line, text));
    *is_noted = true;
}

void note_lane_by_lane(Lanes *lanes, const Node *access, const char *reason) {
    note_slow_access(lanes, access,
                     arena_format(lanes->builder->arena, "it %s its elements one by one, since %s",
                                  access->op == OP_LOAD ? "gathers" : "scatters", reason));
}

/* An inactive lane reads the first cell instead of its own, which costs less than passing over it. The array
 * has one if any lane reads it. */
static Node *gather(Lanes *lanes, const Node *load, Node *offsets) {
    Builder *builder = lanes->builder;
    Node *mask = active_lanes(lanes, load);
    Node *value = ir_splat(builder, ir_integer(builder, load->type, 0));
    Node *done = ir_open_block(builder);
    if (mask != lanes->mask)
        ir_jump_if(builder, ir_not(builder, any_of(builder, mask)), done, &value, 1);
    offsets = ir_select(builder, mask, offsets, ir_splat(builder, ir_integer(builder, offsets->type, 0)));
    value = remade(builder, load, all_lanes(builder), NULL, offsets);
    ir_jump(builder, done, &value, 1);
    ir_close_block(builder, done, &value, 1);
    return value;
}

Node *add_scattered(Lanes *lanes, const Node *node, Node *offsets) {
    if (node->op == OP_LOAD)
        return gather(lanes, node, offsets);
    Node *value = vector_of(lanes, node->operands[1]);
    return remade(lanes->builder, node, active_lanes(lanes, node), value, offsets);
}

/* Strides */

static LaneOffsets lane_offsets(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    if (node->op == OP_PARAMETER && input_is_pinned(module_of(lanes), node->integer))
        return (LaneOffsets){wide(builder, module_of(lanes)->inputs.items[node->integer].input.min),
                             wide(builder, 0)};
    if (lane_shape(lanes, node) != SHAPE_VARYING)
        return (LaneOffsets){ir_convert(builder, TYPE_I64, copy_of(lanes, node)),
                             wide(builder, lane_shape(lanes, node) == SHAPE_CONSECUTIVE)};
    const LaneOffsets a = lane_offsets(lanes, node->operands[0]);
    if (node->op == OP_CONVERT || node->op == OP_BOUNDED)
        return a;
    if (node->op == OP_NEGATE)
        return (LaneOffsets){ir_unary(builder, OP_NEGATE, a.first), ir_unary(builder, OP_NEGATE, a.stride)};
    const LaneOffsets b = lane_offsets(lanes, node->operands[1]);
    Node *first = ir_binary(builder, node->op, a.first, b.first);
    if (node->op != OP_MULTIPLY)
        return (LaneOffsets){first, ir_binary(builder, node->op, a.stride, b.stride)};
    const bool is_first_uniform = lane_shape(lanes, node->operands[0]) == SHAPE_UNIFORM;
    return (LaneOffsets){first, is_first_uniform ? ir_binary(builder, OP_MULTIPLY, a.first, b.stride)
                                                 : ir_binary(builder, OP_MULTIPLY, a.stride, b.first)};
}

static bool is_interleaved(const Node *stride) {
    return is_constant(stride) && stride->integer >= 2 && stride->integer <= MOST_INTERLEAVED;
}

static Node *load_strided(Builder *builder, const Node *load, LaneOffsets at) {
    return ir_make(builder, (Node){OP_LOAD_STRIDED, load->type, true, .count = 2,
                                   .operands = (Node *[]){at.first, at.stride}, .array = load->array});
}

/* Inactive lanes may as well be loaded, unless that would leave the array. */
static Node *load_interleaved(Lanes *lanes, const Node *load, LaneOffsets at) {
    Builder *builder = lanes->builder;
    if (is_integer(active_lanes(lanes, load), 1))
        return load_strided(builder, load, at);
    Node *is_inside = are_within_reach(builder, load, at);
    Node *done = ir_open_block(builder);
    Node *outside = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, is_inside), outside, NULL, 0);
    Node *value = load_strided(builder, load, at);
    ir_jump(builder, done, &value, 1);
    if (ir_close_block(builder, outside, NULL, 0)) {
        value = gather(lanes, load, vector_of(lanes, offset_of(load)));
        ir_jump(builder, done, &value, 1);
    }
    ir_close_block(builder, done, &value, 1);
    return value;
}

/* A block costs about as much as three gathers, however few of its columns are used. */
static bool walks_along_rows(const Lanes *lanes, const Node *load, const Node *stride) {
    enum { LEAST_COLUMNS = 5, STRIDE_DEPTH = 4 };
    const Node *loop = loop_around(load);
    const float columns = loop ? loop->region->expected_iterations : 0;
    return loop && plan_only_reads(lanes->builder->function->plan, load->array) &&
           dtype_table[array_of(lanes, load)->dtype].size >= 4 &&
           load->type == type_of_dtype(array_of(lanes, load)->dtype) &&
           (columns == 0 || columns >= LEAST_COLUMNS) && is_same_for_launch(stride, STRIDE_DEPTH) &&
           moves_with_loop(offset_of(load), loop);
}

/* A private array holds the next few columns of the lanes' rows, and another the offset of the first. Nothing
 * writes to the rows, so a block stays good for as long as the work item lasts. */
static Node *load_transposed(Lanes *lanes, const Node *load, LaneOffsets at) {
    Builder *builder = lanes->builder;
    Module *module = module_of(lanes);
    const int width = builder->function->plan->lanes;
    REMARK(module, "transposed blocks at line %d", builder->position.line);
    const int block =
        add_private_vector(module, array_of(lanes, load)->dtype, (int64_t)BLOCK_COLUMNS * width, "block");
    const int key = add_private_vector(module, DTYPE_INT64, 1, "block start");
    module->arrays.items[key].is_cleared_at_entry = true;
    /* With this bias, a key that is still 0 is far from any offset. */
    Node *wanted = ir_binary(builder, OP_ADD, at.first, wide(builder, (int64_t)1 << 62));
    Node *zero = wide(builder, 0), *always = ir_boolean(builder, true);
    Node *column =
        ir_binary(builder, OP_SUBTRACT, wanted, ir_load_afresh(builder, key, TYPE_I64, always, &zero, 1));
    Node *done = ir_open_block(builder);
    ir_jump_if(builder, ir_binary(builder, OP_BELOW, column, wide(builder, BLOCK_COLUMNS)), done, &column, 1);
    const ArrayReach reach = array_reach_of(builder, load->array);
    ir_make(builder, (Node){OP_TRANSPOSE, .count = 4,
                            .operands = (Node *[]){at.first, at.stride, reach.lowest, reach.span},
                            .array = load->array, .block = block});
    ir_make(builder,
            (Node){OP_STORE, .count = 3, .operands = (Node *[]){always, wanted, zero}, .array = key});
    ir_jump(builder, done, &zero, 1);
    ir_close_block(builder, done, &column, 1);
    return load_run(builder, block, all_lanes(builder),
                    ir_exact(builder, OP_MULTIPLY, column, wide(builder, width)));
}

static Node *add_strided_load(Lanes *lanes, const Node *load, LaneOffsets at) {
    if (has_reach(array_of(lanes, load)) && (is_interleaved(at.stride) || is_integer(at.stride, -1)))
        return load_interleaved(lanes, load, at);
    if (walks_along_rows(lanes, load, at.stride))
        return load_transposed(lanes, load, at);
    note_lane_by_lane(lanes, load, "neighbouring elements read cells that lie apart");
    return is_integer(active_lanes(lanes, load), 1) ? load_strided(lanes->builder, load, at)
                                                    : gather(lanes, load, vector_of(lanes, offset_of(load)));
}

/* Takes a constant term off an offset. */
static const Node *base_of(const Node *access, int64_t *cell) {
    const Node *offset = offset_of(access);
    const bool has_term = offset->op == OP_ADD && is_constant(offset->operands[1]);
    *cell = has_term ? offset->operands[1]->integer : 0;
    return has_term ? offset->operands[0] : offset;
}

/* Whether a store to the array may be put off until after the node. A check that fails spoils what the kernel
 * wrote in any case. */
static bool may_pass(const Lanes *lanes, const Node *store, const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_STORE)
        return node->array != store->array && lanes->builder->function->plan->arrays_are_apart;
    return node_class(node) == CLASS_PURE || (node->op == OP_CHECK && !is_constant(node->operands[0]));
}

/* Whether it loads a cell of the same short row that none of the stores so far is for, as in `p[i][c] = 2 *
 * p[i][c]`. */
static bool reads_other_cell(const Node *load, Node *const *stores, int count, int size) {
    bool is_other = load->op == OP_LOAD;
    for (int i = 0; i < count && is_other; i++) {
        int64_t read, written;
        is_other = load->array == stores[i]->array && base_of(load, &read) == base_of(stores[i], &written) &&
                   read != written && llabs(read - written) < size;
    }
    return is_other;
}

/* Looks for stores after this one that fill the rest of its short row, in any order. */
static void find_store_group(Lanes *lanes, const Node *first, int size) {
    Node *stores[MOST_INTERLEAVED];
    int64_t cells[MOST_INTERLEAVED], least = INT64_MAX;
    const Node *base = base_of(first, &cells[0]);
    int count = 0, distance = 0;
    for (Node *node = (Node *)first; count < size; node = node->next) {
        if (node->op == OP_STORE && node->array == first->array && is_integer(node->operands[0], 1) &&
            lanes->uniformity.stride_depths[offset_of(node)->id] > 0 &&
            base_of(node, &cells[count]) == base) {
            least = min_int64(least, cells[count]);
            stores[count++] = node;
        } else if (++distance > MAX_GROUP_DISTANCE ||
                   !(may_pass(lanes, first, node) || reads_other_cell(node, stores, count, size))) {
            return;
        }
    }
    NodeList group = {0};
    for (int cell = 0; cell < size; cell++) {
        int at = 0;
        while (at < size && cells[at] != least + cell)
            at++;
        if (at == size)
            return;
        LIST_PUSH(lanes->builder->arena, group, stores[at]);
    }
    for (int i = 0; i < size; i++)
        lanes->store_groups[stores[i]->id] = group;
}

/* Runs are stored whole, so that takes every lane. */
static void store_group(Lanes *lanes, NodeList group) {
    Builder *builder = lanes->builder;
    Node *operands[MOST_INTERLEAVED + 2];
    for (int i = 0; i < group.count; i++)
        operands[i] = vector_of(lanes, group.items[i]->operands[1]);
    const LaneOffsets at = lane_offsets(lanes, offset_of(group.items[0]));
    operands[group.count] = at.first;
    operands[group.count + 1] = at.stride;
    Node *done = ir_open_block(builder);
    Node *partial = ir_open_block(builder);
    ir_jump_if(builder, any_of(builder, ir_not(builder, lanes->mask)), partial, NULL, 0);
    ir_make(builder, (Node){OP_STORE_STRIDED, .vector = true, .count = group.count + 2, .operands = operands,
                            .array = group.items[0]->array});
    ir_jump(builder, done, NULL, 0);
    const bool may_be_partial = ir_close_block(builder, partial, NULL, 0);
    for (int i = 0; i < group.count && may_be_partial; i++)
        add_scattered(lanes, group.items[i], vector_of(lanes, offset_of(group.items[i])));
    ir_jump(builder, done, NULL, 0);
    ir_close_block(builder, done, NULL, 0);
}

/* Gives whether anything has been stored yet. */
static bool add_strided_store(Lanes *lanes, const Node *store, LaneOffsets at) {
    Builder *builder = lanes->builder;
    if (is_interleaved(at.stride) && lanes->store_groups[store->id].count == 0)
        find_store_group(lanes, store, (int)at.stride->integer);
    const NodeList group = lanes->store_groups[store->id];
    for (int i = 0; i < group.count; i++) {
        if (group.items[i]->id > store->id)
            return false;
    }
    if (group.count > 0) {
        store_group(lanes, group);
        return true;
    }
    note_lane_by_lane(lanes, store, "neighbouring elements write cells that lie apart");
    if (!is_integer(active_lanes(lanes, store), 1)) {
        add_scattered(lanes, store, vector_of(lanes, offset_of(store)));
        return true;
    }
    Node *operands[] = {vector_of(lanes, store->operands[1]), at.first, at.stride};
    ir_make(builder, (Node){OP_STORE_STRIDED, .vector = true, .count = 3, .operands = operands,
                            .array = store->array});
    return true;
}

/* All of them */

static Node *add_scalar_access(Lanes *lanes, const Node *node) {
    Builder *builder = lanes->builder;
    const Node *guard = node->operands[0];
    Node *happens = lane_shape(lanes, guard) == SHAPE_UNIFORM ? copy_of(lanes, guard)
                                                              : any_of(builder, active_lanes(lanes, node));
    Node *value = node->op == OP_STORE ? copy_of(lanes, node->operands[1]) : NULL;
    return remade(builder, node, happens, value, copy_of(lanes, offset_of(node)));
}

Node *add_access(Lanes *lanes, const Node *node) {
    const Node *offset = offset_of(node);
    if (lanes->uniformity.stride_depths[offset->id] > 0) {
        const LaneOffsets at = lane_offsets(lanes, offset);
        if (node->op == OP_LOAD)
            return add_strided_load(lanes, node, at);
        lanes->has_stored |= add_strided_store(lanes, node, at);
        return NULL;
    }
    lanes->has_stored |= node->op != OP_LOAD;
    if (lane_shape(lanes, offset) == SHAPE_CONSECUTIVE)
        return add_run(lanes, node);
    if (lane_shape(lanes, offset) == SHAPE_VARYING)
        note_lane_by_lane(lanes, node, "its index does not step evenly from one element to the next");
    else if (node->op == OP_LOAD || lane_shape(lanes, node->operands[1]) == SHAPE_UNIFORM)
        return add_scalar_access(lanes, node);
    return add_scattered(lanes, node, vector_of(lanes, offset));
}
