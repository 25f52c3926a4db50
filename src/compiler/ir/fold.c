/* Identities that hold for every value, applied while building. Float rules keep every bit, the sign of zero
 * and NaN included. */
#include "compiler/ir/build.h"
#include "compiler/ir/evaluate.h"

static Node *like(Builder *builder, const Node *model, Node *constant) {
    return model->vector ? ir_splat(builder, constant) : constant;
}

static Node *integer_like(Builder *builder, const Node *model, int64_t value) {
    return like(builder, model, ir_integer(builder, model->type, value));
}

static Node *fold_constants(Builder *builder, const Node *model) {
    Word operands[3];
    for (int i = 0; i < model->count; i++) {
        if (!is_constant(model->operands[i]))
            return NULL;
        operands[i].integer = model->operands[i]->integer;
    }
    if (!can_evaluate(model))
        return NULL;
    const Word result = evaluate(model->op, model->type, model->operands[0]->type,
                                 model->op == OP_MATH ? host_function(model->symbol) : NULL, operands);
    return like(builder, model, ir_leaf(builder, OP_CONSTANT, model->type, result.integer));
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

static Node *fold_select(Builder *builder, Node *condition, Node *a, Node *b, bool refines) {
    if (is_constant(condition))
        return condition->integer ? a : b;
    if (a == b)
        return a;
    if (condition->op == OP_NOT && !refines)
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

bool is_word_plus_little(const Node *node) {
    return node->op == OP_ADD && node->type == TYPE_I64 && is_small(node->operands[1]) &&
           node->operands[0]->op == OP_CONVERT && node->operands[0]->operands[0]->type == TYPE_I32;
}

static Node *fold_conversion(Builder *builder, const Node *model, Node *a) {
    if (a->type == model->type)
        return a;
    /* The host converts a parameter for free, which keeps doubles out of float32 kernels. */
    if (model->op == OP_CONVERT && a->op == OP_PARAMETER && a->type != TYPE_F32 && type_is_float(model->type))
        return ir_leaf(builder, OP_PARAMETER, model->type, a->integer);
    if (model->type == TYPE_I32 && is_word_plus_little(a))
        return ir_binary(builder, OP_ADD, a->operands[0]->operands[0],
                         integer_like(builder, model, a->operands[1]->integer));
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
    case OP_SELECT: return fold_select(builder, a, operands[1], operands[2], model->refines);
    case OP_SPLAT: return is_constant(a) ? ir_splat(builder, a) : NULL;
    case OP_ANY:
    case OP_EXTRACT:
        if (is_constant(a))
            return ir_leaf(builder, OP_CONSTANT, a->type, a->integer);
        return a->op == OP_SPLAT ? a->operands[0] : NULL;
    default: break;
    }
    Node *constant = fold_constants(builder, model);
    if (constant)
        return constant;
    switch (model->op) {
    case OP_CONVERT:
    case OP_WRAP:
    case OP_TRUNCATE: return fold_conversion(builder, model, a);
    case OP_NARROW:
        return a->op == OP_MULTIPLY || a->op == OP_DIVIDE ? NULL : ir_convert(builder, TYPE_F32, a);
    case OP_OVERFLOWS: return a->op == OP_CONVERT ? ir_boolean(builder, false) : NULL;
    case OP_NOT: return a->op == OP_NOT ? a->operands[0] : NULL;
    default:
        return model->count == 2 && !type_is_float(a->type) ? fold_binary(builder, model, a, operands[1])
                                                            : NULL;
    }
}
