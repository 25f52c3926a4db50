/* The instructions of Lua 5.4 and 5.5.
 *
 * A `for` loop of 5.5 has one register fewer, since its first variable is also its counter or its control
 * value. The decoder puts that register back, and moves up all that lie above it inside the loop. Loops then
 * decode as they do in 5.4, and a function gives the same kernel on both. */
#include "compiler/bytecode/lua5_dump.h"

#include <string.h>

/* As Lua 5.5 numbers them. */
// clang-format off
typedef enum LuaOp {
    MOVE, LOADI, LOADF, LOADK, LOADKX, LOADFALSE, LFALSESKIP, LOADTRUE, LOADNIL, GETUPVAL, SETUPVAL,
    GETTABUP, GETTABLE, GETI, GETFIELD, SETTABUP, SETTABLE, SETI, SETFIELD, NEWTABLE, SELF,
    ADDI, ADDK, SUBK, MULK, MODK, POWK, DIVK, IDIVK, BANDK, BORK, BXORK, SHLI, SHRI,
    ADD, SUB, MUL, MOD, POW, DIV, IDIV, BAND, BOR, BXOR, SHL, SHR, MMBIN, MMBINI, MMBINK,
    UNM, BNOT, NOT, LEN, CONCAT, CLOSE, TBC, JMP, EQ, LT, LE, EQK, EQI, LTI, LEI, GTI, GEI, TEST, TESTSET,
    CALL, TAILCALL, RETURN, RETURN0, RETURN1, FORLOOP, FORPREP, TFORPREP, TFORCALL, TFORLOOP,
    SETLIST, CLOSURE, VARARG, GETVARG, ERRNNIL, VARARGPREP, EXTRAARG,
} LuaOp;
// clang-format on

enum { EVENT_ADD = 6 };

/* A function that is being decoded. */
typedef struct Decoding {
    Decoder *decoder;
    const DumpedFunction *function;
    bool packs_varargs;
    LIST(int) loop_variables; /* the VM's register for the first variable of each open loop of 5.5 */
} Decoding;

static uint32_t instruction_at(const Decoding *decoding, int pc) {
    uint32_t instruction;
    if (pc >= decoding->function->instruction_count)
        decoder_malformed(decoding->decoder);
    memcpy(&instruction, decoding->function->instructions + 4 * (size_t)pc, 4);
    return instruction;
}

static LuaOp op_at(const Decoding *decoding, int pc) {
    const LuaVersion version = decoding->function->version;
    const int number = (int)(instruction_at(decoding, pc) & 0x7F);
    int op = number;
    /* Lua 5.4 has the two shifts the other way round, and lacks GETVARG and ERRNNIL. */
    if (version == LUA_5_4 && (number == SHLI || number == SHRI))
        op = SHLI + SHRI - number;
    else if (version == LUA_5_4 && number >= GETVARG)
        op = number + VARARGPREP - GETVARG;
    if (op > EXTRAARG)
        arena_fail(decoding->decoder->arena,
                   "cannot read the function's bytecode: unknown Lua 5.%d opcode %d", version & 15, number);
    return (LuaOp)op;
}

static Operand constant_at(const Decoding *decoding, int index) {
    if (index >= decoding->function->constants.count)
        decoder_malformed(decoding->decoder);
    return decoding->function->constants.items[index];
}

/* Loops */

static bool opens_short_loop(const Decoding *decoding, int pc) {
    return decoding->function->version == LUA_5_5 &&
           (op_at(decoding, pc) == FORPREP || op_at(decoding, pc) == TFORPREP);
}

static bool closes_short_loop(const Decoding *decoding, int pc) {
    return decoding->function->version == LUA_5_5 &&
           (op_at(decoding, pc) == FORLOOP || op_at(decoding, pc) == TFORLOOP);
}

/* Where one of the VM's registers is, once the open loops have theirs back. */
static int register_of(const Decoding *decoding, int number) {
    int moved = number;
    for (int i = 0; i < decoding->loop_variables.count; i++)
        moved += number >= decoding->loop_variables.items[i];
    return moved;
}

/* After the instruction at the pc. */
static void follow_loops(Decoding *decoding, int pc) {
    const int base = (int)(instruction_at(decoding, pc) >> 7 & 0xFF);
    if (opens_short_loop(decoding, pc))
        LIST_PUSH(decoding->decoder->arena, decoding->loop_variables,
                  base + (op_at(decoding, pc) == FORPREP ? 2 : 3));
    else if (closes_short_loop(decoding, pc) && decoding->loop_variables.count-- == 0)
        decoder_malformed(decoding->decoder);
}

static int frame_size_of(Decoding decoding) {
    int deepest = 0;
    for (int pc = 0; pc < decoding.function->instruction_count; pc++) {
        follow_loops(&decoding, pc);
        deepest = decoding.loop_variables.count > deepest ? decoding.loop_variables.count : deepest;
    }
    if (decoding.function->frame_size + deepest >= VM_REGISTERS)
        arena_fail(decoding.decoder->arena,
                   "the function at line %d has too many locals inside its loops; move some into a helper",
                   decoding.function->header.line);
    return decoding.function->frame_size + deepest;
}

/* A loop's own locals start at the instruction that opens it, and the last of them is given a twin. */
static void add_locals(const Decoding *decoding) {
    const Prototype *header = &decoding->function->header;
    Prototype *prototype = decoding->decoder->prototype;
    memset(&prototype->locals, 0, sizeof prototype->locals);
    for (int i = 0; i < header->locals.count; i++) {
        const Local local = header->locals.items[i];
        const bool is_last =
            i + 1 == header->locals.count || header->locals.items[i + 1].start != local.start;
        LIST_PUSH(decoding->decoder->arena, prototype->locals, local);
        if (is_last && local.start < decoding->function->instruction_count &&
            opens_short_loop(decoding, local.start))
            LIST_PUSH(decoding->decoder->arena, prototype->locals, local);
    }
}

/* Whether the function, or one inside it, assigns to that upvalue. */
static bool sets_upvalue(const Prototype *prototype, int upvalue);

static bool sets_source(const Prototype *prototype, UpvalueSource source) {
    for (int i = 0; i < prototype->upvalue_count; i++) {
        const UpvalueSource own = prototype->upvalue_sources[i];
        if (own.is_register == source.is_register && own.index == source.index)
            return sets_upvalue(prototype, i);
    }
    return false;
}

static bool sets_upvalue(const Prototype *prototype, int upvalue) {
    for (int i = 0; i < prototype->codes.count; i++) {
        const Code *code = &prototype->codes.items[i];
        if (code->opcode == CODE_SET_UPVALUE && code->a.index == upvalue)
            return true;
    }
    for (int i = 0; i < prototype->children.count; i++) {
        if (sets_source(prototype->children.items[i], (UpvalueSource){.index = upvalue}))
            return true;
    }
    return false;
}

static bool sets_register(const Prototype *prototype, const Code *code, int index) {
    if (code->opcode == CODE_CLOSURE &&
        sets_source(prototype->children.items[code->child], (UpvalueSource){true, index}))
        return true;
    return code->results == 1 && code->target == index && !code->iterates;
}

/* Lua 5.5 built with LUA_COMPAT_LOOPVAR compiles an assignment to a loop's first variable. That steers the
 * loop there, and would not here. */
static void refuse_steering(const Decoding *decoding, int first_code) {
    const Prototype *prototype = decoding->decoder->prototype;
    for (int loop = 0; loop < decoding->loop_variables.count; loop++) {
        const int variable = register_of(decoding, decoding->loop_variables.items[loop]);
        for (int i = first_code; i < prototype->codes.count; i++) {
            if (sets_register(prototype, &prototype->codes.items[i], variable)) {
                decoder_refuse(decoding->decoder, REFUSAL_LOOP_VARIABLE);
                return;
            }
        }
    }
}

/* Instructions */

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

static void decode_order(Decoder *decoder, LuaOp op, Operand value, Operand literal, bool is_float, bool k) {
    const Operator operation = op == LTI || op == GTI ? OPERATOR_LESS : OPERATOR_LESS_EQUAL;
    const Operand written = is_float ? operand_float((double)literal.integer) : literal;
    const bool is_flipped = op == GTI || op == GEI;
    decoder_test(decoder, operation, is_flipped ? literal : value, is_flipped ? value : literal, k);
    decoder_set_written(decoder, operation, is_flipped ? written : value, is_flipped ? value : written);
}

/* The instruction has a count of values, and above that how many come before them. Lua 5.5 moves two bits
 * from the first to the second. */
static void decode_set_list(const Decoding *decoding, uint32_t bits, int table) {
    Decoder *decoder = decoding->decoder;
    const int count_bits = decoding->function->version == LUA_5_5 ? 6 : 8;
    const int count = (int)(bits >> 16) % (1 << count_bits);
    int64_t before = bits >> (16 + count_bits);
    if (bits >> 15 & 1)
        before += (int64_t)(instruction_at(decoding, decoder->pc + 1) >> 7) << (16 - count_bits);
    const Code code = {CODE_SET_LIST,
                       .a = operand_register(table),
                       .b = operand_integer(before + 1),
                       .first = table + 1,
                       .count = count,
                       .open = count == 0};
    decoder_add(decoder, close_list(decoder, code));
}

static void decode_closure(const Decoding *decoding, int target, int child) {
    const Prototype *prototype = decoding->decoder->prototype;
    const Prototype *made = child < prototype->children.count ? prototype->children.items[child] : NULL;
    for (int i = 0; made && i < made->upvalue_count; i++) {
        UpvalueSource *source = &made->upvalue_sources[i];
        source->index = source->is_register ? register_of(decoding, source->index) : source->index;
    }
    decoder_closure(decoding->decoder, target, child);
}

static void decode_new_global(const Decoding *decoding, Operand value, int name_field) {
    static const String unknown = {"?", 1};
    const Operand name = name_field > 0 ? constant_at(decoding, name_field - 1)
                                        : (Operand){OPERAND_STRING, .string = &unknown};
    if (name.kind != OPERAND_STRING)
        decoder_malformed(decoding->decoder);
    decoder_add(decoding->decoder, (Code){CODE_REQUIRE_UNDEFINED, .a = value, .b = name});
}

static void decode_instruction(const Decoding *decoding) {
    Decoder *decoder = decoding->decoder;
    const bool is_5_5 = decoding->function->version == LUA_5_5;
    const int pc = decoder->pc;
    const uint32_t bits = instruction_at(decoding, pc);
    const LuaOp op = op_at(decoding, pc);
    const int field_a = (int)(bits >> 7 & 0xFF);
    const int a = register_of(decoding, field_a);
    const int b = (int)(bits >> 16 & 0xFF);
    const int c = (int)(bits >> 24);
    const int bx = (int)(bits >> 15);
    const bool k = bits >> 15 & 1;
    const Operand ra = operand_register(a);
    const Operand rb = operand_register(register_of(decoding, b));
    const Operand rc = operand_register(register_of(decoding, c));
    const Operand signed_b = operand_integer(b - 127);
    const Operand signed_c = operand_integer(c - 127);
#define CONSTANT(index) constant_at(decoding, index)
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
    case LOADKX: decoder_move(decoder, a, CONSTANT((int)(instruction_at(decoding, pc + 1) >> 7))); break;
    case LOADFALSE:
    case LOADTRUE: decoder_move(decoder, a, operand_boolean(op == LOADTRUE)); break;
    case LFALSESKIP:
        decoder_move(decoder, a, operand_boolean(false));
        decoder_jump(decoder, pc + 2);
        break;
    case LOADNIL:
        for (int i = 0; i <= b; i++)
            decoder_move(decoder, register_of(decoding, field_a + i), NIL_OPERAND);
        break;
    case GETUPVAL: decoder_move(decoder, a, operand_upvalue(b)); break;
    case GETTABUP: decoder_index(decoder, a, operand_upvalue(b), CONSTANT(c)); break;
    case GETVARG:
    case GETTABLE: decoder_index(decoder, a, rb, rc); break;
    case GETI: decoder_index(decoder, a, rb, operand_integer(c)); break;
    case GETFIELD: decoder_index(decoder, a, rb, CONSTANT(c)); break;
    case SETTABUP: decoder_set_index(decoder, operand_upvalue(field_a), CONSTANT(b), CONSTANT_OR_RC); break;
    case SETTABLE: decoder_set_index(decoder, ra, rb, CONSTANT_OR_RC); break;
    case SETI: decoder_set_index(decoder, ra, operand_integer(b), CONSTANT_OR_RC); break;
    case SETFIELD: decoder_set_index(decoder, ra, CONSTANT(b), CONSTANT_OR_RC); break;
    case SELF:
        decoder_move(decoder, a + 1, rb);
        decoder_index(decoder, a, rb, is_5_5 ? CONSTANT(c) : CONSTANT_OR_RC);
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
    case CLOSURE: decode_closure(decoding, a, bx); break;
    case CLOSE:
        /* Lua 5.5 leaves a spare one after a `goto`, and marks it. */
        if (b == 0)
            decoder_close(decoder, a);
        break;
    case NEWTABLE: decoder_new_table(decoder, a); break;
    case SETLIST: decode_set_list(decoding, bits, a); break;
    case SETUPVAL: decoder_set_upvalue(decoder, b, ra); break;
    case CONCAT: decoder_concatenate(decoder, a, a, b); break;
    case TBC: decoder_refuse(decoder, REFUSAL_TO_BE_CLOSED); break;
    case VARARG:
        decoder_add(decoder,
                    (Code){CODE_VARARGS, .target = a, .results = c - 1, .a = is_5_5 && k ? rb : NO_OPERAND});
        break;
    case ERRNNIL: decode_new_global(decoding, ra, bx); break;
    case MMBIN: decode_event(decoder, c, ra, rb, false); break;
    case MMBINI: decode_event(decoder, c, ra, signed_b, k); break;
    case MMBINK: decode_event(decoder, c, ra, CONSTANT(b), k); break;
    case VARARGPREP:
        if (decoding->packs_varargs)
            decoder_add(decoder, (Code){CODE_PACK_VARARGS, .target = decoder->prototype->parameter_count,
                                        .results = 1});
        break;
    default: break; /* EXTRAARG belongs to the instruction before */
    }
#undef CONSTANT
#undef CONSTANT_OR_RC
}

static Prototype *decode_function(const Decoder *reader, const DumpedFunction *function,
                                  const String *outer_source) {
    const String *source = function->source ? function->source : outer_source;
    Decoder *decoder = decoder_new(reader);
    Decoding decoding = {
        .decoder = decoder, .function = function, .packs_varargs = function->has_vararg_table};
    *decoder->prototype = function->header;
    for (int i = 0; i < function->children.count; i++)
        LIST_PUSH(decoder->arena, decoder->prototype->children,
                  decode_function(reader, function->children.items[i], source));
    decoder_set_source(decoder, source);
    decoder_set_frame(decoder, frame_size_of(decoding));
    add_locals(&decoding);
    /* Where named varargs are only read, the VM does without their table. A kernel's costs nothing. */
    for (int pc = 0; pc < function->instruction_count; pc++)
        decoding.packs_varargs |= op_at(&decoding, pc) == GETVARG;
    for (int pc = 0; pc < function->instruction_count; pc++) {
        const int first_code = decoder->prototype->codes.count;
        decoder_begin(decoder, function->lines[pc]);
        decode_instruction(&decoding);
        refuse_steering(&decoding, first_code);
        follow_loops(&decoding, pc);
    }
    return decoder_finish(decoder);
}

Prototype *decode_lua5(Decoder *reader) {
    return decode_function(reader, lua5_read_dump(reader), NULL);
}
