/* A loop that Lua would end may never do so in float32, as where it waits for an error below 1e-9. If all
 * that steers a loop comes back to an earlier state, the loop is in a cycle. Brent's method finds one of any
 * length, by comparing with the state that was saved after 1, 2, 4, ... iterations.
 *
 * A counter never comes back, and an array is too large to compare. Where those steer too, one return of the
 * rest proves nothing, so the loop is only given up after a great many. */
#include "compiler/front/numbers/numbers.h"
#include "compiler/ir/derived.h"

/* A loop that is given up takes a few hundredths of a second to return this often, if its body is short. */
#define LEAST_PATIENCE 0x1p20

/* What a value changes with from one iteration to the next. Each includes those before it. */
typedef enum Change { CHANGES_NEVER, CHANGES_WITH_COUNT, CHANGES_WITH_STATE } Change;

typedef struct Role {
    Change change;
    bool steers;
} Role;

/* The nodes inside a loop that decide when it ends. */
typedef struct Steering {
    Builder *ir;
    Node *loop;
    const NodeList *carried;
    const Node *endless_test; /* an exit at a count that is never reached, or NULL */
    Role *roles;              /* by id, from the loop's */
    NodeList *stores;         /* by slot, until they have been added */
    bool *is_written;         /* by slot */
    NodeList pending;
    NodeList phis;   /* of the loop, other than its counters */
    NodeList limits; /* values from outside that a counter starts at, or is combined with */
    bool has_float32, has_hidden_state, depends_on_others;
} Steering;

static Role *role_of(const Steering *steering, const Node *node) {
    const bool is_inside = node_class(node) != CLASS_LEAF && node->id > steering->loop->id;
    return is_inside ? &steering->roles[node->id - steering->loop->id] : NULL;
}

static Change change_of(const Steering *steering, const Node *node) {
    const Role *role = role_of(steering, node);
    return role ? role->change : CHANGES_NEVER;
}

static void add(Steering *steering, Node *node) {
    Role *role = role_of(steering, node);
    if (!role || role->steers)
        return;
    role->steers = true;
    LIST_PUSH(steering->ir->arena, steering->pending, node);
}

static bool is_counter(const Steering *steering, const Node *phi) {
    if (phi->op != OP_PHI || phi->parent != steering->loop || phi->type == TYPE_F32)
        return false;
    const Node *next = without_bounds(steering->carried->items[phi->integer]);
    return (next->op == OP_ADD || next->op == OP_SUBTRACT) && without_bounds(next->operands[0]) == phi &&
           is_constant(next->operands[1]);
}

static const Node *test_of(const Node *branch) {
    return branch->operands[0]->op == OP_NOT ? branch->operands[0]->operands[0] : branch->operands[0];
}

/* As `for pass = 1, math.huge` does, whose counter never gets there. */
static bool tests_endless_count(const Steering *steering, const Node *test) {
    Builder *ir = steering->ir;
    for (int i = 0; i < 2 && (test->op == OP_LESS || test->op == OP_LESS_EQUAL); i++) {
        Node *limit = test->operands[i];
        const Node *count = without_bounds(test->operands[1 - i]);
        count = count->op == OP_ADD && is_constant(count->operands[1]) ? without_bounds(count->operands[0])
                                                                       : count;
        if (limit->is_invariant && type_is_wide(limit->type) && is_counter(steering, count) &&
            is_constant(without_bounds(phi_input(count, 0))))
            return holds_for_launch(
                ir, ir_binary(ir, OP_LESS, ir_integer(ir, limit->type, whole_limit_of(TYPE_F64)), limit),
                "a captured limit changed whether its loop can reach it");
    }
    return false;
}

/* An `if` of the loop's own region can only leave it. */
static const Node *find_endless_test(const Steering *steering) {
    for (const Node *node = steering->loop->region->first; node; node = node->next) {
        if (node->op == OP_IF && tests_endless_count(steering, test_of(node)))
            return node;
    }
    return NULL;
}

static void note_phis(Steering *steering, const Node *owner) {
    for (int i = 0; i < owner->region->phis.count; i++) {
        const Node *phi = owner->region->phis.items[i];
        role_of(steering, phi)->change = is_counter(steering, phi) ? CHANGES_WITH_COUNT : CHANGES_WITH_STATE;
    }
}

static Change change_from_operands(const Steering *steering, const Node *node) {
    Change most = node_class(node) == CLASS_PURE ? CHANGES_NEVER : CHANGES_WITH_STATE;
    for (int i = 0; i < node->count; i++) {
        const Change change = change_of(steering, node->operands[i]);
        most = change > most ? change : most;
    }
    return most;
}

/* Adds the jumps that leave the loop. False if a count alone ends it, as it does most loops. */
static bool find_exits(Steering *steering) {
    const Node *loop = steering->loop;
    note_phis(steering, loop);
    for (Node *node = loop->region->first; node && node->id > loop->id; node = node_following(node)) {
        role_of(steering, node)->change = change_from_operands(steering, node);
        if (node_class(node) == CLASS_REGION)
            note_phis(steering, node);
        if (node->op == OP_IF && node->parent == loop && node != steering->endless_test &&
            change_of(steering, node->operands[0]) == CHANGES_WITH_COUNT)
            return false;
        if (node->op == OP_JUMP && node->target->id < loop->id && node->parent != steering->endless_test)
            add(steering, node);
        if (node->op == OP_STORE || node->op == OP_ATOMIC || node->op == OP_CLEAR)
            steering->is_written[node->array] = true;
        if (node->op == OP_STORE)
            LIST_PUSH(steering->ir->arena, steering->stores[node->array], node);
    }
    return true;
}

static void follow_loop_phi(Steering *steering, Node *phi) {
    Arena *arena = steering->ir->arena;
    if (is_counter(steering, phi)) {
        steering->has_hidden_state = true;
        LIST_PUSH(arena, steering->limits, phi_input(phi, 0));
        return;
    }
    steering->has_float32 |= phi->type == TYPE_F32;
    LIST_PUSH(arena, steering->phis, phi);
    add(steering, steering->carried->items[phi->integer]);
}

/* A node depends on its operands, and on the branches that decide whether it runs. Those are the branches
 * around it, and the ones that jump past it, which lead to the end of a block around it. */
static void follow(Steering *steering, Node *node) {
    add(steering, node->parent);
    for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->jumps.count; i++)
        add(steering, node->region->jumps.items[i]);
    if (node->op == OP_PHI && node->parent == steering->loop)
        follow_loop_phi(steering, node);
    for (int i = 0; node->op == OP_PHI && node->parent != steering->loop && i < phi_input_count(node); i++)
        add(steering, phi_input(node, i));
    if (node->op == OP_JUMP || node->op == OP_LOOP)
        return;
    for (int i = 0; i < node->count; i++) {
        add(steering, node->operands[i]);
        if (!role_of(steering, node->operands[i]) && change_of(steering, node) != CHANGES_WITH_STATE)
            LIST_PUSH(steering->ir->arena, steering->limits, node->operands[i]);
    }
    steering->depends_on_others |= node->op == OP_ATOMIC || node->op == OP_CALL;
    steering->has_hidden_state |= node->op == OP_SHUFFLE;
    if (node->op == OP_LOAD && steering->is_written[node->array]) {
        steering->has_hidden_state = true;
        steering->has_float32 |= node->type == TYPE_F32;
        for (NodeList *stores = &steering->stores[node->array]; stores->count > 0;)
            add(steering, stores->items[--stores->count]);
    }
}

/* The line of the loop's first test, which is where a reader looks for its condition. */
static Position position_of_test(const Node *loop) {
    const Node *node = loop->region->first;
    while (node && node->op != OP_IF)
        node = node->next;
    return (node ? node : loop)->position;
}

/* The comparison of a loop's state with the one that was saved last. */
typedef struct Comparison {
    Node *loop;
    NodeList *carried;
    Node *saves, *repeats;
} Comparison;

static void compare(Builder *ir, Comparison *comparison, Node *first, Node *next) {
    Node *saved = ir_carry(ir, comparison->loop, first);
    comparison->repeats = ir_and(ir, comparison->repeats, ir_are_identical(ir, next, saved));
    Node *kept = ir_select(ir, comparison->saves, next, saved);
    LIST_PUSH(ir->arena, *comparison->carried, kept);
}

/* What the exits test, such as a sweep's largest change, shows the progress of the arrays behind it. */
static void compare_tested_values(const Steering *steering, Comparison *comparison) {
    Builder *ir = steering->ir;
    for (const Node *node = steering->loop->region->first; node; node = node->next) {
        const Node *test = node->op == OP_IF ? test_of(node) : node;
        for (int i = 0; node->op == OP_IF && op_table[test->op].rule == RULE_COMPARE && i < 2; i++) {
            if (change_of(steering, test->operands[i]) == CHANGES_WITH_STATE)
                compare(ir, comparison, ir_integer(ir, test->operands[i]->type, 0), test->operands[i]);
        }
    }
}

/* A test of a counter may change its answer until that has passed every limit which it can reach. */
static Node *patience_of(const Steering *steering) {
    Builder *ir = steering->ir;
    Node *patience = ir_float(ir, TYPE_F32, LEAST_PATIENCE);
    Node *unreachable = ir_integer(ir, TYPE_F32, whole_limit_of(TYPE_F64));
    for (int i = 0; i < steering->limits.count; i++) {
        if (steering->limits.items[i]->type == TYPE_BOOL)
            continue;
        Node *size = ir_unary(ir, OP_ABS, ir_convert(ir, TYPE_F32, steering->limits.items[i]));
        patience = ir_select(ir, ir_binary(ir, OP_LESS, size, unreachable),
                             ir_binary(ir, OP_ADD, patience, size), patience);
    }
    return patience;
}

static Node *is_stuck(const Steering *steering, NodeList *carried) {
    Builder *ir = steering->ir;
    Node *loop = steering->loop;
    Node *zero = ir_integer(ir, TYPE_I32, 0), *one = ir_integer(ir, TYPE_I32, 1);
    Comparison comparison = {.loop = loop, .carried = carried, .repeats = ir_boolean(ir, true)};
    Node *iterations = ir_carry(ir, loop, zero);
    Node *next_iterations = ir_binary(ir, OP_ADD, iterations, one);
    LIST_PUSH(ir->arena, *carried, next_iterations);
    comparison.saves = ir_binary(ir, OP_EQUAL, ir_and(ir, iterations, next_iterations), zero);
    for (int i = 0; i < steering->phis.count; i++) {
        const int64_t place = steering->phis.items[i]->integer;
        compare(ir, &comparison, loop->operands[place], carried->items[place]);
    }
    if (!steering->has_hidden_state)
        return comparison.repeats;
    compare_tested_values(steering, &comparison);
    Node *returns =
        ir_binary(ir, OP_ADD, ir_carry(ir, loop, zero), ir_select(ir, comparison.repeats, one, zero));
    LIST_PUSH(ir->arena, *carried, returns);
    return ir_binary(ir, OP_LESS, patience_of(steering), ir_convert(ir, TYPE_F32, returns));
}

/* Other loops are spared the search, and the guard that it may put on their limit. */
static bool keeps_float32(const Node *loop) {
    for (int i = 0; i < loop->region->phis.count; i++) {
        if (loop->region->phis.items[i]->type == TYPE_F32)
            return true;
    }
    for (const Node *node = loop->region->first; node && node->id > loop->id; node = node_following(node)) {
        if (node->op == OP_STORE && node->operands[1]->type == TYPE_F32)
            return true;
    }
    return false;
}

void watch_progress(Translator *translator, Node *loop, NodeList *carried, bool is_for_loop) {
    Builder *ir = translator->ir;
    if (translator->rules.is_unchecked || translator->rules.is_library || !ir->reachable ||
        !keeps_float32(loop))
        return;
    Steering steering = {.ir = ir, .loop = loop, .carried = carried};
    steering.endless_test = find_endless_test(&steering);
    if (is_for_loop && !steering.endless_test)
        return;
    steering.roles = ARENA_NEW(ir->arena, Role, ir->function->node_count - loop->id);
    steering.stores = ARENA_NEW(ir->arena, NodeList, translator->module->arrays.count);
    steering.is_written = ARENA_NEW(ir->arena, bool, translator->module->arrays.count);
    if (!find_exits(&steering))
        return;
    while (steering.pending.count > 0)
        follow(&steering, steering.pending.items[--steering.pending.count]);
    if (!steering.has_float32 || steering.depends_on_others)
        return;
    ir->position = position_of_test(loop);
    require(
        translator, ir_not(ir, is_stuck(&steering, carried)),
        "the loop makes no progress in float32; loosen its test, or use doubles, by gpu.float64(x) or the "
        "option float = \"float64\"");
}
