/* Lua 5.4's dumps. */
#include "compiler/bytecode/decoder.h"

#include <string.h>

// clang-format off
enum {
    MOVE, LOADI, LOADF, LOADK, LOADKX, LOADFALSE, LFALSESKIP, LOADTRUE, LOADNIL, GETUPVAL, SETUPVAL,
    GETTABUP, GETTABLE, GETI, GETFIELD, SETTABUP, SETTABLE, SETI, SETFIELD, NEWTABLE, SELF,
    ADDI, ADDK, SUBK, MULK, MODK, POWK, DIVK, IDIVK, BANDK, BORK, BXORK, SHRI, SHLI,
    ADD, SUB, MUL, MOD, POW, DIV, IDIV, BAND, BOR, BXOR, SHL, SHR, MMBIN, MMBINI, MMBINK,
    UNM, BNOT, NOT, LEN, CONCAT, CLOSE, TBC, JMP, EQ, LT, LE, EQK, EQI, LTI, LEI, GTI, GEI, TEST, TESTSET,
    CALL, TAILCALL, RETURN, RETURN0, RETURN1, FORLOOP, FORPREP, TFORPREP, TFORCALL, TFORLOOP,
    SETLIST, CLOSURE, VARARG, VARARGPREP, EXTRAARG,
};
// clang-format on

enum {
    TAG_NIL = 0,
    TAG_FALSE = 1,
    TAG_TRUE = 17,
    TAG_INTEGER = 3,
    TAG_FLOAT = 19,
    TAG_SHORT = 4,
    TAG_LONG = 20
};
enum { ABSOLUTE_LINE = 0x80, EVENT_ADD = 6 };

/* One function of a dump, as stored. */
typedef struct Lua54Dump {
    const String *source;
    Prototype header;
    int frame_size;
    int instruction_count;
    const unsigned char *instructions;
    LIST(Operand) constants;
    int *lines;
} Lua54Dump;

static uint64_t read_size(Decoder *decoder) {
    uint64_t size = 0;
    for (int byte = 0; !(byte & 0x80);) {
        byte = decoder_byte(decoder);
        size = size << 7 | (uint64_t)(byte & 0x7F);
        if (size > INT32_MAX)
            decoder_malformed(decoder);
    }
    return size;
}

static int read_count(Decoder *decoder) {
    return decoder_count(decoder, read_size(decoder));
}

static const String *read_string(Decoder *decoder) {
    size_t size = read_size(decoder);
    return size == 0 ? NULL : decoder_string(decoder, size - 1);
}

static Operand read_constant(Decoder *decoder) {
    Operand constant = {.kind = OPERAND_INTEGER};
    int tag = decoder_byte(decoder);
    switch (tag) {
    case TAG_NIL: return NIL_OPERAND;
    case TAG_FALSE:
    case TAG_TRUE: return operand_boolean(tag == TAG_TRUE);
    case TAG_INTEGER: memcpy(&constant.integer, decoder_take(decoder, 8), 8); return constant;
    case TAG_FLOAT:
        constant.kind = OPERAND_FLOAT;
        memcpy(&constant.number, decoder_take(decoder, 8), 8);
        return constant;
    case TAG_SHORT:
    case TAG_LONG:
        constant = (Operand){OPERAND_STRING, .string = read_string(decoder)};
        if (!constant.string)
            decoder_malformed(decoder);
        return constant;
    default: arena_fail(decoder->arena, "cannot read the function's bytecode: unknown constant tag %d", tag);
    }
}

/* Each line is a difference from the one before, or a mark that the next absolute line applies. */
static void read_lines(Decoder *decoder, Lua54Dump *function) {
    int count = read_count(decoder);
    const unsigned char *steps = decoder_take(decoder, (size_t)count);
    int absolute_count = read_count(decoder);
    if (count != 0 && count != function->instruction_count)
        decoder_malformed(decoder);
    function->lines = ARENA_NEW(decoder->arena, int, function->instruction_count);
    int64_t line = function->header.line;
    for (int pc = 0; pc < count; pc++) {
        if (steps[pc] != ABSOLUTE_LINE)
            line += steps[pc] - (steps[pc] > ABSOLUTE_LINE ? 256 : 0);
        else if (absolute_count-- > 0 && read_size(decoder) == (uint64_t)pc)
            line = (int64_t)read_size(decoder);
        else
            decoder_malformed(decoder);
        function->lines[pc] = (int)line;
    }
    if (absolute_count != 0)
        decoder_malformed(decoder);
    if (count == 0)
        function->header.line = 0;
}

static void read_names(Decoder *decoder, Prototype *header) {
    for (int left = read_count(decoder); left > 0; left--) {
        const String *name = read_string(decoder);
        Local local = {.name = name && name->bytes[0] != '(' ? name->bytes : NULL};
        local.start = (int)read_size(decoder);
        local.end = (int)read_size(decoder);
        LIST_PUSH(decoder->arena, header->locals, local);
    }
    header->upvalue_names = ARENA_NEW(decoder->arena, const char *, header->upvalue_count);
    int count = read_count(decoder);
    for (int i = 0; i < count; i++) {
        const String *name = read_string(decoder);
        if (name && i < header->upvalue_count)
            header->upvalue_names[i] = name->bytes;
    }
}

static void read_upvalues(Decoder *decoder, Prototype *header) {
    header->upvalue_count = read_count(decoder);
    header->upvalue_sources = ARENA_NEW(decoder->arena, UpvalueSource, header->upvalue_count);
    for (int i = 0; i < header->upvalue_count; i++) {
        const unsigned char *stored = decoder_take(decoder, 3);
        header->upvalue_sources[i] = (UpvalueSource){stored[0] != 0, stored[1]};
    }
}

static Prototype *decode_function(Decoder *reader, const String *outer_source, int nesting);

/* A function leaves out its source if that is the same as the enclosing one's. */
static Lua54Dump read_function(Decoder *decoder, const String *outer_source, int nesting) {
    if (nesting > MAX_NESTING)
        decoder_malformed(decoder);
    Lua54Dump function = {.source = read_string(decoder)};
    function.source = function.source ? function.source : outer_source;
    function.header.line = (int)read_size(decoder);
    read_size(decoder); /* last line */
    function.header.parameter_count = decoder_byte(decoder);
    function.header.is_vararg = decoder_byte(decoder) != 0;
    function.frame_size = decoder_byte(decoder);
    function.instruction_count = read_count(decoder);
    function.instructions = decoder_take(decoder, 4 * (size_t)function.instruction_count);
    for (int left = read_count(decoder); left > 0; left--)
        LIST_PUSH(decoder->arena, function.constants, read_constant(decoder));
    read_upvalues(decoder, &function.header);
    for (int left = read_count(decoder); left > 0; left--)
        LIST_PUSH(decoder->arena, function.header.children,
                  decode_function(decoder, function.source, nesting + 1));
    read_lines(decoder, &function);
    read_names(decoder, &function.header);
    return function;
}

static void read_header(Decoder *decoder) {
    decoder_take(decoder, 4);
    int version = decoder_byte(decoder);
    int format = decoder_byte(decoder);
    if (version != 0x54 || format != 0)
        arena_fail(decoder->arena, "cannot read bytecode of Lua %d.%d, format %d", version >> 4, version & 15,
                   format);
    decoder_take(decoder, 6);
    if (memcmp(decoder_take(decoder, 3), "\4\10\10", 3) != 0)
        arena_fail(decoder->arena,
                   "this Lua is not built with 64-bit integers and floats, which kernels need");
    decoder_take(decoder, 8 + 8 + 1);
}

static uint32_t instruction_at(Decoder *decoder, const Lua54Dump *function, int pc) {
    uint32_t instruction;
    if (pc >= function->instruction_count)
        decoder_malformed(decoder);
    memcpy(&instruction, function->instructions + 4 * (size_t)pc, 4);
    return instruction;
}

static Operand constant_at(Decoder *decoder, const Lua54Dump *function, int index) {
    if (index >= function->constants.count)
        decoder_malformed(decoder);
    return function->constants.items[index];
}

static Code call_of(int function, int argument_field) {
    return (Code){CODE_CALL,
                  .a = operand_register(function),
                  .target = function,
                  .first = function + 1,
                  .count = argument_field - 1,
                  .open = argument_field == 0};
}

/* An open list of arguments starts where the previous call put its results. */
static Code close_list(Decoder *decoder, Code code) {
    if (code.open) {
        const Code *previous = decoder_last(decoder);
        code.count = previous->results == ALL_RESULTS ? previous->target - code.first : 0;
    }
    return code;
}

/* Each arithmetic instruction is followed by one that calls its metamethod. */
static void decode_event(Decoder *decoder, int event, Operand a, Operand b, bool is_flipped) {
    if (event < EVENT_ADD || event > EVENT_ADD + OPERATOR_SHIFT_RIGHT)
        decoder_malformed(decoder);
    decoder_set_written(decoder, (Operator)(event - EVENT_ADD), is_flipped ? b : a, is_flipped ? a : b);
}

static void decode_order(Decoder *decoder, int op, Operand value, Operand literal, bool is_float, bool k) {
    const Operator operation = op == LTI || op == GTI ? OPERATOR_LESS : OPERATOR_LESS_EQUAL;
    const Operand written = is_float ? operand_float((double)literal.integer) : literal;
    const bool is_flipped = op == GTI || op == GEI;
    decoder_test(decoder, operation, is_flipped ? literal : value, is_flipped ? value : literal, k);
    decoder_set_written(decoder, operation, is_flipped ? written : value, is_flipped ? value : written);
}

static void decode_instruction(Decoder *decoder, const Lua54Dump *function) {
    const int pc = decoder->pc;
    const uint32_t bits = instruction_at(decoder, function, pc);
    const int op = (int)(bits & 0x7F);
    const int a = (int)(bits >> 7 & 0xFF);
    const int b = (int)(bits >> 16 & 0xFF);
    const int c = (int)(bits >> 24);
    const int bx = (int)(bits >> 15);
    const bool k = bits >> 15 & 1;
    const Operand ra = operand_register(a);
    const Operand rb = operand_register(b);
    const Operand rc = operand_register(c);
    const Operand signed_b = operand_integer(b - 127);
    const Operand signed_c = operand_integer(c - 127);
#define CONSTANT(index) constant_at(decoder, function, index)
#define CONSTANT_OR_RC (k ? CONSTANT(c) : rc)

    if (op >= ADDK && op <= BXORK) {
        decoder_operate(decoder, (Operator)(OPERATOR_ADD + op - ADDK), a, rb, CONSTANT(c));
        return;
    }
    if (op >= ADD && op <= SHR) {
        decoder_operate(decoder, (Operator)(OPERATOR_ADD + op - ADD), a, rb, rc);
        return;
    }
    Code code;
    switch (op) {
    case MOVE: decoder_move(decoder, a, rb); break;
    case LOADI: decoder_move(decoder, a, operand_integer(bx - 0xFFFF)); break;
    case LOADF: decoder_move(decoder, a, operand_float(bx - 0xFFFF)); break;
    case LOADK: decoder_move(decoder, a, CONSTANT(bx)); break;
    case LOADKX:
        decoder_move(decoder, a, CONSTANT((int)(instruction_at(decoder, function, pc + 1) >> 7)));
        break;
    case LOADFALSE:
    case LOADTRUE: decoder_move(decoder, a, operand_boolean(op == LOADTRUE)); break;
    case LFALSESKIP:
        decoder_move(decoder, a, operand_boolean(false));
        decoder_jump(decoder, pc + 2);
        break;
    case LOADNIL:
        for (int i = 0; i <= b; i++)
            decoder_move(decoder, a + i, NIL_OPERAND);
        break;
    case GETUPVAL: decoder_move(decoder, a, operand_upvalue(b)); break;
    case GETTABUP: decoder_index(decoder, a, operand_upvalue(b), CONSTANT(c)); break;
    case GETTABLE: decoder_index(decoder, a, rb, rc); break;
    case GETI: decoder_index(decoder, a, rb, operand_integer(c)); break;
    case GETFIELD: decoder_index(decoder, a, rb, CONSTANT(c)); break;
    case SETTABUP: decoder_set_index(decoder, operand_upvalue(a), CONSTANT(b), CONSTANT_OR_RC); break;
    case SETTABLE: decoder_set_index(decoder, ra, rb, CONSTANT_OR_RC); break;
    case SETI: decoder_set_index(decoder, ra, operand_integer(b), CONSTANT_OR_RC); break;
    case SETFIELD: decoder_set_index(decoder, ra, CONSTANT(b), CONSTANT_OR_RC); break;
    case SELF:
        decoder_move(decoder, a + 1, rb);
        decoder_index(decoder, a, rb, CONSTANT_OR_RC);
        break;
    case ADDI: decoder_operate(decoder, OPERATOR_ADD, a, rb, signed_c); break;
    case SHRI: decoder_operate(decoder, OPERATOR_SHIFT_RIGHT, a, rb, signed_c); break;
    case SHLI: decoder_operate(decoder, OPERATOR_SHIFT_LEFT, a, signed_c, rb); break;
    case UNM: decoder_operate(decoder, OPERATOR_NEGATE, a, rb, NO_OPERAND); break;
    case BNOT: decoder_operate(decoder, OPERATOR_COMPLEMENT, a, rb, NO_OPERAND); break;
    case NOT: decoder_operate(decoder, OPERATOR_NOT, a, rb, NO_OPERAND); break;
    case LEN: decoder_operate(decoder, OPERATOR_LENGTH, a, rb, NO_OPERAND); break;
    case JMP: decoder_jump(decoder, pc + 1 + (int)(bits >> 7) - 0xFFFFFF); break;
    case EQ: decoder_test(decoder, OPERATOR_EQUAL, ra, rb, k); break;
    case LT: decoder_test(decoder, OPERATOR_LESS, ra, rb, k); break;
    case LE: decoder_test(decoder, OPERATOR_LESS_EQUAL, ra, rb, k); break;
    case EQK: decoder_test(decoder, OPERATOR_EQUAL, ra, CONSTANT(b), k); break;
    case EQI: decoder_test(decoder, OPERATOR_EQUAL, ra, signed_b, k); break;
    case LTI:
    case LEI:
    case GTI:
    case GEI: decode_order(decoder, op, ra, signed_b, c != 0, k); break;
    case TEST: decoder_test(decoder, OPERATOR_TRUTH, ra, NO_OPERAND, k); break;
    case TESTSET:
        decoder_test(decoder, OPERATOR_TRUTH, rb, NO_OPERAND, k);
        decoder_move(decoder, a, rb);
        break;
    case CALL:
        code = close_list(decoder, call_of(a, b));
        code.results = c - 1;
        decoder_add(decoder, code);
        break;
    case TAILCALL: decoder_tail_call(decoder, close_list(decoder, call_of(a, b))); break;
    case RETURN:
        decoder_add(decoder,
                    close_list(decoder, (Code){CODE_RETURN, .first = a, .count = b - 1, .open = b == 0}));
        break;
    case RETURN0:
    case RETURN1: decoder_add(decoder, (Code){CODE_RETURN, .first = a, .count = op == RETURN1}); break;
    case FORPREP: decoder_for_prepare(decoder, a, pc + bx + 2); break;
    case FORLOOP: decoder_for_loop(decoder, a, pc + 1 - bx); break;
    case TFORPREP:
        /* The loop's fourth value is closed at its end. */
        decoder_add(decoder,
                    (Code){CODE_BRANCH, OPERATOR_TRUTH, .a = operand_register(a + 3), .jump = pc + 1 + bx});
        decoder_refuse(decoder, REFUSAL_TO_BE_CLOSED);
        break;
    case TFORCALL:
        decoder_add(decoder, (Code){CODE_CALL, .a = ra, .first = a + 1, .count = 2, .target = a + 4,
                                    .results = c, .iterates = true});
        break;
    case TFORLOOP: decoder_iterate(decoder, a + 4, a + 2, pc + 1 - bx); break;
    case CLOSURE: decoder_closure(decoder, a, bx); break;
    case CLOSE: decoder_close(decoder, a); break;
    case NEWTABLE: decoder_new_table(decoder, a); break;
    case SETLIST:
        code = (Code){CODE_SET_LIST,  .a = ra,    .b = operand_integer(c + 1),
                      .first = a + 1, .count = b, .open = b == 0};
        code.b.integer += k ? 256 * (int64_t)(instruction_at(decoder, function, pc + 1) >> 7) : 0;
        decoder_add(decoder, close_list(decoder, code));
        break;
    case SETUPVAL: decoder_set_upvalue(decoder, b, ra); break;
    case CONCAT: decoder_concatenate(decoder, a, a, b); break;
    case TBC: decoder_refuse(decoder, REFUSAL_TO_BE_CLOSED); break;
    case VARARG: decoder_add(decoder, (Code){CODE_VARARGS, .target = a, .results = c - 1}); break;
    case MMBIN: decode_event(decoder, c, ra, rb, false); break;
    case MMBINI: decode_event(decoder, c, ra, signed_b, k); break;
    case MMBINK: decode_event(decoder, c, ra, CONSTANT(b), k); break;
    case VARARGPREP:
    case EXTRAARG: break;
    default: arena_fail(decoder->arena, "cannot read the function's bytecode: unknown Lua 5.4 opcode %d", op);
    }
#undef CONSTANT
#undef CONSTANT_OR_RC
}

static Prototype *decode_function(Decoder *reader, const String *outer_source, int nesting) {
    const Lua54Dump function = read_function(reader, outer_source, nesting);
    Decoder *decoder = decoder_new(reader);
    *decoder->prototype = function.header;
    decoder_set_source(decoder, function.source);
    decoder_set_frame(decoder, function.frame_size);
    for (int pc = 0; pc < function.instruction_count; pc++) {
        decoder_begin(decoder, function.lines[pc]);
        decode_instruction(decoder, &function);
    }
    return decoder_finish(decoder);
}

Prototype *decode_lua54(Decoder *reader) {
    read_header(reader);
    return decode_function(reader, NULL, 0);
}
