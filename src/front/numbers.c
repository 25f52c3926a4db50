/* Every conversion between the kinds of number. */
#include "front/translator.h"

/* A load is guarded because its index might be out of range. Where that has since been ruled out, and memory
 * has not changed, a plain load gives the same and lets the guarded one die. */
static Node *without_guard(Translator *translator, Node *node) {
    if (node->op == OP_CONVERT) {
        Node *source = without_guard(translator, node->operands[0]);
        return source == node->operands[0] ? node : ir_convert(translator->ir, node->type, source);
    }
    if (node->op != OP_LOAD || node->epoch != translator->epoch || node->operands[0]->truth <= 0)
        return node;
    Node *plain = ir_make(translator->ir, *node);
    plain->name = node->name;
    return plain;
}

Number number_of(Translator *translator, const Value *value, const char *action) {
    Kind kind = value->type.kind;
    if (kind != KIND_NONE && kind != KIND_SEVERAL && !kind_is_number(kind))
        refuse(translator, "a kernel cannot %s %s; only numbers will do", action,
               kind == KIND_ARRAY
                   ? "a whole array or row"
                   : arena_format(translator->arena, "a %s", value_type_name(translator, value)));
    require_may(translator, value, MAY_PAYLOAD, action);
    if (kind == KIND_NONE)
        return (Number){KIND_INTEGER, ir_integer(translator->ir, translator->rules.integer_type, 1)};
    return (Number){kind, without_guard(translator, value->number)};
}

Type meeting_type(const Translator *translator, Number a, Number b) {
    bool is_double = (a.kind != KIND_INTEGER && a.node->type == TYPE_F64) ||
                     (b.kind != KIND_INTEGER && b.node->type == TYPE_F64);
    return is_double ? TYPE_F64 : translator->rules.float_type;
}

Kind meeting_kind(const Translator *translator, Kind a, Kind b) {
    if (a == b)
        return a;
    if (kind_is_integer(a) && kind_is_integer(b))
        return KIND_INTEGER;
    return translator->rules.is_luajit ? KIND_FLOAT : KIND_MIXED;
}

Number rounded_if_constant(const Translator *translator, Number number) {
    const int64_t limit = (int64_t)1 << 24;
    if (number.kind != KIND_INTEGER || number.node->type != TYPE_I64 || !is_constant(number.node) ||
        number.node->integer < -limit || number.node->integer > limit)
        return number;
    return (Number){KIND_ROUNDED, ir_convert(translator->ir, translator->rules.float_type, number.node)};
}

Node *as_float(Translator *translator, Number number, Type type) {
    Builder *ir = translator->ir;
    /* An integer has no negative zero. */
    if (number.kind == KIND_ROUNDED && !translator->rules.is_luajit)
        number.node = ir_binary(ir, OP_ADD, number.node, ir_float(ir, number.node->type, 0));
    return ir_convert(ir, type, number.node);
}

Node *before_widening(Node *node) {
    return node->op == OP_CONVERT && node->type == TYPE_F64 && node->operands[0]->type != TYPE_I64
               ? node->operands[0]
               : node;
}

Node *try_integer(Translator *translator, Number number, Node **is_exact) {
    Builder *ir = translator->ir;
    Node *node = before_widening(number.node);
    Node *integer = ir_convert(ir, TYPE_I64, node);
    *is_exact = type_is_float(node->type) ? ir_binary(ir, OP_EQUAL, ir_convert(ir, node->type, integer), node)
                                          : ir_boolean(ir, true);
    return integer;
}

Node *try_small_integer(Translator *translator, Number number, Node **is_exact) {
    Builder *ir = translator->ir;
    Node *node = before_widening(number.node);
    /* A double may have a range, which narrows it later, and only if its conversions are of 64 bits. */
    if (node->type != TYPE_F32)
        return try_integer(translator, number, is_exact);
    Node *integer = ir_convert(ir, TYPE_I32, node);
    *is_exact = ir_binary(ir, OP_EQUAL, ir_convert(ir, TYPE_F32, integer), node);
    return ir_convert(ir, TYPE_I64, integer);
}

Node *as_integer(Translator *translator, Number number) {
    Node *is_exact;
    Node *integer = try_integer(translator, number, &is_exact);
    require_of(translator, is_exact, "number ", number.node, " has no integer representation");
    return integer;
}

Node *as_whole(Translator *translator, Number number) {
    return number.kind == KIND_INTEGER ? number.node : as_integer(translator, number);
}

Node *call_math(Translator *translator, const char *symbol, Node *a, Node *b) {
    return ir_make(translator->ir, (Node){OP_MATH, a->type, .count = b ? 2 : 1, .operands = (Node *[]){a, b},
                                          .symbol = symbol});
}

const Value *value_rounded(Translator *translator, Node *rounded) {
    if (translator->rules.integer_type == TYPE_F64)
        return value_integer(translator, rounded);
    return value_number(translator, KIND_ROUNDED, rounded);
}
