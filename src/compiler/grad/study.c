/* Finds the role of each access, and what is *active*: a float that depends on something tracked. */
#include "compiler/grad/study.h"

#include "compiler/grad/slopes.h"

#include <string.h>

_Noreturn static void refuse(const Study *study, Position position, const char *what) {
    arena_fail(study->arena, "%s: gpu.grad has no rule for %s", position_chain(study->arena, position), what);
}

static bool is_tracked(const Signature *signature) {
    return signature->traits & TRAIT_TRACKED;
}

/* Numbers */

/* A number that has become a constant is no longer there to be differentiated by. */
static void find_numbers(Study *study) {
    const CaptureList *captures = &study->translation->captures;
    study->cells = ARENA_NEW(study->arena, int, captures->count);
    for (int i = 0; i < study->first_companion; i++) {
        if (!is_tracked(&captures->items[i].signature) || captures->items[i].signature.rank > 0)
            continue;
        LIST_PUSH(study->arena, study->adjoint->numbers, i);
        study->cells[i] = study->adjoint->numbers.count;
    }
    for (int i = 0; i < study->module->inputs.count; i++) {
        const Input *input = &study->module->inputs.items[i].input;
        if (input->kind <= INPUT_AS_FLOAT && study->cells[input->capture] > 0 &&
            input_is_pinned(study->module, i))
            refuse(study, study->translation->position,
                   arena_format(
                       study->arena,
                       "'%s', which is tracked, as a size, a key or the end of a recursion; use gpu.constant",
                       captures->items[input->capture].name));
    }
}

int study_cell(const Study *study, const Node *node) {
    if (node->op != OP_PARAMETER || !type_is_float(node->type))
        return 0;
    const Input *input = &study->module->inputs.items[node->integer].input;
    return input->kind <= INPUT_AS_FLOAT ? study->cells[input->capture] : 0;
}

/* Arrays */

static void describe_arrays(Study *study, const Host *host) {
    study->arrays = ARENA_NEW(study->arena, StudiedArray, study->slot_count);
    for (int slot = 0; slot < study->slot_count; slot++) {
        const int capture = study->module->arrays.items[slot].capture;
        StudiedArray *array = &study->arrays[slot];
        *array = (StudiedArray){.same = slot, .gradient = NO_SLOT, .copy = NO_SLOT};
        if (capture < 0 || capture >= study->first_companion)
            continue;
        array->signature = study->translation->captures.items[capture].signature;
        array->is_tracked = is_tracked(&array->signature);
        if (array->signature.kind != CAPTURE_ARRAY) {
            array->layout = array->is_tracked ? host->layout(host->context, capture) : array->layout;
            array->layout.memory = NULL;
            continue;
        }
        array->layout = host->layout(host->context, capture);
        for (int other = slot - 1; other >= 0; other--) {
            const Signature *earlier = &study->arrays[other].signature;
            if (earlier->kind == CAPTURE_ARRAY && earlier->builtin == array->signature.builtin)
                array->same = other;
        }
    }
    FOR_EACH_NODE (node, study->function) {
        if (node->op == OP_LOAD)
            LIST_PUSH(study->arena, studied_array(study, node)->loads, node);
        else if (is_access(node))
            LIST_PUSH(study->arena, studied_array(study, node)->stores, node);
    }
}

static void find_own_accumulations(Study *study) {
    bool *is_written = study->is_written = ARENA_NEW(study->arena, bool, study->slot_count);
    Aliases *aliases = ARENA_NEW(study->arena, Aliases, study->slot_count);
    for (int slot = 0; slot < study->slot_count; slot++) {
        for (int other = 0; other < study->slot_count; other++) {
            if (study->arrays[study->arrays[slot].same].stores.count == 0 ||
                !slots_overlap(study, slot, other))
                continue;
            is_written[other] = true;
            if (other != slot)
                LIST_PUSH(study->arena, aliases[slot], other);
        }
    }
    study->accumulations = find_accumulations(study->function, is_written, aliases);
}

/* Whether two accesses of one array are sure to be to the same cell. */
static bool has_same_cell(const Study *study, const Node *a, const Node *b) {
    for (int dimension = 0; dimension < rank_of_access(study, a); dimension++) {
        if (!are_same_values(indices_of(study, a)[dimension], indices_of(study, b)[dimension],
                             study->is_written))
            return false;
    }
    return true;
}

/* A store between an update's load and its own makes that a plain one, since Lua drops what came between. */
static UpdateKind update_of(const Study *study, const Node *access) {
    if (access->op == OP_ATOMIC)
        return access->atomic == ATOMIC_ADD   ? UPDATE_ADD
               : access->atomic == ATOMIC_MIN ? UPDATE_MIN
               : access->atomic == ATOMIC_MAX ? UPDATE_MAX
                                              : UPDATE_OTHER;
    const Accumulation *accumulation = study->accumulations[access->id];
    for (int i = 0; accumulation && i < accumulation->between.count; i++) {
        const Node *between = accumulation->between.items[i];
        if (studied_array(study, between) != studied_array(study, access) ||
            has_same_cell(study, between, accumulation->store))
            return UPDATE_OTHER;
    }
    return accumulation ? accumulation->update.kind : UPDATE_OTHER;
}

/* Whether the function does nothing with this memory but take extremes of one kind, in cells that elements
 * may share. */
static bool only_takes_extremes(const Study *study, int slot, UpdateKind kind) {
    bool may_share = false;
    for (int other = 0; other < study->slot_count; other++) {
        const NodeList lists[] = {study->arrays[other].loads, study->arrays[other].stores};
        for (int list = 0; list < 2 && slots_overlap(study, slot, other); list++) {
            for (int i = 0; i < lists[list].count; i++) {
                const Node *access = lists[list].items[i];
                if (update_of(study, access) != kind)
                    return false;
                may_share = may_share || access->op == OP_ATOMIC || study->arrays[other].stores.count > 1 ||
                            !find_exact_pattern(study, access, &(Pattern){0});
            }
        }
    }
    return may_share;
}

static void find_roles(Study *study) {
    for (int slot = 0; slot < study->slot_count; slot++) {
        const StudiedArray *array = &study->arrays[slot];
        const UpdateKind first =
            array->stores.count > 0 ? update_of(study, array->stores.items[0]) : UPDATE_OTHER;
        const bool is_float = dtype_table[study->module->arrays.items[slot].dtype].is_float;
        const bool has_extremes = is_float && (first == UPDATE_MIN || first == UPDATE_MAX) &&
                                  only_takes_extremes(study, slot, first);
        const NodeList lists[] = {array->loads, array->stores};
        for (int list = 0; list < 2; list++) {
            for (int i = 0; i < lists[list].count; i++) {
                const Node *access = lists[list].items[i];
                const UpdateKind kind = update_of(study, access);
                if (has_extremes)
                    study->roles[access->id] = list == 0 ? ACCESS_NEUTRAL : ACCESS_EXTREME;
                else if (kind == UPDATE_ADD || (kind != UPDATE_OTHER && !is_float))
                    study->roles[access->id] = list == 0 ? ACCESS_OLD : ACCESS_SUM;
            }
        }
    }
    find_flow(study);
}

/* Activity */

static bool may_hold_active(const Study *study, int slot) {
    for (int other = 0; other < study->slot_count; other++) {
        if (study->arrays[other].gets_active && slots_overlap(study, slot, other))
            return true;
    }
    return false;
}

static bool is_active_now(const Study *study, const Node *node) {
    if (!type_is_float(node->type))
        return false;
    if (node->op == OP_LOAD || node->op == OP_ATOMIC) {
        const AccessRole role = study->roles[node->id];
        if (role == ACCESS_OLD || role == ACCESS_NEUTRAL)
            return false;
        return studied_array(study, node)->is_tracked ||
               ((role == ACCESS_SEEING || node->op == OP_ATOMIC) && may_hold_active(study, node->array));
    }
    const bool is_phi = node->op == OP_PHI;
    for (int i = 0; i < (is_phi ? phi_input_count(node) : node->count); i++) {
        if (study->is_active[(is_phi ? phi_input(node, i) : node->operands[i])->id] && varies_with(node, i))
            return true;
    }
    return false;
}

/* Gives whether anything has changed. */
static bool spread_activity(Study *study, const Node *node) {
    bool has_changed = false;
    for (int i = 0; i < node->count; i++)
        study->is_active[node->operands[i]->id] |= study_cell(study, node->operands[i]) > 0;
    for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->phis.count; i++)
        has_changed |= spread_activity(study, node->region->phis.items[i]);
    if (!study->is_active[node->id] && is_active_now(study, node))
        has_changed = study->is_active[node->id] = true;
    const bool stores_active =
        is_access(node) && node->op != OP_LOAD && study->is_active[node->operands[1]->id];
    if (stores_active && !studied_array(study, node)->gets_active)
        has_changed = studied_array(study, node)->gets_active = true;
    return has_changed;
}

/* A block's phis come after its contents, and a loop's before. */
static bool spread_through(Study *study, const Node *owner) {
    bool has_changed = false;
    for (const Node *node = owner->region->first; node; node = node->next) {
        for (bool goes_on = true; goes_on;) {
            goes_on = spread_activity(study, node);
            if (node_class(node) == CLASS_REGION) {
                goes_on |= spread_through(study, node);
                goes_on |= spread_activity(study, node);
            }
            has_changed |= goes_on;
            goes_on = goes_on && node->op == OP_LOOP && !node_is_in_loop(owner);
        }
    }
    return has_changed;
}

static void find_activity(Study *study) {
    while (spread_through(study, study->function->body))
        continue;
    for (int slot = 0; slot < study->slot_count; slot++) {
        StudiedArray *array = &study->arrays[slot];
        const bool is_used = array->loads.count + array->stores.count > 0;
        array->has_gradient = is_used && (array->is_tracked || may_hold_active(study, slot));
        array->erases = array->has_gradient;
    }
    FOR_EACH_NODE (node, study->function) {
        bool matters = study->is_active[node->id] && node_class(node) != CLASS_REGION;
        for (int i = 0; i < node->count; i++)
            matters = matters || study->is_active[node->operands[i]->id];
        if ((is_access(node) && node->op != OP_LOAD) || node->op == OP_CLEAR)
            matters = matters || studied_array(study, node)->has_gradient;
        for (const Node *region = node_class(node) == CLASS_REGION ? node : node->parent;
             matters && region && !study->is_active[region->id]; region = region->parent)
            study->is_active[region->id] = true;
    }
}

/* The rest */

static void note_order(Study *study, const Node *node) {
    bool is_unordered =
        node->op == OP_ATOMIC || (node->op == OP_LOAD && study->roles[node->id] == ACCESS_OLD);
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        for (int at = 0; operand->op == OP_PHI && at < phi_input_count(operand); at++)
            study->is_unordered[operand->id] |= study->is_unordered[phi_input(operand, at)->id];
        is_unordered = is_unordered || study->is_unordered[operand->id];
    }
    study->is_unordered[node->id] = is_unordered;
}

/* Its rotations have no usable slopes where two values are equal or close, as those of an elastic body at
 * rest are, and they would give a finite and wrong gradient there. */
static bool is_in_small_svd(Position position) {
    return position.file && strstr(position.file, "gpu/math/svd.lua") != NULL;
}

static void review(Study *study, const Node *node) {
    for (const Node *region = node->parent; node->op == OP_JUMP && region != node->target;
         region = region->parent)
        study->escapes[region->id] = true;
    note_order(study, node);
    if (study->is_active[node->id] && node_class(node) == CLASS_PURE && is_in_small_svd(node->position))
        refuse(study, node->position, "the svd of gpu.math; use gpu.svd on a stack of matrices");
    if (node->op == OP_ATOMIC && study->roles[node->id] == ACCESS_PLAIN &&
        studied_array(study, node)->has_gradient)
        refuse(study, node->position,
               node->atomic > ATOMIC_MAX ? "an exchange or a compare-and-swap in a tracked array"
                                         : "an atomic minimum or maximum in an array that has other uses");
    if (node->op != OP_LOAD || study->roles[node->id] > ACCESS_SEEING || !study->task->may_have_races)
        return;
    for (int slot = 0; slot < study->slot_count && studied_array(study, node)->layout.memory; slot++) {
        if (study->arrays[slot].stores.count > 0 && slots_overlap(study, slot, node->array))
            refuse(study, node->position,
                   "races = \"allow\" in a function that reads an array that it writes");
    }
}

Study study_function(const Function *function, const Host *host, const Task *task, Translation *translation,
                     Adjoint *adjoint) {
    Module *module = function->module;
    Arena *arena = module->arena;
    const int count = function->node_count;
    Study study = {.arena = arena,
                   .module = module,
                   .function = function,
                   .task = task,
                   .translation = translation,
                   .adjoint = adjoint,
                   .first_companion = translation->captures.count - translation->result_count,
                   .scratch = ir_begin(module, NULL),
                   .slot_count = module->arrays.count,
                   .roles = ARENA_NEW(arena, AccessRole, count),
                   .is_active = ARENA_NEW(arena, bool, count),
                   .is_unordered = ARENA_NEW(arena, bool, count),
                   .is_restored = ARENA_NEW(arena, bool, count),
                   .escapes = ARENA_NEW(arena, bool, count)};
    find_numbers(&study);
    describe_arrays(&study, host);
    find_own_accumulations(&study);
    find_roles(&study);
    find_activity(&study);
    FOR_EACH_NODE (node, function)
        review(&study, node);
    add_companions(&study);
    return study;
}
