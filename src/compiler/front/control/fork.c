/* Branches that are not in the user's code, such as one for each function that a variable may hold. */
#include "compiler/front/translator.h"

bool fork_enter(Translator *translator, Join *fork, Node *condition) {
    Builder *ir = translator->ir;
    condition = ir_known(ir, condition);
    if (!ir->reachable || translator->is_abandoned || is_integer(condition, 0))
        return false;
    translator->store = fork->before.store;
    ir->position = fork->block->position;
    if (!is_constant(condition))
        ir_open_if(ir, condition);
    return true;
}

void fork_leave(Translator *translator, Join *fork, Values results) {
    join_add(translator, fork, results);
    if (translator->ir->region != fork->block)
        ir_leave(translator->ir);
}

Values fork_close(Translator *translator, Join *fork) {
    Values joined;
    translator->ir->position = fork->block->position;
    return join_close(translator, fork, &joined) ? joined : (Values){0};
}

Values fork_on(Translator *translator, Values operands, int which, Action *action, const void *context) {
    const CaseList cases = value_cases(translator, operands.items[which]);
    Join *fork = join_open(translator);
    for (int i = 0; i < cases.count; i++) {
        if (!fork_enter(translator, fork,
                        i == cases.count - 1 ? ir_boolean(translator->ir, true) : cases.items[i].condition))
            continue;
        Values own = values_new(translator, operands.count);
        own.given = operands.given;
        for (int k = 0; k < own.count; k++) {
            const Value *operand = values_at(translator, operands, k);
            own.items[k] = k == which ? cases.items[i].value : value_narrow(translator, operand);
        }
        translator->option_depth++;
        fork_leave(translator, fork, action(translator, context, own));
        translator->option_depth--;
    }
    return fork_close(translator, fork);
}
