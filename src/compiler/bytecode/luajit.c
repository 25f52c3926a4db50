/* LuaJIT 2.1's dumps. */
#include "compiler/bytecode/decoder.h"

#include <string.h>

// clang-format off
enum {
    ISLT, ISGE, ISLE, ISGT, ISEQV, ISNEV, ISEQS, ISNES, ISEQN, ISNEN, ISEQP, ISNEP,
    ISTC, ISFC, IST, ISF, ISTYPE, ISNUM, MOV, NOT, UNM, LEN,
    ADDVN, SUBVN, MULVN, DIVVN, MODVN, ADDNV, SUBNV, MULNV, DIVNV, MODNV, ADDVV, SUBVV, MULVV, DIVVV, MODVV,
    POW, CAT, KSTR, KCDATA, KSHORT, KNUM, KPRI, KNIL, UGET, USETV, USETS, USETN, USETP, UCLO, FNEW,
    TNEW, TDUP, GGET, GSET, TGETV, TGETS, TGETB, TGETR, TSETV, TSETS, TSETB, TSETM, TSETR,
    CALLM, CALL, CALLMT, CALLT, ITERC, ITERN, VARG, ISNEXT, RETM, RET, RET0, RET1,
    FORI, JFORI, FORL, IFORL, JFORL, ITERL, IITERL, JITERL, LOOP, ILOOP, JLOOP, JMP,
    BNOT, BAND, BOR, BXOR, BSHL, BSHR, BSAR,
};
// clang-format on

enum {
    FLAG_BIG_ENDIAN = 1,
    FLAG_STRIPPED = 2,
    FLAG_FFI = 4,
    FLAG_TWO_SLOT_FRAMES = 8,
    FLAG_BIT_OPERATORS = 16,
    KNOWN_FLAGS = 31
};
enum { FUNCTION_VARARG = 2 };
enum { OBJECT_CHILD, OBJECT_TABLE, OBJECT_INT64, OBJECT_UINT64, OBJECT_COMPLEX, OBJECT_STRING };
enum { ENTRY_NIL, ENTRY_FALSE, ENTRY_TRUE, ENTRY_INTEGER, ENTRY_NUMBER, ENTRY_STRING };
enum { INTERNAL_NAMES = 7, UPVALUE_IN_REGISTER = 0x8000, FIRST_NUMBER_TYPE = 14 };

typedef LIST(Prototype *) PrototypeList;

/* A constant that is no number. */
typedef struct GcConstant {
    int tag;
    const String *string;
    int child;
    LIST(Operand) entries; /* of a table: a key, then its value */
} GcConstant;

/* One function of a dump, which follows its children. */
typedef struct LuajitDump {
    int call_gap; /* from a called function's register to its first argument */
    int instruction_count;
    const unsigned char *instructions;
    int object_count, number_count;
    GcConstant *objects;
    double *numbers;
    int *lines;
} LuajitDump;

static uint64_t read_varint(Decoder *decoder) {
    uint64_t value = 0;
    for (int shift = 0; shift <= 28; shift += 7) {
        int byte = decoder_byte(decoder);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return value;
    }
    decoder_malformed(decoder);
}

static int read_count(Decoder *decoder) {
    return decoder_count(decoder, read_varint(decoder));
}

static int read_position(Decoder *decoder) {
    return (int)(read_varint(decoder) & INT32_MAX / 4);
}

static void skip_varints(Decoder *decoder, int count) {
    for (; count > 0; count--)
        read_varint(decoder);
}

static double double_of(uint64_t high, uint64_t low) {
    const uint64_t bits = high << 32 | low;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static Operand read_entry(Decoder *decoder) {
    const uint64_t tag = read_varint(decoder);
    if (tag >= ENTRY_STRING)
        return (Operand){OPERAND_STRING, .string = decoder_string(decoder, tag - ENTRY_STRING)};
    if (tag < ENTRY_INTEGER)
        return tag == ENTRY_NIL ? NIL_OPERAND : operand_boolean(tag == ENTRY_TRUE);
    const uint32_t low = (uint32_t)read_varint(decoder);
    return operand_float(tag == ENTRY_INTEGER ? (int32_t)low : double_of(read_varint(decoder), low));
}

/* The constant part of a constructor. Its array starts at 0. */
static void read_table(Decoder *decoder, GcConstant *table) {
    const int array_count = read_count(decoder);
    const int count = array_count + read_count(decoder);
    for (int i = 0; i < count; i++) {
        const Operand key = i < array_count ? operand_float(i) : read_entry(decoder);
        const Operand value = read_entry(decoder);
        if (value.kind == OPERAND_NIL)
            continue;
        LIST_PUSH(decoder->arena, table->entries, key);
        LIST_PUSH(decoder->arena, table->entries, value);
    }
}

/* A child is the last function read that has no parent yet. */
static GcConstant read_object(Decoder *decoder, PrototypeList *orphans) {
    const uint64_t tag = read_varint(decoder);
    GcConstant object = {tag < OBJECT_STRING ? (int)tag : OBJECT_STRING};
    if (tag >= OBJECT_STRING) {
        object.string = decoder_string(decoder, tag - OBJECT_STRING);
    } else if (tag == OBJECT_TABLE) {
        read_table(decoder, &object);
    } else if (tag != OBJECT_CHILD) {
        skip_varints(decoder, tag == OBJECT_COMPLEX ? 4 : 2);
    } else if (orphans->count > 0) {
        object.child = decoder->prototype->children.count;
        LIST_PUSH(decoder->arena, decoder->prototype->children, orphans->items[--orphans->count]);
    } else {
        decoder_malformed(decoder);
    }
    return object;
}

/* The lowest bit tells a double, in two halves, from a 32-bit integer. */
static double read_number(Decoder *decoder) {
    uint64_t first = read_varint(decoder);
    uint32_t low = (uint32_t)(first >> 1);
    return first & 1 ? double_of(read_varint(decoder), low) : (int32_t)low;
}

static const char *read_name(Decoder *decoder) {
    const unsigned char *zero = memchr(decoder->at, 0, (size_t)(decoder->end - decoder->at));
    if (!zero)
        decoder_malformed(decoder);
    const char *name = decoder_string(decoder, (size_t)(zero - decoder->at))->bytes;
    decoder_byte(decoder);
    return name;
}

static int read_line_offset(Decoder *decoder, int line_count) {
    if (line_count < 256)
        return decoder_byte(decoder);
    if (line_count < 65536) {
        uint16_t offset;
        memcpy(&offset, decoder_take(decoder, sizeof offset), sizeof offset);
        return offset;
    }
    uint32_t offset;
    memcpy(&offset, decoder_take(decoder, sizeof offset), sizeof offset);
    return (int)(offset & INT32_MAX / 4);
}

static void read_debug(Decoder *decoder, LuajitDump *function, int line_count) {
    Prototype *prototype = decoder->prototype;
    for (int pc = 0; pc < function->instruction_count; pc++)
        function->lines[pc] = prototype->line + read_line_offset(decoder, line_count);
    for (int i = 0; i < prototype->upvalue_count; i++)
        prototype->upvalue_names[i] = read_name(decoder);
    /* The VM counts a header instruction that dumps leave out. */
    int start = -1;
    while (decoder->at < decoder->end && *decoder->at != 0) {
        Local local = {0};
        if (*decoder->at < INTERNAL_NAMES)
            decoder_byte(decoder);
        else
            local.name = read_name(decoder);
        local.start = start += read_position(decoder);
        local.end = start + read_position(decoder);
        if (start > function->instruction_count)
            decoder_malformed(decoder);
        LIST_PUSH(decoder->arena, prototype->locals, local);
    }
}

static void read_upvalues(Decoder *decoder, Prototype *prototype) {
    prototype->upvalue_sources = ARENA_NEW(decoder->arena, UpvalueSource, prototype->upvalue_count);
    for (int i = 0; i < prototype->upvalue_count; i++) {
        uint16_t stored;
        memcpy(&stored, decoder_take(decoder, sizeof stored), sizeof stored);
        prototype->upvalue_sources[i] = (UpvalueSource){stored & UPVALUE_IN_REGISTER, stored & 0xFF};
    }
}

static void read_function(Decoder *decoder, LuajitDump *function, bool stripped, PrototypeList *orphans) {
    Arena *arena = decoder->arena;
    Prototype *prototype = decoder->prototype;
    prototype->is_vararg = decoder_byte(decoder) & FUNCTION_VARARG;
    prototype->parameter_count = decoder_byte(decoder);
    decoder_set_frame(decoder, decoder_byte(decoder));
    prototype->upvalue_count = decoder_byte(decoder);
    function->object_count = read_count(decoder);
    function->number_count = read_count(decoder);
    function->instruction_count = read_count(decoder);
    bool has_debug = !stripped && read_varint(decoder) != 0;
    prototype->line = has_debug ? read_position(decoder) : 0;
    int line_count = has_debug ? read_position(decoder) : 0;
    function->instructions = decoder_take(decoder, 4 * (size_t)function->instruction_count);
    read_upvalues(decoder, prototype);

    function->objects = ARENA_NEW(arena, GcConstant, function->object_count);
    for (int i = function->object_count - 1; i >= 0; i--)
        function->objects[i] = read_object(decoder, orphans);
    function->numbers = ARENA_NEW(arena, double, function->number_count);
    for (int i = 0; i < function->number_count; i++)
        function->numbers[i] = read_number(decoder);
    function->lines = ARENA_NEW(arena, int, function->instruction_count);
    prototype->upvalue_names = ARENA_NEW(arena, const char *, prototype->upvalue_count);
    if (has_debug)
        read_debug(decoder, function, line_count);
    else
        decoder_set_source(decoder, NULL);
}

static const GcConstant *object_at(Decoder *decoder, const LuajitDump *function, int index, int tag) {
    if (index >= function->object_count || function->objects[index].tag != tag)
        decoder_malformed(decoder);
    return &function->objects[index];
}

static Operand string_at(Decoder *decoder, const LuajitDump *function, int index) {
    return (Operand){OPERAND_STRING, .string = object_at(decoder, function, index, OBJECT_STRING)->string};
}

static Operand number_at(Decoder *decoder, const LuajitDump *function, int index) {
    if (index >= function->number_count)
        decoder_malformed(decoder);
    return operand_float(function->numbers[index]);
}

static Operand primitive(int tag) {
    return tag == 0 ? NIL_OPERAND : operand_boolean(tag == 2);
}

static uint32_t instruction_at(Decoder *decoder, const LuajitDump *function, int pc) {
    uint32_t instruction;
    if (pc < 0 || pc >= function->instruction_count)
        decoder_malformed(decoder);
    memcpy(&instruction, function->instructions + 4 * (size_t)pc, 4);
    return instruction;
}

/* Locals are closed ahead of a tail call, but nothing can change them any more, so they may as well stay. */
static void decode_close(Decoder *decoder, const LuajitDump *function, int first, int jump) {
    const int next = (int)(instruction_at(decoder, function, jump) & 0xFF);
    if (next != CALLT && next != CALLMT)
        decoder_close(decoder, first);
    decoder_jump(decoder, jump);
}

static void decode_template(Decoder *decoder, int target, const GcConstant *table) {
    decoder_new_table(decoder, target);
    for (int i = 0; i < table->entries.count; i += 2)
        decoder_set_index(decoder, operand_register(target), table->entries.items[i],
                          table->entries.items[i + 1]);
}

/* The first key is in the low half of a number. */
static void decode_set_list(Decoder *decoder, int table, Operand packed) {
    uint64_t bits;
    memcpy(&bits, &packed.number, sizeof bits);
    decoder_add(decoder, (Code){CODE_SET_LIST, .a = operand_register(table),
                                .b = operand_float((uint32_t)bits), .open = true});
}

static void decode_instruction(Decoder *decoder, const LuajitDump *function) {
    static const Operator arithmetic[] = {OPERATOR_ADD, OPERATOR_SUBTRACT, OPERATOR_MULTIPLY, OPERATOR_DIVIDE,
                                          OPERATOR_MODULO};
    const uint32_t bits = instruction_at(decoder, function, decoder->pc);
    const int op = (int)(bits & 0xFF);
    const int a = (int)(bits >> 8 & 0xFF);
    const int c = (int)(bits >> 16 & 0xFF);
    const int b = (int)(bits >> 24);
    const int d = (int)(bits >> 16);
    const int jump = decoder->pc + 1 + d - 0x8000;
    const Operand ra = operand_register(a);
    const Operand rb = operand_register(b);
    const Operand rc = operand_register(c);
    const Operand rd = operand_register(d);
    const Operand globals = {.kind = OPERAND_GLOBALS};
    Code call = {CODE_CALL, .a = ra, .target = a, .first = a + function->call_gap, .results = b - 1};
#define STRING(index) string_at(decoder, function, index)
#define NUMBER(index) number_at(decoder, function, index)

    if (op >= ADDVN && op <= MODVV) {
        Operator operation = arithmetic[(op - ADDVN) % 5];
        if (op >= ADDNV && op <= MODNV)
            decoder_operate(decoder, operation, a, NUMBER(c), rb);
        else
            decoder_operate(decoder, operation, a, rb, op <= MODVN ? NUMBER(c) : rc);
        return;
    }
    switch (op) {
    case ISLT:
    case ISGE: decoder_test(decoder, OPERATOR_LESS, ra, rd, op == ISLT); break;
    case ISLE:
    case ISGT: decoder_test(decoder, OPERATOR_LESS_EQUAL, ra, rd, op == ISLE); break;
    case ISEQV:
    case ISNEV: decoder_test(decoder, OPERATOR_EQUAL, ra, rd, op == ISEQV); break;
    case ISEQS:
    case ISNES: decoder_test(decoder, OPERATOR_EQUAL, ra, STRING(d), op == ISEQS); break;
    case ISEQN:
    case ISNEN: decoder_test(decoder, OPERATOR_EQUAL, ra, NUMBER(d), op == ISEQN); break;
    case ISEQP:
    case ISNEP: decoder_test(decoder, OPERATOR_EQUAL, ra, primitive(d), op == ISEQP); break;
    case IST:
    case ISF: decoder_test(decoder, OPERATOR_TRUTH, rd, NO_OPERAND, op == IST); break;
    case ISTC:
    case ISFC:
        decoder_test(decoder, OPERATOR_TRUTH, rd, NO_OPERAND, op == ISTC);
        decoder_move(decoder, a, rd);
        break;
    case MOV: decoder_move(decoder, a, rd); break;
    case NOT: decoder_operate(decoder, OPERATOR_NOT, a, rd, NO_OPERAND); break;
    case UNM: decoder_operate(decoder, OPERATOR_NEGATE, a, rd, NO_OPERAND); break;
    case LEN: decoder_operate(decoder, OPERATOR_LENGTH, a, rd, NO_OPERAND); break;
    case POW: decoder_operate(decoder, OPERATOR_POWER, a, rb, rc); break;
    case BNOT: decoder_operate(decoder, OPERATOR_COMPLEMENT, a, rd, NO_OPERAND); break;
    case BAND:
    case BOR:
    case BXOR:
    case BSHL:
    case BSHR:
    case BSAR: decoder_operate(decoder, (Operator)(OPERATOR_AND + op - BAND), a, rb, rc); break;
    case KSTR: decoder_move(decoder, a, STRING(d)); break;
    case KSHORT: decoder_move(decoder, a, operand_float(d < 0x8000 ? d : d - 0x10000)); break;
    case KNUM: decoder_move(decoder, a, NUMBER(d)); break;
    case KPRI: decoder_move(decoder, a, primitive(d)); break;
    case KNIL:
        for (int target = a; target <= d; target++)
            decoder_move(decoder, target, NIL_OPERAND);
        break;
    case UGET: decoder_move(decoder, a, operand_upvalue(d)); break;
    case GGET: decoder_index(decoder, a, globals, STRING(d)); break;
    case TGETV: decoder_index(decoder, a, rb, rc); break;
    case TGETS: decoder_index(decoder, a, rb, STRING(c)); break;
    case TGETB: decoder_index(decoder, a, rb, operand_float(c)); break;
    case GSET: decoder_set_index(decoder, globals, STRING(d), ra); break;
    case TSETV: decoder_set_index(decoder, rb, rc, ra); break;
    case TSETS: decoder_set_index(decoder, rb, STRING(c), ra); break;
    case TSETB: decoder_set_index(decoder, rb, operand_float(c), ra); break;
    case CALL:
    case CALLM:
        call.open = op == CALLM;
        call.count = c - !call.open;
        decoder_add(decoder, call);
        break;
    case CALLT:
    case CALLMT:
        call.open = op == CALLMT;
        call.count = d - !call.open;
        decoder_tail_call(decoder, call);
        break;
    case ITERC:
    case ITERN:
        call.a = operand_register(a - 3);
        call.first = a - 2;
        call.count = 2;
        call.iterates = true;
        decoder_add(decoder, call);
        break;
    case RETM: decoder_add(decoder, (Code){CODE_RETURN, .first = a, .count = d, .open = true}); break;
    case RET:
    case RET0:
    case RET1: decoder_add(decoder, (Code){CODE_RETURN, .first = a, .count = d - 1}); break;
    case FORI: decoder_for_prepare(decoder, a, jump); break;
    case FORL: decoder_for_loop(decoder, a, jump); break;
    case ITERL: decoder_iterate(decoder, a, a - 1, jump); break;
    case JMP:
    case ISNEXT: decoder_jump(decoder, jump); break;
    case LOOP: break;
    case UCLO: decode_close(decoder, function, a, jump); break;
    case FNEW: decoder_closure(decoder, a, object_at(decoder, function, d, OBJECT_CHILD)->child); break;
    case TNEW: decoder_new_table(decoder, a); break;
    case TDUP: decode_template(decoder, a, object_at(decoder, function, d, OBJECT_TABLE)); break;
    case TSETM: decode_set_list(decoder, a - 1, NUMBER(d)); break;
    case CAT: decoder_concatenate(decoder, a, b, c - b + 1); break;
    case KCDATA: decoder_refuse(decoder, REFUSAL_CDATA); break;
    case USETV: decoder_set_upvalue(decoder, a, rd); break;
    case USETS: decoder_set_upvalue(decoder, a, STRING(d)); break;
    case USETN: decoder_set_upvalue(decoder, a, NUMBER(d)); break;
    case USETP: decoder_set_upvalue(decoder, a, primitive(d)); break;
    case VARG: decoder_add(decoder, (Code){CODE_VARARGS, .target = a, .results = b - 1}); break;
    /* The rest are only in library functions that LuaJIT ships as bytecode, such as table.remove. Their
     * numbers are keys, and their other arguments fail where they are used if they have the wrong type. */
    case ISTYPE:
    case ISNUM:
        if (op == ISNUM || d >= FIRST_NUMBER_TYPE)
            decoder_add(decoder, (Code){CODE_REQUIRE_WHOLE, .a = ra});
        break;
    case TGETR:
        decoder_add(decoder, (Code){CODE_INDEX, .target = a, .results = 1, .a = rb, .b = rc, .is_raw = true});
        break;
    case TSETR:
        decoder_add(decoder, (Code){CODE_SET_INDEX, .a = rb, .b = rc, .c = ra, .is_raw = true});
        break;
    default: arena_fail(decoder->arena, "cannot read the function's bytecode: unknown LuaJIT opcode %d", op);
    }
#undef STRING
#undef NUMBER
}

Prototype *decode_luajit(Decoder *reader) {
    decoder_take(reader, 3);
    int version = decoder_byte(reader);
    if (version != 2)
        arena_fail(reader->arena, "cannot read LuaJIT bytecode of version %d: LuaJIT 2.1 is needed", version);
    uint64_t flags = read_varint(reader);
    if (flags & ~(uint64_t)KNOWN_FLAGS)
        arena_fail(reader->arena, "cannot read the function's bytecode: unknown LuaJIT flag 0x%x",
                   (unsigned)(flags & ~(uint64_t)KNOWN_FLAGS));
    bool stripped = flags & FLAG_STRIPPED;
    const String *source = stripped ? NULL : decoder_string(reader, (size_t)read_count(reader));

    PrototypeList orphans = {0};
    for (int size = read_count(reader); size != 0; size = read_count(reader)) {
        Decoder *decoder = decoder_new(reader);
        decoder->end = decoder_take(reader, (size_t)size) + size;
        decoder_set_source(decoder, source);
        LuajitDump function = {.call_gap = flags & FLAG_TWO_SLOT_FRAMES ? 2 : 1};
        read_function(decoder, &function, stripped, &orphans);
        for (int pc = 0; pc < function.instruction_count; pc++) {
            decoder_begin(decoder, function.lines[pc]);
            decode_instruction(decoder, &function);
        }
        LIST_PUSH(reader->arena, orphans, decoder_finish(decoder));
    }
    if (orphans.count != 1)
        decoder_malformed(reader);
    return orphans.items[0];
}
