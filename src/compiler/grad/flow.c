/* Which accesses of one element can follow which to the same cell. */
#include "compiler/grad/study.h"
#include "compiler/ir/inputs/derived.h"

#include <string.h>

/* Each store takes a walk over the function. Past this many steps, any two accesses may follow each other. */
enum { MOST_STEPS = 1 << 24 };

bool slots_overlap(const Study *study, int a, int b) {
    const StudiedArray *first = &study->arrays[a], *second = &study->arrays[b];
    return first->same == second->same ||
           (first->layout.memory && layouts_overlap(&first->layout, &second->layout));
}

bool accesses_meet(Study *study, const Node *a, const Node *b) {
    if (studied_array(study, a) != studied_array(study, b))
        return slots_overlap(study, a->array, b->array);
    Builder *scratch = &study->scratch;
    for (int dimension = 0; dimension < study->module->arrays.items[a->array].rank; dimension++) {
        Node *first = indices_of(study, a)[dimension], *second = indices_of(study, b)[dimension];
        const bool are_constants = is_constant(first) && is_constant(second);
        /* A guard is worth its while for the rows of a history, as in `x[t + 1][i] = x[t][i]`. */
        if (first == second || !first->is_invariant || !second->is_invariant ||
            (dimension > 0 && !are_constants))
            continue;
        Node *are_equal = ir_binary(scratch, OP_EQUAL, ir_convert(scratch, TYPE_I64, first),
                                    ir_convert(scratch, TYPE_I64, second));
        if (!holds_for_launch(scratch, are_equal, "two rows that it uses became one, or stopped being one"))
            return false;
    }
    return true;
}

bool meets_store(Study *study, const Node *load) {
    for (int slot = 0; slot < study->slot_count; slot++) {
        const NodeList *stores = &study->arrays[slot].stores;
        for (int i = 0; i < stores->count && slots_overlap(study, slot, load->array); i++) {
            if (accesses_meet(study, stores->items[i], load))
                return true;
        }
    }
    return false;
}

typedef struct Spread {
    const Node *source; /* after which the state is true, or NULL */
    const bool *blocks; /* by id: after which it is false; or NULL */
    bool *holds;        /* by id: ahead of a node, or at the end of a block */
} Spread;

static void spread_over(const Spread *spread, const Node *owner, bool state) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (node->op == OP_JUMP) {
            spread->holds[node->target->id] |= state && node->target->op == OP_BLOCK;
        } else if (node_class(node) == CLASS_REGION) {
            spread_over(spread, node, state || (node->op == OP_LOOP && node_is_within(spread->source, node)));
            state = node->op == OP_IF ? state : spread->holds[node->id];
        } else {
            spread->holds[node->id] = state;
            state = (state || node == spread->source) && !(spread->blocks && spread->blocks[node->id]);
        }
    }
}

bool always_passes(const Study *study, const NodeList *nodes) {
    const Function *function = study->function;
    bool *blocks = ARENA_NEW(study->arena, bool, function->node_count);
    for (int i = 0; i < nodes->count; i++)
        blocks[nodes->items[i]->id] = is_integer(nodes->items[i]->operands[0], 1);
    const Spread spread = {.blocks = blocks, .holds = ARENA_NEW(study->arena, bool, function->node_count)};
    spread_over(&spread, function->body, true);
    return !spread.holds[function->body->id];
}

/* `follows` is NULL if anything may. */
static void note_followers(Study *study, const Node *store, const StudiedArray *array, const bool *follows) {
    for (int i = 0; i < array->loads.count; i++) {
        const Node *load = array->loads.items[i];
        if (study->roles[load->id] == ACCESS_PLAIN &&
            (!follows || (follows[load->id] && accesses_meet(study, store, load))))
            study->roles[load->id] = ACCESS_SEEING;
    }
    for (int i = 0; i < array->stores.count && !study->is_restored[store->id]; i++) {
        const Node *later = array->stores.items[i];
        const bool are_sums = study->roles[store->id] == ACCESS_SUM && study->roles[later->id] == ACCESS_SUM;
        study->is_restored[store->id] =
            !are_sums && (!follows || (follows[later->id] && accesses_meet(study, store, later)));
    }
}

void find_flow(Study *study) {
    const int count = study->function->node_count;
    bool *follows = ARENA_NEW(study->arena, bool, count);
    int64_t steps = 0;
    for (int slot = 0; slot < study->slot_count; slot++) {
        const NodeList *stores = &study->arrays[slot].stores;
        const bool is_private = study->module->arrays.items[slot].space == SPACE_PRIVATE;
        for (int i = 0; i < stores->count; i++) {
            steps += count;
            const bool is_followed = !is_private && steps < MOST_STEPS;
            study->is_restored[stores->items[i]->id] = !is_followed;
            if (!is_followed && i > 0 && i < stores->count - 1)
                continue;
            if (is_followed) {
                memset(follows, 0, (size_t)count);
                spread_over(&(Spread){.source = stores->items[i], .holds = follows}, study->function->body,
                            false);
            }
            for (int other = 0; other < study->slot_count; other++) {
                if (slots_overlap(study, slot, other))
                    note_followers(study, stores->items[i], &study->arrays[other],
                                   is_followed ? follows : NULL);
            }
        }
    }
}
