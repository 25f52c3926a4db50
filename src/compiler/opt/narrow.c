/* Rebuilds a function with what range analysis found. A copy may have another type than its original, so each
 * use converts it to the type that it works in; the builder folds most of those conversions away. */
#include "compiler/analysis/range.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/worklist.h"
#include "compiler/opt/passes.h"

/* Leaves room for the lanes on either side of an active one. */
#define NARROW_LIMIT ((int64_t)INT32_MAX - 256)
#define WIDE_LIMIT (INT64_MAX - 256)

typedef struct Narrower {
    const Facts *facts;
    const bool *shows_sign; /* by id: a double that may be -0, where that can make a difference */
} Narrower;

/* Negative zero */

static void show_inputs(const Facts *facts, Worklist *shown, const Node *node) {
    for (int i = 0; i < (node->op == OP_PHI ? phi_input_count(node) : node->count); i++) {
        Node *input = node->op == OP_PHI ? phi_input(node, i) : node->operands[i];
        if (facts[input->id].result.negative_zero)
            worklist_add(shown, input);
    }
}

/* Integers have no -0. That is harmless in a comparison, an index or a sum, but not where it flows into
 * floats. */
static const bool *find_shown_signs(const Function *function, const Facts *facts) {
    Worklist shown = worklist_new(function);
    FOR_EACH_NODE (node, function) {
        if (node_class(node) == CLASS_REGION) {
            for (int i = 0; i < node->region->phis.count; i++) {
                if (!facts[node->region->phis.items[i]->id].result.known)
                    show_inputs(facts, &shown, node->region->phis.items[i]);
            }
        } else if (changes_state(node) || node->op == OP_BITS ||
                   (type_is_float(node->type) && node->op != OP_ROUNDING && !facts[node->id].result.known)) {
            show_inputs(facts, &shown, node);
        }
    }
    for (const Node *node; (node = worklist_take(&shown)) != NULL;)
        show_inputs(facts, &shown, node);
    return shown.has;
}

/* Types */

static Type type_for(Type original, Range range) {
    if (!range.known || original == TYPE_BOOL || original == TYPE_I32)
        return original;
    return range_within(range, NARROW_LIMIT) ? TYPE_I32 : TYPE_I64;
}

static Type result_type(const Narrower *narrower, const Node *node) {
    return narrower->shows_sign[node->id] ? node->type
                                          : type_for(node->type, narrower->facts[node->id].result);
}

static Node *operand_as(Cloner *cloner, const Node *node, int index, Type type) {
    return ir_convert(cloner->builder, type, clone_of(cloner, node->operands[index]));
}

/* A copy whose operands from `first` on have this type, and the others their original ones. */
static Node *rebuild(Cloner *cloner, const Node *node, Node model, int first, Type type) {
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < node->count; i++)
        operands[i] = operand_as(cloner, node, i, i >= first ? type : node->operands[i]->type);
    return clone_with(cloner->builder, model, operands);
}

static Node *rebuild_unchanged(Cloner *cloner, const Node *node) {
    return rebuild(cloner, node, *node, node->count, TYPE_VOID);
}

static Node *wrapped(Cloner *cloner, const Node *node, int index) {
    Node *operand = clone_of(cloner, node->operands[index]);
    if (operand->type == TYPE_I32)
        return operand;
    return ir_cast(cloner->builder, OP_WRAP, TYPE_I32, ir_convert(cloner->builder, TYPE_I64, operand));
}

/* Whether its copy has 32 bits underneath, as an element of an int32 array does. Its range leaves no room for
 * arithmetic, but it can be compared and chosen as it is. */
static bool is_word(Cloner *cloner, const Node *node) {
    const Node *copy = clone_of(cloner, node);
    if (is_constant(copy))
        return type_is_integer(copy->type) && copy->integer >= INT32_MIN && copy->integer <= INT32_MAX;
    return copy->type == TYPE_I32 || (copy->op == OP_CONVERT && copy->type == TYPE_I64);
}

static bool are_words(Cloner *cloner, const Node *node, int first) {
    return is_word(cloner, node->operands[first]) && is_word(cloner, node->operands[first + 1]);
}

/* A word plus a small constant can only wrap to a number that is outside the array too. */
static bool is_word_index(Cloner *cloner, const Node *test, const Facts *facts) {
    const Node *index = clone_of(cloner, test->operands[0]);
    return test->op == OP_INSIDE && range_within(facts->operands[1], (int64_t)1 << 30) &&
           is_word_plus_little(index);
}

/* Operations */

static Node *narrow_float_arithmetic(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    if (node->op != OP_MODULO)
        return rebuild_unchanged(cloner, node);
    Node *a = operand_as(cloner, node, 0, node->type);
    Node *b = operand_as(cloner, node, 1, node->type);
    Node *quotient = ir_unary(builder, OP_FLOOR, ir_binary(builder, OP_DIVIDE, a, b));
    return ir_binary(builder, OP_SUBTRACT, a, ir_binary(builder, OP_MULTIPLY, quotient, b));
}

static Node *narrow_arithmetic(Cloner *cloner, const Node *node, const Facts *facts) {
    const Range a = facts->operands[0];
    const Range b = facts->operands[1];
    Range hull = facts->result;
    for (int i = 0; i < node->count; i++)
        hull = range_union(hull, facts->operands[i]);
    Node model = *node;
    model.type = type_for(node->type, hull);
    if (model.type == TYPE_I64 && (node->op == OP_MIN || node->op == OP_MAX) && are_words(cloner, node, 0))
        model.type = TYPE_I32;
    if (type_is_float(model.type) || type_is_float(result_type(cloner->context, node)))
        return node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0])
                                      : narrow_float_arithmetic(cloner, node);
    switch (node->op) {
    case OP_FLOOR:
    case OP_CEIL: return clone_of(cloner, node->operands[0]);
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
        model.exact = range_within(facts->result, model.type == TYPE_I32 ? NARROW_LIMIT : WIDE_LIMIT);
        break;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        if (a.min >= 0 && b.min > 0)
            model.op = node->op == OP_MODULO ? OP_REMAINDER : OP_QUOTIENT;
        break;
    case OP_AND:
        if (node->type == TYPE_I64 && facts->result.min >= 0 && range_within(facts->result, NARROW_LIMIT) &&
            (range_within(a, NARROW_LIMIT) || range_within(b, NARROW_LIMIT))) {
            Node *left = wrapped(cloner, node, 0);
            return ir_and(cloner->builder, left, wrapped(cloner, node, 1));
        }
        break;
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED:
        if (b.max >= 32 || (node->op == OP_SHIFT_RIGHT && a.min < 0))
            model.type = node->type;
        break;
    default: break;
    }
    return rebuild(cloner, node, model, 0, model.type);
}

static Node *narrow_rounding(Cloner *cloner, const Node *node, Range range) {
    Builder *builder = cloner->builder;
    if (range_within(range, whole_limit_of(node->type)))
        return ir_float(builder, node->type, 0);
    if (!range.known) {
        Node *whole = operand_as(cloner, node, 0, TYPE_F64);
        Node *back = ir_convert(builder, TYPE_F64, ir_convert(builder, TYPE_F32, whole));
        Node *sign = ir_select(builder, ir_binary(builder, OP_LESS, whole, back),
                               ir_float(builder, TYPE_F32, -1), ir_float(builder, TYPE_F32, 0));
        return ir_select(builder, ir_binary(builder, OP_LESS, back, whole), ir_float(builder, TYPE_F32, 1),
                         sign);
    }
    Type type = range_within(range, (int64_t)1 << 30) ? TYPE_I32 : TYPE_I64;
    Node *integer = operand_as(cloner, node, 0, type);
    Node *rounded = ir_convert(builder, node->type, integer);
    Node *lost = ir_convert(builder, node->type,
                            ir_binary(builder, OP_SUBTRACT, integer, ir_convert(builder, type, rounded)));
    if (range_within(range, (int64_t)1 << 62))
        return lost;
    Node *comes_back = ir_binary(builder, OP_LESS, rounded, ir_float(builder, node->type, 0x1p63));
    return ir_select(builder, comes_back, lost, ir_float(builder, node->type, -1));
}

/* Adding 2^52 + 2^51 leaves the rounded integer in the low bits. */
static Node *narrow_to_bit(Cloner *cloner, const Node *node, Range range) {
    Builder *builder = cloner->builder;
    if (range_within(range, WHOLE_DOUBLE_LIMIT / 4))
        return wrapped(cloner, node, 0);
    Node *biased = ir_binary(builder, OP_ADD, operand_as(cloner, node, 0, TYPE_F64),
                             ir_float(builder, TYPE_F64, 0x1.8p52));
    return ir_cast(builder, OP_WRAP, TYPE_I32, ir_cast(builder, OP_BITS, TYPE_I64, biased));
}

static Node *narrow_wrap(Cloner *cloner, const Node *node) {
    Node *operand = clone_of(cloner, node->operands[0]);
    if (operand->type == TYPE_I32)
        return operand;
    return clone_with(cloner->builder, *node, (Node *[]){ir_convert(cloner->builder, TYPE_I64, operand)});
}

static Node *narrow_node(Cloner *cloner, const Node *node) {
    const Narrower *narrower = cloner->context;
    const Facts *facts = &narrower->facts[node->id];
    const Range range = facts->result;
    Node model = *node;
    model.type = result_type(narrower, node);
    if (is_constant(node) || node->op == OP_CHECK)
        return clone_plain(cloner, node);
    if (node_class(node) > CLASS_PURE)
        return rebuild_unchanged(cloner, node);
    if (range.known && range.min == range.max && !range.negative_zero)
        return ir_integer(cloner->builder, model.type, range.min);
    if (node_class(node) == CLASS_LEAF)
        return ir_make(cloner->builder, model);
    switch (node->op) {
    case OP_SELECT:
        model.type = model.type == TYPE_I64 && are_words(cloner, node, 1) ? TYPE_I32 : model.type;
        return rebuild(cloner, node, model, 1, model.type);
    case OP_WRAP: return narrow_wrap(cloner, node);
    case OP_ROUNDING: return narrow_rounding(cloner, node, facts->operands[0]);
    case OP_TO_BIT: return narrow_to_bit(cloner, node, facts->operands[0]);
    case OP_CONVERT: return operand_as(cloner, node, 0, model.type);
    case OP_TRUNCATE:
        return facts->operands[0].known ? operand_as(cloner, node, 0, model.type)
                                        : rebuild_unchanged(cloner, node);
    case OP_OVERFLOWS:
        return facts->operands[0].known ? ir_boolean(cloner->builder, false)
                                        : rebuild_unchanged(cloner, node);
    case OP_MIX:
    case OP_MULTIPLY_HIGH: return rebuild_unchanged(cloner, node);
    default: break;
    }
    if (op_table[node->op].rule == RULE_COMPARE) {
        const Type type =
            type_for(node->operands[0]->type, range_union(facts->operands[0], facts->operands[1]));
        const bool suits_words = type == TYPE_I64 && node->op != OP_BELOW &&
                                 (are_words(cloner, node, 0) || is_word_index(cloner, node, facts));
        return rebuild(cloner, node, model, 0, suits_words ? TYPE_I32 : type);
    }
    return op_table[node->op].rule == RULE_SAME ? narrow_arithmetic(cloner, node, facts)
                                                : rebuild_unchanged(cloner, node);
}

static Node *narrow_carried(Cloner *cloner, const Node *value, const Node *phi) {
    return ir_convert(cloner->builder, result_type(cloner->context, phi), clone_of(cloner, value));
}

Function *narrow_numbers(Function *function) {
    const Facts *facts = find_ranges(function);
    Narrower narrower = {.facts = facts, .shows_sign = find_shown_signs(function, facts)};
    return clone_function(function,
                          (Cloner){.rewrite = narrow_node, .carry = narrow_carried, .context = &narrower});
}
