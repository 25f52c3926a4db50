#include "compiler/bytecode/lua5_dump.h"

#include <string.h>

enum {
    TAG_NIL = 0,
    TAG_FALSE = 1,
    TAG_TRUE = 17,
    TAG_INTEGER = 3,
    TAG_FLOAT = 19,
    TAG_SHORT = 4,
    TAG_LONG = 20
};
/* Lua 5.4 has only the first. The last says where a function's parts are kept, and changes no meaning. */
enum { FLAG_VARARGS = 1, FLAG_VARARG_TABLE = 2, FLAG_FIXED = 4 };
enum { ABSOLUTE_LINE = 0x80 };

typedef struct DumpReader {
    Decoder *decoder;
    LuaVersion version;
    const unsigned char *start;
    LIST(const String *) strings; /* Lua 5.5 writes each once, and then refers to it by its number */
} DumpReader;

/* Seven bits to a byte, the highest first. The eighth marks the last byte in 5.4, and all others in 5.5. */
static uint64_t read_varint(DumpReader *reader) {
    for (uint64_t number = 0;;) {
        const int byte = decoder_byte(reader->decoder);
        if (number > UINT64_MAX >> 7)
            decoder_malformed(reader->decoder);
        number = number << 7 | (uint64_t)(byte & 0x7F);
        if ((byte >= 0x80) == (reader->version == LUA_5_4))
            return number;
    }
}

static int read_int(DumpReader *reader) {
    const uint64_t number = read_varint(reader);
    if (number > INT32_MAX)
        decoder_malformed(reader->decoder);
    return (int)number;
}

static int read_count(DumpReader *reader) {
    return decoder_count(reader->decoder, read_varint(reader));
}

/* Lua 5.5 pads ahead of an array of words, so that it can use them in place. */
static void skip_padding(DumpReader *reader) {
    if (reader->version == LUA_5_5)
        decoder_take(reader->decoder, (size_t)(reader->start - reader->decoder->at) % 4);
}

static const String *read_string(DumpReader *reader) {
    const int size = read_int(reader);
    if (reader->version == LUA_5_4)
        return size == 0 ? NULL : decoder_string(reader->decoder, (size_t)size - 1);
    if (size == 0) {
        const int number = read_int(reader);
        if (number > reader->strings.count)
            decoder_malformed(reader->decoder);
        return number == 0 ? NULL : reader->strings.items[number - 1];
    }
    const String *string = decoder_string(reader->decoder, (size_t)size - 1);
    decoder_byte(reader->decoder); /* a final zero */
    LIST_PUSH(reader->decoder->arena, reader->strings, string);
    return string;
}

/* Lua 5.5 numbers the integers in the order 0, -1, 1, -2 and so on. */
static int64_t read_integer(DumpReader *reader) {
    int64_t integer;
    if (reader->version == LUA_5_4) {
        memcpy(&integer, decoder_take(reader->decoder, sizeof integer), sizeof integer);
        return integer;
    }
    const uint64_t place = read_varint(reader);
    integer = (int64_t)(place / 2);
    return place % 2 == 0 ? integer : -1 - integer;
}

static Operand read_constant(DumpReader *reader) {
    Decoder *decoder = reader->decoder;
    Operand constant = {.kind = OPERAND_FLOAT};
    int tag = decoder_byte(decoder);
    switch (tag) {
    case TAG_NIL: return NIL_OPERAND;
    case TAG_FALSE:
    case TAG_TRUE: return operand_boolean(tag == TAG_TRUE);
    case TAG_INTEGER: return operand_integer(read_integer(reader));
    case TAG_FLOAT: memcpy(&constant.number, decoder_take(decoder, 8), 8); return constant;
    case TAG_SHORT:
    case TAG_LONG:
        constant = (Operand){OPERAND_STRING, .string = read_string(reader)};
        if (!constant.string)
            decoder_malformed(decoder);
        return constant;
    default: arena_fail(decoder->arena, "cannot read the function's bytecode: unknown constant tag %d", tag);
    }
}

/* An absolute line, or its pc. */
static int read_line_word(DumpReader *reader) {
    int32_t word;
    if (reader->version == LUA_5_4)
        return read_int(reader);
    memcpy(&word, decoder_take(reader->decoder, sizeof word), sizeof word);
    return word;
}

/* Each line is a difference from the one before, or a mark that the next absolute line applies. */
static void read_lines(DumpReader *reader, DumpedFunction *function) {
    Decoder *decoder = reader->decoder;
    int count = read_count(reader);
    const unsigned char *steps = decoder_take(decoder, (size_t)count);
    int absolute_count = read_count(reader);
    if (count != 0 && count != function->instruction_count)
        decoder_malformed(decoder);
    if (absolute_count > 0)
        skip_padding(reader);
    function->lines = ARENA_NEW(decoder->arena, int, function->instruction_count);
    int64_t line = function->header.line;
    for (int pc = 0; pc < count; pc++) {
        if (steps[pc] != ABSOLUTE_LINE)
            line += steps[pc] - (steps[pc] > ABSOLUTE_LINE ? 256 : 0);
        else if (absolute_count-- > 0 && read_line_word(reader) == pc)
            line = read_line_word(reader);
        else
            decoder_malformed(decoder);
        function->lines[pc] = (int)line;
    }
    if (absolute_count != 0)
        decoder_malformed(decoder);
    if (count == 0)
        function->header.line = 0;
}

static void read_names(DumpReader *reader, Prototype *header) {
    Arena *arena = reader->decoder->arena;
    for (int left = read_count(reader); left > 0; left--) {
        const String *name = read_string(reader);
        Local local = {.name = name && name->bytes[0] != '(' ? name->bytes : NULL};
        local.start = read_int(reader);
        local.end = read_int(reader);
        LIST_PUSH(arena, header->locals, local);
    }
    header->upvalue_names = ARENA_NEW(arena, const char *, header->upvalue_count);
    int count = read_count(reader);
    for (int i = 0; i < count; i++) {
        const String *name = read_string(reader);
        if (name && i < header->upvalue_count)
            header->upvalue_names[i] = name->bytes;
    }
}

static void read_upvalues(DumpReader *reader, Prototype *header) {
    header->upvalue_count = read_count(reader);
    header->upvalue_sources = ARENA_NEW(reader->decoder->arena, UpvalueSource, header->upvalue_count);
    for (int i = 0; i < header->upvalue_count; i++) {
        const unsigned char *stored = decoder_take(reader->decoder, 3);
        header->upvalue_sources[i] = (UpvalueSource){stored[0] != 0, stored[1]};
    }
}

static void read_flags(DumpReader *reader, DumpedFunction *function) {
    const int known = FLAG_VARARGS | (reader->version == LUA_5_5 ? FLAG_VARARG_TABLE | FLAG_FIXED : 0);
    const int flags = decoder_byte(reader->decoder);
    if (flags & ~known)
        arena_fail(reader->decoder->arena, "cannot read the function's bytecode: unknown flags 0x%x", flags);
    function->header.is_vararg = flags & (FLAG_VARARGS | FLAG_VARARG_TABLE);
    function->has_vararg_table = flags & FLAG_VARARG_TABLE;
}

static const DumpedFunction *read_function(DumpReader *reader, int nesting) {
    Decoder *decoder = reader->decoder;
    if (nesting > MAX_NESTING)
        decoder_malformed(decoder);
    DumpedFunction *function = ARENA_NEW(decoder->arena, DumpedFunction, 1);
    function->version = reader->version;
    if (reader->version == LUA_5_4)
        function->source = read_string(reader);
    function->header.line = read_int(reader);
    read_int(reader); /* last line */
    function->header.parameter_count = decoder_byte(decoder);
    read_flags(reader, function);
    function->frame_size = decoder_byte(decoder);
    function->instruction_count = read_count(reader);
    skip_padding(reader);
    function->instructions = decoder_take(decoder, 4 * (size_t)function->instruction_count);
    for (int left = read_count(reader); left > 0; left--)
        LIST_PUSH(decoder->arena, function->constants, read_constant(reader));
    read_upvalues(reader, &function->header);
    for (int left = read_count(reader); left > 0; left--)
        LIST_PUSH(decoder->arena, function->children, read_function(reader, nesting + 1));
    if (reader->version == LUA_5_5)
        function->source = read_string(reader);
    read_lines(reader, function);
    read_names(reader, &function->header);
    return function;
}

static void read_type_size(Decoder *decoder, int expected) {
    if (decoder_byte(decoder) != expected)
        arena_fail(decoder->arena,
                   "this Lua is not built with 64-bit integers and floats, which kernels need");
}

/* The header has the sizes of an instruction, an integer and a float, and samples. Lua 5.5 starts with C's
 * `int`, and puts a sample after each size. */
static void read_types(Decoder *decoder, LuaVersion version) {
    static const int sizes[] = {4, 4, 8, 8};
    for (int i = version == LUA_5_4; i < 4; i++) {
        read_type_size(decoder, sizes[i]);
        decoder_take(decoder, version == LUA_5_5 ? (size_t)sizes[i] : 0);
    }
    decoder_take(decoder, version == LUA_5_4 ? 8 + 8 : 0);
}

const DumpedFunction *lua5_read_dump(Decoder *decoder) {
    const unsigned char *start = decoder_take(decoder, 4);
    const int version = decoder_byte(decoder);
    const int format = decoder_byte(decoder);
    if ((version != LUA_5_4 && version != LUA_5_5) || format != 0)
        arena_fail(decoder->arena, "cannot read bytecode of Lua %d.%d, format %d", version >> 4, version & 15,
                   format);
    decoder_take(decoder, 6);
    read_types(decoder, (LuaVersion)version);
    decoder_byte(decoder); /* the count of upvalues, which the function has too */
    return read_function(&(DumpReader){.decoder = decoder, .version = (LuaVersion)version, .start = start},
                         0);
}
