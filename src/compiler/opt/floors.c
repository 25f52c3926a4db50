/* Makes integers of what math.floor gives, so that range analysis can narrow what follows, and the checks on
 * converting it fall away.
 *
 * math.floor(n / 16) is the only way that LuaJIT has to divide whole numbers. While the float type holds the
 * sum of n and the divisor, the quotient never rounds up to a whole number, so dividing integers gives the
 * same.
 *
 * Any other floor may be huge, NaN or -0. One that goes into an index seldom is, so vector code speculates on
 * that, and leaves the elements to scalar code if it loses. */
#include "compiler/analysis/range.h"
#include "compiler/analysis/worklist.h"
#include "compiler/ir/clone.h"
#include "compiler/opt/passes.h"

#include <math.h>

typedef struct FloorSearch {
    const Facts *facts;
    const bool *is_speculated; /* by id, or NULL */
    Node **wholes; /* by id: the 64-bit copy of a float that is known to be whole, and is not -0 */
} FloorSearch;

/* Doubles would allow more, but dividing in 64 bits is no faster. */
static double limit_of(Type type) {
    return type == TYPE_F32 ? 0x1p23 : 0x1p30;
}

/* The conversion that is divided, if the node has the form floor(convert(n) / constant). */
static const Node *dividend_of(const Node *node) {
    if (node->op != OP_FLOOR || node->operands[0]->op != OP_DIVIDE)
        return NULL;
    const Node *dividend = node->operands[0]->operands[0];
    const Node *divisor = node->operands[0]->operands[1];
    if (!is_constant(divisor) || !(divisor->number >= 1 && divisor->number <= limit_of(node->type)) ||
        divisor->number != floor(divisor->number))
        return NULL;
    return dividend;
}

/* A double with a range is whole in itself. Any other float has to be converted from something that is. */
static Node *whole_dividend(Cloner *cloner, const Node *dividend) {
    const FloorSearch *search = cloner->context;
    const Node *source = dividend->op == OP_CONVERT ? dividend->operands[0] : dividend;
    const Range range = search->facts[source->id].result;
    if (!range_within(range, (int64_t)limit_of(dividend->type)) || range.negative_zero)
        return NULL;
    return ir_convert(cloner->builder, TYPE_I64, clone_of(cloner, source));
}

/* The check has no message, since vector code that has stored nothing never reports one. */
static Node *speculate_floor(Cloner *cloner, const Node *node) {
    const int64_t limit = (int64_t)limit_of(TYPE_F32);
    Builder *builder = cloner->builder;
    Node *floored = clone_plain(cloner, node);
    Node *is_small = ir_binary(builder, OP_LESS, ir_unary(builder, OP_ABS, floored),
                               ir_integer(builder, node->type, limit));
    const bool is_wide = type_is_wide(node->type);
    Node *bits = ir_cast(builder, OP_BITS, is_wide ? TYPE_I64 : TYPE_I32, floored);
    Node *is_negative_zero =
        ir_binary(builder, OP_EQUAL, bits, ir_integer(builder, bits->type, is_wide ? INT64_MIN : INT32_MIN));
    Node *operands[] = {ir_and(builder, is_small, ir_not(builder, is_negative_zero)),
                        ir_integer(builder, TYPE_I64, 0)};
    ir_make(builder, (Node){OP_CHECK, .count = 2, .operands = operands});
    /* Range analysis learns nothing from a test of floats. */
    Node *whole = ir_convert(builder, TYPE_I32, floored);
    Node *is_bounded =
        ir_and(builder, ir_binary(builder, OP_LESS, ir_integer(builder, TYPE_I32, -limit), whole),
               ir_binary(builder, OP_LESS, whole, ir_integer(builder, TYPE_I32, limit)));
    ir_make(builder, (Node){OP_ASSUME, .count = 1, .operands = &is_bounded});
    return ir_convert(builder, TYPE_I64, whole);
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    const FloorSearch *search = cloner->context;
    Builder *builder = cloner->builder;
    const Node *dividend = search->facts ? dividend_of(node) : NULL;
    Node *whole = dividend ? whole_dividend(cloner, dividend) : NULL;
    if (whole) {
        const int64_t divisor = (int64_t)node->operands[0]->operands[1]->number;
        whole = ir_binary(builder, OP_FLOOR_DIVIDE, whole, ir_integer(builder, TYPE_I64, divisor));
    } else if (node->op == OP_FLOOR && search->is_speculated && search->is_speculated[node->id]) {
        whole = speculate_floor(cloner, node);
    }
    if (whole) {
        search->wholes[node->id] = whole;
        return ir_convert(builder, node->type, whole);
    }
    whole = node_class(node) == CLASS_PURE ? search->wholes[node->operands[0]->id] : NULL;
    if (whole && node->type == TYPE_F64 && node->op == OP_CONVERT) {
        search->wholes[node->id] = whole;
        return ir_convert(builder, TYPE_F64, whole);
    }
    if (whole && node->op == OP_TRUNCATE)
        return ir_convert(builder, node->type, whole);
    /* The test that converting to an integer and back changes nothing. */
    if (node->op == OP_EQUAL && search->wholes[node->operands[1]->id] &&
        clone_of(cloner, node->operands[0]) == clone_of(cloner, node->operands[1]))
        return ir_boolean(builder, true);
    return clone_plain(cloner, node);
}

static Function *rewritten(const Function *function, FloorSearch search) {
    search.wholes = ARENA_NEW(function->module->arena, Node *, function->node_count);
    return remove_dead_code(clone_function(function, (Cloner){.rewrite = rewrite, .context = &search}));
}

Function *divide_whole_numbers(Function *function) {
    FOR_EACH_NODE (node, function) {
        if (dividend_of(node))
            return rewritten(function, (FloorSearch){find_ranges(function)});
    }
    return function;
}

/* Whether it is whole-number arithmetic, as far as an index is concerned. */
static bool passes_index_on(const Node *node) {
    switch (node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_MODULO:
    case OP_AND:
    case OP_MIN:
    case OP_MAX:
    case OP_CONVERT:
    case OP_TRUNCATE:
    case OP_SELECT:
    case OP_PHI: return node->type != TYPE_BOOL;
    default: return false;
    }
}

Function *speculate_small_floors(const Function *function) {
    Worklist slice = worklist_new(function);
    FOR_EACH_NODE (node, function) {
        for (int i = 1; node->op == OP_LOAD && i < node->count; i++)
            worklist_add(&slice, node->operands[i]);
    }
    for (const Node *node; (node = worklist_take(&slice)) != NULL;) {
        if (passes_index_on(node))
            worklist_add_inputs(&slice, node);
    }
    bool has_speculation = false, has_stored = false;
    FOR_EACH_NODE (node, function) {
        if (changes_state(node) && node_is_in_loop(node))
            return NULL;
        has_stored = has_stored || changes_state(node);
        slice.has[node->id] =
            slice.has[node->id] && node->op == OP_FLOOR && type_is_float(node->type) && !has_stored;
        has_speculation = has_speculation || slice.has[node->id];
    }
    return has_speculation ? rewritten(function, (FloorSearch){.is_speculated = slice.has}) : NULL;
}
