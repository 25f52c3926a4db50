#include "compiler/ir/evaluate.h"

#include <math.h>
#include <string.h>

/* MinGW-w64 links its own of these, which lose digits at large arguments. The system's do not. */
#ifdef __MINGW32__
extern double (*__imp_sin)(double), (*__imp_cos)(double), (*__imp_pow)(double, double);

static double system_sin(double x) {
    return __imp_sin(x);
}

static double system_cos(double x) {
    return __imp_cos(x);
}

static double system_pow(double x, double y) {
    return __imp_pow(x, y);
}

#define sin system_sin
#define cos system_cos
#define pow system_pow
#endif

static double frexp_fraction(double x) {
    int exponent;
    return frexp(x, &exponent);
}

static double frexp_exponent(double x) {
    int exponent = 0;
    (void)frexp(x, &exponent);
    return isfinite(x) ? exponent : 0;
}

static double scale_by_power(double x, double exponent) {
    return ldexp(x, (int)fmin(fmax(exponent, -9999), 9999));
}

static double nearest_float16(double x) {
    return half_round(DTYPE_FLOAT16, x);
}

static double nearest_bfloat16(double x) {
    return half_round(DTYPE_BFLOAT16, x);
}

static double inverse_root(double x) {
    return 1 / sqrt(x);
}

const HostFunction *host_function(const char *symbol) {
    static const HostFunction functions[] = {
#define MATH(name, count, function, use) {.symbol = #name, .of_##count = (function)},
#include "compiler/ir/math.def"
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].symbol, symbol) == 0)
            return &functions[i];
    }
    return NULL;
}

bool can_evaluate(const Node *node) {
    switch (node->op) {
    case OP_MATH: return host_function(node->symbol) != NULL;
    case OP_MULTIPLY_HIGH:
    case OP_MIX:
    case OP_SPLAT:
    case OP_ANY:
    case OP_FIRST_LANE:
    case OP_LANE_BITS:
    case OP_COMBINE:
    case OP_EXTRACT: return false;
    default: return node_class(node) == CLASS_PURE;
    }
}

static Word integer_word(Type type, int64_t value) {
    if (type_is_float(type))
        return (Word){.number = type == TYPE_F32 ? (double)(float)value : (double)value};
    return (Word){type == TYPE_I32 ? (int32_t)value : type == TYPE_BOOL ? value & 1 : value};
}

/* A float32 result of + - * / is right when computed as a double and rounded once more. */
static Word float_word(Type type, double value) {
    return (Word){.number = type == TYPE_F32 ? (float)value : value};
}

static int64_t floor_modulo(int64_t a, int64_t b) {
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

static int sign_of_rounding(Type type, int64_t a) {
    const double rounded = integer_word(type, a).number;
    return rounded >= 0x1p63 ? -1 : (a > (int64_t)rounded) - (a < (int64_t)rounded);
}

static uint64_t integer_bits(Op op, Type from, int64_t a, int64_t b) {
    const uint64_t mask = from == TYPE_I32 ? UINT32_MAX : UINT64_MAX;
    const uint64_t x = (uint64_t)a;
    const uint64_t y = (uint64_t)b;
    switch (op) {
    case OP_ADD: return x + y;
    case OP_SUBTRACT: return x - y;
    case OP_MULTIPLY: return x * y;
    case OP_NEGATE: return 0 - x;
    case OP_ABS: return a < 0 ? 0 - x : x;
    case OP_MIN: return a < b ? x : y;
    case OP_MAX: return a > b ? x : y;
    case OP_QUOTIENT:
    case OP_FLOOR_DIVIDE: return b == 0 || b == -1 ? 0 - x : (uint64_t)(a / b - (a % b != 0 && (a ^ b) < 0));
    case OP_REMAINDER:
    case OP_MODULO: return (uint64_t)floor_modulo(a, b);
    case OP_AND: return x & y;
    case OP_OR: return x | y;
    case OP_XOR: return x ^ y;
    case OP_NOT: return ~x;
    case OP_SHIFT_LEFT: return x << (y & 63);
    case OP_SHIFT_RIGHT: return (x & mask) >> (y & 63);
    case OP_SHIFT_SIGNED: return a < 0 ? ~(~x >> (y & 63)) : x >> (y & 63);
    case OP_EQUAL: return a == b;
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_BELOW:
    case OP_INSIDE: return (x & mask) < (y & mask);
    default: return x;
    }
}

static int64_t bits_of_float(Type from, double a) {
    int32_t narrow;
    int64_t wide;
    memcpy(&narrow, &(float){(float)a}, sizeof narrow);
    memcpy(&wide, &a, sizeof wide);
    return from == TYPE_F32 ? narrow : wide;
}

static Word evaluate_floats(Op op, Type type, Type from, double a, double b) {
    const double limit = type == TYPE_I32 ? 0x1p31 : 0x1p63;
    /* No compiler may fuse this product with the difference that follows it. */
    volatile double product;
    switch (op) {
    case OP_ADD: return float_word(type, a + b);
    case OP_SUBTRACT: return float_word(type, a - b);
    case OP_MULTIPLY: return float_word(type, a * b);
    case OP_DIVIDE: return float_word(type, a / b);
    case OP_MODULO: product = floor(a / b) * b; return float_word(type, a - product);
    case OP_NEGATE: return float_word(type, -a);
    case OP_ABS: return float_word(type, fabs(a));
    case OP_MIN: return float_word(type, a < b ? a : b);
    case OP_MAX: return float_word(type, a > b ? a : b);
    case OP_FLOOR: return float_word(type, floor(a));
    case OP_CEIL: return float_word(type, ceil(a));
    case OP_EQUAL: return (Word){a == b};
    case OP_LESS: return (Word){a < b};
    case OP_LESS_EQUAL: return (Word){a <= b};
    case OP_TRUNCATE: return integer_word(type, a >= -limit && a < limit ? (int64_t)a : 0);
    case OP_ROUNDING: return float_word(type, (a > (float)a) - (a < (float)a));
    case OP_OVERFLOWS: return (Word){isfinite(a) && isinf((float)a)};
    case OP_TO_BIT: return integer_word(type, bits_of_float(TYPE_F64, a + 0x1.8p52));
    case OP_BITS: return integer_word(type, bits_of_float(from, a));
    case OP_TO_FLOAT16: return (Word){half_from_double(DTYPE_FLOAT16, a)};
    case OP_TO_BFLOAT16: return (Word){half_from_double(DTYPE_BFLOAT16, a)};
    default: return float_word(type, a);
    }
}

static int operands_read(Op op, const HostFunction *function) {
    return op == OP_MATH ? 1 + (function->of_2 != NULL) : op_table[op].count;
}

Word evaluate(Op op, Type type, Type from, const HostFunction *function, const Word *operands) {
    const Word a = operands[0], b = operands[operands_read(op, function) > 1];
    if (op == OP_SELECT)
        return a.integer ? b : operands[2];
    if (op == OP_MATH)
        return float_word(type,
                          function->of_2 ? function->of_2(a.number, b.number) : function->of_1(a.number));
    if (type_is_float(from))
        return evaluate_floats(op, type, from, a.number, b.number);
    if (op == OP_FROM_FLOAT16 || op == OP_FROM_BFLOAT16)
        return float_word(type, half_as_double(op == OP_FROM_FLOAT16 ? DTYPE_FLOAT16 : DTYPE_BFLOAT16,
                                               (uint16_t)a.integer));
    if (op == OP_ROUNDING)
        return integer_word(type, sign_of_rounding(type, a.integer));
    return integer_word(type, (int64_t)integer_bits(op, from, a.integer, b.integer));
}
