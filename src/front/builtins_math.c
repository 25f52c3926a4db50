/* The `math` library of both hosts. A function that the device has under another name is one line of the
 * table. */
#include "front/builtins.h"

#include <math.h>

#define PI 3.141592653589793238462643383279502884

static Node *float_argument(const Call *call, int index) {
    Number number = call_number(call, index);
    return as_float(call->translator, number, meeting_type(call->translator, number, number));
}

static Values float_result(const Call *call, Node *number) {
    return call_result(call, value_number(call->translator, KIND_FLOAT, number));
}

/* The first argument and another, in one float type. */
static void float_pair(const Call *call, Number second, Node *pair[2]) {
    Number first = call_number(call, 0);
    Type type = meeting_type(call->translator, first, second);
    pair[0] = as_float(call->translator, first, type);
    pair[1] = as_float(call->translator, second, type);
}

/* The second argument, or `fallback` where it is nil. */
static Number optional_number(const Call *call, double fallback) {
    const Value *value = call_argument(call, 1);
    if (value->type.may == MAY_NIL)
        return (Number){KIND_FLOAT, ir_float(call->ir, call->translator->rules.float_type, fallback)};
    if (!(value->type.may & MAY_NIL) || value->type.kind == KIND_NONE)
        return call_number(call, 1);
    value = require_may(call->translator, value, MAY_NIL | MAY_PAYLOAD, "perform arithmetic on");
    Number number = number_of(call->translator, value_refine(call->translator, value, MAY_PAYLOAD),
                              "perform arithmetic on");
    Node *given = as_float(call->translator, number, meeting_type(call->translator, number, number));
    return (Number){KIND_FLOAT, ir_select(call->ir, value->has_payload, given,
                                          ir_float(call->ir, given->type, fallback))};
}

static Values translate_unary(const Call *call) {
    return float_result(call,
                        call_math(call->translator, call->builtin->text, float_argument(call, 0), NULL));
}

static Values translate_binary(const Call *call) {
    Node *pair[2];
    float_pair(call, call_number(call, 1), pair);
    return float_result(call, call_math(call->translator, call->builtin->text, pair[0], pair[1]));
}

static Values translate_pow(const Call *call) {
    return call_result(
        call, apply_binary(call->translator, OPERATOR_POWER, call_argument(call, 0), call_argument(call, 1)));
}

static Values translate_atan(const Call *call) {
    if (call->translator->rules.is_luajit || call_argument(call, 1)->type.may == MAY_NIL)
        return translate_unary(call);
    Node *pair[2];
    float_pair(call, optional_number(call, 1), pair);
    return float_result(call, call_math(call->translator, "atan2", pair[0], pair[1]));
}

/* Bases 2 and 10 have functions of their own, which are exact on their powers. */
static Values translate_log(const Call *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    if (call_argument(call, 1)->type.may == MAY_NIL)
        return translate_unary(call);
    Node *pair[2];
    float_pair(call, optional_number(call, exp(1)), pair);
    Node *x = pair[0];
    Node *base = pair[1];
    Node *binary = call_math(translator, "log2", x, NULL);
    Node *result = ir_binary(ir, OP_DIVIDE, binary, call_math(translator, "log2", base, NULL));
    result = ir_select(ir, ir_binary(ir, OP_EQUAL, base, ir_float(ir, x->type, 2)), binary, result);
    Node *is_decimal = ir_binary(ir, OP_EQUAL, base, ir_float(ir, x->type, 10));
    return float_result(call, ir_select(ir, is_decimal, call_math(translator, "log10", x, NULL), result));
}

static Values scale_by(const Call *call, double factor) {
    Node *x = float_argument(call, 0);
    return float_result(call, ir_binary(call->ir, OP_MULTIPLY, x, ir_float(call->ir, x->type, factor)));
}

static Values translate_deg(const Call *call) {
    return scale_by(call, 180.0 / PI);
}

static Values translate_rad(const Call *call) {
    return scale_by(call, PI / 180.0);
}

static Values translate_round(const Call *call) {
    Number x = call_number(call, 0);
    if (kind_is_integer(x.kind))
        return call_result(call, value_number(call->translator, x.kind, x.node));
    return call_result(
        call, value_rounded(call->translator, ir_unary(call->ir, (Op)call->builtin->variant, x.node)));
}

static Values translate_abs(const Call *call) {
    Number x = call_number(call, 0);
    return call_result(call, value_number(call->translator, x.kind, ir_unary(call->ir, OP_ABS, x.node)));
}

/* Of two equal numbers, such as 0 and -0, Lua 5.4 keeps the first and LuaJIT the second. */
static Values translate_extreme(const Call *call) {
    Translator *translator = call->translator;
    const int count = call_count(call);
    Number best = call_number(call, 0);
    for (int i = 1; i < count; i++) {
        Number next = call_number(call, i);
        if (best.kind == KIND_ROUNDED || next.kind == KIND_ROUNDED) {
            best = rounded_if_constant(translator, best);
            next = rounded_if_constant(translator, next);
        }
        Kind kind = meeting_kind(translator, best.kind, next.kind);
        Type type = meeting_type(translator, best, next);
        Node *a = kind == KIND_INTEGER ? as_whole(translator, best) : as_float(translator, best, type);
        Node *b = kind == KIND_INTEGER ? as_whole(translator, next) : as_float(translator, next, type);
        Op op = (Op)call->builtin->variant;
        best = (Number){kind, translator->rules.is_luajit ? ir_binary(call->ir, op, a, b)
                                                          : ir_binary(call->ir, op, b, a)};
    }
    return call_result(call, value_number(translator, best.kind, best.node));
}

static Node *truncated_remainder(const Call *call, Node *a, Node *b) {
    Builder *ir = call->ir;
    if (type_is_float(a->type))
        return call_math(call->translator, "fmod", a, b);
    Node *zero = ir_integer(ir, a->type, 0);
    require(call->translator, ir_not(ir, ir_binary(ir, OP_EQUAL, b, zero)),
            "bad argument #2 to 'fmod' (zero)");
    Node *rest = ir_binary(ir, OP_MODULO, a, b);
    Node *signs_differ = ir_binary(ir, OP_LESS, ir_binary(ir, OP_XOR, a, b), zero);
    Node *overshoots = ir_and(ir, signs_differ, ir_not(ir, ir_binary(ir, OP_EQUAL, rest, zero)));
    return ir_select(ir, overshoots, ir_binary(ir, OP_SUBTRACT, rest, b), rest);
}

static Values translate_fmod(const Call *call) {
    Translator *translator = call->translator;
    Number a = call_number(call, 0);
    Number b = call_number(call, 1);
    Node *pair[2];
    Kind kind = a.kind == KIND_FLOAT || b.kind == KIND_FLOAT ? KIND_FLOAT : KIND_MIXED;
    if (kind_is_integer(a.kind) && kind_is_integer(b.kind)) {
        kind = KIND_INTEGER;
        pair[0] = as_whole(translator, a);
        pair[1] = as_whole(translator, b);
    } else {
        float_pair(call, b, pair);
    }
    return call_result(call, value_number(translator, kind, truncated_remainder(call, pair[0], pair[1])));
}

/* Infinity has no fraction. LuaJIT gives a zero fraction the argument's sign. */
static Values translate_modf(const Call *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    Number x = call_number(call, 0);
    Node *number = float_argument(call, 0);
    Node *whole = kind_is_integer(x.kind) ? number : call_math(translator, "trunc", number, NULL);
    Node *fraction = ir_select(ir, ir_binary(ir, OP_EQUAL, number, whole), ir_float(ir, number->type, 0),
                               ir_binary(ir, OP_SUBTRACT, number, whole));
    if (translator->rules.is_luajit)
        fraction = call_math(translator, "copysign", fraction, number);
    return call_results(call,
                        kind_is_integer(x.kind) ? value_number(translator, x.kind, x.node)
                                                : value_rounded(translator, whole),
                        value_number(translator, KIND_FLOAT, fraction));
}

static Values translate_frexp(const Call *call) {
    Translator *translator = call->translator;
    Node *x = float_argument(call, 0);
    Node *exponent = ir_convert(call->ir, TYPE_I32, call_math(translator, "frexp_exponent", x, NULL));
    return call_results(
        call, value_number(translator, KIND_FLOAT, call_math(translator, "frexp_fraction", x, NULL)),
        value_integer(translator, exponent));
}

static Values translate_ldexp(const Call *call) {
    if (!call->translator->rules.is_luajit)
        as_integer(call->translator, call_number(call, 1));
    return translate_binary(call);
}

static Values translate_ult(const Call *call) {
    Node *a = as_integer(call->translator, call_number(call, 0));
    Node *b = as_integer(call->translator, call_number(call, 1));
    return call_result(call, value_boolean(call->translator, ir_binary(call->ir, OP_BELOW, a, b)));
}

/* The argument of a function that gives nil for all but numbers. Its kind is KIND_NONE if it never is one. */
static Number any_number(const Call *call) {
    const Value *value = call_argument(call, 0);
    refuse_several(call->translator, value);
    return kind_is_number(value->type.kind) ? (Number){value->type.kind, value->number} : (Number){KIND_NONE};
}

static Values translate_tointeger(const Call *call) {
    Translator *translator = call->translator;
    if (call_argument(call, 0)->type.kind == KIND_STRING)
        refuse(translator, "a kernel cannot convert a string; do that before the call");
    Number number = any_number(call);
    if (number.kind == KIND_NONE)
        return call_result(call, translator->nil);
    Node *is_exact;
    const Value *integer = value_integer(translator, try_integer(translator, number, &is_exact));
    return call_result(call,
                       value_or_nil(translator, integer,
                                    ir_and(call->ir, call_argument(call, 0)->has_payload, is_exact), NULL));
}

static Values translate_math_type(const Call *call) {
    Translator *translator = call->translator;
    Number number = any_number(call);
    if (number.kind == KIND_NONE)
        return call_result(call, translator->nil);
    if (number.kind == KIND_MIXED)
        refuse(
            translator,
            "math.type cannot tell: this value is an integer on some paths and a float on others; start it "
            "as a float (0.0), or keep it an integer");
    Node *integer = value_text(translator, "integer")->number;
    Node *name = number.kind == KIND_INTEGER ? integer : value_text(translator, "float")->number;
    if (number.kind == KIND_ROUNDED) {
        Node *fits;
        try_integer(translator, number, &fits);
        name = ir_select(call->ir, fits, integer, name);
    }
    return call_result(call, value_or_nil(translator, value_number(translator, KIND_STRING, name),
                                          call_argument(call, 0)->has_payload, NULL));
}

/* SplitMix64, from a state that each element derives from the launch's stream and its own position. */
static Node *draw_bits(const Call *call) {
    Translator *translator = call->translator;
    Node *state = ir_binary(call->ir, OP_ADD, translator->random->number,
                            ir_integer(call->ir, TYPE_I64, (int64_t)0x9E3779B97F4A7C15U));
    translator->random = value_number(translator, KIND_STATE, state);
    translator->draws_random = true;
    return ir_unary(call->ir, OP_MIX, state);
}

static Node *draw_float(const Call *call) {
    Builder *ir = call->ir;
    const Type type = call->translator->rules.float_type;
    const int digits = type == TYPE_F32 ? 24 : 53;
    Node *top = ir_binary(ir, OP_SHIFT_RIGHT, draw_bits(call), ir_integer(ir, TYPE_I64, 64 - digits));
    if (type == TYPE_F32)
        top = ir_convert(ir, TYPE_I32, top);
    return ir_binary(ir, OP_MULTIPLY, ir_convert(ir, type, top), ir_float(ir, type, ldexp(1, -digits)));
}

static Values translate_random(const Call *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const int count = call_count(call);
    if (count == 0)
        return float_result(call, draw_float(call));
    require(translator, ir_boolean(ir, count <= 2 || translator->rules.is_luajit),
            "wrong number of arguments to 'random'");
    Node *zero = ir_integer(ir, TYPE_I64, 0);
    Node *one = ir_integer(ir, TYPE_I64, 1);
    Node *low = count == 1 ? one : as_integer(translator, call_number(call, 0));
    Node *high = as_integer(translator, call_number(call, count > 1));
    /* The size wraps to zero for the range of all integers, which Lua 5.4 also calls random(0). */
    Node *size = ir_binary(ir, OP_ADD, ir_binary(ir, OP_SUBTRACT, high, low), one);
    Node *is_whole_range = count == 1 && !translator->rules.is_luajit ? ir_binary(ir, OP_EQUAL, high, zero)
                                                                      : ir_boolean(ir, false);
    require(translator, ir_or(ir, is_whole_range, ir_binary(ir, OP_LESS_EQUAL, low, high)),
            "bad argument to 'random' (interval is empty)");
    Node *bits = draw_bits(call);
    Node *operands[] = {ir_binary(ir, OP_ADD, low, ir_binary(ir, OP_MULTIPLY_HIGH, bits, size)), low, high};
    Node *drawn = ir_make(ir, (Node){OP_BOUNDED, TYPE_I64, .count = 3, .operands = operands});
    return call_result(
        call, value_integer(translator, ir_select(ir, ir_binary(ir, OP_EQUAL, size, zero), bits, drawn)));
}

static Values translate_randomseed(const Call *call) {
    refuse(call->translator, "a kernel cannot call 'randomseed'; call gpu.seed before the launch");
}

const Builtin math_builtins[] = {
    {"sqrt", translate_unary, "sqrt"},
    {"exp", translate_unary, "exp"},
    {"log10", translate_unary, "log10"},
    {"sin", translate_unary, "sin"},
    {"cos", translate_unary, "cos"},
    {"tan", translate_unary, "tan"},
    {"asin", translate_unary, "asin"},
    {"acos", translate_unary, "acos"},
    {"sinh", translate_unary, "sinh"},
    {"cosh", translate_unary, "cosh"},
    {"tanh", translate_unary, "tanh"},
    {"atan", translate_atan, "atan"}, /* Lua 5.4's atan2 is this same function */
    {"atan2", translate_binary, "atan2"},
    {"log", translate_log, "log"},
    {"ldexp", translate_ldexp, "ldexp"},
    {"frexp", translate_frexp},
    {"pow", translate_pow},
    {"deg", translate_deg},
    {"rad", translate_rad},
    {"floor", translate_round, .variant = OP_FLOOR},
    {"ceil", translate_round, .variant = OP_CEIL},
    {"abs", translate_abs},
    {"min", translate_extreme, .variant = OP_MIN},
    {"max", translate_extreme, .variant = OP_MAX},
    {"fmod", translate_fmod},
    {"modf", translate_modf},
    {"ult", translate_ult},
    {"tointeger", translate_tointeger},
    {"type", translate_math_type},
    {"random", translate_random},
    {"randomseed", translate_randomseed},
    {0},
};
