#include "compiler/race/accumulations.h"

#include "compiler/analysis/range.h"

/* How far back a store looks for its loads, in accesses of its array. */
enum { MAX_DISTANCE = 32, MAX_OLDS = 4 };
/* Of the nodes in a block that is run again. */
enum { MAX_REPEATED = 256 };

typedef struct Finder {
    const Function *function;
    const Facts *facts; /* found when first needed */
    Uses uses;
    const bool *is_written; /* by slot */
    int *order;             /* by id: the place in the program */
    Accumulation **by_id;   /* those found so far, under their stores and loads */
    int last_barrier;       /* the place of the latest so far */
} Finder;

static bool is_same_cell(const Finder *finder, const Node *load, const Node *store) {
    for (int i = 1; i < load->count; i++) {
        if (!are_same_values(load->operands[i], store->operands[i + 1], finder->is_written))
            return false;
    }
    return true;
}

/* Such a load is another accumulation's, or stays a plain read, whose value is a term like any other. */
static bool is_read_apart(const Finder *finder, const Node *load, const Node *store) {
    return finder->by_id[load->id] || loop_around(load) != loop_around(store) ||
           finder->order[load->id] < finder->last_barrier;
}

static bool leads_to(const Node *node, const Node *store) {
    while (node && node != store)
        node = straight_on(node);
    return node != NULL;
}

static bool feeds(const Finder *finder, const Dependents *dependents, const Node *store) {
    for (int i = 0; i < dependents->nodes.count; i++) {
        const Node *node = dependents->nodes.items[i];
        if (node->op == OP_IF && finder->order[node->id] < finder->order[store->id] &&
            node_is_within(store, node->parent) && is_skip(node))
            return true;
    }
    return depends(dependents, store) || depends(dependents, branch_before(store));
}

static bool is_only_checked(const Dependents *dependents) {
    for (int i = 1; i < dependents->nodes.count; i++) {
        const Node *node = dependents->nodes.items[i];
        if (node_class(node) != CLASS_PURE && node->op != OP_CHECK)
            return false;
    }
    return !dependents->is_tangled;
}

/* The old value may steer no effect but the store, and checks that have a true old value to go by. */
static bool may_be_steered(const Accumulation *found, const Node *node) {
    if (node->op == OP_CHECK || node->op == OP_ASSUME)
        return found->method == METHOD_COMPARE;
    return node_class(node) != CLASS_EFFECT || node->op == OP_JUMP ||
           (node == found->store && !found->updated);
}

static bool is_idle(const Accumulation *found, const Node *branch) {
    bool is_allowed = true;
    if (fork_of(branch).taken) {
        for (const Node *node = branch->region->first; node; node = straight_on(node))
            is_allowed = is_allowed && may_be_steered(found, node);
        for (const Node *node = branch->next; node; node = straight_on(node))
            is_allowed = is_allowed && may_be_steered(found, node);
        return is_allowed;
    }
    for (const Node *node = branch, *end = after_sides(branch); node != end; node = node_following(node))
        is_allowed = is_allowed && may_be_steered(found, node);
    return is_allowed;
}

static bool can_replay(const Finder *finder, const Accumulation *found, const Node *node, bool *is_seen);

/* Whether a block gives the same values when it runs again at the store, as `if c then t = t + v end` does.
 */
static bool can_repeat(const Finder *finder, const Accumulation *found, const Node *block, bool *is_seen) {
    int size = 0;
    for (const Node *node = block; node_is_within(node, block); node = node_following(node)) {
        const bool is_passive =
            node->op == OP_LOAD   ? !finder->is_written[node->array] || depends(&found->dependents, node)
            : node->op == OP_JUMP ? node_is_within(node->target, block)
                                  : node->op == OP_BLOCK || node->op == OP_IF || node->op == OP_CHECK ||
                                        node->op == OP_ASSUME || node_class(node) == CLASS_PURE;
        if (!is_passive || ++size > MAX_REPEATED)
            return false;
        for (int i = 0; i < node->count; i++) {
            if (!node_is_within(node->operands[i], block) &&
                !can_replay(finder, found, node->operands[i], is_seen))
                return false;
        }
    }
    return true;
}

/* Whether the node can be worked out again after the atomic, from the old value that that gives. */
static bool can_replay(const Finder *finder, const Accumulation *found, const Node *node, bool *is_seen) {
    const int place = dependent_place(&found->dependents, node);
    if ((node == found->updated && found->method == METHOD_COMBINE) || node->op == OP_LOAD || place < 0 ||
        is_seen[place])
        return true;
    is_seen[place] = true;
    if (node->op == OP_PHI)
        return can_repeat(finder, found, node->parent, is_seen);
    for (int i = 0; i < node->count; i++) {
        if (!can_replay(finder, found, node->operands[i], is_seen))
            return false;
    }
    return node->op == OP_CHECK || node_class(node) == CLASS_PURE;
}

static bool is_harmless(const Finder *finder, const Accumulation *found, const Node *node) {
    const Node *store = found->store;
    const DType dtype = finder->function->module->arrays.items[store->array].dtype;
    switch (node->op) {
    case OP_CHECK:
        return found->method == METHOD_COMPARE ||
               (finder->order[node->id] < finder->order[store->id] && node_is_within(store, node->parent) &&
                can_replay(finder, found, node, (bool[MAX_DEPENDENTS]){0}));
    case OP_IF: return is_idle(found, node);
    case OP_PHI: return found->updated != NULL;
    case OP_WRAP: return type_of_dtype(dtype) == TYPE_I32;
    case OP_STORE:
        for (int i = 2; i < node->count; i++) {
            if (depends(&found->dependents, node->operands[i]))
                return false;
        }
        return node == store && (found->method != METHOD_RETRY ||
                                 can_replay(finder, found, node->operands[1], (bool[MAX_DEPENDENTS]){0}));
    default: return node->op == OP_ASSUME || node_class(node) == CLASS_PURE;
    }
}

static bool has_only_harmless(const Finder *finder, const Accumulation *found) {
    const Dependents *dependents = &found->dependents;
    for (int i = dependents->old_count; i < dependents->nodes.count; i++) {
        if (!is_harmless(finder, found, dependents->nodes.items[i]))
            return false;
    }
    return true;
}

static Update replacement_by(const Accumulation *found) {
    const Node *store = found->store, *branch = NULL;
    for (int i = 0; i < found->dependents.nodes.count; i++) {
        const Node *node = found->dependents.nodes.items[i];
        if (node->op == OP_IF && branch)
            return (Update){UPDATE_OTHER};
        branch = node->op == OP_IF ? node : branch;
    }
    return branch
               ? classify_replacement(&found->dependents, branch->operands[0],
                                      node_is_within(store, branch) || leads_to(branch->region->first, store),
                                      store->operands[1])
               : (Update){UPDATE_OTHER};
}

/* A store needs no check where ranges show that its value fits. */
static bool may_wrap(Finder *finder, const Accumulation *found) {
    if (!found->update.wrapped)
        return false;
    if (!finder->facts)
        finder->facts = find_ranges(finder->function);
    const DTypeInfo *info = &dtype_table[finder->function->module->arrays.items[found->store->array].dtype];
    return !range_contains(range_between(info->min, info->max),
                           finder->facts[found->update.wrapped->id].operands[0]);
}

/* False if no method gives Lua's answer. Floats round at each step, so only one step can be left to an
 * atomic. */
static bool choose_method(Finder *finder, Accumulation *found) {
    const Update update = found->update;
    const Type type = found->store->operands[1]->type;
    if (update.kind == UPDATE_ADD) {
        found->method =
            type_is_float(type) && (update.steps > 1 || update.rounds) ? METHOD_RETRY : METHOD_COMBINE;
        return true;
    }
    found->method = update.is_spelled_out ? METHOD_COMPARE : METHOD_COMBINE;
    return (update.kind == UPDATE_MIN || update.kind == UPDATE_MAX) && !may_wrap(finder, found) &&
           !(update.rounds && type == TYPE_F64) && !(update.blurs && type != TYPE_F32);
}

/* `accesses` are those of the store's array so far, with the writes through other views of its memory. */
static bool recognise(Finder *finder, const NodeList *accesses, Accumulation *found) {
    const Node *store = found->store;
    Node *olds[MAX_OLDS];
    int count = 0, first = accesses->count;
    bool has_passed_store = false;
    for (int i = accesses->count - 1; i >= 0 && i >= accesses->count - MAX_DISTANCE && count < MAX_OLDS;
         i--) {
        Node *load = accesses->items[i];
        has_passed_store = has_passed_store || load->op != OP_LOAD;
        if (load->op != OP_LOAD || !is_same_cell(finder, load, store) || is_read_apart(finder, load, store))
            continue;
        const Dependents own = find_dependents(&finder->uses, &load, 1);
        if (!feeds(finder, &own, store) && !(count > 0 && !has_passed_store && is_only_checked(&own)))
            continue;
        olds[count++] = load;
        first = i;
        has_passed_store = false;
    }
    for (int i = first; i < accesses->count; i++) {
        Node *other = accesses->items[i];
        if (other->op != OP_LOAD && (other->parent != store->parent || other->op != OP_STORE))
            return false;
        if (other->op == OP_STORE)
            LIST_PUSH(finder->uses.arena, found->between, other);
    }
    found->dependents = find_dependents(&finder->uses, olds, count);
    if (count == 0 || found->dependents.is_tangled)
        return false;
    found->dependents.sees_casts = type_is_integer(store->operands[1]->type);
    found->dependents.is_unchecked = finder->function->module->is_unchecked;
    if (depends(&found->dependents, store)) {
        found->updated = without_conversions(store->operands[1]);
        found->update = classify_update(&found->dependents, store->operands[1]);
    } else {
        found->update = replacement_by(found);
    }
    return choose_method(finder, found) && has_only_harmless(finder, found);
}

Accumulation **find_accumulations(const Function *function, const bool *is_written, const Aliases *aliases) {
    const Module *module = function->module;
    Arena *arena = module->arena;
    Accumulation **by_id = ARENA_NEW(arena, Accumulation *, function->node_count);
    Finder finder = {function, .uses = find_uses(function, function->body), .is_written = is_written,
                     .order = ARENA_NEW(arena, int, function->node_count), .by_id = by_id};
    finder.uses.sees_skips = true;
    int place = 0;
    FOR_EACH_NODE (node, function)
        finder.order[node->id] = ++place;
    NodeList *accesses = ARENA_NEW(arena, NodeList, module->arrays.count);
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_BARRIER)
            finder.last_barrier = finder.order[node->id];
        if (!is_access(node) || !module->arrays.items[node->array].may_race)
            continue;
        Accumulation found = {node};
        /* A sum that is rounded to a half at each step soon stops growing, so there a shared cell is a race.
         */
        if (node->op == OP_STORE && !dtype_table[module->arrays.items[node->array].dtype].is_half &&
            recognise(&finder, &accesses[node->array], &found)) {
            by_id[node->id] = arena_copy(arena, &found, sizeof found);
            for (int i = 0; i < found.dependents.old_count; i++)
                by_id[found.dependents.nodes.items[i]->id] = by_id[node->id];
        }
        LIST_PUSH(arena, accesses[node->array], node);
        for (int i = 0; i < aliases[node->array].count && node->op != OP_LOAD; i++)
            LIST_PUSH(arena, accesses[aliases[node->array].items[i]], node);
    }
    return by_id;
}
