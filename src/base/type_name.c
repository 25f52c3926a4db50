#include "base/type_name.h"

#include <stdio.h>
#include <string.h>

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* Moves past `word` and the spaces after it, if the text starts with that whole word. */
static bool take_word(const char **text, const char *word) {
    const size_t length = strcspn(*text, " \t[");
    if (length != strlen(word) || memcmp(*text, word, length) != 0)
        return false;
    *text = skip_spaces(*text + length);
    return true;
}

const char *type_name_parse(const char *text, TypeName *type) {
    text = skip_spaces(text);
    *type = (TypeName){.dtype = DTYPE_NONE, .is_const = take_word(&text, "const")};
    for (int dtype = 0; dtype < DTYPE_COUNT && type->dtype == DTYPE_NONE; dtype++) {
        if (take_word(&text, dtype_table[dtype].name))
            type->dtype = (DType)dtype;
    }
    for (; strncmp(text, "[]", 2) == 0 && type->rank < MAX_RANK; type->rank++)
        text = skip_spaces(text + 2);
    return type->dtype == DTYPE_NONE || *text == '[' ? NULL : text;
}

TypeNameText type_name_text(TypeName type) {
    _Static_assert(MAX_RANK <= 8, "the brackets below are enough");
    TypeNameText name;
    (void)snprintf(name.text, sizeof name.text, "%s%s%.*s", type.is_const ? "const " : "",
                   dtype_table[type.dtype].name, 2 * type.rank, "[][][][][][][][]");
    return name;
}
