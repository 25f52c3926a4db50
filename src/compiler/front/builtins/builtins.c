/* The list of libraries, and how their functions are called. */
#include "compiler/front/builtins/builtins.h"

#include <string.h>

static const struct {
    const char *name;
    const Builtin *builtins;
} libraries[] = {
    {"_G", base_builtins},         {"math", math_builtins},
    {"bit", bit_builtins},         {"gpu", cast_builtins},
    {"gpu", atomic_builtins},      {"gpu", array_builtins},
    {"gpu", thread_builtins},      {"coroutine", coroutine_builtins},
    {"library", library_builtins}, {"_G", raw_builtins},
    {"table", table_builtins},     {"string", string_builtins},
    {"table", concat_builtins},    {"ffi", ffi_builtins},
    {"table", sort_builtins},      {"gpu", gpu_math_builtins},
};

static const Builtin *builtin_at(int index, const char **library) {
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        *library = libraries[i].name;
        for (const Builtin *builtin = libraries[i].builtins; builtin->name; builtin++) {
            if (index-- == 0)
                return builtin;
        }
    }
    return NULL;
}

BuiltinName builtin_name(int index) {
    const char *library;
    const Builtin *builtin = builtin_at(index, &library);
    return builtin ? (BuiltinName){library, builtin->name} : (BuiltinName){0};
}

static bool has_name(int index, const char *name) {
    const char *own = builtin_name(index).name;
    return own && strcmp(own, name) == 0;
}

bool is_builtin(const Value *value, const char *name) {
    return value->type.may == MAY_PAYLOAD && value->type.kind == KIND_BUILTIN &&
           has_name(value->type.capture, name);
}

const Value *value_builtin(Translator *translator, const char *name) {
    int index = 0;
    while (!has_name(index, name))
        index++;
    return value_payload(translator, (Value){.type = {.kind = KIND_BUILTIN, .capture = index}});
}

static Values call_action(Translator *translator, const void *builtin, Values arguments) {
    return call_builtin(translator, *(const int *)builtin, arguments);
}

Values call_builtin(Translator *translator, int builtin, Values arguments) {
    const char *library;
    BuiltinCall call = {.translator = translator,
                        .ir = translator->ir,
                        .builtin = builtin_at(builtin, &library),
                        .arguments = arguments};
    const int most = call.builtin->most;
    for (int i = most < 0 ? 0 : most; most != 0 && i < arguments.count; i++) {
        if (call_argument(&call, i)->type.may != MAY_NIL)
            refuse(translator, "too many arguments for gpu.%s", call.builtin->name);
    }
    for (int i = 0; i < arguments.count && !call.builtin->takes_choices; i++) {
        if (call_argument(&call, i)->type.kind == KIND_CHOICE)
            return fork_on(translator, arguments, i, call_action, &builtin);
    }
    /* A metamethod that is a builtin, as in `__pairs = pairs`, recurses with no frame to count. */
    enum { MAX_DEPTH = 100 };
    if (++translator->builtin_depth > MAX_DEPTH)
        refuse(translator, "a chain of metamethods through '%s' is too long, or has a loop",
               call.builtin->name);
    const Values results = call.builtin->translate(&call);
    translator->builtin_depth--;
    return results;
}

const Value *call_argument(const BuiltinCall *call, int index) {
    return values_at(call->translator, call->arguments, index);
}

const char *call_action_text(const BuiltinCall *call) {
    return arena_format(call->translator->arena, "call '%s' with", call->builtin->name);
}

Number call_number(const BuiltinCall *call, int index) {
    return number_of(call->translator, call_argument(call, index), call_action_text(call));
}

Node *call_integer(const BuiltinCall *call, int index, Number number) {
    Node *is_exact;
    Node *integer = try_integer(call->translator, number, &is_exact);
    require(call->translator, is_exact,
            arena_format(call->translator->arena,
                         "bad argument #%d to '%s' (number has no integer representation)", index + 1,
                         call->builtin->name));
    return integer;
}

int call_count(const BuiltinCall *call) {
    if (call->arguments.given)
        refuse(call->translator,
               "the number of arguments to '%s' depends on the path taken; assign them to locals first",
               call->builtin->name);
    return call->arguments.count;
}

Values call_result(const BuiltinCall *call, const Value *value) {
    return values_one(call->translator, value);
}

Values call_results(const BuiltinCall *call, const Value *first, const Value *second) {
    Values values = values_new(call->translator, 2);
    values.items[0] = first;
    values.items[1] = second;
    return values;
}
