#include "formats/safetensors/json.h"

#include <string.h>

enum { MAX_DEPTH = 64 };

#define ESCAPE_LETTERS "\"\\bfnrt/"
#define ESCAPED_BYTES "\"\\\b\f\n\r\t/"
#define DIGITS "0123456789"

bool json_expected(const JsonParser *parser, const char *what) {
    return error_set(parser->error, "its header is damaged: expected %s at character %d", what,
                     (int)(parser->at - parser->text) + 1);
}

bool json_take(JsonParser *parser, const char *word) {
    parser->at += strspn(parser->at, " \t\r\n");
    if (strncmp(parser->at, word, strlen(word)) != 0)
        return false;
    parser->at += strlen(word);
    return true;
}

/* Passes \u and four hexadecimal digits, and gives their value, or else -1. */
static int32_t take_code_unit(JsonParser *parser) {
    if (strncmp(parser->at, "\\u", 2) != 0)
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        const int digit = ascii_lower(parser->at[i]);
        if (!(digit >= '0' && digit <= '9') && !(digit >= 'a' && digit <= 'f'))
            return -1;
        unit = 16 * unit + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    parser->at += 6;
    return unit;
}

static char *put_utf8(char *to, int32_t code) {
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more > 0 ? 0xFF80 >> more | code >> 6 * more : code);
    for (int i = more - 1; i >= 0; i--)
        *to++ = (char)(0x80 | (code >> 6 * i & 0x3F));
    return to;
}

/* What an escape stands for is shorter than the escape, so `*to` never overtakes the parser. */
static bool decode_escape(JsonParser *parser, char **to) {
    static const char letters[] = ESCAPE_LETTERS;
    const char *letter = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
    if (letter) {
        *(*to)++ = ESCAPED_BYTES[letter - letters];
        parser->at += 2;
        return true;
    }
    int32_t code = take_code_unit(parser);
    if (code < 0)
        return json_expected(parser, "an escape");
    if (code >= 0xD800 && code <= 0xDFFF) {
        const int32_t low = code < 0xDC00 ? take_code_unit(parser) : -1;
        if (low < 0xDC00 || low > 0xDFFF)
            return json_expected(parser, "both halves of a surrogate pair");
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    *to = put_utf8(*to, code);
    return true;
}

bool json_string(JsonParser *parser, String *string) {
    if (!json_take(parser, "\""))
        return json_expected(parser, "a string");
    char *start = parser->at, *to = start;
    while (*parser->at != '"') {
        if ((unsigned char)*parser->at < ' ')
            return json_expected(parser, "the end of a string");
        if (*parser->at != '\\')
            *to++ = *parser->at++;
        else if (!decode_escape(parser, &to))
            return false;
    }
    parser->at++;
    *to = '\0';
    *string = (String){start, (size_t)(to - start)};
    return true;
}

bool json_size(JsonParser *parser, int64_t *size) {
    *size = 0;
    if (json_take(parser, "0"))
        return true;
    if (*parser->at < '1' || *parser->at > '9')
        return json_expected(parser, "a size");
    for (; *parser->at >= '0' && *parser->at <= '9'; parser->at++)
        *size = *size >= INT64_MAX / 10 ? INT64_MAX : *size * 10 + (*parser->at - '0');
    return true;
}

bool json_object(JsonParser *parser, bool (*member)(JsonParser *parser, String key, void *context),
                 void *context) {
    if (!json_take(parser, "{"))
        return json_expected(parser, "'{'");
    if (json_take(parser, "}"))
        return true;
    do {
        String key = {"", 0};
        if (!json_string(parser, &key) || !(json_take(parser, ":") || json_expected(parser, "':'")) ||
            !member(parser, key, context))
            return false;
    } while (json_take(parser, ","));
    return json_take(parser, "}") || json_expected(parser, "',' or '}'");
}

bool json_list(JsonParser *parser, bool (*item)(JsonParser *parser, void *context), void *context) {
    if (!json_take(parser, "["))
        return json_expected(parser, "'['");
    if (json_take(parser, "]"))
        return true;
    do {
        if (!item(parser, context))
            return false;
    } while (json_take(parser, ","));
    return json_take(parser, "]") || json_expected(parser, "',' or ']'");
}

static bool skip_member(JsonParser *parser, String key, void *depth);

static bool skip_value(JsonParser *parser, void *depth) {
    int deeper = *(int *)depth + 1;
    if (deeper > MAX_DEPTH)
        return json_expected(parser, "less nesting");
    if (json_take(parser, "true") || json_take(parser, "false") || json_take(parser, "null"))
        return true;
    switch (*parser->at) {
    case '{': return json_object(parser, skip_member, &deeper);
    case '[': return json_list(parser, skip_value, &deeper);
    case '"': return json_string(parser, &(String){0});
    default: break;
    }
    const size_t length = strspn(parser->at, DIGITS "+-.eE");
    parser->at += length;
    return length > 0 || json_expected(parser, "a value");
}

static bool skip_member(JsonParser *parser, String key, void *depth) {
    (void)key;
    return skip_value(parser, depth);
}

bool json_skip(JsonParser *parser) {
    return skip_value(parser, &(int){0});
}

void json_write_string(FILE *file, String string) {
    static const char escaped[] = ESCAPED_BYTES;
    (void)fputc('"', file);
    for (size_t i = 0; i < string.size; i++) {
        const unsigned char byte = (unsigned char)string.bytes[i];
        const char *known = byte && byte != '/' ? strchr(escaped, byte) : NULL;
        if (known)
            (void)fprintf(file, "\\%c", ESCAPE_LETTERS[known - escaped]);
        else if (byte < ' ')
            (void)fprintf(file, "\\u%04x", byte);
        else
            (void)fputc(byte, file);
    }
    (void)fputc('"', file);
}
