/* Functions that work on fixed widths: LuaJIT's `bit` library, and the casts gpu.int32 and its kin. */
#include "compiler/front/builtins/builtins.h"

static Node *bits_of_number(Translator *translator, Node *number) {
    if (number->type == TYPE_F64)
        return ir_cast(translator->ir, OP_TO_BIT, TYPE_I32, number);
    if (number->type == TYPE_F32)
        number = ir_convert(translator->ir, TYPE_I64, call_math(translator, "rint", number, NULL));
    return ir_cast(translator->ir, OP_WRAP, TYPE_I32, number);
}

Node *as_bits(Translator *translator, Number number) {
    Node *bits = bits_of_number(translator, number.node);
    if (number.kind != KIND_MIXED || number.node->type != TYPE_F32)
        return bits;
    Node *large = bits_of_number(translator, number.integer);
    return ir_select(translator->ir, mixed_is_large(translator, number), large, bits);
}

static Node *bit_argument(const BuiltinCall *call, int index) {
    return as_bits(call->translator, call_number(call, index));
}

static Values bit_result(const BuiltinCall *call, Node *bits) {
    return call_result(call, value_integer(call->translator, bits));
}

Node *shift_by(Builder *ir, Op op, Node *bits, Node *count) {
    return ir_binary(ir, op, bits, ir_and(ir, count, ir_integer(ir, TYPE_I32, 31)));
}

static Node *rotate_left(Builder *ir, Node *bits, Node *count) {
    return ir_or(ir, shift_by(ir, OP_SHIFT_LEFT, bits, count),
                 shift_by(ir, OP_SHIFT_RIGHT, bits, ir_unary(ir, OP_NEGATE, count)));
}

static Values translate_tobit(const BuiltinCall *call) {
    return bit_result(call, bit_argument(call, 0));
}

static Values translate_bnot(const BuiltinCall *call) {
    return bit_result(call, ir_not(call->ir, bit_argument(call, 0)));
}

static Values translate_combine(const BuiltinCall *call) {
    Node *bits = bit_argument(call, 0);
    for (int i = 1; i < call_count(call); i++)
        bits = ir_binary(call->ir, (Op)call->builtin->variant, bits, bit_argument(call, i));
    return bit_result(call, bits);
}

static Values translate_shift(const BuiltinCall *call) {
    Node *bits = bit_argument(call, 0);
    return bit_result(call, shift_by(call->ir, (Op)call->builtin->variant, bits, bit_argument(call, 1)));
}

static Values translate_rotate(const BuiltinCall *call) {
    Node *bits = bit_argument(call, 0);
    Node *count = bit_argument(call, 1);
    if (call->builtin->variant == OP_SHIFT_RIGHT)
        count = ir_unary(call->ir, OP_NEGATE, count);
    return bit_result(call, rotate_left(call->ir, bits, count));
}

static Values translate_bswap(const BuiltinCall *call) {
    Builder *ir = call->ir;
    Node *bits = bit_argument(call, 0);
    Node *even = ir_integer(ir, TYPE_I32, 0x00FF00FF);
    Node *low = ir_and(ir, rotate_left(ir, bits, ir_integer(ir, TYPE_I32, 8)), even);
    return bit_result(call,
                      ir_or(ir, low, rotate_left(ir, ir_and(ir, bits, even), ir_integer(ir, TYPE_I32, 24))));
}

const Builtin bit_builtins[] = {
    {"tobit", translate_tobit},
    {"bnot", translate_bnot},
    {"band", translate_combine, .variant = OP_AND},
    {"bor", translate_combine, .variant = OP_OR},
    {"bxor", translate_combine, .variant = OP_XOR},
    {"lshift", translate_shift, .variant = OP_SHIFT_LEFT},
    {"rshift", translate_shift, .variant = OP_SHIFT_RIGHT},
    {"arshift", translate_shift, .variant = OP_SHIFT_SIGNED},
    {"rol", translate_rotate, .variant = OP_SHIFT_LEFT},
    {"ror", translate_rotate, .variant = OP_SHIFT_RIGHT},
    {"bswap", translate_bswap},
    {0},
};

/* A cast also takes a boolean, as 0 or 1. */
static Number cast_argument(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *value = call_argument(call, 0);
    if (!(value->type.may & MAY_BOOLEAN))
        return call_number(call, 0);
    value = require_may(translator, value, MAY_BOOLEAN | MAY_PAYLOAD, "convert");
    Number number = {KIND_INTEGER, ir_integer(call->ir, TYPE_I64, 0)};
    if (value->type.kind != KIND_NONE)
        number = number_of(translator, value_refine(translator, value, MAY_PAYLOAD), "convert");
    if (number.node->type == TYPE_F64 && !translator->module->target->has_float64)
        number = (Number){KIND_FLOAT, cast_to_float(translator, number, TYPE_F32)};
    Type type = number.node->type;
    Node *bit =
        ir_select(call->ir, value->is_true, ir_integer(call->ir, type, 1), ir_integer(call->ir, type, 0));
    number.node = ir_select(call->ir, value->has_payload, number.node, bit);
    if (number.kind == KIND_MIXED)
        number.is_integer = ir_and(call->ir, value->has_payload, number.is_integer);
    return number;
}

Node *wrap_to(Builder *ir, const DTypeInfo *info, Node *integer) {
    if (info->size == 8)
        return integer;
    if (info->size == 4 && info->min == 0)
        return ir_and(ir, integer, ir_integer(ir, TYPE_I64, info->max));
    Node *bits = ir_cast(ir, OP_WRAP, TYPE_I32, integer);
    if (info->size == 4)
        return bits;
    Node *min = ir_integer(ir, TYPE_I32, info->min);
    Node *from_min =
        ir_and(ir, ir_binary(ir, OP_SUBTRACT, bits, min), ir_integer(ir, TYPE_I32, info->max - info->min));
    return ir_binary(ir, OP_ADD, from_min, min);
}

static Values translate_cast(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const DType dtype = (DType)call->builtin->variant;
    Number number = cast_argument(call);
    if (dtype == DTYPE_BOOL) {
        Node *is_zero = ir_binary(ir, OP_EQUAL, number.node, ir_integer(ir, number.node->type, 0));
        return call_result(call, value_boolean(translator, ir_not(ir, is_zero)));
    }
    if (dtype_table[dtype].is_integer) {
        Node *is_exact;
        return call_result(call,
                           value_integer(translator, wrap_to(ir, &dtype_table[dtype],
                                                             try_integer(translator, number, &is_exact))));
    }
    /* As on the host, the result is one of Lua's own numbers, unless it was float32 already. */
    if (dtype != DTYPE_FLOAT64) {
        Node *rounded = dtype == DTYPE_FLOAT32 ? cast_to_float(translator, number, TYPE_F32)
                                               : cast_to_half(translator, number, dtype);
        const Type type = number.node->type == TYPE_F32 ? TYPE_F32
                          : rounded->is_invariant && !translator->rules.is_library
                              ? TYPE_F64
                              : translator->rules.float_type;
        return call_result(call, value_number(translator, KIND_FLOAT, ir_convert(ir, type, rounded)));
    }
    if (!translator->task->target->has_float64)
        refuse(translator, "gpu.float64 needs a device with doubles, and this one has none");
    return call_result(call, value_of_element(translator, cast_to_float(translator, number, TYPE_F64)));
}

/* The float of a mixed number is exact wherever that matters. */
static Values translate_saturate(const BuiltinCall *call) {
    return call_result(
        call, value_integer(call->translator, saturated_byte(call->translator, cast_argument(call).node)));
}

const Builtin cast_builtins[] = {
    {"saturate_uint8", translate_saturate, .most = 1},
#define DTYPE(constant, name, ...) {name, translate_cast, .variant = DTYPE_##constant, .most = 1},
#include "base/dtypes.def"
    {0},
};
