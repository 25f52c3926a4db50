/* Strings that a kernel builds. */
#include "compiler/front/translator.h"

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
