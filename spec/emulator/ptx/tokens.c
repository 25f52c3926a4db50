/* PTX's words, punctuation and literals. */
#include "parser.h"

#include <stdlib.h>
#include <string.h>

bool word_equal(Word a, Word b) {
    return a.size == b.size && memcmp(a.text, b.text, (size_t)a.size) == 0;
}

bool word_is(Word word, const char *text) {
    return word.text[0] == text[0] && word_equal(word, (Word){text, (int)strlen(text)});
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
           c == '%' || c == '.';
}

static const char *skip_blanks(Parser *parser, const char *at) {
    for (bool in_comment = false; *at; at++) {
        parser->token_line += *at == '\n';
        if (at[0] == (in_comment ? '*' : '/') && at[1] == (in_comment ? '/' : '*')) {
            in_comment = !in_comment;
            at++;
        } else if (!in_comment && at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n") - 1;
        } else if (!in_comment && *at != ' ' && *at != '\t' && *at != '\r' && *at != '\n') {
            break;
        }
    }
    return at;
}

Word next_token(Parser *parser) {
    const Word taken = parser->token;
    parser->line = parser->token_line;
    const char *start = skip_blanks(parser, taken.text + taken.size), *end = start;
    while (is_in_word(*end) || (end[0] == ':' && end[1] == ':'))
        end += *end == ':' ? 2 : 1;
    if (end == start && *end)
        end++;
    if (taken.size == 0 && end == start)
        parser_fail(parser, "%s", "the text ends too early");
    parser->token = (Word){start, (int)(end - start)};
    return taken;
}

void skip_line(Parser *parser) {
    parser->token.size = (int)strcspn(parser->token.text, "\n");
    next_token(parser);
}

bool accept(Parser *parser, const char *text) {
    const bool is_there = word_is(parser->token, text);
    if (is_there)
        next_token(parser);
    return is_there;
}

void expect(Parser *parser, const char *text) {
    if (!accept(parser, text))
        parser_fail(parser, "expected '%s', not '%.*s'", text, parser->token.size, parser->token.text);
}

bool at_number(const Parser *parser) {
    return is_digit(parser->token.text[0]) || parser->token.text[0] == '-';
}

uint64_t parse_number(Parser *parser, Type type) {
    const bool is_negative = accept(parser, "-");
    const Word word = next_token(parser);
    const bool has_prefix = word.size > 2 && word.text[0] == '0';
    const int float_bits = !has_prefix                  ? 0
                           : strchr("fF", word.text[1]) ? 32
                           : strchr("dD", word.text[1]) ? 64
                                                        : 0;
    char *end;
    const uint64_t value = float_bits ? strtoull(word.text + 2, &end, 16) : strtoull(word.text, &end, 0);
    const bool fits = float_bits ? float_bits == type.bits && !is_negative : type.family != 'f' || value == 0;
    if (!is_digit(word.text[0]) || end + (*end == 'U') != word.text + word.size || !fits)
        parser_fail(parser, "the literal '%.*s' is not emulated here", word.size, word.text);
    return is_negative ? -value : value;
}

int parse_count(Parser *parser) {
    const uint64_t count = parse_number(parser, UNSIGNED_64);
    if (count > INT32_MAX)
        parser_fail(parser, "%s", "the count is too large");
    return (int)count;
}

bool type_named(Word name, Type *type) {
    if (word_is(name, "pred")) {
        *type = PREDICATE;
        return true;
    }
    if (name.size < 2 || !strchr("busf", name.text[0]))
        return false;
    static const char *const widths[] = {"8", "16", "32", "64"};
    for (int i = name.text[0] == 'f' ? 2 : 0; i < 4; i++) {
        if (word_is((Word){name.text + 1, name.size - 1}, widths[i])) {
            *type = (Type){name.text[0], (unsigned char)(8 << i)};
            return true;
        }
    }
    return false;
}
