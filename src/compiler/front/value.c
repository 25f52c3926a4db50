#include "compiler/front/objects/objects.h"

#include <math.h>
#include <string.h>

Value *value_copy(Translator *translator, const Value *value) {
    return arena_copy(translator->arena, value, sizeof *value);
}

static Node *settle_test(Builder *ir, unsigned may, unsigned tested, Node *test) {
    return !(may & tested) || may == tested ? ir_boolean(ir, may == tested) : test;
}

const Value *value_settle(Translator *translator, Value *value) {
    Builder *ir = translator->ir;
    const unsigned may = value->type.may;
    if (!(may & MAY_PAYLOAD))
        value->type = (ValueType){.may = may};
    value->has_payload = settle_test(ir, may, MAY_PAYLOAD, value->has_payload);
    value->is_true = settle_test(ir, may, MAY_TRUE, value->is_true);
    value->is_nil = settle_test(ir, may, MAY_NIL, value->is_nil);
    if (may == (MAY_NIL | MAY_PAYLOAD))
        value->is_nil = ir_not(ir, value->has_payload);
    return value;
}

const Value *value_payload(Translator *translator, Value model) {
    model.type.may = MAY_PAYLOAD;
    model.type.number_type = model.number ? model.number->type : TYPE_VOID;
    translator->has_float32 |= model.type.number_type == TYPE_F32;
    return value_settle(translator, value_copy(translator, &model));
}

const Value *value_boolean(Translator *translator, Node *is_true) {
    unsigned may = !is_constant(is_true) ? MAY_BOOLEAN : is_true->integer ? MAY_TRUE : MAY_FALSE;
    return value_settle(translator, value_copy(translator, &(Value){.type.may = may, .is_true = is_true}));
}

const Value *value_number(Translator *translator, Kind kind, Node *number) {
    return value_payload(translator, (Value){.type.kind = kind, .number = number});
}

const Value *value_of_number(Translator *translator, Number number) {
    return value_payload(translator, (Value){.type = {.kind = number.kind,
                                                      .origin = number.origin,
                                                      .follows_captures = number.kind == KIND_MIXED &&
                                                                          number.follows_captures},
                                             .number = number.node,
                                             .is_integer = number.is_integer,
                                             .integer = number.integer,
                                             .ratio = number.ratio});
}

/* The library's kernels are written for one float type, which the caller has seen its numbers into. */
const Value *value_lua_float(Translator *translator, Node *number) {
    const Type type = translator->rules.is_library ? translator->rules.float_type : TYPE_F64;
    return value_number(translator, KIND_FLOAT, ir_convert(translator->ir, type, number));
}

const Value *value_integer(Translator *translator, Node *integer) {
    return value_number(translator, KIND_INTEGER,
                        ir_convert(translator->ir, translator->rules.integer_type, integer));
}

const Value *value_of_element(Translator *translator, Node *element) {
    if (element->type == TYPE_BOOL)
        return value_settle(translator,
                            value_copy(translator, &(Value){.type.may = MAY_BOOLEAN, .is_true = element}));
    if (type_is_integer(element->type))
        return value_integer(translator, element);
    if (translator->rules.widens)
        element = ir_convert(translator->ir, TYPE_F64, element);
    return value_of_number(translator,
                           (Number){.kind = KIND_FLOAT,
                                    .node = element,
                                    .origin = element->type == TYPE_F64 ? ORIGIN_FLOAT64 : ORIGIN_PLAIN});
}

const Value *value_random_state(Translator *translator, Node *stream, Node *position) {
    Builder *ir = translator->ir;
    Node *sum = ir_binary(ir, OP_ADD, stream, ir_unary(ir, OP_MIX, position));
    return value_number(translator, KIND_STATE, ir_unary(ir, OP_MIX, sum));
}

const Value *value_string(Translator *translator, String string) {
    Module *module = translator->module;
    const int index =
        index_find_or_add(translator->arena, &translator->string_index,
                          hash_bytes((Digest){0}, string.bytes, string.size), module->strings.count);
    if (index == module->strings.count)
        LIST_PUSH(translator->arena, module->strings,
                  (String){arena_string(translator->arena, string.bytes, string.size), string.size});
    return value_string_at(translator, index);
}

const Value *value_string_at(Translator *translator, int index) {
    return value_payload(translator, (Value){.type = {.kind = KIND_STRING, .capture = index},
                                             .number = ir_integer(translator->ir, TYPE_I32, index)});
}

const Value *value_whole(Translator *translator, int64_t integer) {
    return value_integer(translator, ir_integer(translator->ir, TYPE_I64, integer));
}

const Value *value_text(Translator *translator, const char *text) {
    return value_string(translator, (String){text, strlen(text)});
}

static const Value *float_literal(Translator *translator, double number) {
    Builder *ir = translator->ir;
    bool is_whole = number == floor(number) && fabs(number) <= 0x1p53 && !(number == 0 && signbit(number));
    if (!translator->host->rules->has_integers && is_whole)
        return value_integer(translator, ir_integer(ir, TYPE_I64, (int64_t)number));
    return value_lua_float(translator, ir_float(ir, TYPE_F64, number));
}

const Value *value_constant(Translator *translator, Operand operand) {
    switch (operand.kind) {
    case OPERAND_BOOLEAN: return value_boolean(translator, ir_boolean(translator->ir, operand.boolean));
    case OPERAND_INTEGER:
        return value_integer(translator, ir_integer(translator->ir, TYPE_I64, operand.integer));
    case OPERAND_FLOAT: return float_literal(translator, operand.number);
    case OPERAND_STRING: return value_string(translator, *operand.string);
    default: return translator->nil;
    }
}

const Value *value_or_nil(Translator *translator, const Value *value, Node *present, const Miss *miss) {
    Builder *ir = translator->ir;
    present = ir_known(ir, present);
    if (is_integer(present, 1))
        return value;
    Value *result = value_copy(translator, is_constant(present) ? translator->nil : value);
    result->type.may |= MAY_NIL;
    result->has_payload = ir_and(ir, present, result->has_payload);
    result->is_true = ir_and(ir, present, result->is_true);
    result->is_nil = ir_or(ir, ir_not(ir, present), result->is_nil);
    result->miss = miss;
    result->unrefined = NULL;
    if (result->type.kind == KIND_CHOICE) {
        result->list = values_new(translator, value->list.count);
        for (int i = 0; i < value->list.count; i++)
            result->list.items[i] = option_where(translator, value->list.items[i], present);
    }
    return value_settle(translator, result);
}

const Value *value_refine(Translator *translator, const Value *value, unsigned may) {
    if (!(value->type.may & ~may))
        return value;
    if (!(value->type.may & may))
        return translator->nil;
    Value *refined = value_copy(translator, value);
    refined->type.may &= may;
    refined->unrefined = value;
    return value_settle(translator, refined);
}

Node *value_is(Translator *translator, const Value *value, unsigned may) {
    Builder *ir = translator->ir;
    may &= value->type.may;
    if (may == value->type.may)
        return ir_boolean(ir, true);
    if (may & MAY_FALSE)
        return ir_not(ir, value_is(translator, value, ~may));
    Node *test = may & MAY_PAYLOAD ? value->has_payload : ir_boolean(ir, false);
    if (may & MAY_TRUE)
        test = ir_or(ir, test, value->is_true);
    return ir_known(ir, may & MAY_NIL ? ir_or(ir, test, value->is_nil) : test);
}

const String *value_known_string(const Translator *translator, const Value *value) {
    if (value->type.may != MAY_PAYLOAD || value->type.kind != KIND_STRING)
        return NULL;
    return &translator->module->strings.items[value->type.capture];
}

const char *value_type_name(const Translator *translator, const Value *value) {
    switch (value->type.kind) {
    case KIND_STRING: return "string";
    case KIND_TABLE:
    case KIND_LIST:
    case KIND_SHAPE: return "table";
    case KIND_CTYPE:
    case KIND_AGGREGATE: return "cdata";
    case KIND_RECORDS:
    case KIND_ARRAY: return "userdata";
    case KIND_FUNCTION:
    case KIND_BUILTIN: return "function";
    case KIND_CHOICE: return value_type_name(translator, value->list.items[0]);
    case KIND_OBJECT: return object_type_name(object_of(translator, value));
    case KIND_FOREIGN: break;
    default: return "number";
    }
    switch (translator->captures.items[value->type.capture].signature.kind) {
    case CAPTURE_C_FUNCTION: return "function";
    case CAPTURE_THREAD: return "thread";
    case CAPTURE_CDATA: return "cdata";
    default: return "userdata";
    }
}

Values values_new(Translator *translator, int count) {
    return (Values){.items = ARENA_NEW(translator->arena, const Value *, count), .count = count};
}

Values values_one(Translator *translator, const Value *value) {
    Values values = values_new(translator, 1);
    values.items[0] = value;
    return values;
}

const Value *values_at(const Translator *translator, Values values, int index) {
    return index < values.count && values.items[index] ? values.items[index] : translator->nil;
}

Values values_of(Translator *translator, int count, const Value *const *items) {
    return (Values){.items = arena_copy(translator->arena, items, (size_t)count * sizeof(Value *)),
                    .count = count};
}

Node *values_count(Translator *translator, Values values) {
    return values.given ? values.given : ir_integer(translator->ir, TYPE_I64, values.count);
}

Values values_joined(Translator *translator, Values first, Values rest) {
    Values values = values_new(translator, first.count + rest.count);
    for (int i = 0; i < values.count; i++)
        values.items[i] = i < first.count ? first.items[i] : rest.items[i - first.count];
    if (rest.given)
        values.given = ir_binary(translator->ir, OP_ADD, rest.given, values_count(translator, first));
    return values;
}

Values values_after(Translator *translator, Values values, int skipped) {
    Builder *ir = translator->ir;
    if (skipped >= values.count)
        return (Values){0};
    Values rest = {.items = values.items + skipped, .count = values.count - skipped};
    if (values.given) {
        Node *left = ir_binary(ir, OP_SUBTRACT, values.given, ir_integer(ir, TYPE_I64, skipped));
        rest.given = ir_binary(ir, OP_MAX, left, ir_integer(ir, TYPE_I64, 0));
    }
    return rest;
}

Values values_counted(Values values, Node *count) {
    values.count = is_constant(count) ? (int)count->integer : values.count;
    values.given = is_constant(count) ? NULL : count;
    return values;
}

bool value_is_plain_number(const Value *value) {
    return value->type.may == MAY_PAYLOAD && kind_is_number(value->type.kind) &&
           value->type.kind != KIND_MIXED;
}

bool value_is_same_number(const Value *a, const Value *b) {
    return a->number == b->number && type_equal(a->type, b->type);
}
