/* Which float type an operation works in, and what is checked where a number is rounded.
 *
 * A float is float32 data, float64 data, or one of Lua's own numbers. Where they meet, float64 data wins, and
 * then float32 data. Lua's own have the rules' float type, except that those which are the same for a whole
 * launch are always doubles: the host works them out, so they cost the device nothing. So are those
 * from a table of ids or time stamps, until they meet float32 in arithmetic. */
#include "compiler/front/numbers/numbers.h"
#include "compiler/ir/inputs/derived.h"

#include <float.h>
#include <math.h>

static bool is_float32(Number number) {
    return number.node->type == TYPE_F32;
}

/* One that would underflow is better kept too, where the device can. */
bool suits_float32(Translator *translator, Number number) {
    if (number.node->type != TYPE_F64 || !number.node->is_invariant ||
        !translator->module->target->has_float64)
        return true;
    return stays_moderate(translator->ir, number.node, FLT_MIN, BEYOND_FLOAT32);
}

/* Float32 would lose some of its whole digits. A round literal such as 1e12 only stands for "far away". */
static bool is_like_time_stamp(Builder *ir, Node *node) {
    if (node->type != TYPE_F64 || (is_constant(node) && node->number == floor(node->number)))
        return false;
    Node *size = ir_unary(ir, OP_ABS, node);
    Node *is_large = ir_and(ir, ir_binary(ir, OP_LESS, ir_float(ir, TYPE_F64, FLOAT32_WHOLE_LIMIT), size),
                            ir_binary(ir, OP_LESS, size, ir_float(ir, TYPE_F64, 0x1p53)));
    Node *is_kept = ir_binary(ir, OP_EQUAL, ir_convert(ir, TYPE_F64, ir_convert(ir, TYPE_F32, node)), node);
    return holds_for_launch(ir, ir_and(ir, is_large, ir_not(ir, is_kept)),
                            "a captured number changed whether float32 keeps its digits");
}

static bool float32_keeps_invariant(Translator *translator, Number number) {
    Builder *ir = translator->ir;
    if (!kind_is_integer(number.kind) && is_like_time_stamp(ir, number.node))
        return false;
    if (number.kind != KIND_INTEGER || translator->rules.is_library)
        return suits_float32(translator, number);
    Node *is_kept =
        ir_binary(ir, OP_EQUAL, rounding_of(translator, number, TYPE_F32), ir_float(ir, TYPE_F32, 0));
    return !holds_for_launch(ir, ir_not(ir, is_kept),
                             "a captured integer changed whether float32 holds it") &&
           suits_float32(translator, number);
}

/* Where paths meet, the number may come from a branch that has ended. Only the host works out the question,
 * so its nodes are made as in unreachable code, and stay out of the function. */
bool shares_with_float32(Translator *translator, Number number) {
    Builder *ir = translator->ir;
    if (number.origin == ORIGIN_LONG)
        return false;
    if (!number.node->is_invariant || !translator->module->target->has_float64)
        return true;
    const bool was_reachable = ir->reachable;
    ir->reachable = false;
    const bool is_kept = float32_keeps_invariant(translator, number);
    ir->reachable = was_reachable;
    return is_kept;
}

Origin origin_in_table(const Translator *translator, const Signature *signature) {
    if (translator->rules.is_library || translator->task->takes_any_number ||
        !translator->module->target->has_float64)
        return ORIGIN_PLAIN;
    return signature->traits & TRAIT_EXTREME ? ORIGIN_FLOAT64
           : signature->traits & TRAIT_LONG  ? ORIGIN_LONG
                                             : ORIGIN_PLAIN;
}

Precision common_precision(Translator *translator, Number a, Number b) {
    const Origin origin = common_origin(a.origin, b.origin);
    if (origin == ORIGIN_FLOAT64)
        return (Precision){TYPE_F64, origin};
    const bool is_invariant = a.node->is_invariant && b.node->is_invariant && !translator->rules.is_library;
    if (!is_float32(a) && !is_float32(b) &&
        (is_invariant || origin == ORIGIN_LONG || translator->rules.float_type == TYPE_F64))
        return (Precision){TYPE_F64, origin};
    const bool both_suit = suits_float32(translator, a) && suits_float32(translator, b);
    return both_suit ? (Precision){TYPE_F32} : (Precision){TYPE_F64, ORIGIN_FLOAT64};
}

Number number_float(Precision precision, Node *node) {
    return (Number){.kind = KIND_FLOAT, .node = node, .origin = precision.origin};
}

DType float_dtype_of(const Translator *translator, ValueType type) {
    return dtype_of_type(type.origin == ORIGIN_FLOAT64  ? TYPE_F64
                         : type.number_type == TYPE_F32 ? TYPE_F32
                                                        : translator->rules.float_type);
}

static void require_where_present(Translator *translator, Number number, Node *condition, Node *shown,
                                  DType dtype) {
    Builder *ir = translator->ir;
    if (translator->rules.is_unchecked)
        return;
    if (number.is_present)
        condition = ir_or(ir, condition, ir_not(ir, number.is_present));
    require_to_fit(translator, condition, shown, dtype);
}

Node *random_fraction(Builder *ir, Node *bits, Type type) {
    const int digits = type == TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    Node *top = ir_binary(ir, OP_SHIFT_RIGHT, bits, ir_integer(ir, TYPE_I64, 64 - digits));
    if (type == TYPE_F32)
        top = ir_convert(ir, TYPE_I32, top);
    return ir_binary(ir, OP_MULTIPLY, ir_convert(ir, type, top), ir_float(ir, type, ldexp(1, -digits)));
}

/* The bits that a node is the random_fraction of, or NULL. Rounding that to the nearest could give 1. */
static Node *bits_drawn(const Node *node) {
    static const Op path[] = {OP_MULTIPLY, OP_CONVERT, OP_SHIFT_RIGHT};
    if (node->op == OP_MULTIPLY &&
        !(is_constant(node->operands[1]) && node->operands[1]->number == ldexp(1, -DBL_MANT_DIG)))
        return NULL;
    for (size_t i = 0; i < sizeof path / sizeof *path; i++) {
        if (node->op != path[i])
            return NULL;
        node = node->operands[0];
    }
    return node->op == OP_MIX ? (Node *)node : NULL;
}

Node *cast_to_float(Translator *translator, Number number, Type type) {
    Builder *ir = translator->ir;
    /* An integer has no negative zero. */
    if (number.kind == KIND_ROUNDED && translator->rules.host->has_integers)
        number.node = ir_binary(ir, OP_ADD, number.node, ir_float(ir, number.node->type, 0));
    Node *converted = ir_convert(ir, type, number.node);
    if (number.kind != KIND_MIXED || type == number.node->type)
        return converted;
    return ir_refine(ir, mixed_is_large(translator, number), ir_convert(ir, type, number.integer), converted);
}

/* A kernel that must serve any number gets its captures rounded, by a caller who can see them. */
Node *as_float(Translator *translator, Number number, Type type) {
    Builder *ir = translator->ir;
    Node *node = number.node;
    if (type != TYPE_F32 || node->type != TYPE_F64)
        return cast_to_float(translator, number, type);
    if (bits_drawn(node))
        return random_fraction(ir, bits_drawn(node), type);
    Node *overflows = ir_cast(ir, OP_OVERFLOWS, TYPE_BOOL, node);
    if (!node->is_invariant ||
        holds_for_launch(ir, overflows, "a captured number changed whether it overflows float32"))
        require_where_present(translator, number, ir_not(ir, overflows), node, DTYPE_FLOAT32);
    const bool may_skip_double = number.kind == KIND_FLOAT && number.origin != ORIGIN_FLOAT64 &&
                                 !node->is_invariant && !translator->rules.widens;
    return may_skip_double ? ir_cast(ir, OP_NARROW, type, node) : cast_to_float(translator, number, type);
}

/* Float32 holds the result, which has the integer's leading digits, and then a 1 if any of the rest is. So it
 * lies on the same side of every tie between two halves. */
static Node *with_sticky_bit(Builder *ir, Node *integer) {
    integer = ir_convert(ir, TYPE_I64, integer);
    Node *zero = ir_integer(ir, TYPE_I64, 0), *mask = zero;
    for (int dropped = 0; dropped < 39; dropped += 13)
        mask = ir_select(ir, ir_is_within(ir, integer, INT64_C(1) << (24 + dropped)), mask,
                         ir_integer(ir, TYPE_I64, (INT64_C(1) << (dropped + 13)) - 1));
    Node *sticky = ir_binary(ir, OP_ADD, ir_and(ir, integer, mask), mask);
    return ir_and(ir, ir_or(ir, integer, sticky), ir_not(ir, mask));
}

/* A float of either type that rounds to the same half as the number does. */
static Node *float_for_half(Translator *translator, Number number, DType half) {
    Builder *ir = translator->ir;
    const bool is_whole = kind_is_integer(number.kind);
    /* An integer that float32 rounds is infinite as a float16. */
    if (half == DTYPE_FLOAT16 && is_whole)
        return cast_to_float(translator, number, TYPE_F32);
    Node *node = before_widening(type_is_float(number.node->type)
                                     ? cast_to_float(translator, number, number.node->type)
                                     : number.node);
    if (type_is_integer(node->type))
        node = ir_convert(ir, TYPE_F32, with_sticky_bit(ir, node));
    if (number.kind != KIND_MIXED || half == DTYPE_FLOAT16)
        return node;
    Node *integer =
        type_is_integer(number.integer->type) ? with_sticky_bit(ir, number.integer) : number.integer;
    return ir_refine(ir, mixed_is_large(translator, number), ir_convert(ir, node->type, integer), node);
}

static bool is_half_already(const Translator *translator, const Node *node, DType half) {
    if (node->op == OP_CONVERT && type_is_float(node->operands[0]->type))
        node = node->operands[0];
    return is_nearest_half(node, half) ||
           (node->op == OP_LOAD && translator->module->arrays.items[node->array].dtype == half);
}

static Node *nearest_half(Translator *translator, Node *node, DType half) {
    if (!is_half_already(translator, node, half))
        node = call_math(translator, nearest_half_symbol(half), node, NULL);
    return ir_convert(translator->ir, TYPE_F32, node);
}

Node *cast_to_half(Translator *translator, Number number, DType half) {
    return nearest_half(translator, float_for_half(translator, number, half), half);
}

Node *as_half(Translator *translator, Number number, DType half) {
    Builder *ir = translator->ir;
    Node *node = float_for_half(translator, number, half);
    if (!is_half_already(translator, node, half)) {
        const double least_infinite = half == DTYPE_FLOAT16 ? 0x1.ffep15 : 0x1.ffp127;
        Node *size = ir_unary(ir, OP_ABS, node);
        Node *overflows =
            ir_and(ir, ir_binary(ir, OP_LESS_EQUAL, ir_float(ir, node->type, least_infinite), size),
                   ir_binary(ir, OP_LESS, size, ir_float(ir, node->type, HUGE_VAL)));
        if (!node->is_invariant ||
            holds_for_launch(ir, overflows, "a captured number changed whether it overflows a half"))
            require_where_present(translator, number, ir_not(ir, overflows), number.node, half);
    }
    return nearest_half(translator, node, half);
}

Node *with_launch_range(Translator *translator, Node *integer, Type type) {
    Builder *ir = translator->ir;
    const int64_t limit = whole_limit_of(type);
    if (is_constant(integer) || !integer->is_invariant ||
        !holds_for_launch(ir, ir_is_within(ir, integer, limit),
                          "a captured integer changed whether a float holds it"))
        return integer;
    Node *operands[] = {integer, ir_integer(ir, integer->type, -limit), ir_integer(ir, integer->type, limit)};
    return ir_make(ir, (Node){OP_BOUNDED, integer->type, .count = 3, .operands = operands});
}

Node *rounding_of(Translator *translator, Number number, Type type) {
    Builder *ir = translator->ir;
    Node *zero = ir_float(ir, type, 0);
    Node *integer = number.kind == KIND_MIXED ? number.integer : number.node;
    const bool is_held = integer->type == type || integer->type == TYPE_F32;
    if (number.kind == KIND_FLOAT || is_held ||
        (integer->is_invariant && holds_for_launch(ir, ir_is_within(ir, integer, whole_limit_of(type)),
                                                   "a captured integer changed whether a float holds it")))
        return zero;
    Node *lost = ir_cast(ir, OP_ROUNDING, type, integer);
    return number.kind == KIND_MIXED ? ir_select(ir, number.is_integer, lost, zero) : lost;
}

void require_digits(Translator *translator, Number number, Type type) {
    Builder *ir = translator->ir;
    if (translator->rules.is_unchecked)
        return;
    Node *is_kept = ir_binary(ir, OP_EQUAL, rounding_of(translator, number, type), ir_float(ir, type, 0));
    require_where_present(translator, number, is_kept,
                          number.kind == KIND_MIXED ? number.integer : number.node, dtype_of_type(type));
}
