#include "compiler/front/builtins/trial.h"

#include "compiler/front/numbers/numbers.h"
enum { MAX_KEY_DEPTH = 12 };

Trial try_combining(Translator *translator, const Value *function, ValueType left, ValueType right) {
    Builder *ir = translator->ir;
    Trial trial = {.function = function};
    if (!ir->reachable)
        return trial;
    store_save(translator);
    const Translator before = *translator;
    const Position position = ir->position;
    NodeList parts = {0};
    value_take_apart(translator, translator->nil, left, &parts);
    value_take_apart(translator, translator->nil, right, &parts);
    trial.loop = ir_open_loop(ir, parts.items, parts.count);
    Node *const *phis = trial.loop->region->phis.items;
    Values arguments = values_new(translator, 2);
    arguments.items[0] = trial.left = value_put_together(translator, left, &phis);
    arguments.items[1] = trial.right = value_put_together(translator, right, &phis);
    /* Loops carry the generator's state, which must not look like a use of something from outside. */
    translator->oldest_written = translator->objects.count;
    translator->store.random = value_number(translator, KIND_STATE, ir_integer(ir, TYPE_I64, 0));
    translator->draws_random = false;
    translator->epoch++;
    const Value *result = values_at(translator, call_value(translator, function, arguments), 0);
    trial.result = ir->reachable ? result : NULL;
    trial.draws_random = translator->draws_random;
    trial.changes_objects = translator->oldest_written < before.objects.count;
    ir_leave(ir);
    ir_discard_loop(ir, trial.loop);
    trial.loop->next = trial.loop->parent = NULL;
    translator->store = before.store;
    translator->oldest_written = before.oldest_written;
    translator->draws_random = before.draws_random;
    ir->position = position;
    return trial;
}

const Node *trial_effect(const Trial *trial) {
    for (const Node *node = trial->loop; node; node = node_following(node)) {
        if (changes_state(node) || node->op == OP_RESERVE)
            return node;
    }
    return NULL;
}

static Node *part_of(const Value *value) {
    return value->number ? value->number : value->is_true;
}

static bool is_one_part(const Value *value) {
    return value->type.kind == KIND_NONE ? !(value->type.may & MAY_NIL) : value->type.may == MAY_PAYLOAD;
}

static const Node *as_given(const Node *node) {
    node = without_conversions(node);
    return node->op == OP_TO_BIT ? node->operands[0] : node;
}

bool trial_only_combines(const Trial *trial) {
    const Node *left = part_of(trial->left), *right = part_of(trial->right);
    const Node *result = without_conversions(part_of(trial->result));
    const UpdateSelection selection = selection_of(result);
    if (selection.condition)
        return selection.condition->count == 2 && (selection.chosen == right || selection.other == right) &&
               (selection.condition->operands[0] == left || selection.condition->operands[1] == left);
    if (result->count != 2 || result->op == OP_SUBTRACT || result->op == OP_DIVIDE)
        return false;
    const Node *a = as_given(result->operands[0]), *b = as_given(result->operands[1]);
    return (a == left && b == right) || (a == right && b == left);
}

/* Whether `a` is to the left argument what `b` is to the right one. */
static bool mirrors(const Trial *trial, const Dependents *of_left, const Node *a, const Node *b, int depth) {
    if (a == part_of(trial->left) || b == part_of(trial->right))
        return a == part_of(trial->left) && b == part_of(trial->right);
    if (!depends(of_left, a))
        return a == b && (node_class(a) == CLASS_LEAF || a->is_invariant || a->id < trial->loop->id);
    if (depth == 0 || a->op != b->op || a->type != b->type || a->count != b->count ||
        a->integer != b->integer || (node_class(a) != CLASS_PURE && a->op != OP_LOAD))
        return false;
    for (int i = 0; i < a->count; i++) {
        if (!mirrors(trial, of_left, a->operands[i], b->operands[i], depth - 1))
            return false;
    }
    return true;
}

static bool has_mirror(const Trial *trial, const Dependents *of_left, const Node *check) {
    for (const Node *node = trial->loop; node; node = node_following(node)) {
        if (node->op == OP_CHECK &&
            mirrors(trial, of_left, check->operands[0], node->operands[0], MAX_KEY_DEPTH))
            return true;
    }
    return false;
}

/* Regrouping changes the totals that the function sees, so no check may hang on them. One that is also made
 * of each element is harmless, if the totals are only ever elements. */
static bool checks_total(const Trial *trial, const Dependents *of_left, bool selects) {
    bool has_branched = false;
    for (const Node *node = trial->loop; node; node = node_following(node)) {
        has_branched = has_branched || (node->op == OP_IF && depends(of_left, node));
        if (node->op == OP_CHECK &&
            (has_branched || (depends(of_left, node) && !(selects && has_mirror(trial, of_left, node)))))
            return true;
    }
    return false;
}

/* A NaN among the keys would hide the elements that follow it, unless the comparison never takes one. */
static Grouping grouping_of_selection(const Trial *trial, const Dependents *of_left,
                                      const Dependents *of_right) {
    const Node *left = part_of(trial->left), *right = part_of(trial->right), *result = part_of(trial->result);
    if (result == left || result == right)
        return GROUPING_ASSOCIATIVE;
    const UpdateSelection selection = selection_of(result);
    const bool takes_right = selection.chosen == right && selection.other == left;
    if (!takes_right && !(selection.chosen == left && selection.other == right))
        return GROUPING_NONE;
    const Node *test = selection.condition;
    /* It keeps the first that passes a test, or the last. */
    if (!depends(of_left, test) || !depends(of_right, test))
        return GROUPING_ASSOCIATIVE;
    if (test->op != OP_LESS && test->op != OP_LESS_EQUAL)
        return GROUPING_NONE;
    const int place = depends(of_left, test->operands[1]);
    if (!mirrors(trial, of_left, test->operands[place], test->operands[!place], MAX_KEY_DEPTH))
        return GROUPING_NONE;
    if (!type_is_float(before_widening(test->operands[0])->type))
        return GROUPING_ASSOCIATIVE;
    return takes_right && test->op == OP_LESS ? GROUPING_KEYED : GROUPING_NONE;
}

static bool has_check(const Trial *trial) {
    for (const Node *node = trial->loop; node; node = node_following(node)) {
        if (node->op == OP_CHECK)
            return true;
    }
    return false;
}

/* A total that stays true once it is so is an `or`. Lua would not look at the later elements, so no check of
 * them may be made. */
static FoldShape grouping_of_truths(Translator *translator, const Trial *trial) {
    for (unsigned may = MAY_FALSE; may <= MAY_TRUE && !has_check(trial); may *= 2) {
        const Value *result =
            try_combining(translator, trial->function, (ValueType){may}, trial->right->type).result;
        if (result && result->type.may == may)
            return (FoldShape){GROUPING_UPDATE, {may == MAY_TRUE ? UPDATE_OR : UPDATE_AND}};
    }
    return (FoldShape){GROUPING_NONE};
}

FoldShape trial_grouping(Translator *translator, const Trial *trial) {
    if (!trial->result || trial->draws_random || trial_effect(trial) || !is_one_part(trial->left) ||
        !is_one_part(trial->right) || !is_one_part(trial->result))
        return (FoldShape){GROUPING_NONE};
    Node *left = part_of(trial->left), *right = part_of(trial->right);
    if (trial->left->type.may == MAY_BOOLEAN)
        return grouping_of_truths(translator, trial);
    if (left->op != OP_PHI || right->op != OP_PHI)
        return (FoldShape){GROUPING_NONE};
    const Uses uses = find_uses(translator->ir->function, trial->loop);
    const Dependents of_left = find_dependents(&uses, &left, 1), of_right = find_dependents(&uses, &right, 1);
    const Update update = classify_update(&of_left, part_of(trial->result));
    if (update.kind > UPDATE_NONE && !update.rounds && !checks_total(trial, &of_left, false))
        return (FoldShape){GROUPING_UPDATE, update};
    if (update.kind == UPDATE_NONE || of_left.is_tangled || of_right.is_tangled ||
        checks_total(trial, &of_left, true))
        return (FoldShape){GROUPING_NONE};
    return (FoldShape){grouping_of_selection(trial, &of_left, &of_right)};
}
