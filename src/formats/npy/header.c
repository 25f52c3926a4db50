#include "formats/npy/header.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

#define SIGNATURE "\x93NUMPY"

enum {
    SIGNATURE_SIZE = sizeof SIGNATURE - 1,
    MAX_DICTIONARY_SIZE = 10000, /* NumPy's own limit; only records need more than a few hundred */
    ALIGNMENT = 64,
};

/* The text ends with a zero. */
typedef struct Parser {
    const char *text, *at;
    Error *error;
} Parser;

static bool expected(const Parser *parser, const char *what) {
    return error_set(parser->error, "its header is damaged: expected %s at character %d", what,
                     (int)(parser->at - parser->text) + 1);
}

static void skip_blanks(Parser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool take(Parser *parser, const char *word) {
    skip_blanks(parser);
    if (strncmp(parser->at, word, strlen(word)) != 0)
        return false;
    parser->at += strlen(word);
    return true;
}

enum { WORD_SIZE = 32 };

static bool parse_string(Parser *parser, char word[WORD_SIZE]) {
    if (!take(parser, "'") && !take(parser, "\""))
        return expected(parser, "a string");
    char quote = parser->at[-1];
    size_t length = 0;
    for (; *parser->at != quote; parser->at++) {
        if (*parser->at < ' ' || *parser->at > '~' || length == WORD_SIZE - 1)
            return expected(parser, "the end of a string");
        word[length++] = *parser->at;
    }
    word[length] = '\0';
    parser->at++;
    return true;
}

static const char *refusal_of(char kind) {
    switch (kind) {
    case 'O': return "Python objects; convert them with a.astype(float) before saving";
    case 'c': return "complex numbers; save a.real and a.imag apart";
    case 'S':
    case 'U': return "strings";
    case 'V': return "records of raw bytes";
    case 'M':
    case 'm': return "dates or durations; convert them with a.astype('int64') before saving";
    case 'f':
        return "floats of a size that no device has; convert them with a.astype('float64') before saving";
    default: return "elements of an unknown type";
    }
}

static bool parse_type(Parser *parser, RawHeader *header) {
    char word[WORD_SIZE] = "";
    if (take(parser, "[") || take(parser, "("))
        return error_set(parser->error,
                         "it holds a structured array; save each field as an array of its own");
    if (!parse_string(parser, word))
        return false;
    const char *code = word + (word[0] && strchr("<>|=", word[0]));
    for (const RawType *type = raw_types; type < raw_types + RAW_TYPE_COUNT; type++) {
        if (type->npy && strcmp(code, type->npy) == 0) {
            header->type = type;
            header->is_swapped = word[0] == (host_is_little_endian() ? '>' : '<');
            return true;
        }
    }
    return error_set(parser->error, "its dtype '%s' stands for %s", word, refusal_of(code[0]));
}

static bool parse_order(Parser *parser, RawHeader *header) {
    header->is_column_major = take(parser, "True");
    return header->is_column_major || take(parser, "False") || expected(parser, "True or False");
}

/* One that is too large for any file stops growing. */
static bool parse_size(Parser *parser, int64_t *size) {
    skip_blanks(parser);
    if (*parser->at < '0' || *parser->at > '9')
        return expected(parser, "a size");
    for (*size = 0; *parser->at >= '0' && *parser->at <= '9'; parser->at++)
        *size = *size > FORMAT_MAX_ELEMENTS ? *size : *size * 10 + (*parser->at - '0');
    (void)take(parser, "L"); /* from Python 2 */
    return true;
}

static bool parse_shape(Parser *parser, RawHeader *header) {
    if (!take(parser, "("))
        return expected(parser, "a shape");
    int rank = 0;
    for (bool may_go_on = true; !take(parser, ")"); may_go_on = take(parser, ",")) {
        int64_t size = 0;
        if (!may_go_on)
            return expected(parser, "',' or ')'");
        if (!parse_size(parser, &size))
            return false;
        if (rank < MAX_RANK)
            header->shape[rank] = size;
        rank++;
    }
    header->rank = rank;
    return true;
}

static bool parse_dictionary(Parser *parser, RawHeader *header) {
    static const struct {
        const char *name;
        bool (*parse)(Parser *parser, RawHeader *header);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    enum { KEY_COUNT = sizeof keys / sizeof keys[0] };
    bool seen[KEY_COUNT] = {false};
    if (!take(parser, "{"))
        return expected(parser, "'{'");
    for (bool may_go_on = true; !take(parser, "}"); may_go_on = take(parser, ",")) {
        char name[WORD_SIZE] = "";
        if (!may_go_on)
            return expected(parser, "',' or '}'");
        if (!parse_string(parser, name))
            return false;
        int key = 0;
        while (key < KEY_COUNT && strcmp(name, keys[key].name) != 0)
            key++;
        if (key == KEY_COUNT || seen[key])
            return error_set(parser->error, "its header is damaged: the key '%s' is %s", name,
                             key == KEY_COUNT ? "unknown" : "repeated");
        seen[key] = true;
        if (!(take(parser, ":") || expected(parser, "':'")) || !keys[key].parse(parser, header))
            return false;
    }
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!seen[key])
            return error_set(parser->error, "its header is damaged: the key '%s' is missing", keys[key].name);
    }
    skip_blanks(parser);
    return true;
}

/* Gives the header's size in `*bytes`. */
static bool read_header(RawInput input, int64_t held, RawHeader *header, int64_t *bytes, Error *error) {
    unsigned char start[SIGNATURE_SIZE] = {0}, version[2], length[4] = {0};
    if (held >= SIGNATURE_SIZE && !input.read(input.context, start, sizeof start, error))
        return false;
    if (memcmp(start, "PK\3\4", 4) == 0)
        return error_set(error, "it is a zip archive, as numpy.savez writes; pass {format = \"npz\"}");
    if (memcmp(start, SIGNATURE, SIGNATURE_SIZE) != 0)
        return error_set(error, "it does not begin as a .npy file does");
    if (!input.read(input.context, version, sizeof version, error))
        return false;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return error_set(error, "it is in version %d.%d of the format, and only 1.0, 2.0 and 3.0 are known",
                         version[0], version[1]);
    size_t length_size = version[0] == 1 ? 2 : 4;
    if (!input.read(input.context, length, length_size, error))
        return false;
    uint32_t size = length[0] | length[1] << 8 | length[2] << 16 | (uint32_t)length[3] << 24;
    if (size > MAX_DICTIONARY_SIZE)
        return error_set(error, "its header claims %" PRIu32 " bytes, more than the limit of %d", size,
                         MAX_DICTIONARY_SIZE);
    char text[MAX_DICTIONARY_SIZE + 1];
    if (!input.read(input.context, text, size, error))
        return false;
    text[size] = '\0';
    *bytes = (int64_t)(sizeof start + sizeof version + length_size + size);
    Parser parser = {.text = text, .at = text, .error = error};
    return parse_dictionary(&parser, header) && (parser.at == text + size || expected(&parser, "its end"));
}

bool npy_read_header(RawReader *raw, Reader *reader, RawInput input, int64_t size, Error *error) {
    RawHeader header = {0};
    int64_t header_size = 0;
    if (!read_header(input, size, &header, &header_size, error) ||
        !raw_open(raw, reader, &header, input, error))
        return false;
    /* NumPy ignores what follows an array. That hides a damaged shape, and the arrays of later saves. */
    const int64_t claimed = raw->count * raw->type->size, held = size - header_size;
    return claimed == held ||
           error_set(error, "%s: its header claims %" PRId64 " bytes of elements, and %" PRId64 " follow",
                     claimed > held ? "the file is cut short"
                                    : "the file holds more than one array, or is damaged",
                     claimed, held);
}

bool npy_make_header(const FileLayout *layout, NpyHeader *header, Error *error) {
    enum { LENGTH_AT = SIGNATURE_SIZE + 2, DICTIONARY_AT = LENGTH_AT + 2 };
    const RawType *type = raw_type_of(layout->dtype);
    if (!type->npy)
        return error_set(error, "NumPy has no %s; save a:astype(\"float32\"), or use a .safetensors file",
                         dtype_table[type->dtype].name);
    *header = (NpyHeader){SIGNATURE "\1"};
    char *dictionary = header->bytes + DICTIONARY_AT;
    const size_t room = sizeof header->bytes - DICTIONARY_AT;
    string_append(dictionary, room, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  type->size == 1 ? '|' : '<', type->npy);
    for (int dimension = 0; dimension < layout->rank; dimension++)
        string_append(dictionary, room, "%s%" PRId64, dimension > 0 ? ", " : "", layout->shape[dimension]);
    string_append(dictionary, room, "%s), }", layout->rank == 1 ? "," : "");
    size_t size = strlen(dictionary);
    while ((DICTIONARY_AT + size + 1) % ALIGNMENT != 0)
        dictionary[size++] = ' ';
    dictionary[size++] = '\n';
    header->bytes[LENGTH_AT] = (char)(size & 0xFF);
    header->bytes[LENGTH_AT + 1] = (char)(size >> 8);
    header->size = DICTIONARY_AT + size;
    return true;
}
