/* Lua's comparisons and tests. */
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/objects/records.h"
#include "compiler/front/strings/strings.h"

/* Two integers of which one is held in a float meet in that, so only the other can lose anything. */
static Type type_for_comparing(Translator *translator, Number a, Number b) {
    if (!kind_is_integer(a.kind) || !kind_is_integer(b.kind))
        return common_precision(translator, a, b).type;
    const bool has_double = (a.kind == KIND_ROUNDED && a.node->type == TYPE_F64) ||
                            (b.kind == KIND_ROUNDED && b.node->type == TYPE_F64);
    return has_double ? TYPE_F64 : TYPE_F32;
}

static Node *float_for_comparing(Translator *translator, Number number, Type type) {
    return kind_is_integer(number.kind) ? ir_convert(translator->ir, type, number.node)
                                        : as_float(translator, number, type);
}

/* An integer compares exactly with a float. If converting makes them equal, what it lost decides. */
Node *compare_numbers(Translator *translator, Op op, Number a, Number b) {
    Builder *ir = translator->ir;
    if (a.kind == KIND_INTEGER && b.kind == KIND_INTEGER)
        return ir_binary(ir, op, a.node, b.node);
    const Type type = type_for_comparing(translator, a, b);
    Node *left = float_for_comparing(translator, a, type);
    Node *right = float_for_comparing(translator, b, type);
    Node *left_lost = rounding_of(translator, a, type);
    Node *right_lost = rounding_of(translator, b, type);
    Node *tie = ir_binary(ir, op, left_lost, right_lost);
    Node *zero = ir_float(ir, type, 0);
    Node *both_lose = ir_not(ir, ir_binary(ir, OP_EQUAL, left_lost, zero));
    both_lose = ir_and(ir, both_lose, ir_not(ir, ir_binary(ir, OP_EQUAL, right_lost, zero)));
    if (!is_integer(both_lose, 0)) {
        Node *first = as_mixed(translator, a, (Precision){type}).integer;
        tie = ir_select(ir, both_lose,
                        ir_binary(ir, op, first, as_mixed(translator, b, (Precision){type}).integer), tie);
    }
    if (op == OP_EQUAL)
        return ir_and(ir, ir_binary(ir, OP_EQUAL, left, right), tie);
    if (is_constant(tie))
        return ir_binary(ir, tie->integer ? OP_LESS_EQUAL : OP_LESS, left, right);
    Node *or_equal = ir_binary(ir, OP_LESS_EQUAL, left, right);
    return ir_refine(ir, tie, or_equal, ir_binary(ir, OP_LESS, left, right));
}

/* The host compares two invariants, at no cost whatever their kinds. */
static Node *compare_values(Translator *translator, Op op, const Value *a, const Value *b) {
    const bool are_invariant = a->number && b->number && a->number->is_invariant && b->number->is_invariant;
    Number pair[2];
    numbers_of_pair(translator, (const Value *[]){a, b}, are_invariant, "compare", pair);
    return compare_numbers(translator, op, pair[0], pair[1]);
}

/* Objects are compared at run time by their addresses, so the kernel serves whichever are the same. */
static Node *identity_of(Translator *translator, const Value *value) {
    if (value->type.kind == KIND_SHAPE ||
        (value->type.kind != KIND_TABLE && value->type.kind != KIND_AGGREGATE && value->type.depth > 0) ||
        is_local_array(value->type.capture))
        refuse(translator,
               "a kernel cannot compare rows or shapes of arrays; compare their indices or elements");
    int identity = capture_regular(translator, (Capture){STEP_IDENTITY, value->type.capture});
    if (value->type.depth == 0)
        return capture_input(translator, INPUT_VALUE, identity, 0);
    return load_element(translator, identity, value->indices, value->has_payload)->number;
}

static Node *payloads_equal(Translator *translator, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    if (value_is_plain_number(a) && value_is_plain_number(b) && (a->undecided || b->undecided))
        return compare_values(translator, OP_EQUAL, a, b);
    if (kind_is_number(a->type.kind) && kind_is_number(b->type.kind))
        return compare_numbers(translator, OP_EQUAL, number_in(a), number_in(b));
    if (value_is_string(translator, a) && value_is_string(translator, b)) {
        a = string_require_known(translator, a, "compare");
        b = string_require_known(translator, b, "compare");
    }
    if (a->type.kind != b->type.kind)
        return ir_boolean(ir, false);
    if (a->type.kind == KIND_OBJECT && a->type.capture != b->type.capture)
        return have_one_home(translator, a, b);
    const bool is_whole_array = a->type.kind == KIND_ARRAY && a->type.depth == 0 && b->type.depth == 0;
    if (a->type.kind == KIND_STRING || a->type.kind == KIND_BUILTIN || a->type.kind == KIND_OBJECT ||
        a->type.kind == KIND_CTYPE ||
        (is_whole_array && (is_local_array(a->type.capture) || is_local_array(b->type.capture))))
        return ir_boolean(ir, a->type.capture == b->type.capture);
    /* A test of an object's class decides which code follows, so it is settled now. */
    const bool are_single =
        (a->type.kind == KIND_TABLE || a->type.kind == KIND_FUNCTION) && a->type.depth + b->type.depth == 0;
    if (are_single &&
        (a->type.capture == b->type.capture || capture_is_original(translator, a->type.capture) ||
         capture_is_original(translator, b->type.capture)))
        return ir_boolean(ir, capture_equals(translator, a->type.capture, b->type.capture));
    Node *left = identity_of(translator, a);
    Node *right = identity_of(translator, b);
    Type type = left->type == right->type ? left->type : translator->rules.integer_type;
    return ir_binary(ir, OP_EQUAL, ir_convert(ir, type, left), ir_convert(ir, type, right));
}

/* cdata may equal a number or nil, by rules of its own. */
static void refuse_cdata(Translator *translator, const Value *value) {
    if (value->type.kind == KIND_FOREIGN &&
        translator->captures.items[value->type.capture].signature.kind == CAPTURE_CDATA)
        refuse(translator, "a kernel cannot compare cdata; convert it with tonumber before the call");
}

static Node *values_equal(Translator *translator, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    refuse_cdata(translator, a);
    refuse_cdata(translator, b);
    const Values left = value_options(translator, a), right = value_options(translator, b);
    Node *equal = ir_boolean(ir, false);
    for (int i = 0; i < left.count * right.count; i++) {
        const Value *first = left.items[i / right.count], *second = right.items[i % right.count];
        Node *are_equal = payloads_equal(translator, first, second);
        if (!is_integer(are_equal, 0))
            equal =
                ir_or(ir, equal, ir_and(ir, ir_and(ir, first->has_payload, second->has_payload), are_equal));
    }
    for (unsigned may = MAY_NIL; may < MAY_PAYLOAD; may *= 2) {
        if (a->type.may & b->type.may & may)
            equal = ir_or(ir, equal, ir_and(ir, value_is(translator, a, may), value_is(translator, b, may)));
    }
    return equal;
}

Node *apply_test(Translator *translator, Operator operation, const Value *a, const Value *b) {
    if (operation == OPERATOR_TRUTH)
        return value_is(translator, a, MAY_TRUTHY);
    if (operation == OPERATOR_EQUAL)
        return values_equal(translator, a, b);
    return compare_values(translator, operation == OPERATOR_LESS ? OP_LESS : OP_LESS_EQUAL, a, b);
}
