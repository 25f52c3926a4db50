/* Lua's base library, and the functions that kernels know only in order to refuse them with advice. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/frame.h"
#include "compiler/front/strings/strings.h"

static Values translate_type(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *value = call_argument(call, 0);
    const Values options = value_options(translator, value);
    Case *cases = ARENA_NEW(translator->arena, Case, options.count + 2);
    cases[0] = (Case){value->is_nil, value_text(translator, "nil")};
    cases[1] = (Case){value_is(translator, value, MAY_BOOLEAN), value_text(translator, "boolean")};
    int count = 2;
    for (int i = 0; i < options.count; i++) {
        const char *name = value_type_name(translator, options.items[i]);
        cases[count] = (Case){value_has_type(translator, value, name), value_text(translator, name)};
        int same = 0;
        while (cases[same].value->number != cases[count].value->number)
            same++;
        count += same == count;
    }
    return call_result(call, value_select(translator, cases, count));
}

/* From a position that is only known at run time, each result is a selection among the later arguments. */
static Values translate_select(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Values rest = values_after(translator, call->arguments, 1);
    const String *text = value_known_string(translator, call_argument(call, 0));
    Node *count = values_count(translator, rest), *zero = ir_integer(ir, TYPE_I64, 0);
    if (text && text->bytes[0] == '#')
        return call_result(call, value_integer(translator, count));
    const Number number = call_number(call, 0);
    if (!is_constant(number.node) && unroll_for_key(translator, number.node, false))
        return (Values){0};
    Node *position = as_integer(translator, number);
    Node *skipped =
        ir_select(ir, ir_binary(ir, OP_LESS, position, zero), ir_binary(ir, OP_ADD, count, position),
                  ir_binary(ir, OP_SUBTRACT, position, ir_integer(ir, TYPE_I64, 1)));
    require(translator, ir_binary(ir, OP_LESS_EQUAL, zero, skipped),
            "bad argument #1 to 'select' (index out of range)");
    if (!ir->reachable || is_constant(skipped))
        return ir->reachable && skipped->integer < rest.count
                   ? values_after(translator, rest, (int)skipped->integer)
                   : (Values){0};
    Values results = values_new(translator, rest.count);
    Case *cases = ARENA_NEW(translator->arena, Case, rest.count);
    for (int i = 0; i < rest.count; i++) {
        for (int k = i; k < rest.count; k++)
            cases[k - i] = (Case){ir_binary(ir, OP_EQUAL, skipped, ir_integer(ir, TYPE_I64, k - i)),
                                  values_at(translator, rest, k)};
        Node *is_given = ir_binary(ir, OP_LESS, skipped, ir_integer(ir, TYPE_I64, rest.count - i));
        results.items[i] =
            value_or_nil(translator, value_select(translator, cases, rest.count - i), is_given, NULL);
    }
    return values_counted(results, ir_binary(ir, OP_MAX, ir_binary(ir, OP_SUBTRACT, count, skipped), zero));
}

static void raise_message(const BuiltinCall *call, Node *unless, const Value *message, const char *fallback) {
    Translator *translator = call->translator;
    if (is_integer(ir_known(call->ir, unless), 1))
        return;
    if (!value_is_writable(translator, message))
        refuse(translator, "the message of '%s' must be a string or a number; pass it through tostring",
               call->builtin->name);
    raise_string(translator, unless,
                 value_either(translator, message->is_nil, value_text(translator, fallback),
                              value_refine(translator, message, ~(unsigned)MAY_NIL)));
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
    values.given = call->arguments.given;
    for (int i = 0; i < values.count; i++)
        values.items[i] =
            i == 0 ? value_refine(call->translator, tested, MAY_TRUTHY) : call_argument(call, i);
    return values;
}

static Values translate_refused(const BuiltinCall *call) {
    refuse(call->translator, "a kernel cannot call '%s'; %s", call->builtin->name, call->builtin->text);
}

const Builtin base_builtins[] = {
    {"type", translate_type, .takes_choices = true},
    {"select", translate_select, .takes_choices = true},
    {"tostring", translate_tostring, .takes_choices = true},
    {"tonumber", translate_tonumber},
    {"error", translate_error, .takes_choices = true},
    {"assert", translate_assert, .takes_choices = true},
    {"print", translate_print, .takes_choices = true},
    {"pcall", translate_refused, "test for the bad case with `if`, or put pcall around the whole launch"},
    {"xpcall", translate_refused, "test for the bad case with `if`, or put xpcall around the whole launch"},
    {0},
};

const Builtin coroutine_builtins[] = {
    {"create", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"wrap", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"resume", translate_refused, "coroutines do not run on a device, so write a loop"},
    {"yield", translate_refused, "coroutines do not run on a device, so return the value"},
    {0},
};
