/* What a:reduce and a:scan need to know of a user's function: the type of its totals, and how its calls may
 * be regrouped. */
#include "front/builtins.h"
#include "front/formula.h"
#include "front/trial.h"
#include "ir/derived.h"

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
        refuse_several(translator, &(Value){.type = type});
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

/* Whether a total that is an integer may stay one, and so pass what a double holds. */
static bool may_outgrow_doubles(Translator *translator, const Value *function, ValueType totals,
                                ValueType elements, UpdateKind kind) {
    if (totals.kind != KIND_MIXED || elements.kind != KIND_INTEGER || kind > UPDATE_MULTIPLY)
        return false;
    const Value *result = try_combining(translator, function, totals, elements).result;
    return result && result->type.kind != KIND_FLOAT;
}

/* A total that is only sometimes an integer regroups as the float that stands for it does. */
static FoldShape find_grouping(Translator *translator, const Value *function, const Value *init,
                               ValueType totals, ValueType elements) {
    totals.kind = totals.kind == KIND_MIXED ? KIND_FLOAT : totals.kind;
    const Trial trial = try_combining(translator, function, totals, elements);
    const FoldShape shape = trial_grouping(translator, &trial);
    if (shape.update.is_of_32_bits &&
        !holds_for_launch(translator->ir, ir_is_within(translator->ir, init->number, INT32_MAX)))
        return (FoldShape){GROUPING_NONE};
    return shape;
}

Values translate_classify(const Call *call) {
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
    if (shape->grouping == GROUPING_UPDATE &&
        (source == DTYPE_INT64 || shape->update.kind == UPDATE_MULTIPLY) &&
        may_outgrow_doubles(translator, function, totals, elements, shape->update.kind))
        *shape = (FoldShape){GROUPING_NONE};
    if (is_associative && (shape->grouping == GROUPING_NONE || shape->update.takes_nan))
        *shape = (FoldShape){GROUPING_ASSOCIATIVE};
    shape->dtype = dtype_of_totals(translator, totals);
    shape->counts_booleans = counts_booleans;
    translator->frame = frame;
    translator->rules = rules;
    return (Values){0};
}
