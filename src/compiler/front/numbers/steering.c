#include "compiler/front/numbers/steering.h"

#include "compiler/ir/inputs/derived.h"

#include <math.h>

/* No loop makes this many iterations. It is prime, so that a count this far on is at no likely period. */
#define FAR_ITERATION INT64_C(1000000000039)
/* An integer counter with steps up to LONGEST_STEP does not wrap before then. */
enum { MAX_COUNT_DEPTH = 24, LONGEST_STEP = 1 << 20, LONGEST_PERIOD = 1 << 10 };

/* What a value changes with from one iteration to the next. Each includes those before it. */
typedef enum Change { CHANGES_NEVER, CHANGES_WITH_COUNT, CHANGES_WITH_STATE } Change;

/* A value that follows from the counters, at one iteration and at FAR_ITERATION. It is settled if every
 * comparison on the way to it has the same outcome at both, and so, as counters move steadily, in between. */
typedef struct Outlook {
    Node *near, *far, *is_settled;
} Outlook;

typedef struct Role {
    Change change;
    bool steers;
    Outlook outlooks[2]; /* from the present iteration, and from the first */
} Role;

typedef struct SteeringSearch {
    Builder *ir;
    Node *loop;
    const NodeList *carried;
    int end;          /* the first id after those of the loop's own code */
    Role *roles;      /* by id, from the loop's */
    NodeList *stores; /* by slot, until they have been added */
    bool *is_written; /* by slot */
    NodeList pending;
    NodeList counts; /* the values of counters that the rest of the loop uses */
    bool has_endless_count, depends_on_others;
    Steering *found;
} SteeringSearch;

static Role *role_of(const SteeringSearch *search, const Node *node) {
    const bool is_inside =
        node_class(node) != CLASS_LEAF && node->id > search->loop->id && node->id < search->end;
    return is_inside ? &search->roles[node->id - search->loop->id] : NULL;
}

static Change change_of(const SteeringSearch *search, const Node *node) {
    const Role *role = role_of(search, node);
    return role ? role->change : CHANGES_NEVER;
}

static void add(SteeringSearch *search, Node *node) {
    Role *role = role_of(search, node);
    if (!role || role->steers)
        return;
    role->steers = true;
    LIST_PUSH(search->ir->arena, search->pending, node);
}

/* Gives NULL unless the phi is a counter. */
static const Node *step_of(const SteeringSearch *search, const Node *phi) {
    if (phi->op != OP_PHI || phi->parent != search->loop || phi->type == TYPE_F32)
        return NULL;
    const Node *next = without_bounds(search->carried->items[phi->integer]);
    const bool is_step = (next->op == OP_ADD || next->op == OP_SUBTRACT) &&
                         without_bounds(next->operands[0]) == phi &&
                         (next->operands[1]->is_invariant || !role_of(search, next->operands[1]));
    return is_step ? next : NULL;
}

/* Whether the node never turns back while its operands move one way. If it may, as a remainder, a pulse or an
 * integer that wraps does, then two iterations tell nothing about those between. */
static bool moves_steadily(const SteeringSearch *search, const Node *node) {
    int moving = 0;
    for (int i = 0; i < node->count; i++)
        moving += change_of(search, node->operands[i]) == CHANGES_WITH_COUNT;
    switch (node->op) {
    case OP_PHI: return type_is_wide(node->type);
    case OP_BOUNDED:
    case OP_SELECT:
    case OP_CONVERT:
    case OP_ROUNDING:
    case OP_NARROW:
    case OP_NEGATE: return true;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MIN:
    case OP_MAX: return moving <= 1;
    case OP_MULTIPLY: return moving == 0 || (moving == 1 && type_is_float(node->type));
    case OP_DIVIDE: return change_of(search, node->operands[1]) == CHANGES_NEVER;
    default:
        return moving == 0 ||
               (node->type == TYPE_BOOL && (moving == 1 || node->operands[0]->type == TYPE_BOOL));
    }
}

static bool has_short_period(const SteeringSearch *search, const Node *node) {
    if (node->op != OP_MODULO || !is_constant(node->operands[1]))
        return false;
    const Node *count = without_bounds(node->operands[0]), *period = node->operands[1];
    if (count->op == OP_ADD && is_constant(count->operands[1]))
        count = without_bounds(count->operands[0]);
    return step_of(search, count) &&
           fabs(type_is_float(period->type) ? period->number : (double)period->integer) <= LONGEST_PERIOD;
}

static Outlook outlook_of(SteeringSearch *search, Node *node, bool from_first, int depth);

static Outlook outlook_of_counter(SteeringSearch *search, Node *phi, bool from_first, int depth) {
    Builder *ir = search->ir;
    const Node *step = step_of(search, phi);
    Node *first = phi_input(phi, 0);
    Outlook outlook = outlook_of(search, step->operands[1], from_first, depth + 1);
    Node *distance = ir_binary(ir, OP_MULTIPLY, outlook.far, ir_integer(ir, phi->type, FAR_ITERATION));
    if (type_is_integer(phi->type))
        outlook.is_settled = ir_and(ir, outlook.is_settled, ir_is_within(ir, outlook.far, LONGEST_STEP));
    outlook.near = from_first ? first : phi;
    outlook.far = ir_binary(ir, step->op, first, distance);
    return outlook;
}

static Node *keep_their_order(Builder *ir, Node *const *near, Node *const *far, int lesser) {
    return ir_not(ir, ir_binary(ir, OP_XOR, ir_binary(ir, OP_LESS, near[lesser], near[1 - lesser]),
                                ir_binary(ir, OP_LESS, far[lesser], far[1 - lesser])));
}

/* The node is made again, since it may lie in a region that has ended. */
static Outlook outlook_of_operation(SteeringSearch *search, const Node *node, bool from_first, int depth) {
    Builder *ir = search->ir;
    Node *near[MAX_NODE_OPERANDS] = {0}, *far[MAX_NODE_OPERANDS] = {0}, *is_settled = ir_boolean(ir, true);
    for (int i = 0; i < node->count; i++) {
        const Outlook operand = outlook_of(search, node->operands[i], from_first, depth + 1);
        near[i] = operand.near;
        far[i] = operand.far;
        is_settled = ir_and(ir, is_settled, operand.is_settled);
    }
    const bool compares = op_table[node->op].rule == RULE_COMPARE || node->op == OP_MIN || node->op == OP_MAX;
    for (int lesser = 0; lesser < 2 && compares && node->operands[0]->type != TYPE_BOOL; lesser++)
        is_settled = ir_and(ir, is_settled, keep_their_order(ir, near, far, lesser));
    Node model = {node->op, node->type, .count = node->count, .operands = near, .integer = node->integer};
    Outlook outlook = {.near = ir_make(ir, model), .is_settled = is_settled};
    model.operands = far;
    outlook.far = ir_make(ir, model);
    if (node->type == TYPE_BOOL)
        outlook.is_settled =
            ir_and(ir, is_settled, ir_not(ir, ir_binary(ir, OP_XOR, outlook.near, outlook.far)));
    return outlook;
}

static Outlook outlook_of(SteeringSearch *search, Node *node, bool from_first, int depth) {
    Builder *ir = search->ir;
    Role *role = role_of(search, node);
    if (!role)
        return (Outlook){.near = node, .far = node, .is_settled = ir_boolean(ir, true)};
    Outlook *outlook = &role->outlooks[from_first];
    if (outlook->near)
        return *outlook;
    if (depth > MAX_COUNT_DEPTH || !moves_steadily(search, node)) {
        /* A short period has gone round many times before a loop is given up, so it brings nothing new. */
        Node *zero = ir_integer(ir, node->type, 0);
        *outlook = (Outlook){.near = zero,
                             .far = zero,
                             .is_settled = ir_boolean(ir, !from_first && has_short_period(search, node))};
    } else if (node->op == OP_BOUNDED) {
        *outlook = outlook_of(search, node->operands[0], from_first, depth + 1);
    } else if (node->op == OP_PHI) {
        *outlook = outlook_of_counter(search, node, from_first, depth);
    } else {
        *outlook = outlook_of_operation(search, node, from_first, depth);
    }
    return *outlook;
}

/* As the limit of `for i = 1, math.huge` is, or a limit of -1 that stands for none. */
static bool is_never_met(SteeringSearch *search, Node *condition) {
    Builder *ir = search->ir;
    const Outlook outlook = outlook_of(search, condition, true, 0);
    return holds_for_launch(ir, ir_and(ir, outlook.is_settled, ir_not(ir, outlook.far)),
                            "a captured limit changed whether its loop can reach it");
}

static void note_phis(SteeringSearch *search, const Node *owner) {
    for (int i = 0; i < owner->region->phis.count; i++) {
        const Node *phi = owner->region->phis.items[i];
        role_of(search, phi)->change = step_of(search, phi) ? CHANGES_WITH_COUNT : CHANGES_WITH_STATE;
    }
}

static Change change_from_operands(const SteeringSearch *search, const Node *node) {
    Change most = node_class(node) == CLASS_PURE ? CHANGES_NEVER : CHANGES_WITH_STATE;
    for (int i = 0; i < node->count; i++) {
        const Change change = change_of(search, node->operands[i]);
        most = change > most ? change : most;
    }
    return most;
}

/* An `if` of the loop's own region can only leave it. */
static bool is_exit_by_count(const SteeringSearch *search, const Node *node) {
    return node->op == OP_IF && node->parent == search->loop &&
           change_of(search, node->operands[0]) == CHANGES_WITH_COUNT;
}

/* Adds the jumps that leave the loop. Gives false if a count alone ends it, as it does most loops. */
static bool find_exits(SteeringSearch *search) {
    const Node *loop = search->loop;
    note_phis(search, loop);
    for (Node *node = loop->region->first; node && role_of(search, node); node = node_following(node)) {
        role_of(search, node)->change = change_from_operands(search, node);
        if (node_class(node) == CLASS_REGION)
            note_phis(search, node);
        if (is_exit_by_count(search, node) && !is_never_met(search, node->operands[0]))
            return false;
        search->has_endless_count |= is_exit_by_count(search, node);
        if (node->op == OP_JUMP && node->target->id < loop->id && !is_exit_by_count(search, node->parent))
            add(search, node);
        if (node->op == OP_STORE || node->op == OP_ATOMIC || node->op == OP_CLEAR)
            search->is_written[node->array] = true;
        if (node->op == OP_STORE)
            LIST_PUSH(search->ir->arena, search->stores[node->array], node);
    }
    return true;
}

/* What is divided by a count, as the terms of a series are, only fades. */
static void add_operand(SteeringSearch *search, Node *operand, bool is_divisor) {
    if (change_of(search, operand) != CHANGES_WITH_COUNT) {
        add(search, operand);
        return;
    }
    search->found->has_hidden_state = true;
    if (!is_divisor)
        LIST_PUSH(search->ir->arena, search->counts, operand);
}

static void follow_phi(SteeringSearch *search, Node *phi) {
    if (phi->parent != search->loop) {
        for (int i = 0; i < phi_input_count(phi); i++)
            add_operand(search, phi_input(phi, i), false);
        return;
    }
    search->found->has_float32 |= phi->type == TYPE_F32;
    LIST_PUSH(search->ir->arena, search->found->phis, phi);
    add_operand(search, search->carried->items[phi->integer], false);
}

/* A node depends on its operands, and on the branches that decide whether it runs. Those are the branches
 * around it, and the ones that jump past it, which lead to the end of a block around it. */
static void follow(SteeringSearch *search, Node *node) {
    add(search, node->parent);
    for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->jumps.count; i++)
        add(search, node->region->jumps.items[i]);
    if (node->op == OP_PHI)
        follow_phi(search, node);
    for (int i = 0; i < node->count && node->op != OP_JUMP && node->op != OP_LOOP; i++)
        add_operand(search, node->operands[i], node->op == OP_DIVIDE && i == 1);
    search->depends_on_others |= node->op == OP_ATOMIC || node->op == OP_CALL;
    search->found->has_hidden_state |= node->op == OP_SHUFFLE;
    if (node->op == OP_LOAD && search->is_written[node->array]) {
        search->found->has_hidden_state = true;
        search->found->has_float32 |= node->type == TYPE_F32;
        for (NodeList *stores = &search->stores[node->array]; stores->count > 0;)
            add(search, stores->items[--stores->count]);
    }
}

static void find_tested_values(const SteeringSearch *search) {
    for (const Node *node = search->loop->region->first; node; node = node->next) {
        if (node->op != OP_IF)
            continue;
        const Node *test =
            node->operands[0]->op == OP_NOT ? node->operands[0]->operands[0] : node->operands[0];
        for (int i = 0; i < 2 && op_table[test->op].rule == RULE_COMPARE; i++) {
            if (change_of(search, test->operands[i]) == CHANGES_WITH_STATE)
                LIST_PUSH(search->ir->arena, search->found->tested, test->operands[i]);
        }
    }
}

static Node *are_counters_spent(SteeringSearch *search) {
    Builder *ir = search->ir;
    Node *are_spent = ir_boolean(ir, true);
    for (int i = 0; i < search->counts.count; i++) {
        const Outlook outlook = outlook_of(search, search->counts.items[i], false, 0);
        are_spent = ir_and(ir, are_spent,
                           ir_and(ir, outlook.is_settled, ir_are_identical(ir, outlook.near, outlook.far)));
    }
    return are_spent;
}

bool find_steering(Builder *ir, Node *loop, const NodeList *carried, bool is_for_loop, Steering *steering) {
    const int slot_count = ir->function->module->arrays.count;
    SteeringSearch search = {.ir = ir,
                             .loop = loop,
                             .carried = carried,
                             .end = ir->function->node_count,
                             .roles = ARENA_NEW(ir->arena, Role, ir->function->node_count - loop->id),
                             .stores = ARENA_NEW(ir->arena, NodeList, slot_count),
                             .is_written = ARENA_NEW(ir->arena, bool, slot_count),
                             .found = steering};
    *steering = (Steering){0};
    if (!find_exits(&search) || (is_for_loop && !search.has_endless_count))
        return false;
    while (search.pending.count > 0)
        follow(&search, search.pending.items[--search.pending.count]);
    find_tested_values(&search);
    steering->counters_are_spent = are_counters_spent(&search);
    return !search.depends_on_others;
}
