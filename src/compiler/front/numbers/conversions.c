/* Every conversion between the kinds of number. */
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/strings/strings.h"
#include "compiler/ir/inputs/derived.h"

#include <math.h>

/* A load is guarded because its index might be out of range. Where that has since been ruled out, and memory
 * has not changed, a plain load gives the same and lets the guarded one die. A key lives on in what was
 * looked up by it, and keeps what is known of its range. */
static Node *without_guard(Translator *translator, Node *node) {
    if (node->op == OP_CONVERT) {
        Node *source = without_guard(translator, node->operands[0]);
        return source == node->operands[0] ? node : ir_convert(translator->ir, node->type, source);
    }
    if (node->op != OP_LOAD || node->is_key || node->epoch != translator->epoch ||
        node->operands[0]->truth <= 0)
        return node;
    Node *plain = ir_make(translator->ir, *node);
    plain->name = node->name;
    plain->position = node->position;
    return plain;
}

Number number_as_sampled(const Value *value) {
    return (Number){.kind = value->type.kind,
                    .node = value->number,
                    .origin = value->type.origin,
                    .is_integer = value->is_integer,
                    .integer = value->integer,
                    .is_present = value->has_payload,
                    .ratio = value->ratio,
                    .follows_captures = value->type.follows_captures};
}

Number number_in(const Value *value) {
    decide(value);
    return number_as_sampled(value);
}

static const char *needs_number(Translator *translator, const Value *value, const char *action) {
    return arena_format(translator->arena, "a kernel cannot %s %s; only numbers will do", action,
                        value->type.kind == KIND_ARRAY
                            ? "a whole array or row"
                            : arena_format(translator->arena, "a %s", value_type_name(translator, value)));
}

static const Value *require_number_option(Translator *translator, const Value *choice, const char *action) {
    const Value *number = value_number_option(choice);
    for (int i = 0; i < choice->list.count; i++) {
        const Value *option = choice->list.items[i];
        if (option != number)
            raise_unless(translator, ir_not(translator->ir, option->has_payload),
                         needs_number(translator, option, action), NULL);
    }
    return value_with_options(translator, choice, values_one(translator, number));
}

/* An option of a choice may never be chosen here, so it is no reason to refuse the function. */
Number number_of(Translator *translator, const Value *value, const char *action) {
    if (value->type.kind == KIND_CHOICE && value_number_option(value))
        value = require_number_option(translator, value, action);
    if (value->type.kind != KIND_NONE && !kind_is_number(value->type.kind)) {
        if (translator->option_depth == 0)
            refuse_because(translator, needs_number(translator, value, action));
        raise_unless(translator, ir_boolean(translator->ir, false), needs_number(translator, value, action),
                     NULL);
        value = translator->nil;
    }
    const Kind kind = value->type.kind;
    require_may(translator, value, MAY_PAYLOAD, action);
    if (kind == KIND_NONE)
        return (Number){KIND_INTEGER, ir_integer(translator->ir, translator->rules.integer_type, 1)};
    Number number = number_in(value);
    number.node = without_guard(translator, value->number);
    number.is_present = NULL;
    return number;
}

/* The library's kernels only let small literals share a variable with floats. */
Kind common_kind(const Translator *translator, Kind a, Kind b) {
    if (a == b)
        return a;
    if (kind_is_integer(a) && kind_is_integer(b))
        return KIND_INTEGER;
    return translator->rules.is_library && a != KIND_MIXED && b != KIND_MIXED ? KIND_FLOAT : KIND_MIXED;
}

Number as_kind(Translator *translator, Number number, Kind kind, Precision precision) {
    if (kind == KIND_INTEGER)
        return (Number){kind, as_whole(translator, number)};
    if (kind == KIND_MIXED)
        return as_mixed(translator, number, precision);
    return (Number){
        .kind = kind, .node = as_float(translator, number, precision.type), .origin = precision.origin};
}

Number rounded_if_constant(const Translator *translator, Number number) {
    Builder *ir = translator->ir;
    if (number.kind != KIND_INTEGER || !is_constant(number.node) ||
        !is_integer(ir_is_within(ir, number.node, FLOAT32_WHOLE_LIMIT), 1))
        return number;
    return (Number){KIND_ROUNDED, ir_convert(ir, TYPE_F32, number.node)};
}

Node *before_widening(Node *node) {
    return node->op == OP_CONVERT && node->type == TYPE_F64 && node->operands[0]->type != TYPE_I64
               ? node->operands[0]
               : node;
}

/* `through` is the integer type that a float is converted to. */
static Node *try_converting(Translator *translator, Number number, Type through, Node **is_exact) {
    Builder *ir = translator->ir;
    Node *node = before_widening(number.node);
    Node *integer = ir_convert(ir, through, node);
    *is_exact = type_is_float(node->type) ? ir_binary(ir, OP_EQUAL, ir_convert(ir, node->type, integer), node)
                                          : ir_boolean(ir, true);
    integer = ir_convert(ir, TYPE_I64, integer);
    if (number.kind != KIND_MIXED)
        return integer;
    Node *is_large = mixed_is_large(translator, number), *fits;
    Node *large = try_converting(translator, (Number){KIND_INTEGER, number.integer}, TYPE_I64, &fits);
    *is_exact = ir_select(ir, is_large, fits, *is_exact);
    return ir_refine(ir, is_large, large, integer);
}

Node *try_integer(Translator *translator, Number number, Node **is_exact) {
    return try_converting(translator, number, TYPE_I64, is_exact);
}

/* A double may have a range, which narrows it later, and only if its conversions are of 64 bits. */
Node *try_small_integer(Translator *translator, Number number, Node **is_exact) {
    return try_converting(translator, number,
                          before_widening(number.node)->type == TYPE_F32 ? TYPE_I32 : TYPE_I64, is_exact);
}

Node *as_integer(Translator *translator, Number number) {
    Node *is_exact;
    Node *integer = try_integer(translator, number, &is_exact);
    if (number.is_present)
        is_exact = ir_or(translator->ir, is_exact, ir_not(translator->ir, number.is_present));
    require_of(translator, is_exact, "number ", number.node, " has no integer representation");
    return integer;
}

Node *as_whole(Translator *translator, Number number) {
    if (number.kind == KIND_INTEGER)
        return number.node;
    return translator->rules.integer_type == TYPE_F64 ? ir_convert(translator->ir, TYPE_F64, number.node)
                                                      : as_integer(translator, number);
}

Node *call_math(Translator *translator, const char *symbol, Node *a, Node *b) {
    return ir_make(translator->ir, (Node){OP_MATH, a->type, .count = b ? 2 : 1, .operands = (Node *[]){a, b},
                                          .symbol = symbol});
}

Node *is_in_class(Builder *ir, Node *x, FloatClass wanted) {
    if (!type_is_float(x->type))
        return ir_boolean(ir, wanted == CLASS_FINITE);
    if (wanted == CLASS_NAN)
        return ir_not(ir, ir_binary(ir, OP_EQUAL, x, x));
    return ir_binary(ir, wanted == CLASS_FINITE ? OP_LESS : OP_EQUAL, ir_unary(ir, OP_ABS, x),
                     ir_float(ir, x->type, INFINITY));
}

Node *sign_of(Builder *ir, Node *x) {
    Node *zero = ir_integer(ir, x->type, 0);
    Node *otherwise = ir_select(ir, ir_binary(ir, OP_LESS, x, zero), ir_integer(ir, x->type, -1), x);
    return ir_select(ir, ir_binary(ir, OP_LESS, zero, x), ir_integer(ir, x->type, 1), otherwise);
}

/* A NaN fails the first test, and so becomes 0. */
Node *saturated_byte(Translator *translator, Node *number) {
    Builder *ir = translator->ir;
    Node *x = before_widening(number), *zero = ir_integer(ir, x->type, 0);
    const bool is_float = type_is_float(x->type);
    x = is_float ? ir_select(ir, ir_binary(ir, OP_LESS, zero, x), x, zero) : ir_binary(ir, OP_MAX, x, zero);
    x = ir_binary(ir, OP_MIN, x, ir_integer(ir, x->type, UINT8_MAX));
    x = ir_convert(ir, TYPE_I32, is_float ? call_math(translator, "rint", x, NULL) : x);
    /* The mask changes nothing, and shows that a store to bytes needs no check. */
    return ir_convert(ir, TYPE_I64, ir_and(ir, x, ir_integer(ir, TYPE_I32, UINT8_MAX)));
}

const Value *value_rounded(Translator *translator, Number argument, Node *rounded) {
    const Number number = {.kind = KIND_ROUNDED, .node = rounded, .origin = argument.origin};
    if (rounded->type == TYPE_F32 || number.origin == ORIGIN_FLOAT64)
        return value_of_number(translator, number);
    if (translator->rules.integer_type == TYPE_F64)
        return value_integer(translator, rounded);
    /* As an integer, it brings no doubles into the code that uses it. */
    if (rounded->is_invariant) {
        Node *fits;
        Node *integer = try_integer(translator, number, &fits);
        if (holds_for_launch(translator->ir, fits, "a captured number changed whether it fits an integer"))
            return value_integer(translator, integer);
    }
    return value_of_number(translator, number);
}
