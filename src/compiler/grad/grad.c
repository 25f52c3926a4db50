#include "compiler/grad/grad.h"

#include "compiler/grad/sweep.h"
#include "compiler/opt/passes.h"

/* A rehearsal ends here, once it has said how much the element logs. */
static void end_rehearsal(Sweep *sweep) {
    Builder *builder = sweep->builder;
    Node *zero = ir_integer(builder, TYPE_I32, 0);
    Node *rehearses = ir_binary(builder, OP_EQUAL, sweep->room, zero);
    Node *depth = ir_convert(
        builder, TYPE_I32, ir_binary(builder, OP_MIN, sweep->top, ir_integer(builder, TYPE_I64, INT32_MAX)));
    memory_atomic(builder, ATOMIC_MAX, sweep->study->depth, rehearses, depth, &zero);
    ir_jump_if(builder, rehearses, builder->function->body, NULL, 0);
    ir_require(builder, ir_binary(builder, OP_LESS_EQUAL, depth, sweep->room),
               arena_format(builder->arena, "%s: a loop outgrew the room that gpu.grad had found for it",
                            position_chain(builder->arena, sweep->study->translation->position)));
}

static Function *build_adjoint(Study *study, const Gathering *gathering, Duty duty) {
    Builder builder = ir_begin(study->module, NULL);
    builder.position = study->translation->position;
    Sweep sweep = sweep_new(study, gathering, &builder, duty);
    sweep.room = study->depth == NO_SLOT ? NULL : memory_switch(&builder, study->depth, "room", 1);
    replay_function(&sweep, ir_boolean(&builder, true));
    if (sweep.room)
        end_rehearsal(&sweep);
    reverse_function(&sweep);
    if (duty != DUTY_SEQUEL)
        gather_groups(&sweep);
    return prune_adjoint(after_pass("replay", ir_end(&builder)), study, &sweep.refills);
}

/* Gives whether it changes any gradient. */
static bool note_uses(const Study *study, const Function *function) {
    bool has_effect = false;
    FOR_EACH_NODE (node, function) {
        const ArraySlot *array = is_access(node) ? &study->module->arrays.items[node->array] : NULL;
        if (!array || array->space != SPACE_GLOBAL || array->capture < study->first_companion)
            continue;
        companion_of(study, node->array)->is_used = true;
        has_effect = has_effect || node->op != OP_LOAD;
    }
    return has_effect;
}

/* The loops of a stencil are written out, so that each of its loads has one shift. */
static Function *without_small_loops(Function *early) {
    early->plan = ARENA_NEW(early->module->arena, Plan, 1);
    Function *unrolled = RUN_PASS(unroll_small_loops, early);
    Function *function = unrolled ? unrolled : early;
    function->plan = NULL;
    return function;
}

Derivative differentiate(Function *early, const Host *host, const Task *task, Translation *translation) {
    Derivative derivative = {0};
    const Function *function = remove_dead_code(run_narrowing_passes(without_small_loops(early)));
    Study study = study_function(function, host, task, translation, &derivative.adjoint);
    const Gathering gathering = plan_gathering(&study);
    study.module->is_adjoint = true;
    derivative.parts[0] =
        RUN_PASS(build_adjoint, &study, &gathering, gathering.splits ? DUTY_UNSTORED : DUTY_ALL);
    note_uses(&study, derivative.parts[0]);
    Function *sequel = gathering.splits ? RUN_PASS(build_adjoint, &study, &gathering, DUTY_SEQUEL) : NULL;
    derivative.adjoint.has_sequel = sequel && note_uses(&study, sequel);
    derivative.parts[1] = derivative.adjoint.has_sequel ? sequel : NULL;
    return derivative;
}
