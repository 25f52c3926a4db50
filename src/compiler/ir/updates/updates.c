#include "compiler/ir/updates/updates.h"

#include <math.h>

/* These bound searches that may go two or more ways at each level. */
enum { MAX_DEPTH = 12, MAX_DEPTH_OF_VALUES = 18, DEPTH_OF_PHI = 4 };
enum { MAX_DETOUR = 128 };

static void add_use(Uses *uses, const Node *node, Node *user) {
    if (node->id >= uses->first_id)
        LIST_PUSH(uses->arena, uses->users[node->id - uses->first_id], user);
}

Uses find_uses(const Function *function, const Node *region) {
    Arena *arena = function->module->arena;
    Uses uses = {.arena = arena,
                 .first_id = region->id,
                 .users = ARENA_NEW(arena, NodeList, function->node_count - region->id)};
    for (Node *node = region->region->first; node && node->id > region->id; node = node_following(node)) {
        const Node *owner = node->op == OP_JUMP ? node->target : node->op == OP_LOOP ? node : NULL;
        for (int i = 0; i < node->count; i++)
            add_use(&uses, node->operands[i], owner ? owner->region->phis.items[i] : node);
    }
    return uses;
}

static bool has_one_way_in(const Node *region) {
    return region->op == OP_BLOCK && region->region->jumps.count == 1 && region->region->phis.count == 0 &&
           region->next;
}

/* A small block that only works out a value, as a helper with branches does. */
static bool is_detour(const Node *block) {
    if (block->op != OP_BLOCK || !block->next)
        return false;
    int size = 0;
    for (const Node *node = block->region->first; node != block->next; node = node_following(node)) {
        const bool stays = node->op == OP_JUMP && node_is_within(node->target, block);
        if (++size > MAX_DETOUR || (node_class(node) == CLASS_EFFECT && !stays) || node->op == OP_LOOP)
            return false;
    }
    return true;
}

const Node *straight_on(const Node *node) {
    if (is_detour(node))
        return node->next;
    if (node->op == OP_JUMP)
        return has_one_way_in(node->target) ? node->target->next : NULL;
    return node->op == OP_BLOCK ? node->region->first : node_class(node) == CLASS_REGION ? NULL : node->next;
}

static const Node *straight_to_jump(const Node *node) {
    while (straight_on(node))
        node = straight_on(node);
    return node->op == OP_JUMP ? node : NULL;
}

const Node *branch_before(const Node *node) {
    for (;;) {
        while (!node->previous && node->parent && node->parent->op == OP_BLOCK)
            node = node->parent;
        const Node *before = node->previous ? node->previous : node->parent;
        if (!before || before->op == OP_IF)
            return before;
        const bool is_entered = node_class(before) == CLASS_REGION && !is_detour(before);
        if (is_entered && !has_one_way_in(before))
            return NULL;
        node = is_entered ? before->region->jumps.items[0] : before;
    }
}

Fork fork_of(const Node *branch) {
    const Node *taken = straight_to_jump(branch->region->first);
    const Node *passed = straight_to_jump(branch->next);
    return taken && passed && taken->target == passed->target ? (Fork){taken, passed} : (Fork){0};
}

const Node *after_sides(const Node *branch) {
    const Node *region = branch->parent;
    while (region && !region->next)
        region = region->parent;
    return region ? region->next : NULL;
}

bool is_skip(const Node *branch) {
    const Node *end = after_sides(branch), *target = NULL;
    int size = 0;
    for (const Node *node = branch; node != end; node = node_following(node)) {
        const bool leaves = node->op == OP_JUMP && node_is_within(branch, node->target);
        if (++size > MAX_DETOUR || node->op == OP_LOOP ||
            (leaves &&
             (node->count > 0 || node->target->op != OP_BLOCK || (target && target != node->target))))
            return false;
        target = leaves ? node->target : target;
    }
    return true;
}

int dependent_place(const Dependents *dependents, const Node *node) {
    int place = dependents->nodes.count - 1;
    while (place >= 0 && dependents->nodes.items[place] != node)
        place--;
    return place;
}

bool depends(const Dependents *dependents, const Node *node) {
    return dependent_place(dependents, node) >= 0;
}

static void add_dependent(Arena *arena, Dependents *dependents, Node *node) {
    dependents->is_tangled |= dependents->nodes.count == MAX_DEPENDENTS;
    if (!dependents->is_tangled && !depends(dependents, node))
        LIST_PUSH(arena, dependents->nodes, node);
}

/* A store is about to check that its index is inside, so the guard of an old value is as good as true. */
static bool is_sure(const Dependents *dependents, const Node *node) {
    for (int i = 0; i < dependents->old_count; i++) {
        const Node *old = dependents->nodes.items[i];
        if (old->op == OP_LOAD && old->operands[0] == node)
            return true;
    }
    return node->type == TYPE_BOOL && is_integer(node, 1);
}

static void follow_fork(const Uses *uses, Dependents *dependents, const Node *branch) {
    const Fork fork = fork_of(branch);
    dependents->is_tangled |= !fork.taken && !(uses->sees_skips && is_skip(branch));
    for (int i = 0; fork.taken && i < fork.taken->count; i++) {
        const Node *taken = fork.taken->operands[i], *passed = fork.passed->operands[i];
        if (!are_same_values(taken, passed, NULL) &&
            !(is_sure(dependents, taken) && is_sure(dependents, passed)))
            add_dependent(uses->arena, dependents, fork.taken->target->region->phis.items[i]);
    }
}

Dependents find_dependents(const Uses *uses, Node *const *olds, int count) {
    Dependents dependents = {.old_count = count};
    for (int i = 0; i < count; i++)
        add_dependent(uses->arena, &dependents, olds[i]);
    for (int next = 0; next < dependents.nodes.count && !dependents.is_tangled; next++) {
        const Node *node = dependents.nodes.items[next];
        const NodeList *users = &uses->users[node->id - uses->first_id];
        dependents.is_tangled = next >= count && node->op == OP_PHI && node->parent->op == OP_LOOP;
        if (node->op == OP_IF)
            follow_fork(uses, &dependents, node);
        for (int i = 0; i < users->count; i++)
            add_dependent(uses->arena, &dependents, users->items[i]);
    }
    return dependents;
}

static bool is_zero(const Node *node) {
    return is_constant(node) && (type_is_float(node->type) ? node->number == 0 : node->integer == 0);
}

static const Node *without_refinement(const Node *node) {
    return node->op == OP_SELECT && node->refines ? node->operands[2] : node;
}

const Node *conversion_source(const Node *node) {
    if (node->op == OP_CONVERT || node->op == OP_NARROW || node->op == OP_WRAP || node->op == OP_TRUNCATE ||
        node->op == OP_BOUNDED || (node->op == OP_ADD && is_zero(node->operands[1])))
        return node->operands[0];
    return without_refinement(node) != node ? without_refinement(node) : NULL;
}

const Node *without_conversions(const Node *node) {
    while (conversion_source(node))
        node = conversion_source(node);
    return node;
}

/* What a conversion may do to a number, as bits. */
enum { WRAPS = 1, TRUNCATES = 2, ROUNDS = 4 };

static unsigned loss_of(const Node *conversion) {
    if (conversion->op == OP_WRAP || conversion->op == OP_TRUNCATE)
        return conversion->op == OP_WRAP ? WRAPS : TRUNCATES;
    return conversion->type == TYPE_F32 && conversion_source(conversion)->type != TYPE_F32 ? ROUNDS : 0;
}

static unsigned losses_before(const Node *node) {
    unsigned losses = 0;
    for (; conversion_source(node); node = conversion_source(node))
        losses |= loss_of(node);
    return losses;
}

static const Node *first_loss(const Node *node, unsigned losses) {
    const Node *first = NULL;
    for (; conversion_source(node); node = conversion_source(node))
        first = loss_of(node) & losses ? node : first;
    return first;
}

static bool are_same_within(const Node *a, const Node *b, const bool *is_written, int depth);

static const Node *next_in_control(const Node *node) {
    while (node && node_class(node) != CLASS_REGION && node->op != OP_JUMP && node->op != OP_UNREACHABLE)
        node = node->next;
    return node;
}

static int levels_left(const Node *jump) {
    int levels = 0;
    for (const Node *region = jump->parent; region != jump->target; region = region->parent)
        levels++;
    return levels;
}

/* Whether two regions branch alike and give two phis the same values, as two calls of one helper do. */
static bool flow_alike(const Node *a, const Node *b, const Node *const phis[2], const bool *is_written,
                       int depth) {
    for (a = a->region->first, b = b->region->first;; a = a->next, b = b->next) {
        a = next_in_control(a);
        b = next_in_control(b);
        if (!a || !b || a->op != b->op || a->op == OP_LOOP)
            return !a && !b;
        if (a->op == OP_JUMP)
            return levels_left(a) == levels_left(b) &&
                   (a->target != phis[0]->parent ||
                    are_same_within(a->operands[phis[0]->integer], b->operands[phis[1]->integer], is_written,
                                    depth));
        if (a->op == OP_IF && !are_same_within(a->operands[0], b->operands[0], is_written, depth))
            return false;
        if (a->op != OP_UNREACHABLE && !flow_alike(a, b, phis, is_written, depth))
            return false;
    }
}

static bool are_same_within(const Node *a, const Node *b, const bool *is_written, int depth) {
    if (a == b)
        return true;
    if (a->op != b->op || a->type != b->type || a->count != b->count || depth <= 0)
        return false;
    if (a->op == OP_PHI)
        return a->parent->op == OP_BLOCK && b->parent->op == OP_BLOCK &&
               flow_alike(a->parent, b->parent, (const Node *[]){a, b}, is_written, depth - DEPTH_OF_PHI);
    const bool is_load = a->op == OP_LOAD;
    if (is_load ? a->array != b->array || (a->epoch != b->epoch && (!is_written || is_written[a->array]))
                : node_class(a) != CLASS_PURE || a->integer != b->integer)
        return false;
    for (int i = is_load; i < a->count; i++) {
        if (!are_same_within(a->operands[i], b->operands[i], is_written, depth - 1))
            return false;
    }
    return true;
}

bool are_same_values(const Node *a, const Node *b, const bool *is_written) {
    return are_same_within(a, b, is_written, MAX_DEPTH_OF_VALUES);
}

static UpdateSelection selection_by(const Node *condition, const Node *chosen, const Node *other) {
    return condition->op == OP_NOT
               ? (UpdateSelection){.condition = condition->operands[0], .chosen = other, .other = chosen}
               : (UpdateSelection){.condition = condition, .chosen = chosen, .other = other};
}

/* The `if` of the fork that this jump ends a side of, or NULL. */
static const Node *branch_to(const Node *jump) {
    const Node *branch = branch_before(jump);
    return branch && fork_of(branch).taken ? branch : NULL;
}

static UpdateSelection selection_at(const Node *branch, const Node *phi) {
    const Fork fork = fork_of(branch);
    return selection_by(branch->operands[0], fork.taken->operands[phi->integer],
                        fork.passed->operands[phi->integer]);
}

UpdateSelection selection_of(const Node *node) {
    if (node->op == OP_SELECT)
        return selection_by(node->operands[0], node->operands[1], node->operands[2]);
    const bool is_of_two = node->op == OP_PHI && node->parent->op == OP_BLOCK && phi_input_count(node) == 2;
    const Node *branch = is_of_two ? branch_to(node->parent->region->jumps.items[0]) : NULL;
    return branch ? selection_at(branch, node) : (UpdateSelection){0};
}

static Update both(Update a, Update b) {
    if (a.taken && b.taken && (a.taken != b.taken || a.cast != b.cast))
        return (Update){UPDATE_OTHER};
    const UpdateKind kind = a.kind == UPDATE_NONE                       ? b.kind
                            : b.kind == UPDATE_NONE || a.kind == b.kind ? a.kind
                                                                        : UPDATE_OTHER;
    return (Update){.kind = kind,
                    .takes_nan = a.takes_nan || b.takes_nan,
                    .is_spelled_out = a.is_spelled_out || b.is_spelled_out,
                    .is_of_32_bits = a.is_of_32_bits || b.is_of_32_bits,
                    .rounds = a.rounds || b.rounds,
                    .steps = a.steps > b.steps ? a.steps : b.steps,
                    .wrapped = a.wrapped ? a.wrapped : b.wrapped,
                    .taken = a.taken ? a.taken : b.taken,
                    .cast = a.taken ? a.cast : b.cast,
                    .blurs = a.blurs || b.blurs};
}

static Update classify(const Dependents *dependents, const Node *node, int depth);

static Update replacement(const Dependents *dependents, const Node *condition, bool holds, const Node *value,
                          const Node *kept, int depth) {
    if (condition->op == OP_NOT)
        return replacement(dependents, condition->operands[0], !holds, value, kept, depth);
    condition = without_refinement(condition);
    if ((condition->op != OP_LESS && condition->op != OP_LESS_EQUAL) || depends(dependents, value))
        return (Update){UPDATE_OTHER};
    const int place = depends(dependents, condition->operands[0]);
    const Node *compared = condition->operands[!place];
    if (!are_same_values(without_conversions(condition->operands[place]), without_conversions(value), NULL) ||
        (kept && !are_same_values(without_conversions(kept), without_conversions(compared), NULL)))
        return (Update){UPDATE_OTHER};
    /* The number that wins the comparison must be the one that is taken, which a cast on one side can
     * undo. */
    const unsigned of_rival = losses_before(condition->operands[place]), of_value = losses_before(value);
    const Node *cast = first_loss(value, ~of_rival & ~ROUNDS);
    if (of_rival & ~of_value & ~ROUNDS || (cast && !dependents->sees_casts))
        return (Update){UPDATE_OTHER};
    const Update before =
        both(classify(dependents, compared, depth - 1), kept && first_loss(kept, ~losses_before(compared))
                                                            ? classify(dependents, kept, depth - 1)
                                                            : (Update){UPDATE_NONE});
    const bool blurs = (of_rival ^ of_value) & ROUNDS;
    const Update update = {.kind = (place == 0) == holds ? UPDATE_MIN : UPDATE_MAX,
                           .takes_nan = !holds && type_is_float(compared->type),
                           .is_spelled_out = true,
                           .rounds = blurs,
                           .taken = cast ? value : NULL,
                           .cast = cast,
                           .blurs = blurs};
    return kept || before.kind == UPDATE_NONE ? both(before, update) : (Update){UPDATE_OTHER};
}

Update classify_replacement(const Dependents *dependents, const Node *condition, bool holds,
                            const Node *value) {
    return replacement(dependents, condition, holds, value, NULL, MAX_DEPTH);
}

/* A store is about to check that its index is inside, so `a[k] or 0` is `a[k]`. */
static bool is_default_of_load(UpdateSelection selection) {
    const Node *load = without_conversions(selection.chosen);
    return load->op == OP_LOAD && load->operands[0] == selection.condition;
}

static Update classify_selection(const Dependents *dependents, UpdateSelection selection, int depth) {
    if (!depends(dependents, selection.condition)) {
        const Update chosen = classify(dependents, selection.chosen, depth - 1);
        return is_default_of_load(selection) ? chosen
                                             : both(chosen, classify(dependents, selection.other, depth - 1));
    }
    const bool holds = depends(dependents, selection.other);
    return replacement(dependents, selection.condition, holds, holds ? selection.chosen : selection.other,
                       holds ? selection.other : selection.chosen, depth);
}

static Update classify_phi(const Dependents *dependents, const Node *phi, int depth) {
    const NodeList *jumps = &phi->parent->region->jumps;
    const UpdateSelection whole = selection_of(phi);
    if (whole.condition)
        return classify_selection(dependents, whole, depth);
    Update update = {UPDATE_NONE};
    for (int i = 0; i < jumps->count && update.kind != UPDATE_OTHER; i++) {
        const Node *branch = branch_to(jumps->items[i]);
        update = both(update, branch && depends(dependents, branch)
                                  ? classify_selection(dependents, selection_at(branch, phi), depth)
                                  : classify(dependents, phi_input(phi, i), depth - 1));
    }
    return update;
}

static Update classify_operation(const Dependents *dependents, const Node *node, int depth) {
    static const UpdateKind kinds[OP_COUNT] = {
        [OP_ADD] = UPDATE_ADD,         [OP_SUBTRACT] = UPDATE_ADD, [OP_MULTIPLY] = UPDATE_MULTIPLY,
        [OP_DIVIDE] = UPDATE_MULTIPLY, [OP_MIN] = UPDATE_MIN,      [OP_MAX] = UPDATE_MAX,
        [OP_AND] = UPDATE_AND,         [OP_OR] = UPDATE_OR,        [OP_XOR] = UPDATE_XOR};
    if (kinds[node->op] == UPDATE_OTHER)
        return (Update){UPDATE_OTHER};
    const int place = depends(dependents, node->operands[1]);
    if (depends(dependents, node->operands[!place]) ||
        (place == 1 && (node->op == OP_SUBTRACT || node->op == OP_DIVIDE)))
        return (Update){UPDATE_OTHER};
    const Node *before = node->operands[place];
    Update update = {kinds[node->op]};
    update.takes_nan = (node->op == OP_MIN || node->op == OP_MAX) && place == 0 && type_is_float(node->type);
    update.is_of_32_bits = update.kind >= UPDATE_AND && (before->op == OP_TO_BIT || before->op == OP_WRAP);
    update = both(update, classify(dependents, update.is_of_32_bits ? before->operands[0] : before, depth));
    update.steps++;
    return update;
}

/* Whether a test of this kind looks at the node, as the checks of a store do, and the user's casts do not. */
static bool is_tested(const Dependents *dependents, Op op, const Node *node) {
    for (int i = 0; i < dependents->nodes.count; i++) {
        const Node *test = dependents->nodes.items[i];
        if (test->op == op && (test->operands[0] == node || test->operands[1] == node))
            return true;
    }
    return dependents->is_unchecked;
}

static Update classify_conversion(const Dependents *dependents, const Node *node, int depth) {
    const Node *source = node->operands[0];
    if ((node->op == OP_WRAP || node->op == OP_TRUNCATE) && !dependents->sees_casts)
        return (Update){UPDATE_OTHER};
    if (node->op == OP_TRUNCATE && !is_tested(dependents, OP_EQUAL, source))
        return (Update){UPDATE_OTHER};
    Update update = classify(dependents, source, depth);
    update.blurs =
        update.blurs || (node->type == TYPE_F64 && conversion_source(source) && loss_of(source) == ROUNDS);
    update.rounds = update.rounds || (node->type == TYPE_F32 && source->type == TYPE_F64) || update.blurs;
    if (node->op == OP_WRAP && !node->fits && !update.wrapped &&
        !is_tested(dependents, OP_LESS_EQUAL, source))
        update.wrapped = node;
    return update;
}

static Update classify(const Dependents *dependents, const Node *node, int depth) {
    for (int i = 0; i < dependents->old_count; i++) {
        if (dependents->nodes.items[i] == node)
            return (Update){UPDATE_NONE};
    }
    if (depth <= 0 || !depends(dependents, node))
        return (Update){UPDATE_OTHER};
    switch (node->op) {
    case OP_WRAP:
    case OP_TRUNCATE:
    case OP_CONVERT:
    case OP_NARROW:
    case OP_BOUNDED: return classify_conversion(dependents, node, depth);
    case OP_SELECT:
        return node->refines ? classify(dependents, node->operands[2], depth)
                             : classify_selection(dependents, selection_of(node), depth);
    case OP_PHI: return classify_phi(dependents, node, depth);
    default: return classify_operation(dependents, node, depth);
    }
}

Update classify_update(const Dependents *dependents, const Node *value) {
    return dependents->is_tangled ? (Update){UPDATE_OTHER} : classify(dependents, value, MAX_DEPTH);
}

Op update_op(UpdateKind kind) {
    static const Op ops[] = {[UPDATE_ADD] = OP_ADD, [UPDATE_MULTIPLY] = OP_MULTIPLY, [UPDATE_MIN] = OP_MIN,
                             [UPDATE_MAX] = OP_MAX, [UPDATE_AND] = OP_AND,           [UPDATE_OR] = OP_OR,
                             [UPDATE_XOR] = OP_XOR};
    return ops[kind];
}

Node *ir_neutral(Builder *builder, UpdateKind kind, Type type) {
    if (kind != UPDATE_MIN && kind != UPDATE_MAX)
        return ir_integer(builder, type, kind == UPDATE_AND ? -1 : kind == UPDATE_MULTIPLY);
    if (type_is_float(type))
        return ir_float(builder, type, kind == UPDATE_MIN ? HUGE_VAL : -HUGE_VAL);
    const DTypeInfo *info = &dtype_table[dtype_of_type(type)];
    return ir_integer(builder, type, kind == UPDATE_MIN ? info->max : info->min);
}
