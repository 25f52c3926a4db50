/* Lua's operators on strings. */
#include "compiler/front/strings/strings.h"

#include "compiler/front/objects/objects.h"

#include <string.h>

enum { MAX_STRING_SIZE = 1 << 22 };

bool value_is_built_string(const Translator *translator, const Value *value) {
    const Object *object = object_of(translator, value);
    return object && object->kind == OBJECT_STRING;
}

bool value_is_string(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_STRING || value_is_built_string(translator, value);
}

bool has_built_option(Translator *translator, const Value *value) {
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        if (value_is_built_string(translator, options.items[i]))
            return true;
    }
    return false;
}

void limit_string_size(Translator *translator, double size) {
    if (size > MAX_STRING_SIZE)
        refuse(translator,
               "a kernel cannot make a string of over %d bytes; make it before the call, and capture it",
               MAX_STRING_SIZE);
}

const Value *value_of_text(Translator *translator, const Text *text) {
    limit_string_size(translator, (double)text->size);
    return value_string(translator, (String){.bytes = text_string(text), .size = text->size});
}

/* In `t["p" .. i]`, the number may be a loop's counter, or a captured one. */
const Value *string_require_known(Translator *translator, const Value *value, const char *action) {
    if (!value_is_built_string(translator, value))
        return value;
    const StringTermList terms = terms_of(translator, value);
    for (int i = 0; i < terms.count && !translator->is_abandoned; i++) {
        const Value *term = terms.items[i].value;
        if (kind_is_number(term->type.kind) && !is_constant(term->number) &&
            !unroll_for_key(translator, term->number, true))
            break;
    }
    if (!translator->is_abandoned && translator->ir->reachable)
        refuse(translator,
               "a kernel cannot %s a string that is built from data, which can only be raised or printed; "
               "work with its numbers instead",
               action);
    return value_text(translator, "");
}

const Value *index_string(Translator *translator, const Value *string, const Value *key) {
    string = require_may(translator, string, MAY_PAYLOAD, "index");
    const int metatable = capture_regular(translator, (Capture){.step = STEP_STRING_METATABLE});
    const Value *handler = translator->nil;
    if (capture_at(translator, metatable)->signature.kind == CAPTURE_TABLE) {
        const Capture step = {.step = STEP_FIELD,
                              .parent = metatable,
                              .field = {"__index", strlen("__index")},
                              .name = "string"};
        handler = capture_value(translator, capture_regular(translator, step), NULL, NULL);
    }
    if (handler->type.may == MAY_NIL)
        fail_for_type(translator, string, "index");
    else if (value_is_table(translator, handler))
        return index_value(translator, handler, key);
    else
        return values_at(translator, call_value(translator, handler, VALUES(translator, string, key)), 0);
    return translator->nil;
}

const Value *length_of_string(Translator *translator, const Value *string) {
    string = require_may(translator, string, MAY_PAYLOAD, "get length of");
    return value_integer(
        translator, string_size(translator, string_require_known(translator, string, "get the length of")));
}

static const Value *require_text(Translator *translator, const Value *value) {
    const Kind kind = value->type.kind;
    if (kind != KIND_NONE && strcmp(value_type_name(translator, value), "function") != 0 &&
        !kind_is_number(kind) && !value_is_string(translator, value))
        refuse(translator, "a kernel cannot concatenate a %s; only strings and numbers will do",
               value_type_name(translator, value));
    const bool is_text = kind_is_number(kind) || value_is_string(translator, value);
    return require_may(translator, value, is_text ? MAY_PAYLOAD : 0, "concatenate");
}

const Value *concatenate(Translator *translator, const Value *a, const Value *b) {
    StringTerm terms[2] = {{.conversion = PLAIN_CONVERSION, .value = require_text(translator, a)}};
    terms[1] = (StringTerm){.conversion = PLAIN_CONVERSION, .value = require_text(translator, b)};
    return string_build(translator, (StringTermList){.items = terms, .count = 2});
}
