/* Goes back through a replay, and hands each value's gradient to its operands. */
#include "compiler/grad/slopes.h"
#include "compiler/grad/sweep.h"
#include "compiler/ir/inputs/derived.h"
#include "compiler/ir/threads.h"

void sweep_add(Sweep *sweep, const Node *node, Node *slope) {
    if (sweep->study->is_active[node->id])
        sweep->slopes[node->id] =
            slope_sum(sweep->builder, sweep->slopes[node->id], ir_convert(sweep->builder, node->type, slope));
}

/* Memory */

Node *keeps_pattern(Sweep *sweep, const Node *load) {
    Builder *builder = sweep->builder;
    const Pattern *pattern = sweep->gathering->patterns[load->id];
    Node *keeps = ir_boolean(builder, true), *indices[MAX_RANK];
    sweep_indices(sweep, load, indices);
    for (int dimension = 0; dimension < load->count - 1 && !pattern->is_exact; dimension++) {
        if (pattern->follows[dimension] >= 0)
            keeps =
                ir_and(builder, keeps,
                       ir_binary(builder, OP_EQUAL, ir_convert(builder, TYPE_I64, indices[dimension]),
                                 index_plus(sweep, pattern->follows[dimension], pattern->shifts[dimension])));
    }
    return keeps;
}

/* Whether the gathering launch takes care of a load of the sweep's element, if that happens. */
static Node *is_gathered(Sweep *sweep, const Node *load) {
    const Pattern *pattern = sweep->gathering->patterns[load->id];
    const LoadGroup *group = &sweep->gathering->groups.items[sweep->gathering->group_of[load->id]];
    Node *gathered = keeps_pattern(sweep, load);
    for (int dimension = 0; dimension < load->count - 1 && !group->fits; dimension++) {
        const int64_t distance = pattern->shifts[dimension] - group->anchor.shifts[dimension];
        if (distance != 0)
            gathered =
                ir_and(sweep->builder, gathered, is_in_launch(sweep, pattern->follows[dimension], distance));
    }
    return gathered;
}

static void reverse_load(Sweep *sweep, const Node *load, Node *g) {
    Builder *builder = sweep->builder;
    const bool is_grouped = sweep->gathering->patterns[load->id] != NULL;
    if (sweep->duty == DUTY_NONE || (is_grouped && sweep->duty != DUTY_SEQUEL))
        return;
    if (!is_grouped && sweep->duty != DUTY_ALL &&
        meets_store(sweep->study, load) != (sweep->duty == DUTY_SEQUEL))
        return;
    Node *guard = sweep_guard(sweep, load), *indices[MAX_RANK];
    sweep_indices(sweep, load, indices);
    if (is_grouped)
        guard = ir_and(builder, guard, ir_not(builder, is_gathered(sweep, load)));
    memory_add(builder, studied_array(sweep->study, load)->gradient, guard, g, indices);
}

static void reverse_write(Sweep *sweep, const Node *store) {
    Builder *builder = sweep->builder;
    const StudiedArray *array = studied_array(sweep->study, store);
    const AccessRole role = sweep->study->roles[store->id];
    if (role == ACCESS_EXTREME) {
        sweep_add(sweep, store->operands[1], sweep->carried[store->id][0]);
        return;
    }
    Node *guard = sweep_guard(sweep, store), *indices[MAX_RANK];
    sweep_indices(sweep, store, indices);
    Node *g = memory_load(builder, array->gradient, guard, indices);
    sweep_add(sweep, store->operands[1], slope_where(builder, guard, g));
    if (role == ACCESS_PLAIN && array->erases && (sweep->duty == DUTY_ALL || sweep->duty == DUTY_SEQUEL))
        memory_store(builder, array->gradient, guard, ir_float(builder, g->type, 0), indices);
}

/* Values and control */

static void reverse_jump(Sweep *sweep, const Node *jump) {
    const Node *target = jump->target;
    for (int i = 0; i < jump->count; i++) {
        Node *g = target->op == OP_LOOP ? sweep->carried[target->id][i]
                                        : sweep->slopes[target->region->phis.items[i]->id];
        if (g)
            sweep_add(sweep, jump->operands[i],
                      target->op == OP_LOOP ? g : slope_where(sweep->builder, sweep->paths[jump->id], g));
    }
}

static void reverse_node(Sweep *sweep, const Node *node) {
    Builder *builder = sweep->builder;
    const Study *study = sweep->study;
    Node *g = sweep->slopes[node->id];
    if (node->op == OP_JUMP) {
        reverse_jump(sweep, node);
    } else if (node->op == OP_CLEAR && studied_array(study, node)->has_gradient) {
        Node *block = open_guarded(builder, sweep->paths[node->id]);
        ir_clear(builder, studied_array(study, node)->gradient);
        close_guarded(builder, block);
    } else if (node->op == OP_LOAD && g) {
        reverse_load(sweep, node, g);
    } else if (is_access(node) && node->op != OP_LOAD && !g && studied_array(study, node)->has_gradient) {
        reverse_write(sweep, node);
    } else if (g) {
        for (int i = 0; i < node->count; i++) {
            if (node->op == OP_ATOMIC || (study->is_active[node->operands[i]->id] && varies_with(node, i)))
                sweep_add(sweep, node->operands[i], slope_through(builder, sweep->values, node, i, g));
        }
    }
}

void reverse_region(Sweep *sweep, const Node *owner) {
    for (const Node *node = owner->region->last; node; node = node->previous) {
        sweep->builder->position = node->position;
        if (node->op == OP_LOOP && sweep->study->is_active[node->id])
            reverse_loop(sweep, node);
        else if (node->op == OP_BLOCK || node->op == OP_IF)
            reverse_region(sweep, node);
        else if (node->op != OP_LOOP && !node->is_invariant)
            reverse_node(sweep, node);
    }
}

/* Numbers. The host works out the invariants, and so their derivatives too, in forward mode. */

typedef struct Tangent {
    int cell;
    Node *slope;
} Tangent;

typedef LIST(Tangent) TangentList;

typedef struct Tangents {
    Sweep *sweep;
    TangentList *lists; /* by id */
    Node *(*totals)[2]; /* by cell: in float32 and in doubles */
} Tangents;

static void add_tangent(Builder *builder, TangentList *list, Tangent tangent) {
    int at = 0;
    while (at < list->count && list->items[at].cell != tangent.cell)
        at++;
    if (at < list->count)
        list->items[at].slope = slope_sum(builder, list->items[at].slope, tangent.slope);
    else
        LIST_PUSH(builder->arena, *list, tangent);
}

static void follow_invariant(Tangents *tangents, const Node *node) {
    Sweep *sweep = tangents->sweep;
    Builder *builder = sweep->builder;
    TangentList *own = &tangents->lists[node->id];
    if (!node->is_invariant || !sweep->study->is_active[node->id] || own->count > 0)
        return;
    if (node->op == OP_PARAMETER)
        add_tangent(builder, own,
                    (Tangent){study_cell(sweep->study, node) - 1, ir_float(builder, node->type, 1)});
    for (int i = 0; i < node->count; i++) {
        const TangentList *list = &tangents->lists[node->operands[i]->id];
        for (int at = 0; at < list->count && varies_with(node, i); at++) {
            Node *slope = ir_convert(builder, node->type, list->items[at].slope);
            add_tangent(
                builder, own,
                (Tangent){list->items[at].cell, slope_through(builder, sweep->values, node, i, slope)});
        }
    }
    Node *g = sweep->slopes[node->id];
    for (int at = 0; g && at < own->count; at++) {
        Node **total = &tangents->totals[own->items[at].cell][g->type == TYPE_F64];
        *total = slope_sum(builder, *total, slope_scaled(builder, g, own->items[at].slope));
    }
}

static void reverse_numbers(Sweep *sweep) {
    Builder *builder = sweep->builder;
    const Study *study = sweep->study;
    const int count = study->adjoint->numbers.count;
    Tangents tangents = {sweep, ARENA_NEW(study->arena, TangentList, study->function->node_count),
                         arena_allocate(study->arena, (size_t)count, sizeof *tangents.totals)};
    FOR_EACH_NODE (node, study->function) {
        builder->position = node->position;
        for (int i = 0; i < node->count; i++) {
            if (node->operands[i]->op == OP_PARAMETER)
                follow_invariant(&tangents, node->operands[i]);
        }
        follow_invariant(&tangents, node);
    }
    builder->position = study->translation->position;
    for (int cell = 0; cell < count; cell++) {
        Node *single = tangents.totals[cell][0], *total = tangents.totals[cell][1];
        total = slope_sum(builder, total, single && total ? ir_convert(builder, TYPE_F64, single) : single);
        if (total)
            memory_add(builder, study->numbers, ir_boolean(builder, true), total,
                       (Node *[]){ir_integer(builder, TYPE_I32, cell)});
    }
}

void reverse_function(Sweep *sweep) {
    const Study *study = sweep->study;
    for (int slot = 0; slot < study->slot_count; slot++) {
        if (study->arrays[slot].has_gradient && study->module->arrays.items[slot].space == SPACE_PRIVATE)
            ir_clear(sweep->builder, study->arrays[slot].gradient);
    }
    reverse_region(sweep, study->function->body);
    if (study->numbers != NO_SLOT && (sweep->duty == DUTY_ALL || sweep->duty == DUTY_UNSTORED))
        reverse_numbers(sweep);
}
