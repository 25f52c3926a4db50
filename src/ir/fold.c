/* Identities that hold for every value, applied while building. Float rules keep every bit, the sign of zero
 * and NaN included. */
#include "ir/build.h"

#include <math.h>

static Node *like(Builder *builder, const Node *model, Node *constant) {
    return model->vector ? ir_splat(builder, constant) : constant;
}

static Node *integer_like(Builder *builder, const Node *model, int64_t value) {
    return like(builder, model, ir_integer(builder, model->type, value));
}

static int64_t floor_modulo(int64_t a, int64_t b) {
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

static bool evaluate_integers(Op op, Type type, int64_t a, int64_t b, int64_t *result) {
    const uint64_t mask = type == TYPE_I32 ? UINT32_MAX : UINT64_MAX;
    const uint64_t x = (uint64_t)a;
    const uint64_t y = (uint64_t)b;
    uint64_t bits;
    switch (op) {
    case OP_ADD: bits = x + y; break;
    case OP_SUBTRACT: bits = x - y; break;
    case OP_MULTIPLY: bits = x * y; break;
    case OP_NEGATE: bits = 0 - x; break;
    case OP_ABS: bits = a < 0 ? 0 - x : x; break;
    case OP_MIN: bits = a < b ? x : y; break;
    case OP_MAX: bits = a > b ? x : y; break;
    case OP_QUOTIENT:
    case OP_FLOOR_DIVIDE:
        bits = b == 0 || b == -1 ? 0 - x : (uint64_t)(a / b - (a % b != 0 && (a ^ b) < 0));
        break;
    case OP_REMAINDER:
    case OP_MODULO: bits = (uint64_t)floor_modulo(a, b); break;
    case OP_AND: bits = x & y; break;
    case OP_OR: bits = x | y; break;
    case OP_XOR: bits = x ^ y; break;
    case OP_NOT: bits = ~x; break;
    case OP_SHIFT_LEFT: bits = x << (y & 63); break;
    case OP_SHIFT_RIGHT: bits = (x & mask) >> (y & 63); break;
    case OP_SHIFT_SIGNED: bits = a < 0 ? ~(~x >> (y & 63)) : x >> (y & 63); break;
    case OP_EQUAL: bits = a == b; break;
    case OP_LESS: bits = a < b; break;
    case OP_LESS_EQUAL: bits = a <= b; break;
    case OP_BELOW:
    case OP_INSIDE: bits = (x & mask) < (y & mask); break;
    case OP_CONVERT:
    case OP_WRAP:
    case OP_BOUNDED: bits = x; break;
    default: return false;
    }
    *result = (int64_t)bits;
    return true;
}

/* A float32 result of + - * / is right when computed as a double and rounded once more. */
static Node *evaluate_floats(Builder *builder, const Node *model, double a, double b) {
    const double limit = model->type == TYPE_I32 ? 0x1p31 : 0x1p63;
    Type type = model->type;
    switch (model->op) {
    case OP_ADD: return ir_float(builder, type, a + b);
    case OP_SUBTRACT: return ir_float(builder, type, a - b);
    case OP_MULTIPLY: return ir_float(builder, type, a * b);
    case OP_DIVIDE: return ir_float(builder, type, a / b);
    case OP_NEGATE: return ir_float(builder, type, -a);
    case OP_ABS: return ir_float(builder, type, fabs(a));
    case OP_MIN: return ir_float(builder, type, a < b ? a : b);
    case OP_MAX: return ir_float(builder, type, a > b ? a : b);
    case OP_FLOOR: return ir_float(builder, type, floor(a));
    case OP_CEIL: return ir_float(builder, type, ceil(a));
    case OP_CONVERT: return ir_float(builder, type, a);
    case OP_EQUAL: return ir_boolean(builder, a == b);
    case OP_LESS: return ir_boolean(builder, a < b);
    case OP_LESS_EQUAL: return ir_boolean(builder, a <= b);
    case OP_TRUNCATE: return ir_integer(builder, type, a >= -limit && a < limit ? (int64_t)a : 0);
    default: return NULL;
    }
}

static Node *evaluate(Builder *builder, const Node *model) {
    for (int i = 0; i < model->count; i++) {
        if (!is_constant(model->operands[i]))
            return NULL;
    }
    const Node *a = model->operands[0];
    const Node *b = model->operands[model->count > 1];
    if (type_is_float(a->type)) {
        Node *result = evaluate_floats(builder, model, a->number, b->number);
        return result ? like(builder, model, result) : NULL;
    }
    int64_t result;
    if (model->op == OP_ROUNDING) {
        double rounded = ir_integer(builder, model->type, a->integer)->number;
        result = rounded >= 0x1p63 ? -1 : (a->integer > (int64_t)rounded) - (a->integer < (int64_t)rounded);
    } else if (!evaluate_integers(model->op, a->type, a->integer, b->integer, &result)) {
        return NULL;
    }
    return integer_like(builder, model, result);
}

static Node *remake(Builder *builder, const Node *model, Op op, Node *a, Node *b) {
    return model->exact ? ir_exact(builder, op, a, b) : ir_binary(builder, op, a, b);
}

static bool is_small(const Node *node) {
    return is_constant(node) && node->integer >= -SMALL_LIMIT && node->integer <= SMALL_LIMIT;
}

static Node *fold_sum(Builder *builder, const Node *model, Node *a, Node *b) {
    if (is_integer(b, 0))
        return a;
    if (!is_small(b) || a->op != OP_ADD || !is_small(a->operands[1]))
        return NULL;
    Node *sum = integer_like(builder, model, a->operands[1]->integer + b->integer);
    return remake(builder, &(Node){.exact = model->exact && a->exact}, OP_ADD, a->operands[0], sum);
}

/* The exponent of a constant power of two, or -1. */
static int power_of_two(const Node *node) {
    if (!is_constant(node) || node->integer <= 0 || (node->integer & (node->integer - 1)) != 0)
        return -1;
    int exponent = 0;
    while (node->integer >> exponent != 1)
        exponent++;
    return exponent;
}

static bool are_opposite(const Node *a, const Node *b) {
    return (a->op == OP_NOT && a->operands[0] == b) || (b->op == OP_NOT && b->operands[0] == a);
}

/* For integers and booleans. */
static Node *fold_binary(Builder *builder, const Node *model, Node *a, Node *b) {
    const Op op = model->op;
    const int64_t ones = a->type == TYPE_BOOL ? 1 : -1;
    bool commutes =
        op == OP_ADD || op == OP_MULTIPLY || op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_EQUAL;
    if (commutes && is_constant(a) && !is_constant(b))
        return remake(builder, model, op, b, a);
    switch (op) {
    case OP_ADD: return fold_sum(builder, model, a, b);
    case OP_SUBTRACT:
        if (a == b)
            return integer_like(builder, model, 0);
        return is_small(b) ? remake(builder, model, OP_ADD, a, integer_like(builder, model, -b->integer))
                           : NULL;
    case OP_MULTIPLY: return is_integer(b, 1) ? a : is_integer(b, 0) ? b : NULL;
    case OP_QUOTIENT:
    case OP_FLOOR_DIVIDE:
        if (power_of_two(b) < 0)
            return NULL;
        return ir_binary(builder, OP_SHIFT_SIGNED, a, integer_like(builder, model, power_of_two(b)));
    case OP_REMAINDER:
    case OP_MODULO:
        return power_of_two(b) < 0 ? NULL : ir_and(builder, a, integer_like(builder, model, b->integer - 1));
    case OP_AND:
    case OP_OR:
        if (a == b || is_integer(b, op == OP_AND ? ones : 0))
            return a;
        if (is_integer(b, op == OP_AND ? 0 : ones) || are_opposite(a, b))
            return integer_like(builder, model, op == OP_AND ? 0 : ones);
        return NULL;
    case OP_XOR: return is_integer(b, 0) ? a : is_integer(b, ones) ? ir_not(builder, a) : NULL;
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED: return is_integer(b, 0) ? a : NULL;
    case OP_MIN:
    case OP_MAX: return a == b ? a : NULL;
    case OP_EQUAL:
    case OP_LESS_EQUAL: return a == b ? integer_like(builder, model, 1) : NULL;
    case OP_LESS: return a == b ? integer_like(builder, model, 0) : NULL;
    default: return NULL;
    }
}

static Node *fold_select(Builder *builder, Node *condition, Node *a, Node *b) {
    if (is_constant(condition))
        return condition->integer ? a : b;
    if (a == b)
        return a;
    if (condition->op == OP_NOT)
        return ir_select(builder, condition->operands[0], b, a);
    if (a->type != TYPE_BOOL)
        return NULL;
    if (is_constant(a))
        return a->integer ? ir_or(builder, condition, b) : ir_and(builder, ir_not(builder, condition), b);
    if (is_constant(b))
        return b->integer ? ir_or(builder, ir_not(builder, condition), a) : ir_and(builder, condition, a);
    return NULL;
}

static bool is_lossless_conversion(const Node *node) {
    if (node->op != OP_CONVERT)
        return false;
    Type from = node->operands[0]->type;
    return type_is_integer(node->type) || (node->type == TYPE_F64 && from != TYPE_I64);
}

static Node *fold_conversion(Builder *builder, const Node *model, Node *a) {
    if (a->type == model->type)
        return a;
    /* The host converts a parameter for free, which keeps doubles out of float32 kernels. */
    if (model->op == OP_CONVERT && a->op == OP_PARAMETER && a->type != TYPE_F32 && type_is_float(model->type))
        return ir_leaf(builder, OP_PARAMETER, model->type, a->integer);
    if (!is_lossless_conversion(a))
        return NULL;
    Node *source = a->operands[0];
    if (model->op == OP_WRAP)
        return source->type == TYPE_I32 ? source : NULL;
    return ir_convert(builder, model->type, source);
}

Node *ir_fold(Builder *builder, const Node *model) {
    Node *const *operands = model->operands;
    Node *a = operands[0];
    switch (model->op) {
    case OP_SELECT: return fold_select(builder, a, operands[1], operands[2]);
    case OP_SPLAT: return is_constant(a) ? ir_splat(builder, a) : NULL;
    case OP_ANY:
    case OP_EXTRACT:
        if (is_constant(a))
            return ir_leaf(builder, OP_CONSTANT, a->type, a->integer);
        return a->op == OP_SPLAT ? a->operands[0] : NULL;
    default: break;
    }
    Node *constant = evaluate(builder, model);
    if (constant)
        return constant;
    switch (model->op) {
    case OP_CONVERT:
    case OP_WRAP:
    case OP_TRUNCATE: return fold_conversion(builder, model, a);
    case OP_NOT: return a->op == OP_NOT ? a->operands[0] : NULL;
    default:
        return model->count == 2 && !type_is_float(a->type) ? fold_binary(builder, model, a, operands[1])
                                                            : NULL;
    }
}
