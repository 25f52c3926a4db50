/* math.floor(n / 16) divides whole numbers by way of floats, and is the only way that LuaJIT has. While n and
 * the divisor are so small that the float type holds their sum, the quotient never rounds up to a whole
 * number, so dividing integers gives the same. The conversions back, and the checks on them, then fall away.
 */
#include "ir/clone.h"
#include "opt/passes.h"
#include "opt/range.h"

#include <math.h>

typedef struct Search {
    const Facts *facts;
    Node **wholes; /* by id: the 64-bit copy of a float that is known to be whole, and is not -0 */
} Search;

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
    const Search *search = cloner->context;
    const Node *source = dividend->op == OP_CONVERT ? dividend->operands[0] : dividend;
    const Range range = search->facts[source->id].result;
    if (!range_within(range, (int64_t)limit_of(dividend->type)) || range.negative_zero)
        return NULL;
    return ir_convert(cloner->builder, TYPE_I64, clone_of(cloner, source));
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    const Search *search = cloner->context;
    Builder *builder = cloner->builder;
    const Node *dividend = dividend_of(node);
    Node *whole = dividend ? whole_dividend(cloner, dividend) : NULL;
    if (whole) {
        const int64_t divisor = (int64_t)node->operands[0]->operands[1]->number;
        whole = ir_binary(builder, OP_FLOOR_DIVIDE, whole, ir_integer(builder, TYPE_I64, divisor));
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

Function *divide_whole_numbers(Function *function) {
    FOR_EACH_NODE (node, function) {
        if (dividend_of(node)) {
            Search search = {find_ranges(function),
                             ARENA_NEW(function->module->arena, Node *, function->node_count)};
            return remove_dead_code(
                clone_function(function, (Cloner){.rewrite = rewrite, .context = &search}));
        }
    }
    return function;
}
