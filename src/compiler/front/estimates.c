/* Guesses which numbers a key may be, so that a table can be given a field for each. It follows constants
 * through arithmetic and selections, and heeds the latest comparisons on the way here. */
#include "compiler/front/translator.h"

#include <math.h>
#include <string.h>

/* What the way here has shown only holds on this path, so it is sought near the top of an expression. Further
 * down, estimates hold everywhere, and are remembered. */
enum { FACT_DEPTH = 4, MAX_DEPTH = 300, MAX_FACTS = 64 };

/* Stands for the gap in a strict comparison, and is large enough to survive a few sums. */
static const double MARGIN = 0x1p-20;

static const Estimate UNKNOWN = {-INFINITY, INFINITY};

static double value_of(const Node *constant) {
    return type_is_float(constant->type) ? constant->number : (double)constant->integer;
}

static Estimate either(Estimate a, Estimate b) {
    return (Estimate){fmin(a.least, b.least), fmax(a.most, b.most)};
}

static Estimate spanning(double a, double b) {
    return isnan(a) || isnan(b) ? UNKNOWN : (Estimate){fmin(a, b), fmax(a, b)};
}

static Estimate product(Estimate a, Estimate b) {
    return either(spanning(a.least * b.least, a.least * b.most), spanning(a.most * b.least, a.most * b.most));
}

static Estimate quotient(Estimate a, Estimate b) {
    return b.least > 0 ? product(a, (Estimate){1 / b.most, 1 / b.least}) : UNKNOWN;
}

static Estimate floored(Estimate a) {
    return (Estimate){floor(a.least), floor(a.most)};
}

/* Keys are whole, so a remainder is at most the divisor less one, unless it is yet to be rounded. */
static Estimate of_two(Op op, Estimate a, Estimate b, bool has_fraction) {
    switch (op) {
    case OP_ADD: return spanning(a.least + b.least, a.most + b.most);
    case OP_SUBTRACT: return spanning(a.least - b.most, a.most - b.least);
    case OP_MULTIPLY: return product(a, b);
    case OP_DIVIDE: return quotient(a, b);
    case OP_FLOOR_DIVIDE: return floored(quotient(a, b));
    case OP_SHIFT_SIGNED: return floored(quotient(a, (Estimate){exp2(b.least), exp2(b.most)}));
    case OP_SHIFT_RIGHT:
        return a.least >= 0 ? of_two(OP_SHIFT_SIGNED, a, b, false) : (Estimate){0, exp2(64 - b.least) - 1};
    case OP_MODULO:
        return b.least > 0 ? (Estimate){0, has_fraction ? b.most - MARGIN : ceil(b.most) - 1} : UNKNOWN;
    case OP_AND: return b.least >= 0 ? (Estimate){0, b.most} : UNKNOWN;
    case OP_MIN: return (Estimate){fmin(a.least, b.least), fmin(a.most, b.most)};
    case OP_MAX: return (Estimate){fmax(a.least, b.least), fmax(a.most, b.most)};
    default: return UNKNOWN;
    }
}

/* Whether it is `x - floor(x)`. */
static bool is_fraction(const Node *node) {
    const Node *whole = node->op == OP_SUBTRACT ? node->operands[1] : NULL;
    /* Adding 0 turns a floor of -0 into Lua's integer. */
    if (whole && whole->op == OP_ADD && is_constant(whole->operands[1]) && value_of(whole->operands[1]) == 0)
        whole = whole->operands[0];
    return whole && whole->op == OP_FLOOR && whole->operands[0] == node->operands[0];
}

static bool is_fmod(const Node *node) {
    return node->op == OP_MATH && strcmp(node->symbol, "fmod") == 0;
}

/* Whether it is a float's `%`, which adds the divisor to an fmod of the wrong sign. */
static bool corrects_fmod(const Node *select) {
    const Node *sum = select->operands[1], *rest = select->operands[2];
    return is_fmod(rest) && sum->op == OP_ADD && sum->operands[0] == rest &&
           sum->operands[1] == rest->operands[1];
}

static Estimate estimate_at(Translator *translator, const Node *node, int depth, bool is_rounded);

static Estimate from_operands(Translator *translator, const Node *node, int depth, bool is_rounded) {
#define OPERAND(index) estimate_at(translator, node->operands[index], depth + 1, is_rounded)
    Estimate a;
    is_rounded = is_rounded || node->op == OP_FLOOR || node->op == OP_CEIL || node->op == OP_TRUNCATE ||
                 node->op == OP_FLOOR_DIVIDE;
    if (is_fraction(node))
        return (Estimate){0, 1 - MARGIN};
    switch (node->op) {
    case OP_CONVERT:
    case OP_WRAP:
    case OP_NARROW:
    case OP_TO_BIT: return OPERAND(0);
    case OP_TRUNCATE:
    case OP_FLOOR: return floored(OPERAND(0));
    case OP_CEIL: a = OPERAND(0); return (Estimate){ceil(a.least), ceil(a.most)};
    case OP_NEGATE: a = OPERAND(0); return (Estimate){-a.most, -a.least};
    case OP_ABS: a = OPERAND(0); return (Estimate){0, fmax(-a.least, a.most)};
    case OP_SELECT:
        a = OPERAND(2);
        return corrects_fmod(node) && isfinite(a.most) ? (Estimate){0, a.most} : either(OPERAND(1), a);
    case OP_MATH:
        a = is_fmod(node) ? of_two(OP_MODULO, UNKNOWN, OPERAND(1), is_rounded) : UNKNOWN;
        return isfinite(a.most) && OPERAND(0).least < 0 ? (Estimate){-a.most, a.most} : a;
    case OP_BOUNDED: return (Estimate){OPERAND(1).least, OPERAND(2).most};
    case OP_PHI:
        a = node->parent->op == OP_BLOCK ? (Estimate){INFINITY, -INFINITY} : UNKNOWN;
        for (int i = 0; node->parent->op == OP_BLOCK && i < phi_input_count(node); i++)
            a = either(a, estimate_at(translator, phi_input(node, i), depth + FACT_DEPTH, is_rounded));
        return a;
    default:
        return node->count == 2 && node_class(node) == CLASS_PURE
                   ? of_two(node->op, OPERAND(0), OPERAND(1), is_rounded && type_is_float(node->type))
                   : UNKNOWN;
    }
#undef OPERAND
}

static Estimate with_facts(const Builder *ir, const Node *node, Estimate estimate) {
    for (int i = ir->facts.count - 1; i >= 0 && i >= ir->facts.count - MAX_FACTS; i--) {
        const Node *fact = ir->facts.items[i];
        if (fact->op != OP_LESS && fact->op != OP_LESS_EQUAL)
            continue;
        const int place = fact->operands[1] == node;
        if (fact->operands[place] != node || !is_constant(fact->operands[!place]))
            continue;
        const double bound = value_of(fact->operands[!place]);
        const bool holds = fact->truth > 0, is_strict = (fact->op == OP_LESS) == holds;
        if ((place == 0) == holds)
            estimate.most = fmin(estimate.most, is_strict ? bound - MARGIN : bound);
        else
            estimate.least = fmax(estimate.least, is_strict ? bound + MARGIN : bound);
    }
    return estimate;
}

typedef struct KnownEstimate {
    const Node *node;
    Estimate estimate;
} KnownEstimate;

static Estimate estimate_at(Translator *translator, const Node *node, int depth, bool is_rounded) {
    if (is_constant(node))
        return spanning(value_of(node), value_of(node));
    if (depth < FACT_DEPTH)
        return with_facts(translator->ir, node, from_operands(translator, node, depth, is_rounded));
    KnownEstimate *known = RECALL(translator, KnownEstimate, name_within((Digest){0}, node->id, is_rounded));
    if (known->node != node && depth < MAX_DEPTH)
        *known = (KnownEstimate){node, from_operands(translator, node, depth, is_rounded)};
    return known->node == node ? known->estimate : UNKNOWN;
}

Estimate estimate_of(Translator *translator, const Node *node) {
    const Estimate estimate = estimate_at(translator, node, 0, false);
    return (Estimate){ceil(estimate.least), floor(estimate.most)};
}
