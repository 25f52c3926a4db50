/* Lua's base library, and the functions that kernels know only in order to refuse them with advice. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/frame.h"

/* ipairs' own iterator, which is the first builtin of the first library, has no name in Lua. */
enum { IPAIRS_ITERATOR = 0 };

static Values translate_ipairs(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Values values = values_new(translator, 3);
    values.items[0] =
        value_payload(translator, (Value){.type = {.kind = KIND_BUILTIN, .capture = IPAIRS_ITERATOR}});
    values.items[1] = call_argument(call, 0);
    values.items[2] = value_integer(translator, ir_integer(call->ir, TYPE_I64, 0));
    return values;
}

static Values translate_ipairs_iterator(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *one = value_integer(translator, ir_integer(call->ir, TYPE_I64, 1));
    const Value *key = apply_binary(translator, OPERATOR_ADD, call_argument(call, 1), one);
    const Value *value = index_value(translator, call_argument(call, 0), key);
    return call_results(call, value_or_nil(translator, key, value_is(translator, value, ~MAY_NIL), NULL),
                        value);
}

static Values translate_type(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *value = call_argument(call, 0);
    refuse_several(translator, value);
    Node *name = ir_select(call->ir, value->is_nil, value_text(translator, "nil")->number,
                           value_text(translator, "boolean")->number);
    name = ir_select(call->ir, value->has_payload,
                     value_text(translator, value_type_name(translator, value))->number, name);
    return call_result(call, value_number(translator, KIND_STRING, name));
}

/* Messages travel as C strings, so a zero byte is spelled as Lua source would. */
static const char *without_zeros(Arena *arena, String string) {
    Text text = {.arena = arena};
    for (size_t at = 0; at < string.size; at++) {
        if (string.bytes[at] == '\0')
            text_add(&text, "\\000");
        else
            text_add_bytes(&text, &string.bytes[at], 1);
    }
    return text_string(&text);
}

static void raise_message(const BuiltinCall *call, Node *unless, const Value *message, const char *fallback) {
    Translator *translator = call->translator;
    const String *text = value_known_string(translator, message);
    if (is_integer(ir_known(call->ir, unless), 1))
        return;
    if (text || message->type.may == MAY_NIL)
        raise_unless(translator, unless, text ? without_zeros(translator->arena, *text) : fallback, NULL);
    else if (message->type.may == MAY_PAYLOAD && kind_is_number(message->type.kind))
        raise_unless(translator, unless, "", message->number);
    else
        refuse(translator,
               "the message of '%s' must be a number, or a string that is the same for every element",
               call->builtin->name);
}

/* Level 2 blames the line that called this function, and so on, as far as the kernel's own calls go. */
static void blame_level(const BuiltinCall *call, const Value *level) {
    if (level->type.may != MAY_PAYLOAD || level->type.kind != KIND_INTEGER || !is_constant(level->number))
        return;
    Frame *frame = call->translator->frame;
    for (int64_t left = ir_convert(call->ir, TYPE_I64, level->number)->integer;
         left > 1 && frame && frame->caller; left--)
        frame = frame->caller;
    if (frame)
        frame_visit(call->translator, frame, frame->code);
}

static Values translate_error(const BuiltinCall *call) {
    blame_level(call, call_argument(call, 1));
    raise_message(call, ir_boolean(call->ir, false), call_argument(call, 0), "error with no message");
    return (Values){0};
}

static Values translate_assert(const BuiltinCall *call) {
    const Value *tested = call_argument(call, 0);
    raise_message(call, value_is(call->translator, tested, MAY_TRUTHY), call_argument(call, 1),
                  "assertion failed!");
    Values values = values_new(call->translator, call->arguments.count);
    values.varies = call->arguments.varies;
    for (int i = 0; i < values.count; i++)
        values.items[i] =
            i == 0 ? value_refine(call->translator, tested, MAY_TRUTHY) : call_argument(call, i);
    return values;
}

static Values translate_refused(const BuiltinCall *call) {
    refuse(call->translator, "a kernel cannot call '%s'; %s", call->builtin->name, call->builtin->text);
}

const Builtin base_builtins[] = {
    [IPAIRS_ITERATOR] = {"(ipairs iterator)", translate_ipairs_iterator},
    {"ipairs", translate_ipairs},
    {"type", translate_type},
    {"error", translate_error},
    {"assert", translate_assert},
    {"print", translate_print},
    {"pairs", translate_refused, "use ipairs or a numeric for"},
    {"next", translate_refused, "use ipairs or a numeric for"},
    {"pcall", translate_refused, "test for the bad case with `if`, or put pcall around the whole launch"},
    {"xpcall", translate_refused, "test for the bad case with `if`, or put xpcall around the whole launch"},
    {"select", translate_refused, "assign the values to locals"},
    {"tostring", translate_refused, "building a string allocates; pass the value to print instead"},
    {0},
};

const Builtin coroutine_builtins[] = {
    {"create", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"wrap", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"resume", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"yield", translate_refused, "coroutines do not run on a device, so return the value"},
    {0},
};
