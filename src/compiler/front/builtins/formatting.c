/* `tostring`, `string.format`, `table.concat` and `tonumber`, which go between values and text. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/strings.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_text(const Translator *translator, const Value *option) {
    return kind_is_number(option->type.kind) || value_is_string(translator, option);
}

bool value_is_writable(Translator *translator, const Value *value) {
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        if (!is_text(translator, options.items[i]))
            return false;
    }
    return true;
}

/* An address means nothing on a device, and a table that the kernel makes has none. */
static const Value *without_address(Translator *translator, const Value *value) {
    const Value *name = value_text(translator, value_type_name(translator, value));
    const Value *own =
        translator->rules.host->has_integers ? metamethod_of(translator, value, "__name") : translator->nil;
    const Values options = value_options(translator, own);
    for (int i = 0; i < options.count; i++) {
        if (value_is_string(translator, options.items[i]))
            name = value_either(translator, options.items[i]->has_payload,
                                value_refine(translator, options.items[i], MAY_PAYLOAD), name);
    }
    StringTerm terms[] = {{.conversion = PLAIN_CONVERSION, .value = name},
                          {.conversion = PLAIN_CONVERSION, .value = value_text(translator, ": ?")}};
    return string_opaque(translator, string_build(translator, (StringTermList){.items = terms, .count = 2}));
}

static const Value *string_of_writable(Translator *translator, const Value *value) {
    const bool is_string =
        is_integer(ir_known(translator->ir, value_has_type(translator, value, "string")), 1);
    return is_string && !value_number_option(value) ? value_refine(translator, value, MAY_PAYLOAD)
                                                    : string_of(translator, PLAIN_CONVERSION, value);
}

static const Value *run_tostring(Translator *translator, const Value *handler, const Value *value) {
    Value *named = value_copy(translator, value_refine(translator, handler, ~(unsigned)MAY_NIL));
    named->name = "__tostring";
    const Value *result =
        values_at(translator, call_value(translator, named, values_one(translator, value)), 0);
    if (!value_is_writable(translator, result))
        refuse(translator, "'__tostring' must return a string");
    if (!translator->rules.host->has_integers)
        return result;
    require(translator, result->has_payload, "'__tostring' must return a string");
    return value_refine(translator, result, MAY_PAYLOAD);
}

static Values writable_action(Translator *translator, const void *context, Values operands) {
    const bool is_tostring = *(const bool *)context;
    const Value *value = operands.items[0];
    if (value_is_writable(translator, value))
        return is_tostring ? values_one(translator, string_of_writable(translator, value)) : operands;
    if (value->type.kind == KIND_CHOICE || value->type.may != MAY_PAYLOAD)
        return fork_on(translator, operands, 0, writable_action, context);
    const Value *handler = metamethod_of(translator, value, "__tostring");
    Join *fork = join_open(translator);
    if (fork_enter(translator, fork, handler->is_nil))
        fork_leave(translator, fork, values_one(translator, without_address(translator, value)));
    if (fork_enter(translator, fork, ir_boolean(translator->ir, true))) {
        /* LuaJIT's `tostring` gives whatever the metamethod does. */
        const Value *result = run_tostring(translator, handler, value);
        const bool converts = is_tostring && translator->rules.host->has_integers;
        fork_leave(translator, fork,
                   values_one(translator, converts ? string_of_writable(translator, result) : result));
    }
    return fork_close(translator, fork);
}

const Value *as_writable(Translator *translator, const Value *value) {
    return values_at(translator, writable_action(translator, &(bool){false}, values_one(translator, value)),
                     0);
}

static void require_argument(const BuiltinCall *call, int index, const char *problem) {
    Translator *translator = call->translator;
    Node *is_given = ir_binary(call->ir, OP_LESS, ir_integer(call->ir, TYPE_I64, index),
                               values_count(translator, call->arguments));
    require(translator, is_given,
            arena_format(translator->arena, "bad argument #%d to '%s' (%s)", index + 1, call->builtin->name,
                         problem));
}

Values translate_tostring(const BuiltinCall *call) {
    require_argument(call, 0, "value expected");
    return writable_action(call->translator, &(bool){true}, call_result(call, call_argument(call, 0)));
}

static const Value *format_argument(const BuiltinCall *call, int index, Conversion conversion) {
    Translator *translator = call->translator;
    const bool has_integers = translator->rules.host->has_integers;
    const Value *value = call_argument(call, index);
    require_argument(call, index, has_integers ? "no value" : "value expected");
    if (conversion.letter == 'q' && has_integers && !value_is_writable(translator, value))
        refuse(translator, "bad argument #%d to 'format' (value has no literal form)", index + 1);
    if (conversion.letter == 's' || conversion.letter == 'q')
        return as_writable(translator, value);
    const Number number = call_number(call, index);
    if (has_integers && strchr("cdiouxX", conversion.letter))
        return value_integer(translator, call_integer(call, index, number));
    /* The double of a mixed number is all that these conversions see, so the message is spared its integer.
     */
    if (number.kind == KIND_MIXED && number.node->type == TYPE_F64)
        return value_number(translator, KIND_FLOAT, number.node);
    return value_of_number(translator, number);
}

static Values format_action(Translator *translator, const void *context, Values arguments) {
    BuiltinCall call = *(const BuiltinCall *)context;
    (void)translator;
    call.arguments = arguments;
    return translate_format(&call);
}

static String format_of(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *format = call_argument(call, 0);
    format =
        require_may(translator, format, is_text(translator, format) ? MAY_PAYLOAD : 0, "call 'format' with");
    format = string_require_known(translator, string_of_writable(translator, format), "call 'format' with");
    return *value_known_string(translator, format);
}

Values translate_format(const BuiltinCall *call) {
    Translator *translator = call->translator;
    if (call_argument(call, 0)->type.kind == KIND_CHOICE)
        return fork_on(translator, call->arguments, 0, format_action, call);
    const String format = format_of(call);
    const char *at = format.bytes, *end = at + format.size;
    StringTermList terms = {0};
    for (int index = 1; at < end && call->ir->reachable;) {
        const char *percent = memchr(at, '%', (size_t)(end - at));
        StringTerm term = {.conversion = PLAIN_CONVERSION};
        if (percent != at) {
            const String text = {.bytes = at, .size = (size_t)((percent ? percent : end) - at)};
            term.value = value_string(translator, text);
            at += text.size;
        } else if (at[1] == '%') {
            term.value = value_text(translator, "%");
            at += 2;
        } else {
            at = conversion_parse(percent + 1, &term.conversion);
            if (!at)
                refuse(
                    translator,
                    "a kernel cannot use the conversion '%.*s' of 'format'; use one such as %%d, %%g or %%s",
                    2 + (int)strspn(percent + 1, "-+ #." DIGITS), percent);
            term.value = format_argument(call, index++, term.conversion);
        }
        LIST_PUSH(translator->arena, terms, term);
    }
    return call_result(call, string_build(translator, terms));
}

static const Value *concat_operand(Translator *translator, const Value *value) {
    if (!value_is_writable(translator, value))
        refuse(translator,
               "a kernel can only call 'concat' with strings and numbers; pass the others through tostring");
    return require_may(translator, value, MAY_PAYLOAD, "call 'concat' with");
}

static Node *concat_bound(const BuiltinCall *call, const Value *value) {
    Node *bound = as_integer(call->translator, number_of(call->translator, value, "call 'concat' with"));
    if (!is_constant(bound) && call->ir->reachable && !call->translator->is_abandoned &&
        !unroll_for_key(call->translator, bound, true))
        refuse(call->translator, "a kernel cannot call 'concat' on a number of elements that depends on "
                                 "data; use `..`, or print each part");
    return bound;
}

static Values translate_concat(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const bool is_raw = translator->rules.host->table_library_is_raw;
    const Value *list = require_table(translator, call_argument(call, 0), "call 'concat' with");
    const Value *separator = call_argument(call, 1), *from = call_argument(call, 2),
                *to = call_argument(call, 3);
    separator =
        separator->type.may == MAY_NIL ? value_text(translator, "") : concat_operand(translator, separator);
    if (to->type.may == MAY_NIL)
        to = is_raw ? table_length(translator, list) : length_of(translator, list);
    const Node *first = concat_bound(call, from->type.may == MAY_NIL ? value_whole(translator, 1) : from);
    const Node *last = concat_bound(call, to);
    if (!is_constant(first) || !is_constant(last) || first->integer > last->integer)
        return call_result(call, value_text(translator, ""));
    const uint64_t steps = (uint64_t)last->integer - (uint64_t)first->integer;
    if (steps >= MAX_FIELDS)
        refuse(translator, "a kernel cannot call 'concat' on over %d elements; do that before the call",
               MAX_FIELDS);
    StringTermList terms = {0};
    for (int i = 0; i <= (int)steps && call->ir->reachable; i++) {
        const Value *key = value_whole(translator, first->integer + i);
        const Value *element = is_raw ? table_get(translator, list, key) : index_value(translator, list, key);
        if (i > 0)
            LIST_PUSH(translator->arena, terms,
                      (StringTerm){.conversion = PLAIN_CONVERSION, .value = separator});
        element = concat_operand(translator, element);
        LIST_PUSH(translator->arena, terms, (StringTerm){.conversion = PLAIN_CONVERSION, .value = element});
    }
    return call_result(call, string_build(translator, terms));
}

const Builtin concat_builtins[] = {
    {"concat", translate_concat, .takes_choices = true},
    {0},
};

/* Gives NULL unless the text is a decimal numeral that both hosts read alike, or surely none at all. */
static const Value *number_in_text(Translator *translator, String text) {
    enum { MOST_DIGITS = 15 };
    static const char spaces[] = " \t\n\v\f\r";
    const char *start = text.bytes + strspn(text.bytes, spaces);
    const char *digits = start + (*start == '-' || *start == '+');
    const size_t whole = strspn(digits, DIGITS);
    const bool has_point = digits[whole] == '.';
    const char *fraction = digits + whole + has_point;
    const size_t places = strspn(fraction, DIGITS);
    /* LuaJIT also reads "inf" and "nan". */
    if (whole + places == 0)
        return *digits && strchr("iInN", *digits) && text.size >= strlen("nan") &&
                       !translator->rules.host->has_integers
                   ? NULL
                   : translator->nil;
    const char *end = fraction + places;
    if (whole + places > MOST_DIGITS || end + strspn(end, spaces) != text.bytes + text.size)
        return NULL;
    /* Without its point, the numeral reads the same in any locale. */
    const double number =
        strtod(arena_format(translator->arena, "%.*s%.*se-%d", (int)(digits + whole - start), start,
                            (int)places, fraction, (int)places),
               NULL);
    if (has_point || !translator->rules.host->has_integers)
        return value_constant(translator, (Operand){OPERAND_FLOAT, .number = number});
    return value_whole(translator, (int64_t)number);
}

Values translate_tonumber(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *value = call_argument(call, 0), *number = translator->nil;
    const Value *payload = value_refine(translator, value, MAY_PAYLOAD);
    if (kind_is_number(value->type.kind))
        number = payload;
    else if (value_is_string(translator, value))
        number = number_in_text(
            translator,
            *value_known_string(translator, string_require_known(translator, payload, "convert")));
    if (!number || value->type.kind == KIND_FOREIGN || value->type.kind == KIND_CTYPE ||
        call_argument(call, 1)->type.may != MAY_NIL)
        refuse(translator, "a kernel cannot convert a string, unless it is a short decimal numeral; do that "
                           "before the call");
    return call_result(call, number == translator->nil
                                 ? number
                                 : value_or_nil(translator, number, value->has_payload, NULL));
}
