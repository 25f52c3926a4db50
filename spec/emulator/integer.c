/* PTX's operations on integers, bits and predicates. */
#include "ptx/ptx.h"

__extension__ typedef unsigned __int128 Wide;
__extension__ typedef __int128 SignedWide;

#define OPERATION(name, expression)                                                     \
    static uint64_t name(const Instruction *self, uint64_t a, uint64_t b, uint64_t c) { \
        (void)self, (void)a, (void)b, (void)c;                                          \
        return (expression);                                                            \
    }

/* An operand as the number that it stands for. */
static SignedWide number(uint64_t bits, Type type) {
    return type.family == 's' ? (SignedWide)(int64_t)extend(bits, type) : (SignedWide)extend(bits, type);
}

#define BITS (self->type.bits)
#define A number(a, self->type)
#define B number(b, self->type)

OPERATION(add, a + b + c)
OPERATION(subtract, a - b - c)
OPERATION(carry, ((Wide)low_bits(a, BITS) + low_bits(b, BITS) + c) >> BITS)
OPERATION(borrow, low_bits(a, BITS) < (Wide)low_bits(b, BITS) + c)
OPERATION(multiply_low, (a * b) + c)
OPERATION(multiply_high, (uint64_t)(((Wide)A * (Wide)B) >> BITS) + c)
OPERATION(multiply_wide, extend(a, self->type) * extend(b, self->type) + c)
OPERATION(divide, B == 0 ? POISON_WORD : (uint64_t)(A / B))
OPERATION(rest, B == 0 ? POISON_WORD : (uint64_t)(A % B))
OPERATION(negate, -a)
OPERATION(absolute, A < 0 ? -a : a)
OPERATION(minimum, A < B ? a : b)
OPERATION(maximum, A > B ? a : b)
OPERATION(compare, (self->variant & (A < B ? LESS : A == B ? EQUAL : GREATER)) != 0)
OPERATION(choose, (c & 1) ? a : b)

OPERATION(bits_and, (a & b))
OPERATION(bits_or, a | b)
OPERATION(bits_xor, a ^ b)
OPERATION(bits_not, ~a)
OPERATION(shift_left, (uint32_t)b >= BITS ? 0 : a << (uint32_t)b)
OPERATION(shift_right, (uint64_t)(A >> ((uint32_t)b >= BITS ? BITS : (uint32_t)b)))
OPERATION(count_ones, (uint64_t)__builtin_popcountll(low_bits(a, BITS)))
OPERATION(leading_zeros, A == 0 ? BITS : (uint64_t)__builtin_clzll(a << (64 - BITS)))

/* Of atomics, in which a is what the memory held. */
OPERATION(exchange, b)
OPERATION(compare_and_swap, A == B ? c : a)
OPERATION(increment, A >= B ? 0 : a + 1)
OPERATION(decrement, A == 0 || A > B ? b : a - 1)

static uint64_t funnel_count(const Instruction *self, uint64_t count) {
    return !self->saturates ? count & 31 : (uint32_t)count > 32 ? 32 : (uint32_t)count;
}

OPERATION(funnel_left, (b << 32 | (uint32_t)a) << funnel_count(self, c) >> 32)
OPERATION(funnel_right, (b << 32 | (uint32_t)a) >> funnel_count(self, c))

static uint64_t reversed(uint64_t value, int bits) {
    uint64_t result = 0;
    for (int i = 0; i < bits; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

OPERATION(reverse, reversed(a, BITS))

/* The highest bit that differs from the sign. A variant asks for the shift that would take it to the top. */
static uint64_t highest_bit(const Instruction *self, SignedWide value) {
    if (value == 0 || value == -1)
        return UINT32_MAX;
    const int position = 63 - __builtin_clzll((uint64_t)(value < 0 ? ~value : value));
    return (uint64_t)(self->variant ? BITS - 1 - position : position);
}

OPERATION(find_bit, highest_bit(self, A))

static uint64_t field_of(const Instruction *self, SignedWide value, unsigned position, unsigned length) {
    if (length == 0)
        return 0;
    const Type field = {self->type.family, (unsigned char)(length < 64 ? length : 64)};
    return extend((uint64_t)(value >> (position < 64 ? position : 64)), field);
}

OPERATION(extract, field_of(self, A, b & 0xFF, c & 0xFF))

static uint64_t with_field(uint64_t field, uint64_t value, unsigned position, unsigned length) {
    if (length == 0 || position >= 64)
        return value;
    const uint64_t mask = low_bits(UINT64_MAX, length < 64 ? length : 64) << position;
    return (value & ~mask) | (field << position & mask);
}

/* Here c is a position, plus 256 times a length. */
OPERATION(insert, with_field(a, b, c & 0xFF, c >> 8 & 0xFF))

static uint64_t permuted(uint64_t bytes, uint64_t selectors) {
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        const uint64_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
        result |= ((selectors & 8) ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
}

OPERATION(permute, permuted(b << 32 | (uint32_t)a, c))

/* Of the `count` equal parts of a with as many bytes of b, which has the type `source`. */
static uint64_t dot_of_parts(const Instruction *self, uint64_t a, uint64_t b, int count) {
    const Type part = {self->type.family, (unsigned char)(32 / count)}, byte = {self->source.family, 8};
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += extend(a >> part.bits * i, part) * extend(b >> 8 * i, byte);
    return sum;
}

OPERATION(dot_of_four, dot_of_parts(self, a, b, 4) + c)
OPERATION(dot_of_low_two, dot_of_parts(self, a, b, 2) + c)
OPERATION(dot_of_high_two, dot_of_parts(self, a, b >> 16, 2) + c)

static uint64_t by_truth_table(unsigned table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++) {
        if (table >> row & 1)
            result |= ((row & 4) ? a : ~a) & ((row & 2) ? b : ~b) & ((row & 1) ? c : ~c);
    }
    return result;
}

OPERATION(look_up, by_truth_table(self->variant, a, b, c))

static uint64_t converted(const Instruction *self, SignedWide value) {
    if (self->saturates) {
        const SignedWide highest = low_bits(UINT64_MAX, BITS - (self->type.family == 's'));
        const SignedWide lowest = self->type.family == 's' ? -highest - 1 : 0;
        value = value < lowest ? lowest : value > highest ? highest : value;
    }
    return extend((uint64_t)value, self->type);
}

OPERATION(convert, converted(self, number(a, self->source)))

/* An operand that an instruction lacks is zero, which lets a few of these serve two. */
const Operation INTEGER_OPERATIONS[] = {
    {"add", 2, add},
    {"sub", 2, subtract},
    {"mul.lo", 2, multiply_low},
    {"mad.lo", 3, multiply_low},
    {"mul.hi", 2, multiply_high},
    {"mad.hi", 3, multiply_high},
    {"mul.wide", 2, multiply_wide},
    {"mad.wide", 3, multiply_wide},
    {"div", 2, divide},
    {"rem", 2, rest},
    {"neg", 1, negate},
    {"abs", 1, absolute},
    {"min", 2, minimum},
    {"max", 2, maximum},
    {"setp", 2, compare},
    {"selp", 3, choose},
    {"and", 2, bits_and},
    {"or", 2, bits_or},
    {"xor", 2, bits_xor},
    {"not", 1, bits_not},
    {"shl", 2, shift_left},
    {"shr", 2, shift_right},
    {"shf.l", 3, funnel_left},
    {"shf.r", 3, funnel_right},
    {"popc", 1, count_ones},
    {"clz", 1, leading_zeros},
    {"brev", 1, reverse},
    {"bfind", 1, find_bit},
    {"bfe", 3, extract},
    {"bfi", 4, insert},
    {"prmt", 3, permute},
    {"dp4a", 3, dot_of_four},
    {"dp2a.lo", 3, dot_of_low_two},
    {"dp2a.hi", 3, dot_of_high_two},
    {"lop3", 4, look_up},
    {"cvt", 1, convert},
    {"carry", 3, carry},
    {"borrow", 3, borrow},
    {"exch", 2, exchange},
    {"cas", 3, compare_and_swap},
    {"inc", 2, increment},
    {"dec", 2, decrement},
    {NULL},
};
