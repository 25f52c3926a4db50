/* Builds what shifts.c has planned. */
#include "compiler/grad/slopes.h"
#include "compiler/grad/sweep.h"

#include <string.h>

typedef LIST(Sweep *) SweepList;

static int rank_of(const Sweep *sweep, const LoadGroup *group) {
    return sweep->study->module->arrays.items[group->slot].rank;
}

/* The sweep of the element whose load would be of the cell that the launch's own element gathers. */
static Sweep *sweep_for(SweepList *sweeps, const LoadGroup *group, const Pattern *pattern) {
    Sweep *own = sweeps->items[0];
    Builder *builder = own->builder;
    int64_t shifts[MAX_RANK] = {0};
    for (int dimension = 0; dimension < rank_of(own, group); dimension++) {
        if (pattern->follows[dimension] >= 0)
            shifts[pattern->follows[dimension]] =
                group->anchor.shifts[dimension] - pattern->shifts[dimension];
    }
    for (int i = 0; i < sweeps->count; i++) {
        if (memcmp(sweeps->items[i]->shifts, shifts, sizeof shifts) == 0)
            return sweeps->items[i];
    }
    Sweep *sweep = ARENA_NEW(builder->arena, Sweep, 1);
    *sweep = sweep_new(own->study, own->gathering, builder, DUTY_NONE);
    memcpy(sweep->shifts, shifts, sizeof shifts);
    Node *exists = ir_boolean(builder, true);
    for (int axis = 0; axis < own->study->module->rank; axis++)
        exists = shifts[axis] == 0 ? exists : ir_and(builder, exists, is_in_launch(sweep, axis, 0));
    replay_function(sweep, exists);
    reverse_function(sweep);
    LIST_PUSH(builder->arena, *sweeps, sweep);
    return sweep;
}

static void add_to_cell(Sweep *own, const LoadGroup *group, Node *total) {
    Builder *builder = own->builder;
    const Study *study = own->study;
    const StudiedArray *array = &study->arrays[group->slot];
    const ArraySlot slot = study->module->arrays.items[group->slot];
    Node *indices[MAX_RANK], *exists = ir_boolean(builder, true);
    for (int dimension = 0; dimension < slot.rank; dimension++) {
        const int axis = group->anchor.follows[dimension];
        indices[dimension] =
            axis >= 0 ? index_plus(own, axis, group->anchor.shifts[dimension])
                      : ir_convert(builder, TYPE_I64, sweep_value(own, group->anchor.fixed[dimension]));
        if (axis >= 0 && group->fits)
            continue;
        const int size = module_input(study->module, INPUT_SIZE, slot.capture, dimension,
                                      array->layout.shape[dimension], slot.name);
        exists = ir_and(builder, exists,
                        ir_binary(builder, OP_INSIDE, indices[dimension],
                                  ir_leaf(builder, OP_PARAMETER, TYPE_I64, size)));
    }
    if (!companion_of(study, array->gradient)->may_be_blank) {
        memory_add(builder, array->gradient, exists, total, indices);
        return;
    }
    Node *has_value = ir_binary(builder, OP_EQUAL, memory_switch(builder, array->gradient, "is_blank", 0),
                                ir_integer(builder, TYPE_I32, 0));
    Node *old = slope_where(builder, has_value, memory_load(builder, array->gradient, has_value, indices));
    memory_store(builder, array->gradient, exists, slope_sum(builder, old, total), indices);
}

/* A load that does not happen has a gradient of 0, so the totals need no guards. */
void gather_groups(Sweep *own) {
    Builder *builder = own->builder;
    const Gathering *gathering = own->gathering;
    Node **totals = ARENA_NEW(builder->arena, Node *, gathering->groups.count + 1);
    SweepList sweeps = {0};
    LIST_PUSH(builder->arena, sweeps, own);
    for (int i = 0; i < gathering->groups.count; i++) {
        const LoadGroup *group = &gathering->groups.items[i];
        for (int at = 0; at < group->loads.count; at++) {
            const Node *load = group->loads.items[at];
            Sweep *sweep = sweep_for(&sweeps, group, gathering->patterns[load->id]);
            Node *slope = sweep->slopes[load->id];
            if (slope)
                totals[i] =
                    slope_sum(builder, totals[i], slope_where(builder, keeps_pattern(sweep, load), slope));
        }
    }
    for (int i = 0; i < gathering->groups.count; i++) {
        const LoadGroup *group = &gathering->groups.items[i];
        builder->position = group->loads.items[0]->position;
        add_to_cell(own, group, totals[i] ? totals[i] : ir_float(builder, group->loads.items[0]->type, 0));
    }
}
