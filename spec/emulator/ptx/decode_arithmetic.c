/* Instructions that compute a register from registers. */
#include "parser.h"

#include <fenv.h>

enum { ORDERED = LESS | EQUAL | GREATER };

/* Negative if the instruction names none. */
static int take_rounding(Parser *parser, const char *names) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    const int position = take_one_of(parser, names);
    return position < 0 ? -1 : modes[position];
}

static void take_float_modifiers(Parser *parser, Instruction *instruction) {
    const int rounding = take_rounding(parser, "rn rz rm rp");
    instruction->flushes = take(parser, "ftz");
    instruction->saturates = take(parser, "sat");
    instruction->may_fuse = rounding < 0 && !instruction->saturates;
    if (rounding >= 0 && rounding != FE_TONEAREST) {
        instruction->action = DO_ROUNDED;
        instruction->rounding = rounding;
    }
}

static void decode_conversion(Parser *parser) {
    Instruction instruction = {DO_COMPUTE, parse_result(parser)};
    const bool gives_half =
        parser->modifier_count >= 2 && word_is(parser->modifiers[parser->modifier_count - 2], "f16");
    const bool has_half = take(parser, "f16");
    const Type half = {'f', 16};
    instruction.type = gives_half ? half : take_type(parser);
    instruction.source = has_half && !gives_half ? half : take_type(parser);
    instruction.a = parse_next_value(parser, instruction.source);
    const bool has_float = instruction.type.family == 'f' || instruction.source.family == 'f';
    instruction.compute = operation_named(has_float ? FLOAT_OPERATIONS : INTEGER_OPERATIONS, "cvt");
    instruction.rounding = take_rounding(parser, "rni rzi rmi rpi");
    instruction.variant = instruction.rounding >= 0;
    take_float_modifiers(parser, &instruction);
    emit(parser, instruction);
}

static unsigned char take_comparison(Parser *parser) {
    static const unsigned char outcomes[] = {EQUAL,        LESS | GREATER, LESS,
                                             LESS | EQUAL, GREATER,        GREATER | EQUAL};
    int position;
    if ((position = take_one_of(parser, "eq ne lt le gt ge")) >= 0)
        return outcomes[position];
    if ((position = take_one_of(parser, "lo ls hi hs")) >= 0)
        return outcomes[2 + position];
    if ((position = take_one_of(parser, "equ neu ltu leu gtu geu")) >= 0)
        return outcomes[position] | UNORDERED;
    return take(parser, "num") ? ORDERED : take(parser, "nan") ? UNORDERED : 0;
}

/* setp.lt.and p|q, a, b, c gives p = (a < b) and c, and q = not (a < b) and c. */
static void decode_comparison(Parser *parser) {
    static const char *const combiners[] = {"and", "or", "xor"};
    const int first = parse_result(parser), second = accept(parser, "|") ? parse_result(parser) : 0;
    const int combiner = take_one_of(parser, "and or xor");
    Instruction test = {DO_COMPUTE, first, .type = take_type(parser)};
    test.variant = take_comparison(parser);
    test.flushes = take(parser, "ftz");
    test.compute = operation_named(test.type.family == 'f' ? FLOAT_OPERATIONS : INTEGER_OPERATIONS, "setp");
    test.a = parse_next_value(parser, test.type);
    test.b = parse_next_value(parser, test.type);
    if (combiner < 0 && !second) {
        emit(parser, test);
        return;
    }
    test.result = new_slot(parser, POISON_WORD);
    emit(parser, test);
    int values[] = {test.result, emit_integer(parser, "not", PREDICATE, test.result, SLOT_ZERO, SLOT_ZERO)};
    const int other = combiner >= 0 ? parse_next_value(parser, PREDICATE) : SLOT_ZERO;
    for (int i = 0; i < 2 && combiner >= 0; i++)
        values[i] = emit_integer(parser, combiners[combiner], PREDICATE, values[i], other, SLOT_ZERO);
    emit(parser, (Instruction){DO_MOVE, first, values[0]});
    emit(parser, (Instruction){DO_MOVE, second ? second : SLOT_SINK, values[1]});
}

/* A move may pack several registers into one, or unpack one. */
static void decode_move(Parser *parser) {
    const Type type = take_type(parser);
    int parts[4], count = 0;
    if (accept(parser, "{")) {
        do
            parts[count++] = parse_result(parser);
        while (count < 4 && accept(parser, ","));
        expect(parser, "}");
        const int whole = parse_next_value(parser, type);
        for (int i = 0; i < count; i++)
            emit(parser,
                 (Instruction){DO_COMPUTE, parts[i], whole, new_slot(parser, (uint64_t)i * type.bits / count),
                               .compute = operation_named(INTEGER_OPERATIONS, "shr"), .type = type});
        return;
    }
    const int result = parse_result(parser);
    expect(parser, ",");
    const bool is_packing = accept(parser, "{");
    do
        parts[count++] = parse_value(parser, type);
    while (is_packing && count < 4 && accept(parser, ","));
    if (is_packing)
        expect(parser, "}");
    const uint64_t width = type.bits / count;
    for (int i = 1; i < count; i++)
        parts[0] =
            emit_integer(parser, "bfi", type, parts[i], parts[0], new_slot(parser, i * width + 256 * width));
    emit(parser, (Instruction){DO_MOVE, result, parts[0]});
}

/* add.cc, addc, sub.cc, subc, mad.cc and madc. */
static void decode_with_carry(Parser *parser, bool sets_carry, bool uses_carry) {
    const char letter = parser->opcode.text[0];
    const Type type = take_type(parser);
    const int result = parse_result(parser), carry = uses_carry ? SLOT_CARRY : SLOT_ZERO;
    int a = parse_next_value(parser, type), b = parse_next_value(parser, type);
    if (letter == 'm') {
        a = emit_integer(parser, take_one_of(parser, "lo hi") ? "mul.hi" : "mul.lo", type, a, b, SLOT_ZERO);
        b = parse_next_value(parser, type);
    }
    const int sum = emit_integer(parser, letter == 's' ? "sub" : "add", type, a, b, carry);
    if (sets_carry)
        emit(parser,
             (Instruction){DO_MOVE, SLOT_CARRY,
                           emit_integer(parser, letter == 's' ? "borrow" : "carry", type, a, b, carry)});
    emit(parser, (Instruction){DO_MOVE, result, sum});
}

static unsigned char take_class(Parser *parser) {
    static const unsigned char classes[] = {
        0,
        IS_NORMAL | IS_SUBNORMAL,
        IS_INFINITE,
        IS_NORMAL | IS_SUBNORMAL | IS_INFINITE,
        IS_NAN,
        IS_NORMAL,
        IS_SUBNORMAL,
    };
    return classes[1 + take_one_of(parser, "finite infinite number notanumber normal subnormal")];
}

static bool decode_from_table(Parser *parser) {
    const Word opcode = parser->opcode;
    if (parser->modifier_count == 0)
        return false;
    Instruction instruction = {DO_COMPUTE, .type = take_type(parser)};
    const bool is_float = instruction.type.family == 'f' && !word_is(opcode, "selp");
    const Operation *operation =
        take_operation(parser, is_float ? FLOAT_OPERATIONS : INTEGER_OPERATIONS, opcode);
    if (!operation)
        return false;
    instruction.compute = operation->compute;
    if (is_float)
        take_float_modifiers(parser, &instruction);
    if (word_is(opcode, "testp"))
        instruction.variant = take_class(parser);
    if (word_is(opcode, "bfind"))
        instruction.variant = take(parser, "shiftamt");
    if (word_is(opcode, "dp4a") || word_is(opcode, "dp2a"))
        instruction.source = take_type(parser);
    if (word_is(opcode, "shf"))
        instruction.saturates = take_one_of(parser, "wrap clamp") == 1;

    instruction.result = parse_result(parser);
    int *const operands[] = {&instruction.a, &instruction.b, &instruction.c, &instruction.d};
    for (int i = 0; i < operation->operands; i++)
        *operands[i] = parse_next_value(parser, instruction.type);
    if (word_is(opcode, "lop3"))
        instruction.variant = (unsigned char)parser->program->registers.items[instruction.d];
    if (word_is(opcode, "bfi"))
        instruction.c = emit_integer(parser, "bfi", UNSIGNED_32, instruction.d, instruction.c,
                                     new_slot(parser, 8 + 256 * 8));
    emit(parser, instruction);
    return true;
}

bool decode_arithmetic(Parser *parser) {
    const Word opcode = parser->opcode;
    const bool sets_carry = take(parser, "cc");
    const bool uses_carry = word_is(opcode, "addc") || word_is(opcode, "subc") || word_is(opcode, "madc");
    if (sets_carry || uses_carry)
        decode_with_carry(parser, sets_carry, uses_carry);
    else if (word_is(opcode, "mov"))
        decode_move(parser);
    else if (word_is(opcode, "cvt"))
        decode_conversion(parser);
    else if (word_is(opcode, "setp"))
        decode_comparison(parser);
    else
        return decode_from_table(parser);
    return true;
}
