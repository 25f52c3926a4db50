/* The `math` library of both hosts, and what `gpu` adds to it. A function that the device has as well is only
 * a row of ir/math.def. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/strings/strings.h"

#include <math.h>

#define PI 3.141592653589793238462643383279502884

/* Two numbers in the float type in which they meet. */
typedef struct Floats {
    Precision precision;
    Node *first, *second;
} Floats;

static Floats floats_of(const BuiltinCall *call, Number first, Number second) {
    Floats floats = {common_precision(call->translator, first, second)};
    floats.first = as_float(call->translator, first, floats.precision.type);
    floats.second = as_float(call->translator, second, floats.precision.type);
    return floats;
}

static Floats float_argument(const BuiltinCall *call) {
    const Number number = number_for_float(call->translator, call_argument(call, 0), call_action_text(call));
    return floats_of(call, number, number);
}

static const Value *float_value(const BuiltinCall *call, Floats operands, Node *number) {
    return value_of_number(call->translator, number_float(operands.precision, number));
}

static Values float_result(const BuiltinCall *call, Floats operands, Node *number) {
    return call_result(call, float_value(call, operands, number));
}

/* The first argument and the second, or `fallback` where that is nil. */
static Floats with_optional(const BuiltinCall *call, double fallback) {
    Translator *translator = call->translator;
    const Number first = call_number(call, 0);
    const Value *value = call_argument(call, 1);
    if (!(value->type.may & MAY_NIL) || value->type.kind == KIND_NONE)
        return floats_of(call, first, call_number(call, 1));
    value = require_may(translator, value, MAY_NIL | MAY_PAYLOAD, "perform arithmetic on");
    Number second =
        number_of(translator, value_refine(translator, value, MAY_PAYLOAD), "perform arithmetic on");
    second.is_present = value->has_payload;
    Floats floats = floats_of(call, first, second);
    floats.second = ir_select(call->ir, value->has_payload, floats.second,
                              ir_float(call->ir, floats.precision.type, fallback));
    return floats;
}

static Values translate_unary(const BuiltinCall *call) {
    const Floats x = float_argument(call);
    return float_result(call, x, call_math(call->translator, call->builtin->text, x.first, NULL));
}

static Values translate_binary(const BuiltinCall *call) {
    const Number first = call_number(call, 0);
    const Floats pair = floats_of(call, first, call_number(call, 1));
    return float_result(call, pair,
                        call_math(call->translator, call->builtin->text, pair.first, pair.second));
}

static Values translate_pow(const BuiltinCall *call) {
    return call_result(
        call, apply_binary(call->translator, OPERATOR_POWER, call_argument(call, 0), call_argument(call, 1)));
}

static Values translate_atan(const BuiltinCall *call) {
    if (call->translator->rules.host->atan_ignores_second || call_argument(call, 1)->type.may == MAY_NIL)
        return translate_unary(call);
    const Floats pair = with_optional(call, 1);
    return float_result(call, pair, call_math(call->translator, "atan2", pair.first, pair.second));
}

/* By each host's own formula, since programs round the result to count digits. */
static Values translate_log(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    if (call_argument(call, 1)->type.may == MAY_NIL)
        return translate_unary(call);
    const Floats pair = with_optional(call, exp(1));
    Node *x = pair.first, *base = pair.second;
    const bool is_double = x->type == TYPE_F64;
    const HostRules *host = translator->rules.host;
    const char *natural = is_double ? "rounded_log" : "log2";
    const char *binary = is_double && !host->lacks_log2 ? "rounded_log2" : natural;
    Node *of_x = call_math(translator, host->log_multiplies ? binary : natural, x, NULL);
    Node *of_base = call_math(translator, host->log_multiplies ? binary : natural, base, NULL);
    if (host->log_multiplies && is_double)
        return float_result(
            call, pair,
            ir_binary(ir, OP_MULTIPLY, of_x, ir_binary(ir, OP_DIVIDE, ir_float(ir, x->type, 1), of_base)));
    Node *result = ir_binary(ir, OP_DIVIDE, of_x, of_base);
    if (!is_double || !host->lacks_log2)
        result = ir_refine(ir, ir_binary(ir, OP_EQUAL, base, ir_float(ir, x->type, 2)),
                           call_math(translator, binary, x, NULL), result);
    Node *is_decimal = ir_binary(ir, OP_EQUAL, base, ir_float(ir, x->type, 10));
    return float_result(call, pair,
                        ir_refine(ir, is_decimal, call_math(translator, "log10", x, NULL), result));
}

static Values scale_by(const BuiltinCall *call, double factor) {
    const Floats x = float_argument(call);
    return float_result(call, x,
                        ir_binary(call->ir, OP_MULTIPLY, x.first, ir_float(call->ir, x.first->type, factor)));
}

static Values translate_deg(const BuiltinCall *call) {
    return scale_by(call, 180.0 / PI);
}

static Values translate_rad(const BuiltinCall *call) {
    return scale_by(call, PI / 180.0);
}

static Values translate_round(const BuiltinCall *call) {
    Number x = call_number(call, 0);
    if (kind_is_integer(x.kind))
        return call_result(call, value_of_number(call->translator, x));
    /* Where all floats are float32, a captured number that may be an integer is common, and must keep its
     * digits. */
    if (x.kind == KIND_MIXED && x.follows_captures && call->translator->rules.float_type == TYPE_F32 &&
        call->translator->module->target->has_float64)
        x.node = cast_to_float(call->translator, x, TYPE_F64);
    x = mixed_as_float(call->translator, x);
    return call_result(call, round_number(call->translator, (Op)call->builtin->variant, x));
}

static Values translate_abs(const BuiltinCall *call) {
    Number x = call_number(call, 0);
    Node *size = ir_unary(call->ir, OP_ABS, x.node);
    if (x.kind == KIND_MIXED)
        x = mixed_result(call->translator, (Number[]){x, x}, size, ir_unary(call->ir, OP_ABS, x.integer),
                         true);
    else
        x.node = size;
    return call_result(call, value_of_number(call->translator, x));
}

/* Of two equal numbers, such as 0 and -0, Lua 5.4 keeps the first and LuaJIT the second. */
static Number extreme_number(Translator *translator, Op op, Number first, Number second) {
    Builder *ir = translator->ir;
    if (kind_is_integer(first.kind) && kind_is_integer(second.kind) && first.kind != second.kind) {
        first = rounded_if_constant(translator, first);
        second = rounded_if_constant(translator, second);
    }
    Number a = translator->rules.host->extreme_keeps_second ? first : second;
    Number b = translator->rules.host->extreme_keeps_second ? second : first;
    const Kind kind = common_kind(translator, a.kind, b.kind);
    Precision precision = {a.node->type == TYPE_F32 ? b.node->type : TYPE_F64,
                           common_origin(a.origin, b.origin)};
    if (!kind_is_integer(kind))
        precision = common_precision(translator, a, b);
    if (precision.type == TYPE_F32 && !kind_is_integer(kind) &&
        !(shares_with_float32(translator, a) && shares_with_float32(translator, b)))
        precision = (Precision){TYPE_F64, ORIGIN_FLOAT64};
    Node *takes_a = kind != KIND_MIXED
                        ? NULL
                        : compare_numbers(translator, OP_LESS, op == OP_MIN ? a : b, op == OP_MIN ? b : a);
    a = as_kind(translator, a, kind, precision);
    b = as_kind(translator, b, kind, precision);
    Number result = {.kind = kind, .node = ir_binary(ir, op, a.node, b.node), .origin = a.origin};
    if (!takes_a)
        return result;
    if (!result.node->is_invariant) {
        a.integer = with_launch_range(translator, a.integer, precision.type);
        b.integer = with_launch_range(translator, b.integer, precision.type);
    }
    result.is_integer = ir_select(ir, takes_a, a.is_integer, b.is_integer);
    result.integer = ir_select(ir, takes_a, a.integer, b.integer);
    result.follows_captures = a.follows_captures && b.follows_captures;
    return result;
}

static Values translate_extreme(const BuiltinCall *call) {
    const int count = call_count(call);
    Number best = call_number(call, 0);
    for (int i = 1; i < count; i++)
        best = extreme_number(call->translator, (Op)call->builtin->variant, best, call_number(call, i));
    return call_result(call, value_of_number(call->translator, best));
}

/* Nothing is checked where `is_unused` holds. */
static Node *truncated_remainder(const BuiltinCall *call, Node *a, Node *b, Node *is_unused) {
    Builder *ir = call->ir;
    if (type_is_float(a->type))
        return call_math(call->translator, "fmod", a, b);
    Node *zero = ir_integer(ir, a->type, 0);
    require(call->translator, ir_or(ir, is_unused, ir_not(ir, ir_binary(ir, OP_EQUAL, b, zero))),
            "bad argument #2 to 'fmod' (zero)");
    Node *rest = ir_binary(ir, OP_MODULO, a, b);
    Node *signs_differ = ir_binary(ir, OP_LESS, ir_binary(ir, OP_XOR, a, b), zero);
    Node *overshoots = ir_and(ir, signs_differ, ir_not(ir, ir_binary(ir, OP_EQUAL, rest, zero)));
    return ir_select(ir, overshoots, ir_binary(ir, OP_SUBTRACT, rest, b), rest);
}

static Values translate_fmod(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    Number pair[2] = {call_number(call, 0)};
    pair[1] = call_number(call, 1);
    if (pair[0].kind == KIND_FLOAT || pair[1].kind == KIND_FLOAT)
        return translate_binary(call);
    if (kind_is_integer(pair[0].kind) && kind_is_integer(pair[1].kind)) {
        Node *a = as_whole(translator, pair[0]);
        Node *b = as_whole(translator, pair[1]);
        return call_result(call,
                           value_integer(translator, truncated_remainder(call, a, b, ir_boolean(ir, false))));
    }
    const Precision precision = common_precision(translator, pair[0], pair[1]);
    for (int i = 0; i < 2; i++)
        pair[i] = as_mixed(translator, pair[i], precision);
    Node *has_float = ir_not(ir, ir_and(ir, pair[0].is_integer, pair[1].is_integer));
    Node *integers = truncated_remainder(call, pair[0].integer, pair[1].integer, has_float);
    Node *floats = call_math(translator, "fmod", pair[0].node, pair[1].node);
    return call_result(call,
                       value_of_number(translator, mixed_result(translator, pair, floats, integers, false)));
}

/* Infinity has no fraction. LuaJIT gives a zero fraction the argument's sign. */
static Values translate_modf(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Number x = mixed_as_float(translator, call_number(call, 0));
    const Floats floats = floats_of(call, x, x);
    Node *number = floats.first;
    Node *whole = kind_is_integer(x.kind) ? number : call_math(translator, "trunc", number, NULL);
    Node *fraction = ir_refine(ir, ir_binary(ir, OP_EQUAL, number, whole), ir_float(ir, number->type, 0),
                               ir_binary(ir, OP_SUBTRACT, number, whole));
    if (translator->rules.host->fraction_keeps_sign)
        fraction = call_math(translator, "copysign", fraction, number);
    const Value *first =
        kind_is_integer(x.kind) ? value_of_number(translator, x) : value_rounded(translator, x, whole);
    return call_results(call, first, float_value(call, floats, fraction));
}

static Values translate_frexp(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Floats x = float_argument(call);
    Node *exponent = ir_convert(call->ir, TYPE_I32, call_math(translator, "frexp_exponent", x.first, NULL));
    const Value *fraction = float_value(call, x, call_math(translator, "frexp_fraction", x.first, NULL));
    return call_results(call, fraction, value_integer(translator, exponent));
}

static Values translate_ldexp(const BuiltinCall *call) {
    if (!call->translator->rules.host->ldexp_takes_any_number)
        as_integer(call->translator, call_number(call, 1));
    return translate_binary(call);
}

static Values translate_ult(const BuiltinCall *call) {
    Node *a = as_integer(call->translator, call_number(call, 0));
    Node *b = as_integer(call->translator, call_number(call, 1));
    return call_result(call, value_boolean(call->translator, ir_binary(call->ir, OP_BELOW, a, b)));
}

/* The argument of a function that gives nil for all but numbers. Its kind is KIND_NONE if it never is one. */
static Number any_number(const BuiltinCall *call) {
    const Value *value = call_argument(call, 0);
    return kind_is_number(value->type.kind) ? number_in(value) : (Number){KIND_NONE};
}

static Values translate_tointeger(const BuiltinCall *call) {
    Translator *translator = call->translator;
    if (value_is_string(translator, call_argument(call, 0)))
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

static Values translate_math_type(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Number number = any_number(call);
    if (number.kind == KIND_NONE)
        return call_result(call, translator->nil);
    const Value *name = value_either(translator, number_is_integer(translator, number),
                                     value_text(translator, "integer"), value_text(translator, "float"));
    return call_result(call, value_or_nil(translator, name, call_argument(call, 0)->has_payload, NULL));
}

/* SplitMix64, from a state that each element derives from the launch's stream and its own position. */
static Node *draw_bits(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Node *state = ir_binary(call->ir, OP_ADD, translator->store.random->number,
                            ir_integer(call->ir, TYPE_I64, (int64_t)0x9E3779B97F4A7C15U));
    translator->store.random = value_number(translator, KIND_STATE, state);
    translator->draws_random = true;
    return ir_unary(call->ir, OP_MIX, state);
}

static Values translate_random(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const int count = call_count(call);
    if (count == 0)
        return call_result(call,
                           value_number(translator, KIND_FLOAT,
                                        random_fraction(ir, draw_bits(call), translator->rules.float_type)));
    require(translator, ir_boolean(ir, count <= 2 || translator->rules.host->random_ignores_extra),
            "wrong number of arguments to 'random'");
    Node *zero = ir_integer(ir, TYPE_I64, 0);
    Node *one = ir_integer(ir, TYPE_I64, 1);
    Node *low = count == 1 ? one : as_integer(translator, call_number(call, 0));
    Node *high = as_integer(translator, call_number(call, count > 1));
    /* The size wraps to zero for the range of all integers, which Lua 5.4 also calls random(0). */
    Node *size = ir_binary(ir, OP_ADD, ir_binary(ir, OP_SUBTRACT, high, low), one);
    Node *is_whole_range = count == 1 && translator->rules.host->random_of_zero_is_whole
                               ? ir_binary(ir, OP_EQUAL, high, zero)
                               : ir_boolean(ir, false);
    require(translator, ir_or(ir, is_whole_range, ir_binary(ir, OP_LESS_EQUAL, low, high)),
            "bad argument to 'random' (interval is empty)");
    Node *bits = draw_bits(call);
    Node *operands[] = {ir_binary(ir, OP_ADD, low, ir_binary(ir, OP_MULTIPLY_HIGH, bits, size)), low, high};
    Node *drawn = ir_make(ir, (Node){OP_BOUNDED, TYPE_I64, .count = 3, .operands = operands});
    return call_result(
        call, value_integer(translator, ir_select(ir, ir_binary(ir, OP_EQUAL, size, zero), bits, drawn)));
}

static Values translate_randomseed(const BuiltinCall *call) {
    refuse(call->translator, "a kernel cannot call 'randomseed'; call gpu.seed before the launch");
}

static Values translate_class(const BuiltinCall *call) {
    Node *x = before_widening(call_number(call, 0).node);
    return call_result(
        call, value_boolean(call->translator, is_in_class(call->ir, x, (FloatClass)call->builtin->variant)));
}

static Values translate_sign(const BuiltinCall *call) {
    Number x = call_number(call, 0);
    x.node = sign_of(call->ir, x.node);
    if (x.kind == KIND_MIXED)
        x.integer = sign_of(call->ir, x.integer);
    return call_result(call, value_of_number(call->translator, x));
}

#define TRANSLATE_1 translate_unary
#define TRANSLATE_2 translate_binary
#define LUA_ROW(name, count) {name, TRANSLATE_##count, name},
#define GPU_ROW(name, count)
#define INTERNAL_ROW(name, count)

const Builtin math_builtins[] = {
    {"atan", translate_atan, "atan"}, /* Lua 5.4's atan2 is this same function, and the first row counts. */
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
    {"fmod", translate_fmod, "fmod"},
    {"modf", translate_modf},
    {"ult", translate_ult},
    {"tointeger", translate_tointeger},
    {"type", translate_math_type},
    {"random", translate_random},
    {"randomseed", translate_randomseed},
#define MATH(name, count, function, use) use##_ROW(#name, count)
#include "compiler/ir/math.def"
    {0},
};

#undef LUA_ROW
#undef GPU_ROW
#define LUA_ROW(name, count)
#define GPU_ROW(name, count) {name, TRANSLATE_##count, name, .most = (count)},

const Builtin gpu_math_builtins[] = {
    {"isnan", translate_class, .variant = CLASS_NAN, .most = 1},
    {"isinf", translate_class, .variant = CLASS_INFINITE, .most = 1},
    {"isfinite", translate_class, .variant = CLASS_FINITE, .most = 1},
    {"sign", translate_sign, .most = 1},
#define MATH(name, count, function, use) use##_ROW(#name, count)
#include "compiler/ir/math.def"
    {0},
};
