/* The replay stores all that the way back might need: to tapes, logs and copies. This keeps the stores to
 * those that are then read. So the adjoint of a sum needs no tape, and that of a linear stencil no copy. */
#include "compiler/grad/sweep.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/worklist.h"
#include "compiler/opt/passes.h"

typedef struct Pruner {
    const Study *study;
    Worklist live;
    bool *is_read;    /* by slot */
    NodeList waiting; /* writes to slots that are not known to be read */
    bool rehearses;
} Pruner;

static bool is_companion(const Study *study, int slot, CompanionKind kind) {
    const ArraySlot *array = &study->module->arrays.items[slot];
    return array->space == SPACE_GLOBAL && array->capture >= study->first_companion &&
           companion_of(study, slot)->kind == kind;
}

static bool is_optional(const Study *study, const Node *node) {
    if (node->op != OP_STORE && node->op != OP_ATOMIC && node->op != OP_CLEAR)
        return false;
    return study->module->arrays.items[node->array].space == SPACE_PRIVATE ||
           is_companion(study, node->array, COMPANION_COPY) ||
           is_companion(study, node->array, COMPANION_LOG);
}

static void note_read(Pruner *pruner, const Node *load) {
    const Study *study = pruner->study;
    if (load->array == study->unordered)
        arena_fail(study->arena,
                   "%s: gpu.grad has no rule for the result of an atomic, which depends on the order of the "
                   "elements; find that in a launch of its own, which uses nothing tracked",
                   position_chain(study->arena, load->position));
    if (pruner->is_read[load->array])
        return;
    pruner->is_read[load->array] = true;
    pruner->rehearses |=
        is_companion(study, load->array, COMPANION_LOG) ||
        (is_companion(study, load->array, COMPANION_COPY) && companion_of(study, load->array)->keeps_outcome);
    for (int slot = 0; slot < study->slot_count; slot++) {
        for (int other = 0; study->arrays[slot].copy == load->array && other < study->slot_count; other++) {
            if (study->arrays[other].copy != NO_SLOT && slots_overlap(study, slot, other))
                pruner->is_read[study->arrays[other].copy] = true;
        }
    }
}

static void add_effects(Pruner *pruner, const Node *owner, const bool *is_refill) {
    for (Node *node = owner->region->first; node; node = node->next) {
        if (is_optional(pruner->study, node))
            LIST_PUSH(pruner->study->arena, pruner->waiting, node);
        else if (node_class(node) >= CLASS_EFFECT)
            worklist_add(&pruner->live, node);
        if (node_class(node) == CLASS_REGION && !is_refill[node->id])
            add_effects(pruner, node, is_refill);
    }
}

static void follow(Pruner *pruner) {
    for (const Node *node; (node = worklist_take(&pruner->live)) != NULL;) {
        if (node->op == OP_LOAD)
            note_read(pruner, node);
        if (node->op != OP_JUMP && node->op != OP_LOOP)
            worklist_add_inputs(&pruner->live, node);
    }
}

static bool is_needed(const Pruner *pruner, const Refill *refill) {
    for (int slot = refill->first_slot; slot < refill->end_slot; slot++) {
        if (pruner->is_read[slot])
            return true;
    }
    return false;
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    const Pruner *pruner = cloner->context;
    const Study *study = pruner->study;
    const Input *input = node->op == OP_PARAMETER ? &study->module->inputs.items[node->integer].input : NULL;
    if (input && input->kind == INPUT_SWITCH && study->depth != NO_SLOT && !pruner->rehearses &&
        input->capture == study->module->arrays.items[study->depth].capture)
        return ir_integer(cloner->builder, node->type, INT32_MAX);
    if (is_optional(study, node) && !pruner->is_read[node->array])
        return node->type == TYPE_VOID ? NULL : ir_integer(cloner->builder, node->type, 0);
    return clone_plain(cloner, node);
}

Function *prune_adjoint(Function *function, const Study *study, const RefillList *refills) {
    Pruner pruner = {study, worklist_new(function),
                     ARENA_NEW(study->arena, bool, study->module->arrays.count)};
    bool *is_refill = ARENA_NEW(study->arena, bool, function->node_count);
    for (int i = 0; i < refills->count; i++)
        is_refill[refills->items[i].block->id] = true;
    add_effects(&pruner, function->body, is_refill);
    do {
        follow(&pruner);
        for (int i = 0; i < refills->count; i++) {
            const Refill *refill = &refills->items[i];
            if (is_refill[refill->block->id] && is_needed(&pruner, refill)) {
                is_refill[refill->block->id] = false;
                add_effects(&pruner, refill->block, is_refill);
            }
        }
        for (int i = 0; i < pruner.waiting.count; i++) {
            if (pruner.is_read[pruner.waiting.items[i]->array])
                worklist_add(&pruner.live, pruner.waiting.items[i]);
        }
    } while (pruner.live.pending.count > 0);
    FOR_EACH_NODE (node, function) {
        if (is_refill[node->id])
            node_unlink(node);
    }
    study->adjoint->rehearses |= pruner.rehearses;
    return remove_dead_code(clone_function(function, (Cloner){.rewrite = rewrite, .context = &pruner}));
}
