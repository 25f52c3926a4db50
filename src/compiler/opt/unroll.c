/* Writes out the iterations of small loops over an element's neighbours, such as a filter's taps. The
 * device's compiler might too, but only after the other passes: this way they find the range of a sum, and
 * tell each tap from the next. */
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

/* The budget is in nodes, for the whole function. */
enum { MOST_ITERATIONS = 9, BUDGET = 1000, MAX_DEPTH = 10 };

typedef struct Unroller {
    Builder scratch;   /* only folds constants */
    Node **constants;  /* by id, or NULL: in the iteration that is being counted */
    bool *is_unrolled; /* by id */
    int budget;
} Unroller;

static Node *constant_of(Unroller *unroller, const Node *node, const Node *loop) {
    if (is_constant(node))
        return ir_make(&unroller->scratch, *node);
    return node->parent == loop ? unroller->constants[node->id] : NULL;
}

static Node *folded(Unroller *unroller, const Node *node) {
    if (node->op == OP_BOUNDED)
        return constant_of(unroller, node->operands[0], node->parent);
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < node->count; i++) {
        operands[i] = constant_of(unroller, node->operands[i], node->parent);
        if (!operands[i])
            return NULL;
    }
    Node model = *node;
    model.operands = operands;
    Node *result = ir_fold(&unroller->scratch, &model);
    return result && is_constant(result) ? result : NULL;
}

/* The most that a loop can make, or 0 if constants do not show that. An `if` directly inside it always leaves
 * it. */
static int count_iterations(Unroller *unroller, const Node *loop) {
    Node **carried = ARENA_NEW(unroller->scratch.arena, Node *, loop->count);
    for (int i = 0; i < loop->count; i++)
        carried[i] = constant_of(unroller, loop->operands[i], loop);
    for (int iteration = 1; iteration <= MOST_ITERATIONS && loop->region->jumps.count == 1; iteration++) {
        for (int i = 0; i < loop->count; i++)
            unroller->constants[loop->region->phis.items[i]->id] = carried[i];
        for (const Node *node = loop->region->first; node; node = node->next) {
            const Node *exit = node->op == OP_IF ? constant_of(unroller, node->operands[0], loop) : NULL;
            if (exit && exit->integer)
                return iteration;
            unroller->constants[node->id] = node_class(node) == CLASS_PURE ? folded(unroller, node) : NULL;
        }
        for (int i = 0; i < loop->count; i++)
            carried[i] = constant_of(unroller, loop->region->last->operands[i], loop);
    }
    return 0;
}

/* Past the budget where it cannot be unrolled. Loads of different iterations would pass for equal across a
 * store. */
static int unrolled_size(Unroller *unroller, const Node *node) {
    if (node_class(node) != CLASS_REGION)
        return changes_state(node) || node->op == OP_CLEAR ? BUDGET + 1 : 1;
    int size = 0;
    for (const Node *inner = node->region->first; inner && size <= BUDGET; inner = inner->next)
        size += unrolled_size(unroller, inner);
    if (size > BUDGET)
        return BUDGET + 1;
    const int iterations = node->op == OP_LOOP ? count_iterations(unroller, node) : 1;
    return iterations > 0 ? iterations * size : BUDGET + 1;
}

static bool is_near_column(const Function *function, const Node *index, int depth) {
    if (index->op == OP_INDEX)
        return index->integer == row_dimension(function);
    if (depth == MAX_DEPTH ||
        (index->op != OP_ADD && index->op != OP_SUBTRACT && index->op != OP_MIN && index->op != OP_MAX &&
         index->op != OP_MODULO && index->op != OP_CONVERT && index->op != OP_TRUNCATE))
        return false;
    return is_near_column(function, index->operands[0], depth + 1) ||
           (index->count > 1 && is_near_column(function, index->operands[1], depth + 1));
}

/* Other loops gain nothing, and take longer to compile. */
static bool loads_neighbours(const Function *function, const Node *loop) {
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node)) {
        for (int i = 1; node->op == OP_LOAD && i < node->count; i++) {
            if (is_near_column(function, node->operands[i], 0))
                return true;
        }
    }
    return false;
}

static bool choose_loop(Unroller *unroller, const Node *loop) {
    const int size = unrolled_size(unroller, loop);
    if (size > unroller->budget || !loads_neighbours(unroller->scratch.function, loop))
        return false;
    unroller->budget -= size;
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node))
        unroller->is_unrolled[node->id] = node->op == OP_LOOP;
    return true;
}

static Node *drop_constant_bounds(Cloner *cloner, const Node *node) {
    Node *value = node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : NULL;
    return value && is_constant(value) ? value : clone_plain(cloner, node);
}

/* The builder folds what count_iterations did, so the last iteration leaves for good. */
static bool unroll_loop(Cloner *cloner, const Node *loop) {
    const Unroller *unroller = cloner->context;
    if (!unroller->is_unrolled[loop->id])
        return false;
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

Function *unroll_small_loops(const Function *function) {
    Arena *arena = function->module->arena;
    Unroller unroller = {.scratch = ir_begin(function->module, function->plan),
                         .constants = ARENA_NEW(arena, Node *, function->node_count),
                         .is_unrolled = ARENA_NEW(arena, bool, function->node_count),
                         .budget = BUDGET};
    bool has_chosen = false;
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_LOOP && !unroller.is_unrolled[node->id])
            has_chosen = choose_loop(&unroller, node) || has_chosen;
    }
    if (!has_chosen)
        return NULL;
    Function *unrolled = clone_function(
        function,
        (Cloner){.rewrite = drop_constant_bounds, .context = &unroller, .rewrite_rest = unroll_loop});
    /* A sum that is divided may only now be known to be small. */
    return divide_whole_numbers(remove_dead_code(unrolled));
}
