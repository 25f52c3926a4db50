/* Strings that a kernel builds. */
#include "compiler/front/strings/strings.h"

const Value *concatenate(Translator *translator, const Value *a, const Value *b) {
    const String *left = value_known_string(translator, a), *right = value_known_string(translator, b);
    if (!left || !right)
        refuse(translator, "building a string allocates, which a kernel cannot do; use a literal string, or "
                           "pass the values to print");
    Text text = {.arena = translator->arena};
    text_add_bytes(&text, left->bytes, left->size);
    text_add_bytes(&text, right->bytes, right->size);
    return value_string(translator, (String){text_string(&text), left->size + right->size});
}

bool value_is_string(const Translator *translator, const Value *value) {
    (void)translator;
    return value->type.kind == KIND_STRING;
}

const Value *index_string(Translator *translator, const Value *string, const Value *key) {
    (void)string;
    (void)key;
    refuse(translator,
           "a kernel cannot index a string; work out what it needs before the call, and capture that");
}

const Value *length_of_string(Translator *translator, const Value *string) {
    string = require_may(translator, string, MAY_PAYLOAD, "get length of");
    return value_whole(translator, (int64_t)value_known_string(translator, string)->size);
}
