#include "compiler/front/numbers/undecided.h"

#include "compiler/ir/inputs/guards.h"
#include "compiler/ir/worklist.h"

/* A longer expression is decided, since each use of it is worked out anew. */
enum { MOST_TERMS = 32 };

/* What the code has done with a capture, in all attempts. */
typedef struct NumberUse {
    int capture;
    bool is_listed, is_decided, has_served_both;
} NumberUse;

/* Either a capture, or an operator with its operands. */
typedef struct Undecided {
    NumberUse *use;
    Operator operation;
    const Value *operands[2];
    int terms;
} Undecided;

static NumberUse *use_of(Translator *translator, int capture) {
    return RECALL(translator, NumberUse, name_within((Digest){0}, capture, -3));
}

static const Value *with_undecided(Translator *translator, const Value *sampled, Undecided undecided) {
    Value *value = value_copy(translator, sampled);
    value->undecided = arena_copy(translator->arena, &undecided, sizeof undecided);
    return value;
}

void decide(const Value *value) {
    const Undecided *undecided = value->undecided;
    if (undecided && undecided->use)
        undecided->use->is_decided = true;
    for (int i = 0; undecided && !undecided->use && i < 2; i++)
        decide(undecided->operands[i]);
}

void decide_all(Translator *translator) {
    for (int i = 0; i < translator->number_uses.count; i++)
        translator->number_uses.items[i]->is_decided = true;
}

static bool is_undecided(const Value *value) {
    const Undecided *undecided = value->undecided;
    if (!undecided || undecided->use)
        return undecided && !undecided->use->is_decided;
    return is_undecided(undecided->operands[0]) || is_undecided(undecided->operands[1]);
}

/* Captures */

/* A lazy function may have another float type than the kernel. */
static bool floats_serve_wholes(const Translator *translator) {
    return translator->task->floats_serve_wholes && translator->rules.float_type == TYPE_F64;
}

static const Value *value_as_float(Translator *translator, int capture) {
    return value_lua_float(translator, capture_parameter(translator, INPUT_AS_FLOAT, capture, TYPE_F64));
}

static const Value *value_of_either_kind(Translator *translator, int capture) {
    Builder *ir = translator->ir;
    Node *floats = capture_parameter(translator, INPUT_AS_FLOAT, capture, TYPE_F64);
    Node *flag = capture_parameter(translator, INPUT_IS_INTEGER, capture, TYPE_I32);
    Node *integer = capture_parameter(translator, INPUT_AS_INTEGER, capture, TYPE_I64);
    Node *is_integer = ir_not(ir, ir_binary(ir, OP_EQUAL, flag, ir_integer(ir, TYPE_I32, 0)));
    if (integer->op == OP_PARAMETER)
        specialize(translator->module, (int)integer->integer, -FLOAT32_WHOLE_LIMIT, FLOAT32_WHOLE_LIMIT,
                   "a captured integer grew past 2^24");
    if (!is_constant(is_integer))
        return value_mixed(translator, floats, is_integer, integer);
    return is_integer->integer ? value_integer(translator, integer) : value_lua_float(translator, floats);
}

const Value *value_of_captured_number(Translator *translator, int capture, const Value *sampled) {
    if (translator->task->takes_any_number || capture_at(translator, capture)->step == STEP_PICK ||
        !is_small_or_float(&translator->captured.items[capture]))
        return sampled;
    NumberUse *use = use_of(translator, capture);
    if (!use->is_listed)
        LIST_PUSH(translator->arena, translator->number_uses, use);
    use->capture = capture;
    use->is_listed = true;
    use->is_decided |= translator->rules.is_library || is_constant(sampled->number);
    const unsigned seen = capture_at(translator, capture)->kinds_seen;
    if (use->is_decided)
        return sampled;
    if (seen & 1U << CAPTURE_FLOAT && floats_serve_wholes(translator))
        return value_as_float(translator, capture);
    return seen == BOTH_KINDS ? value_of_either_kind(translator, capture)
                              : with_undecided(translator, sampled, (Undecided){.use = use, .terms = 1});
}

/* Operators */

static bool is_sure_number(const Value *value) {
    return value->type.may == MAY_PAYLOAD && kind_is_number(value->type.kind);
}

static bool is_sure_float(const Value *value) {
    return value->type.kind == KIND_FLOAT && !is_undecided(value);
}

/* The number, in a form that serves both kinds of each capture that is still undecided. */
static Number general_number(Translator *translator, const Value *value) {
    const Undecided *undecided = value->undecided;
    if (!is_undecided(value))
        return number_as_sampled(value);
    if (undecided->use) {
        undecided->use->has_served_both = true;
        return number_as_sampled(value_of_either_kind(translator, undecided->use->capture));
    }
    const Number first = general_number(translator, undecided->operands[0]);
    return arithmetic(translator, undecided->operation, first,
                      general_number(translator, undecided->operands[1]));
}

/* Whether it is made of indices and invariants alone, as a pixel's place in the world is. */
static bool is_position(const Node *node, int depth) {
    if (node->op == OP_INDEX || node->is_invariant)
        return true;
    bool is = depth > 0 && (node->op == OP_ADD || node->op == OP_SUBTRACT || node->op == OP_MULTIPLY ||
                            node->op == OP_CONVERT);
    for (int i = 0; i < node->count && is; i++)
        is = is_position(node->operands[i], depth - 1);
    return is;
}

static bool may_be_term(const Value *value) {
    return is_sure_number(value) && !is_sure_float(value) && value->type.kind != KIND_ROUNDED;
}

/* The host works out an invariant. For each element, serving both kinds costs a few operations, which is only
 * worth it where integers are likely to turn into floats: in a position that has a whole offset so far. */
static bool is_worth_leaving(const Translator *translator, Operator operation, const Value *a,
                             const Value *b) {
    enum { POSITION_DEPTH = 8 };
    if (a->number->is_invariant && b->number->is_invariant)
        return true;
    return a->type.kind == KIND_INTEGER && b->type.kind == KIND_INTEGER &&
           (operation != OPERATOR_MULTIPLY || floats_serve_wholes(translator)) &&
           is_position(a->number, POSITION_DEPTH) && is_position(b->number, POSITION_DEPTH);
}

static int count_terms(const Value *value) {
    return value->undecided ? value->undecided->terms : 1;
}

const Value *undecided_arithmetic(Translator *translator, Operator operation, const Value *a,
                                  const Value *b) {
    const Undecided undecided = {
        .operation = operation, .operands = {a, b}, .terms = count_terms(a) + count_terms(b)};
    if ((operation != OPERATOR_ADD && operation != OPERATOR_SUBTRACT && operation != OPERATOR_MULTIPLY) ||
        undecided.terms > MOST_TERMS || translator->rules.is_library ||
        !(is_undecided(a) || is_undecided(b)) || !may_be_term(a) || !may_be_term(b) ||
        !is_worth_leaving(translator, operation, a, b))
        return NULL;
    const Number sampled = arithmetic(translator, operation, number_as_sampled(a), number_as_sampled(b));
    /* Much code looks at a constant without number_in. */
    return is_constant(sampled.node)
               ? NULL
               : with_undecided(translator, value_of_number(translator, sampled), undecided);
}

const Value *undecided_negation(Translator *translator, const Value *value) {
    const Value *product =
        undecided_arithmetic(translator, OPERATOR_MULTIPLY, value, value_whole(translator, -1));
    if (!product || value->type.kind == KIND_MIXED)
        return product;
    /* Later passes know more of a negation than of a product. */
    Value *negation = value_copy(translator, product);
    negation->number = ir_unary(translator->ir, OP_NEGATE, value->number);
    return negation;
}

Number number_for_float(Translator *translator, const Value *value, const char *action) {
    if (!is_sure_number(value) || !is_undecided(value) || translator->rules.is_library)
        return number_of(translator, value, action);
    NumberUse *use = value->undecided->use;
    if (!use)
        return general_number(translator, value);
    /* A capture's own integer is small, so every float type holds it. */
    use->has_served_both = true;
    return number_as_sampled(value_as_float(translator, use->capture));
}

void numbers_of_pair(Translator *translator, const Value *const values[2], bool takes_floats,
                     const char *action, Number numbers[2]) {
    /* One float that is decided spares the other operand. */
    if (!takes_floats && !is_sure_float(values[0]) && !is_sure_float(values[1]))
        decide(values[values[1]->type.kind == KIND_FLOAT]);
    for (int i = 0; i < 2; i++) {
        const Value *value = values[i], *other = values[1 - i];
        /* A sum for each element is made in doubles if it must serve both kinds. */
        const bool adds_doubles = value->undecided && !value->number->is_invariant &&
                                  other->type.number_type == TYPE_F32 &&
                                  translator->rules.float_type == TYPE_F64;
        const bool stays_undecided = (takes_floats || is_sure_float(other)) && !adds_doubles;
        numbers[i] = (stays_undecided ? number_for_float : number_of)(translator, value, action);
    }
}

/* The outcome */

/* The code is right as it is, but two inputs for one number would hide from later passes that they are equal.
 */
void undecided_review(Translator *translator) {
    const Module *module = translator->module;
    for (int i = 0; i < module->inputs.count; i++) {
        const Input *input = &module->inputs.items[i].input;
        if (input->kind == INPUT_VALUE && input_is_pinned(module, i))
            use_of(translator, input->capture)->is_decided = true;
    }
    for (int i = 0; i < translator->number_uses.count && !translator->has_reviewed_numbers; i++) {
        const NumberUse *use = translator->number_uses.items[i];
        if (use->is_decided && use->has_served_both) {
            translator->has_reviewed_numbers = true;
            translation_restart(translator);
        }
    }
}

void decide_all_and_restart(Translator *translator) {
    bool has_changed = false;
    for (int i = 0; i < translator->number_uses.count; i++) {
        NumberUse *use = translator->number_uses.items[i];
        has_changed |= use->has_served_both;
        use->is_decided |= use->has_served_both;
        use->has_served_both = false;
    }
    if (has_changed)
        translation_restart(translator);
}

static bool *find_used_inputs(const Function *function) {
    const Module *module = function->module;
    bool *is_used = ARENA_NEW(module->arena, bool, module->inputs.count);
    Worklist live = worklist_new(function);
    FOR_EACH_NODE (node, function) {
        if (node_class(node) != CLASS_PURE && node_class(node) != CLASS_LEAF)
            worklist_add(&live, node);
    }
    for (const Node *node; (node = worklist_take(&live)) != NULL;) {
        worklist_add_inputs(&live, node);
        if (node->op == OP_PARAMETER)
            is_used[node->integer] = true;
    }
    for (int i = 0; i < module->host_code.count; i++) {
        if (module->host_code.items[i].op == OP_PARAMETER)
            is_used[module->host_code.items[i].integer] = true;
    }
    return is_used;
}

/* A number is also decided if its sample's input has reached the kernel in any other way. */
void undecided_conclude(Translator *translator, const Function *function) {
    const Module *module = translator->module;
    if (translator->number_uses.count == 0)
        return;
    for (int i = 0; i < translator->number_uses.count; i++) {
        const NumberUse *use = translator->number_uses.items[i];
        translator->captures.items[use->capture].takes_any_number = !use->is_decided;
    }
    const bool *is_used = find_used_inputs(function);
    for (int i = 0; i < module->inputs.count; i++) {
        const Input *input = &module->inputs.items[i].input;
        if (input->kind == INPUT_VALUE && (is_used[i] || input_is_pinned(module, i)))
            translator->captures.items[input->capture].takes_any_number = false;
    }
}
