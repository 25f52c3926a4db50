/* The string library. Its functions fold on known strings, and `byte` and `sub` also read one at a position
 * that depends on data. */
#include "compiler/front/strings/strings.h"
#include "compiler/front/builtins/builtins.h"

/* Of the results of `byte`. */
enum { MAX_BYTES = 200 };

/* A known string, or a choice among such. */
static const Value *string_argument(const BuiltinCall *call, int index) {
    Translator *translator = call->translator;
    const char *action = arena_format(translator->arena, "call '%s' with", call->builtin->name);
    const Value *value = require_may(translator, call_argument(call, index), MAY_PAYLOAD, action);
    const Values options = value_options(translator, value);
    CaseList cases = {0};
    bool are_known = options.count > 0;
    for (int i = 0; i < options.count; i++) {
        const Value *option = value_refine(translator, options.items[i], MAY_PAYLOAD);
        are_known = are_known && option->type.kind == KIND_STRING;
        if (kind_is_number(option->type.kind))
            option = string_of(translator, PLAIN_CONVERSION, option);
        if (value_is_string(translator, option))
            LIST_PUSH(translator->arena, cases,
                      (Case){.condition = options.items[i]->has_payload,
                             .value = string_require_known(translator, option, action)});
        else
            require_may(translator, options.items[i], MAY_NIL, action);
    }
    if (are_known)
        return value;
    value = value_select(translator, cases.items, cases.count);
    return value->type.kind == KIND_NONE ? value_text(translator, "") : value;
}

static String known_argument(const BuiltinCall *call, int index) {
    return *value_known_string(call->translator, string_argument(call, index));
}

/* LuaJIT drops a fraction. What it makes of a number beyond 32 bits depends on the processor. */
static Node *integer_argument(const BuiltinCall *call, int index, Node *otherwise) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Value *value = call_argument(call, index);
    if (otherwise && value->type.may == MAY_NIL)
        return otherwise;
    const char *action = arena_format(translator->arena, "call '%s' with", call->builtin->name);
    if (otherwise && value->type.may & MAY_NIL)
        value = value_either(translator, value->is_nil, value_integer(translator, otherwise),
                             value_refine(translator, value, ~(unsigned)MAY_NIL));
    const Number number = number_of(translator, value, action);
    if (translator->rules.host->has_integers)
        return call_integer(call, index, number);
    Node *node = before_widening(number.node);
    require_of(translator, ir_is_within(ir, node, INT32_MAX), "number ", node, " does not fit in 32 bits");
    return type_is_float(node->type) ? ir_cast(ir, OP_TRUNCATE, TYPE_I64, node)
                                     : ir_convert(ir, TYPE_I64, node);
}

/* Has the translation start again if that makes the number a constant, and else refuses. */
static void require_constant(const BuiltinCall *call, int index, Node *node, const char *advice) {
    Translator *translator = call->translator;
    if (!is_constant(node) && call->ir->reachable && !translator->is_abandoned &&
        !unroll_for_key(translator, node, true))
        refuse(translator, "argument #%d to '%s' cannot depend on data here; %s", index + 1,
               call->builtin->name, advice);
}

/* The bytes from position `first` to `last`, as `sub` and `byte` take them. */
typedef struct Slice {
    Node *offset, *count;
} Slice;

/* Counts from 0. A position that is out of range stays so, even where this wraps. */
static Node *offset_of(Builder *ir, Node *position, Node *size) {
    Node *is_negative = ir_binary(ir, OP_LESS, position, ir_integer(ir, TYPE_I64, 0));
    return ir_binary(ir, OP_ADD, position, ir_select(ir, is_negative, size, ir_integer(ir, TYPE_I64, -1)));
}

static Slice slice_of(Builder *ir, Node *first, Node *last, Node *size) {
    Node *zero = ir_integer(ir, TYPE_I64, 0);
    Node *start = ir_binary(ir, OP_MAX, offset_of(ir, first, size), zero);
    Node *end = ir_binary(ir, OP_ADD, offset_of(ir, last, size), ir_integer(ir, TYPE_I64, 1));
    end = ir_binary(ir, OP_MAX, ir_binary(ir, OP_MIN, end, size), zero);
    return (Slice){.offset = start,
                   .count = ir_binary(ir, OP_MAX, ir_binary(ir, OP_SUBTRACT, end, start), zero)};
}

/* Takes constants out of a sum, and adds them to `offset`. */
static const Node *base_of(const Node *node, double *offset) {
    while ((node->op == OP_ADD || node->op == OP_SUBTRACT) && is_constant(node->operands[1])) {
        const Node *step = node->operands[1];
        *offset += (node->op == OP_ADD ? 1 : -1) *
                   (type_is_float(step->type) ? step->number : (double)step->integer);
        node = node->operands[0];
    }
    return node;
}

/* A bound on the size of the slice, from the string's and from positions such as `i, i + 2`. */
static int64_t most_bytes(const BuiltinCall *call, const Value *string) {
    const Values options = value_options(call->translator, string);
    size_t longest = 0;
    for (int i = 0; i < options.count; i++) {
        const size_t size = call->translator->module->strings.items[options.items[i]->type.capture].size;
        longest = size > longest ? size : longest;
    }
    const Value *first = call_argument(call, 1), *last = call_argument(call, 2);
    double from = 0, to = 0;
    /* Sums of floats may round, and so lie farther apart than they seem. */
    if (first->type.may != MAY_PAYLOAD || last->type.may != MAY_PAYLOAD ||
        !kind_is_integer(first->type.kind) || !kind_is_integer(last->type.kind) ||
        base_of(first->number, &from) != base_of(last->number, &to) ||
        !(to >= from && to - from < (double)longest && fabs(to) < FLOAT32_WHOLE_LIMIT))
        return (int64_t)longest;
    return (int64_t)(to - from) + 1;
}

static Values translate_byte(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Value *string = string_argument(call, 0);
    Node *size = string_size(translator, string);
    Node *first = integer_argument(call, 1, ir_integer(ir, TYPE_I64, 1)),
         *last = integer_argument(call, 2, first);
    if (first == last) {
        Node *offset = offset_of(ir, first, size), *is_inside = ir_binary(ir, OP_INSIDE, offset, size);
        const Value *byte = value_integer(translator, string_byte(translator, string, offset, is_inside));
        return values_counted(
            call_result(call, value_or_nil(translator, byte, is_inside, NULL)),
            ir_select(ir, is_inside, ir_integer(ir, TYPE_I64, 1), ir_integer(ir, TYPE_I64, 0)));
    }
    const Slice slice = slice_of(ir, first, last, size);
    int64_t most = is_constant(slice.count) ? slice.count->integer : most_bytes(call, string);
    if (is_constant(first) && is_constant(last) && first->integer > 0 && last->integer >= 0 &&
        last->integer - first->integer < most)
        most = last->integer < first->integer ? 0 : last->integer - first->integer + 1;
    if (most > MAX_BYTES && (is_constant(slice.count) || !unroll_for_key(translator, slice.count, true)))
        refuse(translator, "'byte' may give over %d values here; read the bytes in a loop", MAX_BYTES);
    if (most > MAX_BYTES)
        return (Values){0};
    const Values bytes = values_new(translator, (int)most);
    for (int i = 0; i < bytes.count; i++) {
        Node *step = ir_integer(ir, TYPE_I64, i), *is_given = ir_binary(ir, OP_LESS, step, slice.count);
        Node *byte = string_byte(translator, string, ir_binary(ir, OP_ADD, slice.offset, step), is_given);
        bytes.items[i] = value_or_nil(translator, value_integer(translator, byte), is_given, NULL);
    }
    return values_counted(bytes, slice.count);
}

static Values translate_sub(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Value *string = string_argument(call, 0);
    Node *first = integer_argument(call, 1, NULL),
         *last = integer_argument(call, 2, ir_integer(ir, TYPE_I64, -1));
    if (first == last && !is_constant(first)) {
        Node *size = string_size(translator, string), *offset = offset_of(ir, first, size);
        return call_result(
            call, string_character(translator, string, offset, ir_binary(ir, OP_INSIDE, offset, size)));
    }
    const char *advice = "take one character at a time, as in s:sub(i, i), or use s:byte(i)";
    require_constant(call, 1, first, advice);
    require_constant(call, 2, last, advice);
    if (!is_constant(first) || !is_constant(last))
        return (Values){0};
    const CaseList cases = value_cases(translator, string);
    for (int i = 0; i < cases.count; i++) {
        const String text = *value_known_string(translator, cases.items[i].value);
        const Slice slice = slice_of(ir, first, last, ir_integer(ir, TYPE_I64, (int64_t)text.size));
        const size_t count = (size_t)slice.count->integer;
        cases.items[i].value =
            value_string(translator, (String){.bytes = text.bytes + (count > 0 ? slice.offset->integer : 0),
                                              .size = count});
    }
    return call_result(call, value_select(translator, cases.items, cases.count));
}

static Values translate_len(const BuiltinCall *call) {
    return call_result(
        call, value_integer(call->translator, string_size(call->translator, string_argument(call, 0))));
}

/* The variant is the first of the letters that change. */
static Values translate_case(const BuiltinCall *call) {
    const String string = known_argument(call, 0);
    const int from = call->builtin->variant;
    char *bytes = arena_string(call->translator->arena, string.bytes, string.size);
    for (size_t at = 0; at < string.size; at++) {
        if (bytes[at] >= from && bytes[at] <= from + 'z' - 'a')
            bytes[at] ^= 'a' ^ 'A';
    }
    return call_result(call, value_string(call->translator, (String){.bytes = bytes, .size = string.size}));
}

static Values translate_reverse(const BuiltinCall *call) {
    const String string = known_argument(call, 0);
    Text text = {.arena = call->translator->arena};
    for (size_t at = string.size; at > 0; at--)
        text_add_bytes(&text, &string.bytes[at - 1], 1);
    return call_result(call, value_of_text(call->translator, &text));
}

static Values translate_rep(const BuiltinCall *call) {
    const String string = known_argument(call, 0);
    Node *count = integer_argument(call, 1, NULL);
    const String separator =
        call_argument(call, 2)->type.may == MAY_NIL ? (String){.bytes = ""} : known_argument(call, 2);
    require_constant(call, 1, count, "use a constant");
    const int64_t times = is_constant(count) && string.size + separator.size > 0 ? count->integer : 0;
    limit_string_size(call->translator, (double)times * (double)(string.size + separator.size));
    Text text = {.arena = call->translator->arena};
    for (int64_t i = 0; i < times; i++) {
        text_add_bytes(&text, separator.bytes, i > 0 ? separator.size : 0);
        text_add_bytes(&text, string.bytes, string.size);
    }
    return call_result(call, value_of_text(call->translator, &text));
}

static Values translate_char(const BuiltinCall *call) {
    Translator *translator = call->translator;
    StringTermList terms = {0};
    for (int i = 0; i < call_count(call); i++) {
        Node *code = integer_argument(call, i, NULL);
        require(translator,
                ir_binary(call->ir, OP_INSIDE, code, ir_integer(call->ir, TYPE_I64, UINT8_MAX + 1)),
                arena_format(translator->arena, "bad argument #%d to 'char' (value out of range)", i + 1));
        LIST_PUSH(translator->arena, terms,
                  (StringTerm){.conversion.letter = 'c', .value = value_integer(translator, code)});
    }
    return call_result(call, string_build(translator, terms));
}

const Builtin string_builtins[] = {
    {"byte", translate_byte, .takes_choices = true},
    {"sub", translate_sub, .takes_choices = true},
    {"len", translate_len, .takes_choices = true},
    {"upper", translate_case, .variant = 'a'},
    {"lower", translate_case, .variant = 'A'},
    {"reverse", translate_reverse},
    {"rep", translate_rep},
    {"char", translate_char},
    {"format", translate_format, .takes_choices = true},
    {0},
};
