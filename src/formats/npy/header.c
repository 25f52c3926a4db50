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

static char native_order(void) {
    return host_is_little_endian() ? '<' : '>';
}

NpyType npy_type_of(DType dtype) {
    const DTypeInfo *info = &dtype_table[dtype];
    if (info->is_integer)
        return (NpyType){.kind = info->min < 0 ? 'i' : 'u', .size = info->size};
    return (NpyType){.kind = info->is_float ? 'f' : 'b', .size = info->size};
}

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

static bool parse_type(Parser *parser, NpyHeader *header) {
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    char word[WORD_SIZE] = "";
    if (take(parser, "[") || take(parser, "("))
        return error_set(parser->error,
                         "it holds a structured array; save each field as an array of its own");
    if (!parse_string(parser, word))
        return false;
    const char *code = word + (word[0] && strchr("<>|=", word[0]));
    for (size_t i = 0; i < sizeof known / sizeof known[0]; i++) {
        if (strcmp(code, known[i]) == 0) {
            header->type =
                (NpyType){.kind = code[0],
                          .size = code[1] - '0',
                          .is_swapped = (word[0] == '<' || word[0] == '>') && word[0] != native_order()};
            return true;
        }
    }
    return error_set(parser->error, "its dtype '%s' stands for %s", word, refusal_of(code[0]));
}

static bool parse_order(Parser *parser, NpyHeader *header) {
    header->is_fortran_order = take(parser, "True");
    return header->is_fortran_order || take(parser, "False") || expected(parser, "True or False");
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

static bool parse_shape(Parser *parser, NpyHeader *header) {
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
    return rank <= MAX_RANK ||
           error_set(parser->error, "it has %d dimensions, and an array has at most %d", rank, MAX_RANK);
}

static bool parse_dictionary(Parser *parser, NpyHeader *header) {
    static const struct {
        const char *name;
        bool (*parse)(Parser *parser, NpyHeader *header);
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

bool npy_read_header(FILE *file, NpyHeader *header, Error *error) {
    unsigned char start[SIGNATURE_SIZE] = {0}, version[2], length[4] = {0};
    if (fread(start, 1, sizeof start, file) != sizeof start && ferror(file))
        return file_fail(error);
    if (memcmp(start, "PK\3\4", 4) == 0)
        return error_set(error, "it is a zip archive, as numpy.savez writes; unzip it to get its .npy files");
    if (memcmp(start, SIGNATURE, SIGNATURE_SIZE) != 0)
        return error_set(error, "it does not begin as a .npy file does");
    if (!file_read(file, version, sizeof version, error))
        return false;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return error_set(error, "it is in version %d.%d of the format, and only 1.0, 2.0 and 3.0 are known",
                         version[0], version[1]);
    size_t length_size = version[0] == 1 ? 2 : 4;
    if (!file_read(file, length, length_size, error))
        return false;
    uint32_t size = length[0] | length[1] << 8 | length[2] << 16 | (uint32_t)length[3] << 24;
    if (size > MAX_DICTIONARY_SIZE)
        return error_set(error, "its header claims %" PRIu32 " bytes, more than the limit of %d", size,
                         MAX_DICTIONARY_SIZE);
    char text[MAX_DICTIONARY_SIZE + 1];
    if (!file_read(file, text, size, error))
        return false;
    text[size] = '\0';
    *header = (NpyHeader){.size = (int64_t)(sizeof start + sizeof version + length_size + size)};
    Parser parser = {.text = text, .at = text, .error = error};
    return parse_dictionary(&parser, header) && (parser.at == text + size || expected(&parser, "its end"));
}

bool npy_write_header(FILE *file, const FileLayout *layout, Error *error) {
    enum { LENGTH_AT = SIGNATURE_SIZE + 2, DICTIONARY_AT = LENGTH_AT + 2 };
    char text[6 * ALIGNMENT] = SIGNATURE "\1"; /* eight sizes of 19 digits fit */
    NpyType type = npy_type_of(layout->dtype);
    size_t size = DICTIONARY_AT;
    size += (size_t)snprintf(text + size, sizeof text - size,
                             "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                             type.size == 1 ? '|' : native_order(), type.kind, type.size);
    for (int dimension = 0; dimension < layout->rank; dimension++)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%" PRId64, dimension > 0 ? ", " : "",
                                 layout->shape[dimension]);
    size += (size_t)snprintf(text + size, sizeof text - size, "%s), }", layout->rank == 1 ? "," : "");
    while ((size + 1) % ALIGNMENT != 0)
        text[size++] = ' ';
    text[size++] = '\n';
    text[LENGTH_AT] = (char)((size - DICTIONARY_AT) & 0xFF);
    text[LENGTH_AT + 1] = (char)((size - DICTIONARY_AT) >> 8);
    return file_write(file, text, size, error);
}
