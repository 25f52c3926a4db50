#include "compiler/analysis/range.h"

#include "base/sizes.h"

#include <math.h>

Range range_of_type(Type type) {
    switch (type) {
    case TYPE_BOOL: return range_between(0, 1);
    case TYPE_I32: return range_between(INT32_MIN, INT32_MAX);
    default: return (Range){.known = type == TYPE_I64, .min = INT64_MIN, .max = INT64_MAX};
    }
}

Range range_in_type(Type type, int64_t min, int64_t max) {
    Range range = range_between(min, max);
    bool fits = type == TYPE_F64 ? range_within(range, WHOLE_DOUBLE_LIMIT)
                                 : type != TYPE_F32 && range_contains(range_of_type(type), range);
    return fits && min <= max ? range : range_of_type(type);
}

Range range_union(Range a, Range b) {
    if (!a.known || !b.known)
        return range_of_type(TYPE_F64);
    return (Range){.known = true,
                   .negative_zero = a.negative_zero || b.negative_zero,
                   .min = min_int64(a.min, b.min),
                   .max = max_int64(a.max, b.max)};
}

bool range_contains(Range outer, Range inner) {
    return !outer.known || (inner.known && outer.min <= inner.min && inner.max <= outer.max &&
                            outer.negative_zero >= inner.negative_zero);
}

bool range_within(Range range, int64_t limit) {
    return range.known && range.min >= -limit && range.max <= limit;
}

static bool holds_zero(Range range) {
    return range.min <= 0 && range.max >= 0;
}

static bool sum_overflows(int64_t a, int64_t b) {
    return b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b;
}

static Range sum_of(Type type, Range a, Range b) {
    if (sum_overflows(a.min, b.min) || sum_overflows(a.max, b.max))
        return range_of_type(type);
    return range_in_type(type, a.min + b.min, a.max + b.max);
}

static Range negation_of(Type type, Range a) {
    return a.min == INT64_MIN ? range_of_type(type) : range_in_type(type, -a.max, -a.min);
}

static Range multiplication_of(Type type, Range a, Range b, bool is_square) {
    if (fmax(-(double)a.min, (double)a.max) * fmax(-(double)b.min, (double)b.max) > 0x1p62)
        return range_of_type(type);
    int64_t min = min_int64(min_int64(a.min * b.min, a.min * b.max), min_int64(a.max * b.min, a.max * b.max));
    int64_t max = max_int64(max_int64(a.min * b.min, a.min * b.max), max_int64(a.max * b.min, a.max * b.max));
    return range_in_type(type, is_square ? max_int64(min, 0) : min, max);
}

static Range quotient_of(Type type, Range a, Range b) {
    if (b.min > 0)
        return range_in_type(type, divide_down(a.min, a.min < 0 ? b.min : b.max),
                             divide_down(a.max, a.max < 0 ? b.max : b.min));
    return range_union(a, negation_of(type, a));
}

static Range remainder_of(Type type, Range a, Range b) {
    if (type == TYPE_F64 && holds_zero(b))
        return range_of_type(type);
    int64_t max = b.max > 0 ? b.max - 1 : 0;
    return range_in_type(type, b.min < 0 ? b.min + 1 : 0, a.min >= 0 ? min_int64(max, a.max) : max);
}

/* Bit operators never set a bit above those of their operands. */
static Range bits_of(Op op, Type type, Range a, Range b) {
    if (op == OP_AND && (a.min >= 0 || b.min >= 0))
        return range_in_type(type, 0,
                             min_int64(a.min >= 0 ? a.max : INT64_MAX, b.min >= 0 ? b.max : INT64_MAX));
    Range both = range_union(a, b);
    int64_t mask = max_int64(both.max, ~both.min);
    for (int shift = 1; shift < 64; shift *= 2)
        mask |= mask >> shift;
    return range_in_type(type, both.min >= 0 ? 0 : ~mask, mask);
}

static Range shift_of(Op op, Type type, Range a, Range count) {
    const int width = type == TYPE_I32 ? 32 : 64;
    if (count.min < 0 || count.max >= width)
        return range_of_type(type);
    if (op == OP_SHIFT_RIGHT && a.min < 0)
        return count.min == 0 ? range_of_type(type)
                              : range_in_type(type, 0, (int64_t)(UINT64_MAX >> (64 - width) >> count.min));
    if (count.max == 63)
        return op == OP_SHIFT_LEFT ? range_of_type(type)
                                   : range_in_type(type, min_int64(a.min, 0), max_int64(a.max, 0));
    Range scale = range_between((int64_t)1 << count.min, (int64_t)1 << count.max);
    return op == OP_SHIFT_LEFT ? multiplication_of(type, a, scale, false) : quotient_of(type, a, scale);
}

static Range decided(bool always, bool never) {
    return range_between(always, !never);
}

static Range comparison_of(Op op, Range a, Range b) {
    switch (op) {
    case OP_EQUAL:
        return decided(a.min == a.max && b.min == b.max && a.min == b.min, a.max < b.min || b.max < a.min);
    case OP_LESS: return decided(a.max < b.min, a.min >= b.max);
    case OP_LESS_EQUAL: return decided(a.max <= b.min, a.min > b.max);
    default: return decided(a.min >= 0 && a.max < b.min, b.min >= 0 && (a.max < 0 || a.min >= b.max));
    }
}

static Range logic_of(Op op, Range a, Range b) {
    switch (op) {
    case OP_AND: return decided(a.min && b.min, !a.max || !b.max);
    case OP_OR: return decided(a.min || b.min, !a.max && !b.max);
    case OP_NOT: return decided(!a.max, a.min);
    default: return range_of_type(TYPE_BOOL);
    }
}

static Range arithmetic_of(const Node *node, Range a, Range b) {
    const Type type = node->type;
    switch (node->op) {
    case OP_ADD: return sum_of(type, a, b);
    case OP_SUBTRACT:
        return b.min == INT64_MIN ? range_of_type(type) : sum_of(type, a, negation_of(TYPE_I64, b));
    case OP_MULTIPLY: return multiplication_of(type, a, b, node->operands[0] == node->operands[1]);
    case OP_NEGATE: return negation_of(type, a);
    case OP_ABS:
        return a.min == INT64_MIN
                   ? range_of_type(type)
                   : range_in_type(type, max_int64(0, max_int64(a.min, -a.max)), max_int64(a.max, -a.min));
    case OP_MIN: return range_in_type(type, min_int64(a.min, b.min), min_int64(a.max, b.max));
    case OP_MAX: return range_in_type(type, max_int64(a.min, b.min), max_int64(a.max, b.max));
    case OP_FLOOR_DIVIDE: return quotient_of(type, a, b);
    case OP_MODULO: return remainder_of(type, a, b);
    case OP_QUOTIENT: return a.min >= 0 && b.min > 0 ? quotient_of(type, a, b) : range_of_type(type);
    case OP_REMAINDER: return a.min >= 0 && b.min > 0 ? remainder_of(type, a, b) : range_of_type(type);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bits_of(node->op, type, a, b);
    case OP_NOT: return range_in_type(type, ~a.max, ~a.min);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED: return shift_of(node->op, type, a, b);
    case OP_FLOOR:
    case OP_CEIL:
    case OP_CONVERT:
    case OP_WRAP:
    case OP_TRUNCATE:
    case OP_TO_BIT: return range_in_type(type, a.min, a.max);
    default: return range_of_type(type);
    }
}

static bool may_be_negative_zero(const Node *node, Range a, Range b) {
    switch (node->op) {
    case OP_ADD: return a.negative_zero && b.negative_zero;
    case OP_SUBTRACT: return a.negative_zero && holds_zero(b);
    case OP_MULTIPLY:
        return node->operands[0] != node->operands[1] &&
               (a.negative_zero || b.negative_zero || (holds_zero(a) && b.min < 0) ||
                (holds_zero(b) && a.min < 0));
    case OP_NEGATE: return holds_zero(a);
    case OP_ABS:
    case OP_MODULO: return false;
    default: return a.negative_zero || b.negative_zero;
    }
}

static Range bounded_by(Range value, Range low, Range high) {
    Range range = value;
    range.min = low.known ? max_int64(value.min, low.min) : value.min;
    range.max = high.known ? min_int64(value.max, high.max) : value.max;
    return value.known && range.min <= range.max ? range : value;
}

Range range_of_operation(const Node *node, const Range *operands) {
    const Range a = operands[0];
    const Range b = operands[node->count > 1];
    if (node->op == OP_SELECT)
        return a.min == a.max ? operands[a.min ? 1 : 2] : range_union(b, operands[2]);
    if (node->op == OP_BOUNDED)
        return bounded_by(a, b, operands[2]);
    if (node->op == OP_TO_FLOAT16 || node->op == OP_TO_BFLOAT16)
        return range_between(0, UINT16_MAX);
    if (!a.known || !b.known || node->op == OP_ROUNDING)
        return range_of_type(node->type);
    if (op_table[node->op].rule == RULE_COMPARE)
        return comparison_of(node->op, a, b);
    if (node->type == TYPE_BOOL)
        return logic_of(node->op, a, b);
    Range range = arithmetic_of(node, a, b);
    range.negative_zero =
        node->type == TYPE_F64 && range.known && holds_zero(range) && may_be_negative_zero(node, a, b);
    return range;
}
