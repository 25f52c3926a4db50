/* An atomic takes a CPU tens of cycles, and hundreds where cores fight over the cell. So a work item
 * accumulates into a private copy of a small array, and merges that with atomics when its run is done. The
 * launch then makes few runs. */
#include "base/sizes.h"
#include "compiler/schedule/cpu/lanes.h"

#include <math.h>

/* The copies are on the stack, and any driver has room for the first. A launch of fewer accumulations than
 * the second gains nothing. */
enum { USUAL_BYTES = 1 << 20, FEWEST_ACCUMULATIONS = 1024, LEAST_CAPACITY = 1024, LARGE_CAPACITY = 1 << 16 };

/* Where all elements accumulate into one cell, adding up a vector's lanes would take longer than the rest of
 * a short body. So the copy of a tiny array has a row for each cell, with room for the most lanes. */
enum { ROW_OF_LANES = 64, MOST_SPREAD_CELLS = 16 };

/* Finding the arrays */

static bool has_fixed_cells(const Function *body, int slot) {
    enum { DEPTH = 6 };
    FOR_EACH_NODE (node, body) {
        if (node->op == OP_ATOMIC && node->array == slot && !is_same_for_launch(offset_of(node), DEPTH))
            return false;
    }
    return true;
}

static int width_of(const Module *module, const OwnCopy *copy) {
    return module->arrays.items[copy->own].is_spread ? ROW_OF_LANES : 1;
}

/* Gives the cells of the copy, or 0 where this launch is better off without. Large steps keep the number
 * of kernels for different sizes low. */
static int64_t choose_capacity(Module *module, int slot, const ArrayUse *use, int64_t most) {
    const ArraySlot *array = &module->arrays.items[slot];
    const int span = module_input(module, INPUT_SPAN, array->capture, 0, 0, array->name);
    if (array->span > most) {
        specialize(module, span, most + 1, INT64_MAX, "an array that it accumulates into became small");
        return 0;
    }
    int64_t capacity = LEAST_CAPACITY, fewest = FEWEST_ACCUMULATIONS;
    while (capacity < array->span)
        capacity *= capacity < LARGE_CAPACITY ? 4 : 2;
    fewest = max_int64(fewest, capacity / 4);
    for (int64_t each = (int64_t)fmin(use->per_element, 0x1p30); each >= 4 && fewest >= 4; each /= 4)
        fewest /= 4;
    const char *fell = capacity > LARGE_CAPACITY ? "its accumulations became few" : NULL;
    if (!specialize_on_side(module, count_input(module), fewest, fell, "its accumulations became many"))
        return 0;
    capacity = min_int64(capacity, most);
    specialize(module, span, 0, capacity, "an array that it accumulates into grew");
    return capacity;
}

static DType copy_dtype(const ArraySlot *array, Atomic kind) {
    if (kind == ATOMIC_ADD && !dtype_table[array->dtype].is_float)
        return DTYPE_INT64;
    return dtype_of_type(type_of_dtype(array->dtype));
}

OwnCopies choose_copies(const Function *body, const Function *other) {
    Module *module = body->module;
    OwnCopies copies = {0};
    if (!body->plan->arrays_are_apart || body->plan->lanes == 1)
        return copies;
    const ArrayUse *uses =
        survey_accumulations(body, ARENA_NEW(module->arena, const Node *, body->node_count));
    const ArrayUse *others =
        survey_accumulations(other, ARENA_NEW(module->arena, const Node *, other->node_count));
    int64_t room = max_int64(USUAL_BYTES, module->target->spare_stack);
    for (int slot = 0, count = module->arrays.count; slot < count; slot++) {
        const ArraySlot array = module->arrays.items[slot];
        if (!may_have_copy(&array, &uses[slot]) || !may_have_copy(&array, &others[slot]) ||
            !uses[slot].message != !others[slot].message)
            continue;
        const DType dtype = copy_dtype(&array, uses[slot].kind);
        const int64_t most = room / dtype_table[dtype].size / LEAST_CAPACITY * LEAST_CAPACITY;
        const int64_t capacity = most > 0 ? choose_capacity(module, slot, &uses[slot], most) : 0;
        if (capacity == 0)
            continue;
        room -= capacity * dtype_table[dtype].size;
        const int own = add_private_vector(module, dtype, capacity, array.name);
        if (array.span <= MOST_SPREAD_CELLS && has_fixed_cells(body, slot) && has_fixed_cells(other, slot)) {
            specialize(module, module_input(module, INPUT_SPAN, array.capture, 0, 0, array.name), 0,
                       MOST_SPREAD_CELLS, "an array that it accumulates into grew");
            module->arrays.items[own].is_spread = true;
        }
        body->plan->copied_cells += array.span;
        REMARK(module, "a copy of %s for each work item", array.name);
        LIST_PUSH(
            module->arena, copies,
            (OwnCopy){.array = slot, .own = own, .kind = uses[slot].kind, .message = uses[slot].message});
    }
    return copies;
}

/* Rewriting the body */

typedef struct Redirection {
    OwnCopies copies;
    const Node **olds;
} Redirection;

/* Any value that the cell has had will do, and a CPU reads a whole element at once. */
static bool only_reads(const Node *node) {
    return node->op == OP_ATOMIC && node->is_glance;
}

static Node *redirect(Cloner *cloner, const Node *node) {
    const Redirection *redirection = cloner->context;
    Builder *builder = cloner->builder;
    const Module *module = builder->function->module;
    const OwnCopy *copy = copy_for(&redirection->copies, redirection->olds[node->id]);
    if (copy && node->op != OP_ATOMIC)
        return NULL;
    if (node->op != OP_ATOMIC || (!copy && !only_reads(node)))
        return clone_plain(cloner, node);
    Node *guard = clone_of(cloner, node->operands[0]), *offset = clone_of(cloner, node->operands[2]);
    if (!copy)
        return ir_load_afresh(builder, node->array, node->type, guard, &offset, 1);
    Node *lowest = ir_convert(builder, offset->type, array_reach_of(builder, node->array).lowest);
    Node *value = ir_convert(builder, type_of_dtype(module->arrays.items[copy->own].dtype),
                             clone_of(cloner, node->operands[1]));
    Node *cell = ir_exact(builder, OP_SUBTRACT, offset, lowest);
    Node *operands[] = {
        guard, value,
        ir_exact(builder, OP_MULTIPLY, cell, ir_integer(builder, cell->type, width_of(module, copy)))};
    return ir_make(builder, (Node){OP_ATOMIC, .count = 3, .operands = operands, .array = copy->own,
                                   .atomic = node->atomic});
}

Function *spare_atomics(const Function *body, OwnCopies copies) {
    bool has_any = copies.count > 0;
    FOR_EACH_NODE (node, body)
        has_any = has_any || only_reads(node);
    if (!has_any)
        return NULL;
    Redirection redirection = {copies, ARENA_NEW(body->module->arena, const Node *, body->node_count)};
    survey_accumulations(body, redirection.olds);
    return remove_dead_code(clone_function(body, (Cloner){.rewrite = redirect, .context = &redirection}));
}

/* Before and after a run */

typedef struct CellLoop {
    Node *done, *loop, *cell;
} CellLoop;

static CellLoop open_cells(Builder *builder, Node *count) {
    Node *zero = ir_integer(builder, TYPE_I64, 0);
    CellLoop cells = {.done = ir_open_block(builder)};
    cells.loop = ir_open_loop(builder, &zero, 1);
    cells.loop->region->is_brief = true;
    cells.cell = cells.loop->region->phis.items[0];
    cells.cell->name = "cell";
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, count, cells.cell), cells.done, NULL, 0);
    return cells;
}

static void close_cells(Builder *builder, CellLoop cells, int step) {
    Node *next = ir_exact(builder, OP_ADD, cells.cell, ir_integer(builder, TYPE_I64, step));
    ir_jump(builder, cells.loop, &next, 1);
    ir_leave(builder);
    ir_close_block(builder, cells.done, NULL, 0);
}

static Node *neutral_of_copy(Builder *builder, const OwnCopy *copy) {
    return neutral_for(builder, copy->kind,
                       type_of_dtype(builder->function->module->arrays.items[copy->own].dtype));
}

/* A copy's capacity is a multiple of any number of lanes. */
void clear_copies(Builder *builder, OwnCopies copies) {
    for (int i = 0; i < copies.count; i++) {
        Node *width = ir_integer(builder, TYPE_I64, width_of(builder->function->module, &copies.items[i]));
        const CellLoop cells =
            open_cells(builder, ir_exact(builder, OP_MULTIPLY,
                                         array_reach_of(builder, copies.items[i].array).span, width));
        Node *neutral = ir_splat(builder, neutral_of_copy(builder, &copies.items[i]));
        store_run(builder, copies.items[i].own, all_lanes(builder), neutral, cells.cell);
        close_cells(builder, cells, builder->function->plan->lanes);
    }
}

static Node *total_of_cell(Builder *builder, const OwnCopy *copy, Node *cell) {
    const int width = width_of(builder->function->module, copy);
    if (width == 1)
        return ir_load_afresh(builder, copy->own, neutral_of_copy(builder, copy)->type,
                              ir_boolean(builder, true), &cell, 1);
    Node *first = ir_exact(builder, OP_MULTIPLY, cell, ir_integer(builder, TYPE_I64, width));
    return combine_lanes(builder, copy->kind, load_run(builder, copy->own, all_lanes(builder), first));
}

/* A cell that is still neutral may lie between those of a view, and must not be touched. */
void merge_copies(Builder *builder, OwnCopies copies) {
    for (int i = 0; i < copies.count; i++) {
        const OwnCopy *copy = &copies.items[i];
        const ArrayReach reach = array_reach_of(builder, copy->array);
        const CellLoop cells = open_cells(builder, reach.span);
        Node *neutral = neutral_of_copy(builder, copy);
        Node *part = total_of_cell(builder, copy, cells.cell);
        Node *merged = ir_open_block(builder);
        ir_jump_if(builder, ir_are_identical(builder, part, neutral), merged, NULL, 0);
        merge_cell(builder, copy, part, ir_exact(builder, OP_ADD, reach.lowest, cells.cell));
        ir_jump(builder, merged, NULL, 0);
        ir_close_block(builder, merged, NULL, 0);
        close_cells(builder, cells, 1);
    }
}
