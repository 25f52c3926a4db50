/* Numbers that are an integer on some paths and a float on others, as `s` is after `local s = 0` and
 * `s = s + 0.5`. Each has a float, a flag, and the integer that the float stands for where the flag is set.
 *
 * The integer is only ever chosen under a test that it is large. Range analysis mostly decides that test, and
 * then the flag and the integer are dead code. */
#include "compiler/front/numbers/numbers.h"

Number as_mixed(Translator *translator, Number number, Precision precision) {
    Builder *ir = translator->ir;
    const Type type = translator->rules.integer_type;
    Number mixed = number;
    mixed.kind = KIND_MIXED;
    mixed.node = as_float(translator, number, precision.type);
    mixed.origin = precision.origin;
    mixed.follows_captures = may_be_all_integers(number.kind, number.follows_captures);
    if (number.kind == KIND_MIXED)
        return mixed;
    mixed.is_integer = ir_boolean(ir, number.kind != KIND_FLOAT);
    if (number.kind == KIND_FLOAT)
        mixed.integer = ir_integer(ir, type, 0);
    else if (number.kind == KIND_ROUNDED && type == TYPE_I64)
        mixed.integer = try_integer(translator, number, &mixed.is_integer);
    else
        mixed.integer = ir_convert(ir, type, number.node);
    return mixed;
}

Node *number_is_integer(Translator *translator, Number number) {
    if (number.kind == KIND_INTEGER || number.kind == KIND_FLOAT)
        return ir_boolean(translator->ir, number.kind == KIND_INTEGER);
    return as_mixed(translator, number, (Precision){number.node->type}).is_integer;
}

Node *mixed_is_large(Translator *translator, Number number) {
    Builder *ir = translator->ir;
    if (number.integer->type == number.node->type)
        return ir_boolean(ir, false);
    return ir_and(ir, number.is_integer,
                  ir_not(ir, ir_is_within(ir, number.integer, whole_limit_of(number.node->type))));
}

Number mixed_result(Translator *translator, const Number operands[2], Node *floats, Node *integers,
                    bool is_sum) {
    Builder *ir = translator->ir;
    const Number a = operands[0], b = operands[1];
    Number result = {.kind = KIND_MIXED,
                     .node = floats,
                     .origin = a.origin,
                     .is_integer = ir_and(ir, a.is_integer, b.is_integer),
                     .integer = integers,
                     .follows_captures = a.follows_captures && b.follows_captures};
    if (integers->type == floats->type)
        return result;
    /* No product of two such operands wraps. */
    const int64_t limit = floats->type == TYPE_F32 ? FLOAT32_WHOLE_LIMIT : INT32_MAX;
    Node *agrees = ir_is_within(ir, integers, whole_limit_of(floats->type));
    for (int i = 0; i < 2; i++) {
        Node *integer = operands[i].integer;
        agrees = ir_and(ir, agrees, ir_is_within(ir, integer, limit));
        if (!is_sum && translator->rules.host->has_integers)
            agrees = ir_and(ir, agrees, ir_binary(ir, OP_LESS_EQUAL, ir_integer(ir, TYPE_I64, 0), integer));
    }
    result.node = ir_refine(ir, ir_and(ir, result.is_integer, ir_not(ir, agrees)),
                            ir_convert(ir, floats->type, integers), floats);
    return result;
}

Number mixed_as_float(Translator *translator, Number number) {
    if (number.kind != KIND_MIXED)
        return number;
    translator->needs_exact_kinds |= number.follows_captures && number.node->type == TYPE_F32;
    require_digits(translator, number, number.node->type);
    return (Number){.kind = KIND_FLOAT, .node = number.node, .origin = number.origin};
}

/* The integer is that of a STEP_INTEGERS, which differs from the float where the table has a float. */
static Node *stands_for_integer(Builder *ir, Node *floats, Node *integer) {
    return ir_binary(ir, OP_EQUAL, ir_convert(ir, floats->type, integer), floats);
}

const Value *value_mixed(Translator *translator, Node *floats, Node *is_integer, Node *integer) {
    return value_of_number(
        translator, (Number){.kind = KIND_MIXED,
                             .node = floats,
                             .origin = ORIGIN_PLAIN,
                             .is_integer = is_integer,
                             .integer = ir_convert(translator->ir, translator->rules.integer_type, integer),
                             .follows_captures = true});
}

const Value *pick_mixed(Translator *translator, int capture, Node *const *indices) {
    Node *floats = capture_pick(translator, capture, indices)->number;
    const int twin = capture_regular(translator, (Capture){STEP_INTEGERS, capture});
    Node *integer = capture_pick(translator, twin, indices)->number;
    return value_mixed(translator, floats, stands_for_integer(translator->ir, floats, integer), integer);
}

/* Source that is only translated gets one array for each table, and so takes whole floats for integers. */
const Value *load_mixed(Translator *translator, int capture, Node *floats, Node *guard,
                        Node *const *indices) {
    Builder *ir = translator->ir;
    Node *integer = translator->task->takes_any_number
                        ? ir_convert(ir, TYPE_I64, floats)
                        : load_slot(translator, capture_integers_slot(translator, capture), guard, indices);
    Node *is_integer = stands_for_integer(ir, floats, integer);
    if (!(capture_at(translator, capture)->signature.traits & TRAIT_LARGE_INTEGERS) &&
        !translator->task->takes_any_number) {
        Node *operands[] = {integer, ir_integer(ir, TYPE_I64, -FLOAT32_WHOLE_LIMIT),
                            ir_integer(ir, TYPE_I64, FLOAT32_WHOLE_LIMIT)};
        integer = ir_make(ir, (Node){OP_BOUNDED, TYPE_I64, .count = 3, .operands = operands});
    }
    return value_mixed(translator, floats, is_integer, integer);
}
