/* Lua's operators, with the meaning that the host gives them. */
#include "front/translator.h"

#include <math.h>

static const char *const ARITHMETIC = "perform arithmetic on";
static const char *const BITWISE = "perform bitwise operation on";

static Node *zero_like(Builder *ir, const Node *node) {
    return ir_integer(ir, node->type, 0);
}

static Node *is_negative(Builder *ir, Node *node) {
    return ir_binary(ir, OP_LESS, node, zero_like(ir, node));
}

static Node *is_positive(Builder *ir, Node *node) {
    return ir_binary(ir, OP_LESS, zero_like(ir, node), node);
}

/* Devices compute `pow` slowly. A few multiplications stay well within its error bound. */
static Node *power(Translator *translator, Node *base, Node *exponent) {
    Builder *ir = translator->ir;
    const double value = is_constant(exponent) ? exponent->number : 0;
    if (value == 0.5) {
        Node *infinity = ir_float(ir, base->type, HUGE_VAL);
        Node *root = ir_binary(ir, OP_ADD, call_math(translator, "sqrt", base, NULL), zero_like(ir, base));
        return ir_select(ir, ir_binary(ir, OP_EQUAL, base, ir_unary(ir, OP_NEGATE, infinity)), infinity,
                         root);
    }
    if (value == -1)
        return ir_binary(ir, OP_DIVIDE, ir_float(ir, base->type, 1), base);
    if (!(value >= 1 && value <= 8) || value != floor(value))
        return call_math(translator, "pow", base, exponent);
    Node *product = NULL;
    for (int bits = (int)value; bits > 0; bits /= 2, base = ir_binary(ir, OP_MULTIPLY, base, base)) {
        if (bits % 2 == 1)
            product = product ? ir_binary(ir, OP_MULTIPLY, product, base) : base;
    }
    return product;
}

/* Lua 5.4 corrects C's exact remainder. LuaJIT has the textbook formula, which rounds: in float32 it would
 * stray far from the host's result, so there the exact remainder is the closer one. */
static Node *float_modulo(Translator *translator, Node *a, Node *b) {
    Builder *ir = translator->ir;
    if (translator->rules.is_luajit && a->type == TYPE_F64)
        return ir_binary(ir, OP_MODULO, a, b);
    Node *rest = call_math(translator, "fmod", a, b);
    Node *differs = ir_or(ir, ir_and(ir, is_positive(ir, rest), is_negative(ir, b)),
                          ir_and(ir, is_negative(ir, rest), is_positive(ir, b)));
    rest = ir_select(ir, differs, ir_binary(ir, OP_ADD, rest, b), rest);
    /* The formula never gives -0, and gives NaN for an infinite divisor. */
    return translator->rules.is_luajit ? ir_binary(ir, OP_ADD, rest, ir_binary(ir, OP_SUBTRACT, b, b)) : rest;
}

static Op basic_op(Operator operation) {
    switch (operation) {
    case OPERATOR_ADD: return OP_ADD;
    case OPERATOR_SUBTRACT: return OP_SUBTRACT;
    case OPERATOR_MULTIPLY: return OP_MULTIPLY;
    case OPERATOR_DIVIDE: return OP_DIVIDE;
    case OPERATOR_MODULO: return OP_MODULO;
    case OPERATOR_FLOOR_DIVIDE: return OP_FLOOR_DIVIDE;
    case OPERATOR_AND: return OP_AND;
    case OPERATOR_OR: return OP_OR;
    default: return OP_XOR;
    }
}

static Node *float_arithmetic(Translator *translator, Operator operation, Node *a, Node *b) {
    Builder *ir = translator->ir;
    switch (operation) {
    case OPERATOR_POWER: return power(translator, a, b);
    case OPERATOR_MODULO: return float_modulo(translator, a, b);
    case OPERATOR_FLOOR_DIVIDE: return ir_unary(ir, OP_FLOOR, ir_binary(ir, OP_DIVIDE, a, b));
    default: return ir_binary(ir, basic_op(operation), a, b);
    }
}

/* Without doubles, LuaJIT's whole numbers are 64-bit integers, which agree with it only up to 2^53. */
static void require_double_range(Translator *translator, Operator operation, Node *a, Node *b, Node *result) {
    Builder *ir = translator->ir;
    const int64_t limit = (int64_t)1 << 53;
    Node *fits = ir_and(ir, ir_binary(ir, OP_LESS_EQUAL, ir_integer(ir, TYPE_I64, -limit), result),
                        ir_binary(ir, OP_LESS_EQUAL, result, ir_integer(ir, TYPE_I64, limit)));
    if (operation == OPERATOR_MULTIPLY) {
        Node *estimate = ir_binary(ir, OP_MULTIPLY, ir_convert(ir, TYPE_F32, a), ir_convert(ir, TYPE_F32, b));
        fits = ir_and(ir, fits,
                      ir_binary(ir, OP_LESS, ir_unary(ir, OP_ABS, estimate), ir_float(ir, TYPE_F32, 0x1p60)));
    }
    require(translator, fits, "a whole number passed 2^53, and this device has no doubles");
}

static Node *whole_arithmetic(Translator *translator, Operator operation, Node *a, Node *b) {
    Builder *ir = translator->ir;
    if (a->type == TYPE_I64 && (operation == OPERATOR_MODULO || operation == OPERATOR_FLOOR_DIVIDE))
        require(translator, ir_not(ir, ir_binary(ir, OP_EQUAL, b, zero_like(ir, b))),
                operation == OPERATOR_MODULO ? "attempt to perform 'n%0'" : "attempt to perform 'n//0'");
    Node *result = ir_binary(ir, basic_op(operation), a, b);
    if (a->type == TYPE_I64 && translator->rules.is_luajit)
        require_double_range(translator, operation, a, b, result);
    return result;
}

static const Value *arithmetic(Translator *translator, Operator operation, Number a, Number b) {
    bool keeps_integers = operation != OPERATOR_DIVIDE && operation != OPERATOR_POWER;
    if (keeps_integers && kind_is_integer(a.kind) && kind_is_integer(b.kind)) {
        Node *left = as_whole(translator, a);
        return value_integer(translator,
                             whole_arithmetic(translator, operation, left, as_whole(translator, b)));
    }
    Type type = meeting_type(translator, a, b);
    Kind kind = keeps_integers && a.kind != KIND_FLOAT && b.kind != KIND_FLOAT ? KIND_MIXED : KIND_FLOAT;
    Node *left = as_float(translator, a, type);
    return value_number(translator, kind,
                        float_arithmetic(translator, operation, left, as_float(translator, b, type)));
}

/* A count from 64 up shifts everything out, and a negative one shifts the other way. */
static Node *shift(Builder *ir, Op forward, Op backward, Node *value, Node *count) {
    Node *width = ir_integer(ir, TYPE_I64, 64);
    Node *mask = ir_integer(ir, TYPE_I64, 63);
    Node *opposite = ir_unary(ir, OP_NEGATE, count);
    Node *back = ir_select(ir, ir_binary(ir, OP_BELOW, opposite, width),
                           ir_binary(ir, backward, value, ir_and(ir, opposite, mask)), zero_like(ir, value));
    return ir_select(ir, ir_binary(ir, OP_BELOW, count, width),
                     ir_binary(ir, forward, value, ir_and(ir, count, mask)), back);
}

static Node *bit_operand(Translator *translator, Number number) {
    return translator->rules.is_luajit ? as_bits(translator, number.node) : as_integer(translator, number);
}

static Node *bitwise(Translator *translator, Operator operation, Node *a, Node *b) {
    static const Op shifts[] = {OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_SHIFT_SIGNED};
    Builder *ir = translator->ir;
    if (translator->rules.is_luajit && operation >= OPERATOR_SHIFT_LEFT)
        return shift_by(ir, shifts[operation - OPERATOR_SHIFT_LEFT], a, b);
    if (operation == OPERATOR_SHIFT_LEFT)
        return shift(ir, OP_SHIFT_LEFT, OP_SHIFT_RIGHT, a, b);
    if (operation == OPERATOR_SHIFT_RIGHT)
        return shift(ir, OP_SHIFT_RIGHT, OP_SHIFT_LEFT, a, b);
    return ir_binary(ir, basic_op(operation), a, b);
}

const Value *apply_binary(Translator *translator, Operator operation, const Value *a, const Value *b) {
    bool is_bitwise = operation >= OPERATOR_AND;
    Number left = number_of(translator, a, is_bitwise ? BITWISE : ARITHMETIC);
    Number right = number_of(translator, b, is_bitwise ? BITWISE : ARITHMETIC);
    if (!is_bitwise)
        return arithmetic(translator, operation, left, right);
    Node *bits = bit_operand(translator, left);
    return value_integer(translator, bitwise(translator, operation, bits, bit_operand(translator, right)));
}

const Value *apply_unary(Translator *translator, Operator operation, const Value *a) {
    Builder *ir = translator->ir;
    if (operation == OPERATOR_LENGTH)
        return length_of(translator, a);
    if (operation == OPERATOR_NOT)
        return value_boolean(translator, value_is(translator, a, MAY_FALSY));
    if (operation == OPERATOR_COMPLEMENT)
        return value_integer(translator,
                             ir_not(ir, bit_operand(translator, number_of(translator, a, BITWISE))));
    Number number = number_of(translator, a, ARITHMETIC);
    if (kind_is_integer(number.kind))
        return value_integer(translator, ir_unary(ir, OP_NEGATE, as_whole(translator, number)));
    return value_number(translator, number.kind, ir_unary(ir, OP_NEGATE, number.node));
}

/* Lua 5.4 compares an integer with a float exactly. If converting makes them equal, what it lost decides. */
static Node *compare_numbers(Translator *translator, Op op, Number a, Number b) {
    Builder *ir = translator->ir;
    if (a.kind == KIND_INTEGER && b.kind == KIND_INTEGER)
        return ir_binary(ir, op, a.node, b.node);
    Type type = meeting_type(translator, a, b);
    Node *left = ir_convert(ir, type, a.node);
    Node *right = ir_convert(ir, type, b.node);
    if (translator->rules.is_luajit || (a.kind != KIND_INTEGER && b.kind != KIND_INTEGER))
        return ir_binary(ir, op, left, right);
    Node *lost = ir_cast(ir, OP_ROUNDING, type, a.kind == KIND_INTEGER ? a.node : b.node);
    Node *zero = zero_like(ir, lost);
    Node *tie = a.kind == KIND_INTEGER ? ir_binary(ir, op, lost, zero) : ir_binary(ir, op, zero, lost);
    if (op == OP_EQUAL)
        return ir_and(ir, ir_binary(ir, OP_EQUAL, left, right), tie);
    return ir_select(ir, tie, ir_binary(ir, OP_LESS_EQUAL, left, right), ir_binary(ir, OP_LESS, left, right));
}

/* Objects are compared at run time by their addresses, so the kernel serves whichever are the same. */
static Node *identity_of(Translator *translator, const Value *value) {
    if (value->type.kind == KIND_SHAPE || (value->type.kind == KIND_ARRAY && value->type.depth > 0) ||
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
    if (a->type.kind == KIND_NONE || b->type.kind == KIND_NONE)
        return ir_boolean(ir, false);
    refuse_several(translator, a);
    refuse_several(translator, b);
    if (kind_is_number(a->type.kind) && kind_is_number(b->type.kind))
        return compare_numbers(translator, OP_EQUAL, (Number){a->type.kind, a->number},
                               (Number){b->type.kind, b->number});
    if (a->type.kind != b->type.kind)
        return ir_boolean(ir, false);
    if (a->type.kind == KIND_STRING)
        return ir_binary(ir, OP_EQUAL, a->number, b->number);
    if (a->type.kind == KIND_CLOSURE && a->type.capture == b->type.capture)
        refuse(translator, "a kernel cannot compare the closures of one function");
    const bool is_whole_array = a->type.kind == KIND_ARRAY && a->type.depth == 0 && b->type.depth == 0;
    if (a->type.kind == KIND_BUILTIN || a->type.kind == KIND_CLOSURE ||
        (is_whole_array && (is_local_array(a->type.capture) || is_local_array(b->type.capture))))
        return ir_boolean(ir, a->type.capture == b->type.capture);
    Node *left = identity_of(translator, a);
    Node *right = identity_of(translator, b);
    Type type = left->type == right->type ? left->type : translator->rules.integer_type;
    return ir_binary(ir, OP_EQUAL, ir_convert(ir, type, left), ir_convert(ir, type, right));
}

/* cdata may equal a number or nil, by rules of its own. */
static void refuse_cdata(Translator *translator, const Value *value) {
    if (value->type.kind == KIND_FOREIGN &&
        translator->captures.items[value->type.capture].form.kind == CAPTURE_CDATA)
        refuse(translator, "a kernel cannot compare cdata; convert it with tonumber before the call");
}

static Node *values_equal(Translator *translator, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    refuse_cdata(translator, a);
    refuse_cdata(translator, b);
    Node *equal = ir_and(ir, ir_and(ir, a->has_payload, b->has_payload), payloads_equal(translator, a, b));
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
    Number left = number_of(translator, a, "compare");
    Number right = number_of(translator, b, "compare");
    return compare_numbers(translator, operation == OPERATOR_LESS ? OP_LESS : OP_LESS_EQUAL, left, right);
}
