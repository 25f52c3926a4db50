/* What a:reduce and a:scan need to know of a user's function: the type of its totals, and how its calls may
 * be regrouped. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/builtins/trial.h"
#include "compiler/front/formula.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/objects/objects.h"
#include "compiler/ir/inputs/derived.h"

enum { MAX_IDLE_DEPTH = 8 };

static ValueType type_of_elements(Translator *translator, DType dtype) {
    const Type type = type_of_dtype(dtype);
    if (type == TYPE_BOOL)
        return (ValueType){MAY_BOOLEAN};
    return value_of_element(translator, ir_integer(translator->ir, type, 0))->type;
}

static ValueType settle_totals(Translator *translator, const Value *function, const Value *init,
                               ValueType elements, bool holds_elements) {
    ValueType wider = type_including(translator, holds_elements ? elements : (ValueType){0}, init), type;
    wider.may |= wider.may & MAY_BOOLEAN ? MAY_BOOLEAN : 0;
    do {
        type = wider;
        if (type.may & MAY_PAYLOAD && (type.may & MAY_BOOLEAN || !kind_is_number(type.kind)))
            refuse(translator,
                   "the totals of a reduction or a scan must be all numbers, or all booleans, like 'init'");
        const Value *result =
            try_combining(translator, function, type, holds_elements ? type : elements).result;
        if (result)
            wider = type_including(translator, type_including(translator, type, result), init);
    } while (!type_equal(wider, type));
    return type;
}

static DType dtype_of_totals(const Translator *translator, ValueType type) {
    return type.kind == KIND_NONE       ? DTYPE_BOOL
           : kind_is_integer(type.kind) ? DTYPE_INT64
                                        : float_dtype_of(translator, type);
}

/* Whether an integer is sure to be the total as it was, or else 0, which a float has in an integer's
 * place. */
static bool is_idle(const Node *node, const Node *total, UpdateKind kind, int depth) {
    node = without_conversions(node);
    if (node == total || is_constant(node)) {
        const double value = node == total               ? 0
                             : type_is_float(node->type) ? node->number
                                                         : (double)node->integer;
        return value == 0 || (kind == UPDATE_MULTIPLY && value == 1);
    }
    const bool is_phi = node->op == OP_PHI && node->parent->op == OP_BLOCK;
    const bool is_step = node->op == update_op(kind) || (kind == UPDATE_ADD && node->op == OP_SUBTRACT);
    if (depth == 0 || !(is_phi || is_step || node->op == OP_SELECT))
        return false;
    for (int i = node->op == OP_SELECT; i < (is_phi ? phi_input_count(node) : node->count); i++) {
        if (!is_idle(is_phi ? phi_input(node, i) : node->operands[i], total, kind, depth - 1))
            return false;
    }
    return true;
}

static Trial try_on_integer(Translator *translator, const Value *function, ValueType elements) {
    return try_combining(translator, function, type_of_elements(translator, DTYPE_INT64), elements);
}

/* Whether a total that is an integer may become another integer. That of `s + math.max(v, 0)` cannot. */
static bool may_count(Translator *translator, const Value *function, ValueType elements, UpdateKind kind) {
    const Trial trial = try_on_integer(translator, function, elements);
    if (!trial.result || trial.result->type.kind == KIND_FLOAT)
        return false;
    const Number result = number_in(trial.result);
    return !is_idle(result.kind == KIND_MIXED ? result.integer : result.node, trial.left->number, kind,
                    MAX_IDLE_DEPTH);
}

/* Whether a least or greatest starts from the infinity that any integer displaces, and meets one in each
 * call. LuaJIT's integers are doubles, so there it makes no difference. */
static bool leaves_infinity(Translator *translator, const Value *function, const Value *init,
                            ValueType elements, UpdateKind kind) {
    Builder *ir = translator->ir;
    if (!translator->rules.host->has_integers || init->type.kind != KIND_FLOAT)
        return false;
    const Trial trial = try_on_integer(translator, function, elements);
    if (!trial.result || trial.result->type.kind != KIND_INTEGER)
        return false;
    const Node *total = trial.left->number, *test = selection_of(trial.result->number).condition;
    const bool compares =
        test && test->count == 2 && (test->operands[0] == total || test->operands[1] == total);
    return (compares || trial.result->number->op == update_op(kind)) &&
           holds_for_launch(ir,
                            ir_binary(ir, OP_EQUAL, init->number, ir_neutral(ir, kind, init->number->type)),
                            "a fold's first value changed whether it is neutral");
}

/* A total that is only sometimes an integer regroups as the float that stands for it does. */
static FoldShape find_grouping(Translator *translator, const Value *function, const Value *init,
                               ValueType totals, ValueType elements) {
    totals.kind = totals.kind == KIND_MIXED ? KIND_FLOAT : totals.kind;
    const Trial trial = try_combining(translator, function, totals, elements);
    const FoldShape shape = trial_grouping(translator, &trial);
    if (shape.update.is_of_32_bits &&
        !holds_for_launch(translator->ir, ir_is_within(translator->ir, init->number, INT32_MAX),
                          "a fold's first value changed whether it fits 32 bits"))
        return (FoldShape){GROUPING_NONE};
    return shape;
}

Values translate_classify(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Rules rules = translator->rules;
    struct Frame *frame = translator->frame;
    const Value *job = call_argument(call, 0);
    const DType source = dtype_from_name(value_known_string(translator, call_argument(call, 1))->bytes);
    const bool is_associative = call_argument(call, 2)->type.may != MAY_NIL;
    translator->rules = rules_of_host(translator, translator->task->default_dtype, false);
    translator->frame = NULL;
    const Value *function = index_value(translator, job, value_text(translator, "fn"));
    const Value *init = index_value(translator, job, value_text(translator, "init"));
    call->ir->position = position_of_function(translator, function);

    ValueType elements = type_of_elements(translator, source);
    const bool counts_booleans =
        source == DTYPE_BOOL && init->number &&
        (is_associative ||
         !try_combining(translator, function, type_including(translator, (ValueType){0}, init), elements)
              .result);
    if (counts_booleans)
        elements = type_of_elements(translator, DTYPE_INT64);
    const ValueType totals = settle_totals(translator, function, init, elements, is_associative);
    FoldShape *shape = &translator->fold;
    *shape = find_grouping(translator, function, init, totals, elements);
    if (is_associative && (shape->grouping == GROUPING_NONE || shape->update.takes_nan))
        *shape = (FoldShape){GROUPING_ASSOCIATIVE};
    shape->dtype = dtype_of_totals(translator, totals);
    shape->counts_booleans = counts_booleans;
    const UpdateKind kind = totals.kind == KIND_MIXED ? shape->update.kind : UPDATE_OTHER;
    if (kind == UPDATE_ADD || kind == UPDATE_MULTIPLY)
        shape->counts = may_count(translator, function, elements, kind);
    if (kind == UPDATE_MIN || kind == UPDATE_MAX)
        shape->leaves_init = leaves_infinity(translator, function, init, elements, kind);
    decide_all(translator);
    translator->frame = frame;
    translator->rules = rules;
    return (Values){0};
}
