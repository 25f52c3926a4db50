#include "compiler/grad/slopes.h"

#include "compiler/ir/inputs/derived.h"

#include <math.h>
#include <string.h>

/* A call of a device function, with its arguments and its result. With one argument, `y` repeats `x`. */
typedef struct MathCall {
    Builder *builder;
    Node *g, *x, *y, *result;
    int operand;
} MathCall;

static bool is_one_of(const char *symbol, const char *list) {
    const size_t length = strlen(symbol);
    for (const char *at = list; (at = strstr(at, symbol)) != NULL; at++) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == 0))
            return true;
    }
    return false;
}

bool varies_with(const Node *node, int operand) {
    switch (node->op) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_FLOOR_DIVIDE:
    case OP_QUOTIENT:
    case OP_ROUNDING: return false;
    case OP_BOUNDED: return operand == 0;
    case OP_SELECT: return !node->refines || operand == 2;
    case OP_MATH:
        return !is_one_of(node->symbol,
                          operand == 0 ? "floor ceil trunc rint frexp_exponent" : "copysign ldexp");
    default: return true;
    }
}

Node *slope_where(Builder *builder, Node *condition, Node *value) {
    return ir_select(builder, condition, value, ir_float(builder, value->type, 0));
}

Node *slope_sum(Builder *builder, Node *a, Node *b) {
    return a && b ? ir_binary(builder, OP_ADD, a, b) : a ? a : b;
}

static Node *unless_zero(Builder *builder, Node *test, Node *value) {
    Node *zero = ir_float(builder, value->type, 0);
    return ir_select(builder, ir_binary(builder, OP_EQUAL, test, zero), zero, value);
}

Node *slope_scaled(Builder *builder, Node *g, Node *slope) {
    if (is_constant(slope) && slope->number == 1)
        return g;
    Node *product = ir_binary(builder, OP_MULTIPLY, g, slope);
    Node *is_finite = slope->is_invariant && !g->is_invariant
                          ? ir_binary(builder, OP_LESS, ir_unary(builder, OP_ABS, slope),
                                      ir_float(builder, slope->type, HUGE_VAL))
                          : NULL;
    return is_finite && holds_for_launch(builder, is_finite, "a captured number changed whether it is finite")
               ? product
               : unless_zero(builder, g, product);
}

static Node *divided(Builder *builder, Node *g, Node *divisor) {
    if (divisor->is_invariant && !g->is_invariant)
        return slope_scaled(builder, g,
                            ir_binary(builder, OP_DIVIDE, ir_float(builder, g->type, 1), divisor));
    return unless_zero(builder, g, ir_binary(builder, OP_DIVIDE, g, divisor));
}

static Node *call(Builder *builder, const char *symbol, Node *x, Node *y) {
    return ir_make(builder, (Node){OP_MATH, x->type, .count = y ? 2 : 1, .operands = (Node *[]){x, y},
                                   .symbol = symbol});
}

static Node *times(Builder *builder, double factor, Node *x) {
    return ir_binary(builder, OP_MULTIPLY, x, ir_float(builder, x->type, factor));
}

static Node *plus(Builder *builder, double term, Node *x) {
    return ir_binary(builder, OP_ADD, x, ir_float(builder, x->type, term));
}

static Node *square(Builder *builder, Node *x) {
    return ir_binary(builder, OP_MULTIPLY, x, x);
}

static Node *negated(Builder *builder, Node *x) {
    return ir_unary(builder, OP_NEGATE, x);
}

/* It keeps its digits near 1. */
static Node *one_minus_square(Builder *builder, Node *x) {
    return ir_binary(builder, OP_MULTIPLY, plus(builder, 1, negated(builder, x)), plus(builder, 1, x));
}

/* Of a remainder, by its divisor. */
static Node *through_divisor(Builder *builder, Node *g, Node *x, Node *y, Node *rest) {
    Node *quotient = ir_binary(builder, OP_DIVIDE, ir_binary(builder, OP_SUBTRACT, rest, x), y);
    return slope_scaled(builder, g, call(builder, "rint", quotient, NULL));
}

static Node *through_power(MathCall at) {
    Builder *builder = at.builder;
    if (at.operand == 1)
        return slope_scaled(builder, at.g,
                            slope_scaled(builder, at.result, call(builder, "log", at.x, NULL)));
    return slope_scaled(builder, at.g,
                        slope_scaled(builder, at.y, call(builder, "pow", at.x, plus(builder, -1, at.y))));
}

/* The slope of a function of one argument, or NULL. */
static Node *slope_of(MathCall at, const char *name) {
    Builder *builder = at.builder;
    if (is_one_of(name, "exp"))
        return at.result;
    if (is_one_of(name, "sin sinh"))
        return call(builder, name[3] ? "cosh" : "cos", at.x, NULL);
    if (is_one_of(name, "cos"))
        return negated(builder, call(builder, "sin", at.x, NULL));
    if (is_one_of(name, "cosh expm1"))
        return call(builder, name[0] == 'c' ? "sinh" : "exp", at.x, NULL);
    if (is_one_of(name, "tan"))
        return plus(builder, 1, square(builder, at.result));
    if (is_one_of(name, "tanh"))
        return one_minus_square(builder, at.result);
    if (is_one_of(name, "erf"))
        return times(builder, 1.1283791670955126, /* 2 / sqrt(pi) */
                     call(builder, "exp", negated(builder, square(builder, at.x)), NULL));
    return is_one_of(name, "nearest_float16 nearest_bfloat16") ? ir_float(builder, at.x->type, 1) : NULL;
}

/* The reciprocal of such a slope, or NULL. */
static Node *run_of(MathCall at, const char *name) {
    Builder *builder = at.builder;
    if (is_one_of(name, "sqrt"))
        return times(builder, 2, at.result);
    if (is_one_of(name, "log rounded_log"))
        return at.x;
    if (is_one_of(name, "log2 rounded_log2 log10"))
        return times(builder, log(is_one_of(name, "log10") ? 10 : 2), at.x);
    if (is_one_of(name, "log1p atan"))
        return plus(builder, 1, name[0] == 'l' ? at.x : square(builder, at.x));
    if (!is_one_of(name, "asin acos"))
        return NULL;
    Node *root = call(builder, "sqrt", one_minus_square(builder, at.x), NULL);
    return is_one_of(name, "asin") ? root : negated(builder, root);
}

static Node *through_math(MathCall at, const char *name) {
    Builder *builder = at.builder;
    if (is_one_of(name, "pow"))
        return through_power(at);
    if (is_one_of(name, "fmod"))
        return at.operand == 0 ? at.g : through_divisor(builder, at.g, at.x, at.y, at.result);
    if (is_one_of(name, "atan2"))
        return slope_scaled(
            builder, divided(builder, at.g, slope_sum(builder, square(builder, at.x), square(builder, at.y))),
            at.operand == 0 ? at.y : negated(builder, at.x));
    if (is_one_of(name, "copysign")) {
        Node *one = ir_float(builder, at.g->type, 1);
        Node *sign =
            ir_binary(builder, OP_MULTIPLY, call(builder, name, one, at.x), call(builder, name, one, at.y));
        return ir_binary(builder, OP_MULTIPLY, at.g, sign);
    }
    if (is_one_of(name, "ldexp"))
        return call(builder, "ldexp", at.g, at.y);
    if (is_one_of(name, "frexp_fraction"))
        return call(builder, "ldexp", at.g, negated(builder, call(builder, "frexp_exponent", at.x, NULL)));
    Node *slope = slope_of(at, name), *run = slope ? NULL : run_of(at, name);
    return slope ? slope_scaled(builder, at.g, slope) : run ? divided(builder, at.g, run) : NULL;
}

static Node *through_choice(Builder *builder, Node *takes_first, bool is_first, Node *g) {
    return slope_where(builder, is_first ? takes_first : ir_not(builder, takes_first), g);
}

static Node *through_abs(Builder *builder, Node *x, Node *g) {
    Node *zero = ir_float(builder, x->type, 0);
    return ir_select(builder, ir_binary(builder, OP_LESS, x, zero), negated(builder, g),
                     unless_zero(builder, x, g));
}

static Node *through(Builder *builder, Node *const *values, const Node *node, int operand, Node *g) {
    Node *a = values[node->operands[0]->id], *b = node->count > 1 ? values[node->operands[1]->id] : a;
    Node *result = values[node->id];
    switch (node->op) {
    case OP_ADD:
    case OP_BOUNDED:
    case OP_CONVERT: return g;
    case OP_SUBTRACT: return operand == 0 ? g : negated(builder, g);
    case OP_NEGATE: return negated(builder, g);
    case OP_MULTIPLY: return slope_scaled(builder, g, operand == 0 ? b : a);
    case OP_DIVIDE:
        return operand == 0 ? divided(builder, g, b)
                            : negated(builder, slope_scaled(builder, divided(builder, g, b), result));
    case OP_MODULO:
    case OP_REMAINDER: return operand == 0 ? g : through_divisor(builder, g, a, b, result);
    case OP_ABS: return through_abs(builder, a, g);
    case OP_MIN: return through_choice(builder, ir_binary(builder, OP_LESS, a, b), operand == 0, g);
    case OP_MAX: return through_choice(builder, ir_binary(builder, OP_LESS, b, a), operand == 0, g);
    case OP_SELECT: return node->refines ? g : through_choice(builder, a, operand == 1, g);
    case OP_MATH: return through_math((MathCall){builder, g, a, b, result, operand}, node->symbol);
    default: return NULL;
    }
}

Node *slope_through(Builder *builder, Node *const *values, const Node *node, int operand, Node *g) {
    Node *slope = through(builder, values, node, operand, g);
    if (!slope)
        arena_fail(
            builder->arena, "%s: gpu.grad has no rule for %s", position_chain(builder->arena, node->position),
            node->op == OP_CALL ? "a gpu.cfunction of a tracked value; wrap the launch in gpu.with_gradient"
            : node->op == OP_ATOMIC ? "the result of an atomic, which depends on the order of the elements"
            : node->op == OP_MATH   ? node->symbol
                                    : op_table[node->op].name);
    return slope;
}
