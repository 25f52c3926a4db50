/* Writes out the iterations of small loops over an element's neighbours, its own short row, or its private
 * array. The device's compiler might too, but only after the other passes: this way they find the range of a
 * sum, and tell each tap or column from the next. */
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

/* The budget is in nodes, for the whole function. A loop over a list tests once more than it has items. */
enum { MOST_ITERATIONS = 10, BUDGET = 1600, MAX_DEPTH = 10, MOST_SIZES = 16 };

typedef struct Unroller {
    Builder scratch;   /* only folds constants */
    Node **constants;  /* by id, or NULL: in the iteration that is being counted */
    bool *is_unrolled; /* by id */
    int budget;
    /* The inputs whose samples the count has gone by, for the loop that is being considered. */
    int sizes[MOST_SIZES], size_count;
    bool takes_lengths;
    unsigned widths; /* a bit for the length of each short row that the loop runs along */
    int epoch;
} Unroller;

/* A table of offsets and the width of a short row seldom change, so a kernel may be kept for their sizes.
 * A captured number counts only if it is such a width, or each of its values would cost a build. */
static Node *size_of(Unroller *unroller, const Node *parameter) {
    const Module *module = unroller->scratch.function->module;
    const Input *input = &module->inputs.items[parameter->integer].input;
    const int64_t sample = peek_sample(module, (int)parameter->integer);
    bool is_steady =
        unroller->takes_lengths && (input->kind == INPUT_KEY_COUNT || input->kind == INPUT_FIRST_KEY);
    if (input->kind == INPUT_SIZE)
        is_steady = input->dimension > 0 && unroller->widths != 0;
    else if (input->kind == INPUT_VALUE && input->is_whole)
        is_steady = sample > 0 && sample <= MOST_INTERLEAVED && unroller->widths >> sample & 1;
    int at = 0;
    while (at < unroller->size_count && unroller->sizes[at] != parameter->integer)
        at++;
    if (!is_steady || at == MOST_SIZES || (input->kind != INPUT_SIZE && input_has_varied(input)))
        return NULL;
    unroller->sizes[at] = (int)parameter->integer;
    unroller->size_count += at == unroller->size_count;
    return ir_sample(&unroller->scratch, parameter);
}

static Node *folded(Unroller *unroller, const Node *node, const Node *loop, int depth);

static Node *constant_of(Unroller *unroller, const Node *node, const Node *loop, int depth) {
    if (is_constant(node))
        return ir_make(&unroller->scratch, *node);
    if (node->op == OP_PARAMETER)
        return size_of(unroller, node);
    if (node->parent == loop)
        return unroller->constants[node->id];
    return node_class(node) == CLASS_PURE && depth > 0 ? folded(unroller, node, loop, depth - 1) : NULL;
}

static Node *folded(Unroller *unroller, const Node *node, const Node *loop, int depth) {
    if (node->op == OP_BOUNDED)
        return constant_of(unroller, node->operands[0], loop, depth);
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < node->count; i++) {
        operands[i] = constant_of(unroller, node->operands[i], loop, depth);
        if (!operands[i])
            return NULL;
    }
    Node model = *node;
    model.operands = operands;
    Node *result = ir_fold(&unroller->scratch, &model);
    return result && is_constant(result) ? result : NULL;
}

/* Marks the loop's own nodes that its exits depend on, so that no other size is taken for fixed. */
static void mark_steering(const Node *node, const Node *loop, bool *steers, int depth) {
    if (node->parent != loop || steers[node->id] || depth == 0)
        return;
    steers[node->id] = true;
    if (node->op == OP_PHI)
        mark_steering(phi_input(node, 1), loop, steers, depth - 1);
    for (int i = 0; node_class(node) == CLASS_PURE && i < (node->op == OP_BOUNDED ? 1 : node->count); i++)
        mark_steering(node->operands[i], loop, steers, depth - 1);
}

/* The most that a loop can make, or 0 if constants do not show that. An `if` directly inside it always leaves
 * it. */
static int count_iterations(Unroller *unroller, const Node *loop, bool *steers) {
    enum { OUTSIDE = 3 };
    if (loop->region->jumps.count != 1)
        return 0;
    for (const Node *node = loop->region->first; node; node = node->next) {
        if (node->op == OP_IF)
            mark_steering(node->operands[0], loop, steers, 2 * MAX_DEPTH);
    }
    Node *const *phis = loop->region->phis.items;
    Node **carried = ARENA_NEW(unroller->scratch.arena, Node *, loop->count);
    for (int i = 0; i < loop->count; i++)
        carried[i] = steers[phis[i]->id] ? constant_of(unroller, loop->operands[i], loop, OUTSIDE) : NULL;
    for (int iteration = 1; iteration <= MOST_ITERATIONS; iteration++) {
        for (int i = 0; i < loop->count; i++)
            unroller->constants[phis[i]->id] = carried[i];
        for (const Node *node = loop->region->first; node; node = node->next) {
            const Node *exit =
                node->op == OP_IF ? constant_of(unroller, node->operands[0], loop, OUTSIDE) : NULL;
            if (exit && exit->integer)
                return iteration;
            unroller->constants[node->id] = node_class(node) == CLASS_PURE && steers[node->id]
                                                ? folded(unroller, node, loop, OUTSIDE)
                                                : NULL;
        }
        for (int i = 0; i < loop->count; i++)
            carried[i] = steers[phis[i]->id]
                             ? constant_of(unroller, loop->region->last->operands[i], loop, OUTSIDE)
                             : NULL;
    }
    return 0;
}

/* Past the budget where it cannot be unrolled. */
static int unrolled_size(Unroller *unroller, const Node *node, bool *steers) {
    if (node_class(node) != CLASS_REGION)
        return 1;
    int size = 0;
    for (const Node *inner = node->region->first; inner && size <= BUDGET; inner = inner->next)
        size += unrolled_size(unroller, inner, steers);
    if (size > BUDGET)
        return BUDGET + 1;
    const int iterations = node->op == OP_LOOP ? count_iterations(unroller, node, steers) : 1;
    return iterations > 0 ? iterations * size : BUDGET + 1;
}

/* What an index is a sum of, as bits. */
enum { HAS_COLUMN = 1, HAS_LOAD = 2 };

static unsigned terms_of(const Function *function, const Node *index, int depth) {
    switch (depth < MAX_DEPTH ? index->op : OP_COUNT) {
    case OP_INDEX: return index->integer == row_dimension(function) ? HAS_COLUMN : 0;
    case OP_LOAD: return HAS_LOAD;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MIN:
    case OP_MAX:
    case OP_MODULO:
    case OP_REMAINDER:
    case OP_AND:
    case OP_MULTIPLY:
        return terms_of(function, index->operands[0], depth + 1) |
               terms_of(function, index->operands[1], depth + 1);
    case OP_CONVERT:
    case OP_TRUNCATE: return terms_of(function, index->operands[0], depth + 1);
    default: return 0;
    }
}

/* Other loops gain nothing, and take longer to compile. This also settles which sizes may count as fixed. */
static bool is_worth_unrolling(Unroller *unroller, const Node *loop) {
    const Function *function = unroller->scratch.function;
    bool is_worth = false;
    unroller->takes_lengths = false;
    unroller->widths = 0;
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node)) {
        const ArraySlot *array = is_access(node) ? &function->module->arrays.items[node->array] : NULL;
        for (int i = array ? node->count - array->rank : node->count; i < node->count; i++) {
            const unsigned terms = terms_of(function, node->operands[i], 0);
            is_worth = is_worth || terms & HAS_COLUMN || array->space == SPACE_PRIVATE;
            unroller->takes_lengths |= terms == (HAS_COLUMN | HAS_LOAD);
            if (terms == HAS_COLUMN && i == node->count - 2 && array->pixel_stride >= 2 &&
                array->pixel_stride <= MOST_INTERLEAVED)
                unroller->widths |= 1U << array->pixel_stride;
        }
    }
    return is_worth;
}

static bool choose_loop(Unroller *unroller, const Node *loop, bool *steers) {
    unroller->size_count = 0;
    const int size = is_worth_unrolling(unroller, loop) ? unrolled_size(unroller, loop, steers) : BUDGET + 1;
    if (size > unroller->budget)
        return false;
    unroller->budget -= size;
    for (int i = 0; i < unroller->size_count; i++)
        specialize_on_value(unroller->scratch.function->module, unroller->sizes[i],
                            "a short table or row that it loops over changed its length");
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node))
        unroller->is_unrolled[node->id] = node->op == OP_LOOP;
    return true;
}

/* Loads of different iterations would pass for equal across a store, so their epochs are counted anew. */
static Node *rewrite(Cloner *cloner, const Node *node) {
    Unroller *unroller = cloner->context;
    Module *module = cloner->builder->function->module;
    if (changes_state(node) || node->op == OP_CLEAR)
        unroller->epoch = -++module->fresh_loads;
    if (node->op == OP_LOAD) {
        Node model = *node;
        model.epoch = unroller->epoch;
        return clone_plain(cloner, &model);
    }
    Node *value = node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : NULL;
    return value && is_constant(value) ? value : clone_plain(cloner, node);
}

/* The builder folds what count_iterations did, so the last iteration leaves for good. */
static bool unroll_loop(Cloner *cloner, const Node *loop) {
    Unroller *unroller = cloner->context;
    if (!unroller->is_unrolled[loop->id]) {
        /* A store late in a loop comes before the next iteration's loads. */
        if (loop->op == OP_LOOP)
            unroller->epoch = -++cloner->builder->function->module->fresh_loads;
        return false;
    }
    Node **values = ARENA_NEW(cloner->builder->arena, Node *, loop->count);
    for (const Node *carrier = loop; cloner->builder->reachable; carrier = loop->region->last) {
        for (int i = 0; i < loop->count; i++)
            values[i] = clone_of(cloner, carrier->operands[i]);
        for (int i = 0; i < loop->count; i++)
            cloner->copies[loop->region->phis.items[i]->id] = values[i];
        for (const Node *node = loop->region->first; node->next && cloner->builder->reachable;
             node = node->next)
            clone_node(cloner, node);
    }
    return true;
}

static Node *rewrite_with_sizes(Cloner *cloner, const Node *node) {
    const bool is_pinned =
        node->op == OP_PARAMETER && input_is_pinned(cloner->builder->function->module, node->integer);
    return is_pinned ? ir_sample(cloner->builder, node) : rewrite(cloner, node);
}

Function *unroll_small_loops(const Function *function) {
    Arena *arena = function->module->arena;
    Unroller unroller = {.scratch = ir_begin(function->module, function->plan),
                         .constants = ARENA_NEW(arena, Node *, function->node_count),
                         .is_unrolled = ARENA_NEW(arena, bool, function->node_count),
                         .budget = BUDGET};
    bool *steers = ARENA_NEW(arena, bool, function->node_count);
    bool has_chosen = false;
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_LOOP && !unroller.is_unrolled[node->id])
            has_chosen = choose_loop(&unroller, node, steers) || has_chosen;
    }
    if (!has_chosen)
        return NULL;
    unroller.epoch = -++function->module->fresh_loads;
    Function *unrolled = clone_function(
        function, (Cloner){.rewrite = rewrite_with_sizes, .context = &unroller, .rewrite_rest = unroll_loop});
    /* A sum that is divided may only now be known to be small. */
    return divide_whole_numbers(remove_dead_code(unrolled));
}
