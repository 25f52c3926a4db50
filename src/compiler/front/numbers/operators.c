/* Lua's arithmetic and bitwise operators, with the meaning that the host gives them. */
#include "compiler/front/numbers/undecided.h"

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

/* Devices compute `pow` slowly. A few multiplications stay well within its error bound. What is
 * invariant gets the host's own. */
static Node *power(Translator *translator, Node *base, Node *exponent) {
    Builder *ir = translator->ir;
    const double value = is_constant(exponent) && !base->is_invariant ? exponent->number : 0;
    if (is_constant(exponent) && exponent->number == 2)
        return ir_binary(ir, OP_MULTIPLY, base, base);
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
    if (translator->rules.host->modulo_is_formula && a->type == TYPE_F64)
        return ir_binary(ir, OP_MODULO, a, b);
    Node *rest = call_math(translator, "fmod", a, b);
    Node *differs = ir_or(ir, ir_and(ir, is_positive(ir, rest), is_negative(ir, b)),
                          ir_and(ir, is_negative(ir, rest), is_positive(ir, b)));
    rest = ir_select(ir, differs, ir_binary(ir, OP_ADD, rest, b), rest);
    /* The formula never gives -0, and gives NaN for an infinite divisor. */
    return translator->rules.host->modulo_is_formula
               ? ir_binary(ir, OP_ADD, rest, ir_binary(ir, OP_SUBTRACT, b, b))
               : rest;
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
static Node *is_in_double_range(Builder *ir, Operator operation, Node *a, Node *b, Node *result) {
    Node *fits = ir_is_within(ir, result, whole_limit_of(TYPE_F64));
    if (operation != OPERATOR_MULTIPLY)
        return fits;
    Node *estimate = ir_binary(ir, OP_MULTIPLY, ir_convert(ir, TYPE_F32, a), ir_convert(ir, TYPE_F32, b));
    return ir_and(ir, fits,
                  ir_binary(ir, OP_LESS, ir_unary(ir, OP_ABS, estimate), ir_float(ir, TYPE_F32, 0x1p60)));
}

/* Nothing is checked where `is_unused` holds. */
static Node *whole_arithmetic(Translator *translator, Operator operation, Node *a, Node *b, Node *is_unused) {
    Builder *ir = translator->ir;
    if (a->type == TYPE_I64 && (operation == OPERATOR_MODULO || operation == OPERATOR_FLOOR_DIVIDE))
        require(translator, ir_or(ir, is_unused, ir_not(ir, ir_binary(ir, OP_EQUAL, b, zero_like(ir, b)))),
                operation == OPERATOR_MODULO ? "attempt to perform 'n%0'" : "attempt to perform 'n//0'");
    Node *result = ir_binary(ir, basic_op(operation), a, b);
    if (a->type == TYPE_I64 && !translator->rules.host->has_integers)
        require(translator, ir_or(ir, is_unused, is_in_double_range(ir, operation, a, b, result)),
                "a whole number passed 2^53, and this device has no doubles");
    return result;
}

static Number mixed_arithmetic(Translator *translator, Operator operation, Number a, Number b) {
    Builder *ir = translator->ir;
    const Precision precision = common_precision(translator, a, b);
    const Number first = as_mixed(translator, a, precision);
    const Number pair[] = {first, as_mixed(translator, b, precision)};
    Node *has_float = ir_not(ir, ir_and(ir, pair[0].is_integer, pair[1].is_integer));
    Node *integers = whole_arithmetic(translator, operation, pair[0].integer, pair[1].integer, has_float);
    const bool is_sum = operation == OPERATOR_ADD || operation == OPERATOR_SUBTRACT;
    Node *floats = float_arithmetic(translator, operation, pair[0].node, pair[1].node);
    Number result = mixed_result(translator, pair, floats, integers,
                                 is_sum || (operation == OPERATOR_MULTIPLY && a.node == b.node));
    /* A sum of exact floats is rounded as its integer would be, and so `x - floor(x)` needs no doubles. */
    if (is_sum && integers->type == TYPE_F64 && (a.kind == KIND_ROUNDED || b.kind == KIND_ROUNDED) &&
        !a.follows_captures && !b.follows_captures) {
        require_digits(translator, a, precision.type);
        require_digits(translator, b, precision.type);
        result.node = floats;
    }
    return result;
}

Number arithmetic(Translator *translator, Operator operation, Number a, Number b) {
    const bool keeps_integers = operation != OPERATOR_DIVIDE && operation != OPERATOR_POWER;
    if (keeps_integers && kind_is_integer(a.kind) && kind_is_integer(b.kind)) {
        Node *left = as_whole(translator, a);
        Node *right = as_whole(translator, b);
        return (Number){KIND_INTEGER, whole_arithmetic(translator, operation, left, right,
                                                       ir_boolean(translator->ir, false))};
    }
    if (keeps_integers && a.kind != KIND_FLOAT && b.kind != KIND_FLOAT)
        return mixed_arithmetic(translator, operation, a, b);
    const Precision precision = common_precision(translator, a, b);
    Node *left = as_float(translator, a, precision.type);
    return number_float(
        precision, float_arithmetic(translator, operation, left, as_float(translator, b, precision.type)));
}

/* NULL unless the number may be a whole one that float32 would round. */
static Node *wide_whole(Translator *translator, const Value *value) {
    const Number number = number_in(value);
    if (number.kind != KIND_MIXED)
        return kind_is_integer(number.kind) && number.node->type != TYPE_F32 ? number.node : NULL;
    if (number.follows_captures && !translator->module->target->has_float64)
        translator->needs_exact_kinds = true;
    return number.follows_captures && translator->module->target->has_float64
               ? cast_to_float(translator, number, TYPE_F64)
               : NULL;
}

const Value *round_number(Translator *translator, Op op, Number x) {
    Builder *ir = translator->ir;
    const bool has_ratio =
        x.ratio && x.ratio->quotient == x.node && !(x.node->type == TYPE_F64 && x.node->is_invariant);
    Node *dividend = has_ratio ? wide_whole(translator, x.ratio->dividend) : NULL;
    Node *divisor = dividend ? wide_whole(translator, x.ratio->divisor) : NULL;
    if (!divisor)
        return value_rounded(translator, x, ir_unary(ir, op, x.node));
    if (translator->module->target->has_float64) {
        Node *top = ir_convert(ir, TYPE_F64, dividend);
        Node *rounded = ir_unary(ir, op, ir_binary(ir, OP_DIVIDE, top, ir_convert(ir, TYPE_F64, divisor)));
        /* Half of any integer fits one, so the result needs no check to be used as that. */
        const bool fits = dividend->type == TYPE_I64 && is_constant(divisor) && divisor->type == TYPE_I64 &&
                          divisor->integer >= 2;
        return fits ? value_integer(translator, ir_convert(ir, TYPE_I64, rounded))
                    : value_rounded(translator, x, rounded);
    }
    divisor = ir_convert(ir, TYPE_I64, divisor);
    require(translator, ir_not(ir, ir_binary(ir, OP_EQUAL, divisor, zero_like(ir, divisor))),
            "attempt to round a whole number over 0, on a device that has no doubles");
    dividend = ir_convert(ir, TYPE_I64, dividend);
    Node *floored =
        ir_binary(ir, OP_FLOOR_DIVIDE, op == OP_CEIL ? ir_unary(ir, OP_NEGATE, dividend) : dividend, divisor);
    return value_integer(translator, op == OP_CEIL ? ir_unary(ir, OP_NEGATE, floored) : floored);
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
    return translator->rules.host->has_bit_library ? as_bits(translator, number)
                                                   : as_integer(translator, number);
}

static Node *bitwise(Translator *translator, Operator operation, Node *a, Node *b) {
    static const Op shifts[] = {OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_SHIFT_SIGNED};
    Builder *ir = translator->ir;
    if (translator->rules.host->has_bit_library && operation >= OPERATOR_SHIFT_LEFT)
        return shift_by(ir, shifts[operation - OPERATOR_SHIFT_LEFT], a, b);
    if (operation == OPERATOR_SHIFT_LEFT)
        return shift(ir, OP_SHIFT_LEFT, OP_SHIFT_RIGHT, a, b);
    if (operation == OPERATOR_SHIFT_RIGHT)
        return shift(ir, OP_SHIFT_RIGHT, OP_SHIFT_LEFT, a, b);
    return ir_binary(ir, basic_op(operation), a, b);
}

static const Value *apply_arithmetic(Translator *translator, Operator operation, const Value *a,
                                     const Value *b) {
    const Value *undecided = undecided_arithmetic(translator, operation, a, b);
    if (undecided)
        return undecided;
    const bool gives_float = operation == OPERATOR_DIVIDE || operation == OPERATOR_POWER;
    Number pair[2];
    numbers_of_pair(translator, (const Value *[]){a, b}, gives_float, ARITHMETIC, pair);
    Number result = arithmetic(translator, operation, pair[0], pair[1]);
    if (operation == OPERATOR_DIVIDE && !translator->rules.is_library) {
        const WholeRatio ratio = {.quotient = result.node,
                                  .dividend = a->undecided ? a : value_of_number(translator, pair[0]),
                                  .divisor = b->undecided ? b : value_of_number(translator, pair[1])};
        result.ratio = arena_copy(translator->arena, &ratio, sizeof ratio);
    }
    return value_of_number(translator, result);
}

const Value *apply_binary(Translator *translator, Operator operation, const Value *a, const Value *b) {
    if (operation < OPERATOR_AND)
        return apply_arithmetic(translator, operation, a, b);
    const Number left = number_of(translator, a, BITWISE);
    const Number right = number_of(translator, b, BITWISE);
    Node *bits = bit_operand(translator, left);
    return value_integer(translator, bitwise(translator, operation, bits, bit_operand(translator, right)));
}

const Value *apply_unary(Translator *translator, Operator operation, const Value *a) {
    Builder *ir = translator->ir;
    if (operation == OPERATOR_NOT)
        return value_boolean(translator, value_is(translator, a, MAY_FALSY));
    if (operation == OPERATOR_COMPLEMENT)
        return value_integer(translator,
                             ir_not(ir, bit_operand(translator, number_of(translator, a, BITWISE))));
    const Value *undecided = a->undecided ? undecided_negation(translator, a) : NULL;
    if (undecided)
        return undecided;
    Number number = number_of(translator, a, ARITHMETIC);
    if (kind_is_integer(number.kind))
        return value_integer(translator, ir_unary(ir, OP_NEGATE, as_whole(translator, number)));
    if (number.kind == KIND_MIXED)
        return value_of_number(
            translator,
            arithmetic(translator, OPERATOR_MULTIPLY, number,
                       (Number){KIND_INTEGER, ir_integer(ir, translator->rules.integer_type, -1)}));
    number.node = ir_unary(ir, OP_NEGATE, number.node);
    return value_of_number(translator, number);
}
