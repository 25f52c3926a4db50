/* The functions of the `ffi` module that kernels know. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/strings/strings.h"

#include <string.h>

/* A name never changes its meaning, so launches need not check it. A body would declare a new type at each
 * call. */
static const CType *parse(Translator *translator, const Value *declaration) {
    const String text = *value_known_string(translator, declaration);
    const CType **known = RECALL(translator, const CType *,
                                 hash_bytes(name_within((Digest){0}, 0, -1003), text.bytes, text.size));
    if (!*known && !memchr(text.bytes, '{', text.size))
        *known = translator->host->parse_ctype(translator->host->context, text);
    if (!*known)
        refuse(translator,
               "'%s' is no C type that has been declared; use ffi.cdef or ffi.typeof before the call",
               text.bytes);
    return *known;
}

/* NULL where the call fails. An instance only stands for its type if `takes_instance`, since it may be a
 * reference, whose own type is another. */
static const CType *type_argument(const BuiltinCall *call, bool takes_instance) {
    Translator *translator = call->translator;
    const Value *value = call_argument(call, 0);
    refuse_foreign_cdata(translator, value);
    const bool is_type = value_is_string(translator, value) || may_be_cdata(translator, value);
    value = require_may(translator, value, is_type ? MAY_PAYLOAD : 0, "name a C type with");
    if (!is_type || !call->ir->reachable)
        return NULL;
    if (value->type.kind == KIND_CTYPE)
        return ctype_in(translator, value);
    if (value_is_string(translator, value))
        return parse(translator, string_require_known(translator, value, "name a C type with"));
    if (!takes_instance)
        refuse(translator,
               "a kernel cannot give an instance to ffi.%s in place of a type; give the ctype or its name",
               call->builtin->name);
    return aggregate_type(translator, value);
}

static Values again(Translator *translator, const void *context, Values arguments) {
    BuiltinCall call = *(const BuiltinCall *)context;
    (void)translator;
    call.arguments = arguments;
    return call.builtin->translate(&call);
}

/* Only the type needs a fork. The other arguments may stay choices. */
static bool forks_on_type(const BuiltinCall *call, Values *results) {
    if (call_argument(call, 0)->type.kind != KIND_CHOICE)
        return false;
    *results = fork_on(call->translator, call->arguments, 0, again, call);
    return true;
}

static Values translate_new(const BuiltinCall *call) {
    Values results = {0};
    const CType *type = forks_on_type(call, &results) ? NULL : type_argument(call, false);
    if (!type)
        return results;
    return call_result(
        call, aggregate_new(call->translator, type, values_after(call->translator, call->arguments, 1)));
}

static Values translate_typeof(const BuiltinCall *call) {
    if (call->arguments.count > 1)
        refuse(call->translator,
               "a kernel cannot give parameters to ffi.typeof; make the type before the call");
    const CType *type = type_argument(call, false);
    return type ? call_result(call, value_of_ctype(call->translator, type)) : (Values){0};
}

static bool is_of_type(Translator *translator, const CType *type, const CType *own) {
    refuse_unsupported(translator, type, type->name);
    refuse_unsupported(translator, own, own->name);
    const bool may_be_alike = type->kind == own->kind && type->kind != CTYPE_STRUCT &&
                              (type->is_variable || own->is_variable ? type->is_variable == own->is_variable
                                                                     : type->size == own->size);
    if (type->raw_id != own->raw_id && may_be_alike)
        refuse(translator, "a kernel cannot tell whether a '%s' counts as a '%s'; test for the very type",
               own->name, type->name);
    return type->raw_id == own->raw_id;
}

static Values translate_istype(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Values results = {0};
    const CType *type = forks_on_type(call, &results) ? NULL : type_argument(call, true);
    if (!type)
        return results;
    require(translator,
            ir_binary(call->ir, OP_LESS, ir_integer(call->ir, TYPE_I64, 1),
                      values_count(translator, call->arguments)),
            "bad argument #2 to 'istype' (value expected)");
    const Value *value = call_argument(call, 1);
    refuse_foreign_cdata(translator, value);
    const Values options = value_options(translator, value);
    Node *is_one = ir_boolean(call->ir, false);
    int matches = 0, cdata = 0;
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const CType *own = option->type.kind == KIND_CTYPE ? ctype_in(translator, option)
                                                           : aggregate_type(translator, option);
        cdata += own != NULL;
        if (!own || !is_of_type(translator, type, own))
            continue;
        matches++;
        is_one = ir_or(call->ir, is_one, option->has_payload);
    }
    /* A branch on this node narrows the value, as one on `type` does. */
    if (matches > 0 && matches == cdata)
        is_one = value_has_type(translator, value, "cdata");
    return call_result(call, value_boolean(translator, ir_known(call->ir, is_one)));
}

static Values translate_sizeof(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const CType *type = type_argument(call, true);
    if (!type || type->size >= 0)
        return type ? call_result(call, value_whole(translator, type->size)) : (Values){0};
    const Value *array = call_argument(call, 0);
    if (type->kind != CTYPE_ARRAY || array->type.kind != KIND_AGGREGATE)
        refuse(translator, "a kernel cannot tell the size of a '%s'; get it before the call", type->name);
    Node *size = ir_binary(call->ir, OP_MULTIPLY, count_of_array(translator, array),
                           ir_integer(call->ir, TYPE_I64, type->element->size));
    return call_result(call, value_integer(translator, size));
}

const Builtin ffi_builtins[] = {
    {"new", translate_new, .takes_choices = true},
    {"istype", translate_istype, .takes_choices = true},
    {"typeof", translate_typeof},
    {"sizeof", translate_sizeof},
    {0},
};
