/* A loop that Lua would end may never do so in float32, as where it waits for an error below 1e-9. If all
 * that steers a loop comes back to an earlier state, the loop is in a cycle. Brent's method finds one of any
 * length, by comparing with the state that was saved after 1, 2, 4, ... passes. */
#include "front/translator.h"
#include "ir/derived.h"

/* The values inside a loop that its branches and checks depend on. */
typedef struct Steering {
    Arena *arena;
    const Node *loop;
    const NodeList *carried;
    bool *has;        /* by id, from the loop's */
    bool *is_written; /* by slot */
    NodeList pending, phis;
    bool is_endless; /* it tests a count that never ends it */
} Steering;

static void add(Steering *steering, Node *node) {
    if (node_class(node) == CLASS_LEAF || node->id <= steering->loop->id ||
        steering->has[node->id - steering->loop->id])
        return;
    steering->has[node->id - steering->loop->id] = true;
    LIST_PUSH(steering->arena, steering->pending, node);
}

static bool counts_passes(const Node *phi, const Node *next) {
    next = without_bounds(next);
    return phi->type != TYPE_F32 && (next->op == OP_ADD || next->op == OP_SUBTRACT) &&
           without_bounds(next->operands[0]) == phi && is_constant(next->operands[1]);
}

/* False if the state need not repeat in a cycle: it includes a counter, or memory that changes. */
static bool follow(Steering *steering, Node *node) {
    if (node->op == OP_PHI && node->parent == steering->loop) {
        LIST_PUSH(steering->arena, steering->phis, node);
        add(steering, steering->carried->items[node->integer]);
        return !counts_passes(node, steering->carried->items[node->integer]);
    }
    for (int i = 0; i < (node->op == OP_PHI ? phi_input_count(node) : node->count); i++)
        add(steering, node->op == OP_PHI ? phi_input(node, i) : node->operands[i]);
    return node_class(node) != CLASS_EFFECT && (node->op != OP_LOAD || !steering->is_written[node->array]);
}

/* As `for pass = 1, math.huge` does, whose counter never gets there. */
static bool tests_endless_count(const Steering *steering, Builder *ir, const Node *test) {
    test = test->op == OP_NOT ? test->operands[0] : test;
    for (int i = 0; i < 2 && (test->op == OP_LESS || test->op == OP_LESS_EQUAL); i++) {
        Node *limit = test->operands[i];
        const Node *count = without_bounds(test->operands[1 - i]);
        count = count->op == OP_ADD && is_constant(count->operands[1]) ? without_bounds(count->operands[0])
                                                                       : count;
        if (limit->is_invariant && type_is_wide(limit->type) && count->op == OP_PHI &&
            count->parent == steering->loop && is_constant(without_bounds(phi_input(count, 0))) &&
            counts_passes(count, steering->carried->items[count->integer]))
            return holds_for_launch(
                ir, ir_binary(ir, OP_LESS, ir_integer(ir, limit->type, whole_limit_of(TYPE_F64)), limit));
    }
    return false;
}

static bool find_steering(Steering *steering, Builder *ir) {
    for (Node *node = steering->loop->region->first; node && node->id > steering->loop->id;
         node = node_following(node)) {
        if (node->op == OP_IF && tests_endless_count(steering, ir, node->operands[0]))
            steering->is_endless = true;
        else if (node->op == OP_IF || node->op == OP_CHECK)
            add(steering, node->operands[0]);
        else if (node->op == OP_STORE || node->op == OP_ATOMIC || node->op == OP_CLEAR)
            steering->is_written[node->array] = true;
    }
    while (steering->pending.count > 0) {
        if (!follow(steering, steering->pending.items[--steering->pending.count]))
            return false;
    }
    return true;
}

static bool has_float32(const NodeList *nodes) {
    for (int i = 0; i < nodes->count; i++) {
        if (nodes->items[i]->type == TYPE_F32)
            return true;
    }
    return false;
}

/* The line of the loop's first test, which is where a reader looks for its condition. */
static Position position_of_test(const Node *loop) {
    const Node *node = loop->region->first;
    while (node && node->op != OP_IF)
        node = node->next;
    return (node ? node : loop)->position;
}

void watch_progress(Translator *translator, Node *loop, NodeList *carried, bool is_for_loop) {
    Builder *ir = translator->ir;
    Arena *arena = translator->arena;
    if (translator->rules.is_unchecked || !ir->reachable || !has_float32(&loop->region->phis))
        return;
    Steering steering = {arena, loop, carried, ARENA_NEW(arena, bool, ir->function->node_count - loop->id),
                         ARENA_NEW(arena, bool, translator->module->arrays.count)};
    if (!find_steering(&steering, ir) || !has_float32(&steering.phis) ||
        (is_for_loop && !steering.is_endless))
        return;
    ir->position = position_of_test(loop);
    Node *one = ir_integer(ir, TYPE_I32, 1);
    Node *passes = ir_carry(ir, loop, ir_integer(ir, TYPE_I32, 0));
    Node *next_passes = ir_binary(ir, OP_ADD, passes, one);
    Node *saves = ir_binary(ir, OP_EQUAL, ir_and(ir, passes, next_passes), ir_integer(ir, TYPE_I32, 0));
    Node *repeats = ir_boolean(ir, true);
    LIST_PUSH(arena, *carried, next_passes);
    for (int i = 0; i < steering.phis.count; i++) {
        const int64_t place = steering.phis.items[i]->integer;
        Node *saved = ir_carry(ir, loop, loop->operands[place]);
        Node *next = carried->items[place];
        repeats = ir_and(ir, repeats, ir_are_identical(ir, next, saved));
        Node *kept = ir_select(ir, saves, next, saved);
        LIST_PUSH(arena, *carried, kept);
    }
    require(translator, ir_not(ir, repeats),
            "the loop makes no progress in float32, and would never end; loosen its test, or use doubles, by "
            "gpu.float64(x) or the option float = \"float64\"");
}
