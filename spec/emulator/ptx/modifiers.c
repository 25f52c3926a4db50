/* The dotted parts of an instruction's name. One that no decoder takes fails the module. */
#include "parser.h"

#include <string.h>

void start_instruction(Parser *parser, Word whole) {
    const char *at = whole.text, *end = whole.text + whole.size;
    parser->modifier_count = 0;
    for (bool is_first = true; at < end; is_first = false) {
        const char *dot = memchr(at, '.', (size_t)(end - at));
        const Word part = {at, (int)((dot ? dot : end) - at)};
        if (parser->modifier_count == MAX_MODIFIERS)
            parser_fail(parser, "'%.*s' has too many parts", whole.size, whole.text);
        *(is_first ? &parser->opcode : &parser->modifiers[parser->modifier_count++]) = part;
        at += part.size + 1;
    }
}

static void remove_modifier(Parser *parser, int index) {
    memmove(&parser->modifiers[index], &parser->modifiers[index + 1],
            (size_t)(--parser->modifier_count - index) * sizeof(Word));
}

static bool take_word(Parser *parser, Word modifier) {
    for (int i = 0; i < parser->modifier_count; i++) {
        if (word_equal(parser->modifiers[i], modifier)) {
            remove_modifier(parser, i);
            return true;
        }
    }
    return false;
}

bool take(Parser *parser, const char *modifier) {
    return take_one_of(parser, modifier) == 0;
}

int take_one_of(Parser *parser, const char *names) {
    for (int position = 0; parser->modifier_count > 0 && *names; position++) {
        const Word name = {names, (int)strcspn(names, " ")};
        if (take_word(parser, name))
            return position;
        names += name.size + (names[name.size] == ' ');
    }
    return -1;
}

Type take_type(Parser *parser) {
    Type type;
    for (int i = 0; i < parser->modifier_count; i++) {
        if (type_named(parser->modifiers[i], &type)) {
            remove_modifier(parser, i);
            return type;
        }
    }
    parser_fail(parser, "this type of '%.*s' is not emulated", parser->opcode.size, parser->opcode.text);
}

Space take_space(Parser *parser) {
    if (take_one_of(parser, "global const") >= 0)
        return SPACE_GLOBAL;
    if (take_one_of(parser, "shared shared::cta") >= 0)
        return SPACE_SHARED;
    return take_one_of(parser, "local param param::entry param::func") >= 0 ? SPACE_LOCAL : SPACE_GENERIC;
}

const Operation *take_operation(Parser *parser, const Operation *operations, Word base) {
    for (const Operation *operation = operations; operation->name; operation++) {
        if (strncmp(operation->name, base.text, (size_t)base.size) != 0)
            continue;
        const char *rest = operation->name + base.size;
        if (*rest == '\0' || (*rest == '.' && take(parser, rest + 1)))
            return operation;
    }
    return NULL;
}
