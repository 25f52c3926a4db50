/* Plans which gradients are gathered. The adjoint of `u[i + 1]` adds to a neighbour's cell, which would take
 * an atomic. So the element that owns a cell works out instead what each neighbour has for it. An index that
 * is clamped or wraps round counts as the shift that it has in the middle of the launch, and a sequel adds
 * what that misses at the borders. */
#include "compiler/grad/sweep.h"

#include <string.h>

/* Each shift costs a copy of the adjoint, of which little may be left once dead code has gone. */
enum { MOST_GATHERED_NODES = 60000 };

/* Two elements near the middle of the launch, whose distance along each dimension tells which that is. */
typedef struct Probes {
    Builder builders[2];
    Sweep sweeps[2];
    bool are_taken;
} Probes;

static void take_probes(Study *study, Probes *probes) {
    for (int probe = 0; probe < 2; probe++) {
        probes->builders[probe] = ir_begin(study->module, NULL);
        Sweep *sweep = &probes->sweeps[probe];
        *sweep = sweep_new(study, NULL, &probes->builders[probe], DUTY_NONE);
        sweep->takes_samples = true;
        for (int axis = 0; axis < study->module->rank; axis++)
            sweep->shifts[axis] = (study->task->extents[axis] - axis - 1) / 2 + probe * (axis + 1);
        replay_function(sweep, ir_boolean(sweep->builder, true));
    }
    probes->are_taken = true;
}

/* The guess needs no guard, since the code tests it. */
static bool guess_pattern(Study *study, Probes *probes, const Node *load, Pattern *pattern) {
    if (!probes->are_taken)
        take_probes(study, probes);
    *pattern = (Pattern){0};
    for (int dimension = 0; dimension < rank_of_access(study, load); dimension++) {
        const Node *index = indices_of(study, load)[dimension];
        const Node *first = probes->sweeps[0].values[index->id],
                   *second = probes->sweeps[1].values[index->id];
        if (read_index(index, pattern, dimension))
            continue;
        if (!is_constant(first) || !is_constant(second) || first->integer < 0 ||
            second->integer <= first->integer || second->integer - first->integer > study->module->rank)
            return false;
        const int axis = pattern->follows[dimension] = (int)(second->integer - first->integer) - 1;
        pattern->shifts[dimension] = first->integer - probes->sweeps[0].shifts[axis];
    }
    return follows_each_once(study, load, pattern);
}

static bool are_alike(const Pattern *a, const Pattern *b) {
    return memcmp(a->follows, b->follows, sizeof a->follows) == 0 &&
           memcmp((const void *)a->fixed, (const void *)b->fixed, sizeof a->fixed) == 0;
}

static bool are_equal(const Pattern *a, const Pattern *b) {
    return are_alike(a, b) && memcmp(a->shifts, b->shifts, sizeof a->shifts) == 0;
}

/* Stores */

/* Whether a store is the only one to reach its cell, from any element. */
static bool is_sole_store(Study *study, const Node *store) {
    Pattern own, other;
    if (study->is_restored[store->id] || !find_exact_pattern(study, store, &own))
        return false;
    for (int slot = 0; slot < study->slot_count; slot++) {
        const NodeList *stores = &study->arrays[slot].stores;
        for (int i = 0; i < stores->count && slots_overlap(study, slot, store->array); i++) {
            const Node *rival = stores->items[i];
            if (accesses_meet(study, store, rival) &&
                (studied_array(study, rival) != studied_array(study, store) ||
                 !find_exact_pattern(study, rival, &other) || !are_equal(&own, &other)))
                return false;
        }
    }
    return true;
}

static bool has_sole_stores(Study *study, const StudiedArray *array) {
    for (int i = 0; i < array->stores.count; i++) {
        const Node *store = array->stores.items[i];
        const bool is_sum = study->roles[store->id] == ACCESS_SUM;
        if (is_sum ? study->is_restored[store->id] : !is_sole_store(study, store))
            return false;
    }
    return true;
}

/* Whether the pattern's cells are those of the launch's own shape, along the first or the last dimensions. */
static bool fits_launch(const Study *study, int slot, const Pattern *pattern) {
    const int rank = study->module->rank, extra = study->module->arrays.items[slot].rank - rank;
    const uint8_t form = study->arrays[slot].signature.form;
    bool is_first = form & FORM_FITS_FIRST, is_last = form & FORM_FITS_LAST;
    for (int axis = 0; axis < rank && extra >= 0; axis++) {
        is_first = is_first && pattern->follows[axis] == axis && pattern->shifts[axis] == 0;
        is_last = is_last && pattern->follows[extra + axis] == axis && pattern->shifts[extra + axis] == 0;
    }
    return is_first || is_last;
}

static bool is_alone(const Study *study, int slot) {
    for (int other = 0; other < study->slot_count; other++) {
        if (other != slot && study->arrays[other].has_gradient && slots_overlap(study, slot, other))
            return false;
    }
    return true;
}

/* Zeros are not needed in the gradient of what was not tracked, and cost less where they fill all of it. */
static void spare_erasures(Study *study, int slot) {
    StudiedArray *array = &study->arrays[slot];
    if (!array->layout.memory || !array->has_gradient || array->stores.count == 0 || !is_alone(study, slot) ||
        !has_sole_stores(study, array))
        return;
    bool is_read = false, covers = study->module->arrays.items[slot].rank == study->module->rank;
    for (int i = 0; i < array->loads.count; i++)
        is_read = is_read || study->is_active[array->loads.items[i]->id];
    for (int i = 0; i < array->stores.count && covers; i++) {
        Pattern pattern;
        covers = study->roles[array->stores.items[i]->id] == ACCESS_PLAIN &&
                 find_exact_pattern(study, array->stores.items[i], &pattern) &&
                 fits_launch(study, slot, &pattern);
    }
    covers = covers && !is_read && always_passes(study, &array->stores);
    companion_of(study, array->gradient)->is_overwritten = covers;
    array->erases = !covers && array->is_tracked;
}

/* Whether an element's adjoint can be built for another, from gradients that nothing changes meanwhile. */
static bool may_split(Study *study) {
    FOR_EACH_NODE (node, study->function) {
        if (node->op == OP_LOOP || node->op == OP_CALL || node->op == OP_CLEAR ||
            (node->op == OP_LOAD && study->roles[node->id] == ACCESS_SEEING))
            return false;
    }
    for (int slot = 0; slot < study->slot_count; slot++) {
        const StudiedArray *array = &study->arrays[slot];
        if (array->layout.memory && array->has_gradient && !has_sole_stores(study, array))
            return false;
    }
    return study->depth == NO_SLOT;
}

/* Loads */

static void add_to_group(Study *study, Gathering *gathering, Node *load, const Pattern *pattern) {
    const int slot = studied_array(study, load)->same;
    int at = 0;
    while (at < gathering->groups.count && (gathering->groups.items[at].slot != slot ||
                                            !are_alike(&gathering->groups.items[at].anchor, pattern)))
        at++;
    if (at == gathering->groups.count)
        LIST_PUSH(study->arena, gathering->groups, (LoadGroup){slot, *pattern});
    LoadGroup *group = &gathering->groups.items[at];
    group->splits |= !pattern->is_exact || !are_equal(&group->anchor, pattern);
    LIST_PUSH(study->arena, group->loads, load);
    gathering->patterns[load->id] = arena_copy(study->arena, pattern, sizeof *pattern);
}

/* The anchor is as near to 0 as the shifts come. */
static void choose_anchor(const Study *study, const Gathering *gathering, LoadGroup *group) {
    for (int dimension = 0; dimension < MAX_RANK; dimension++) {
        int64_t least = INT64_MAX, most = INT64_MIN;
        for (int i = 0; i < group->loads.count; i++) {
            const int64_t shift = gathering->patterns[group->loads.items[i]->id]->shifts[dimension];
            least = shift < least ? shift : least;
            most = shift > most ? shift : most;
        }
        group->anchor.shifts[dimension] = least > 0 ? least : most < 0 ? most : 0;
    }
    group->fits = fits_launch(study, group->slot, &group->anchor);
}

static bool sets_whole_gradient(const Study *study, const LoadGroup *group) {
    const StudiedArray *array = &study->arrays[group->slot];
    int active = 0;
    for (int i = 0; i < array->loads.count; i++)
        active += study->is_active[array->loads.items[i]->id];
    return group->fits && active == group->loads.count && array->stores.count == 0 &&
           is_alone(study, group->slot) &&
           study->module->arrays.items[group->slot].rank == study->module->rank;
}

static void settle_groups(Study *study, Gathering *gathering, bool splits) {
    int kept = 0;
    for (int i = 0; i < gathering->groups.count; i++) {
        LoadGroup group = gathering->groups.items[i];
        const bool stays = splits || !group.splits;
        choose_anchor(study, gathering, &group);
        for (int at = 0; at < group.loads.count; at++) {
            gathering->group_of[group.loads.items[at]->id] = kept;
            if (!stays)
                gathering->patterns[group.loads.items[at]->id] = NULL;
        }
        if (!stays)
            continue;
        companion_of(study, study->arrays[group.slot].gradient)->may_be_blank =
            sets_whole_gradient(study, &group);
        gathering->splits |= group.splits;
        gathering->groups.items[kept++] = group;
    }
    gathering->groups.count = kept;
}

Gathering plan_gathering(Study *study) {
    const int count = study->function->node_count;
    Gathering gathering = {.patterns = ARENA_NEW(study->arena, Pattern *, count),
                           .group_of = ARENA_NEW(study->arena, int, count)};
    Probes probes = {0};
    const bool splits = may_split(study);
    int64_t size = 0, loads = 0;
    FOR_EACH_NODE (node, study->function) {
        size++;
        const StudiedArray *array = node->op == OP_LOAD ? studied_array(study, node) : NULL;
        Pattern pattern;
        if (!array || !study->is_active[node->id] || !array->layout.memory ||
            array->signature.form & FORM_BROADCAST || node_is_in_loop(node) || meets_store(study, node))
            continue;
        if (find_exact_pattern(study, node, &pattern) ||
            (splits && guess_pattern(study, &probes, node, &pattern)))
            add_to_group(study, &gathering, node, &pattern);
    }
    for (int i = 0; i < gathering.groups.count; i++)
        loads = gathering.groups.items[i].loads.count > loads ? gathering.groups.items[i].loads.count : loads;
    settle_groups(study, &gathering, splits && size * loads <= MOST_GATHERED_NODES);
    for (int slot = 0; slot < study->slot_count; slot++)
        spare_erasures(study, slot);
    return gathering;
}
