/* Arithmetic on bytes seldom needs 32 bits, and in 8 or 16 a register holds more lanes. Only what is worked
 * out from narrow loads and constants is narrowed: anything else would first have to be packed. The ranges
 * here come from dtypes alone, and from no condition, so they hold in inactive lanes too. */
#include "compiler/analysis/analysis.h"
#include "compiler/analysis/range.h"

/* Processors have no narrower vectors, and neither multiply nor shift bytes. */
enum { LEAST_VECTOR_BYTES = 16, PRODUCT_BYTES = 2 };

typedef struct LaneWidths {
    const Function *function;
    Range *ranges;  /* by id, of an int32 */
    uint8_t *sizes; /* by id: the bytes of a vector's lane; 0 while a variable has been given nothing */
    int least_size, usual_mask_size;
    int votes[sizeof(int64_t) + 1]; /* by size: the comparisons and selections that have it */
} LaneWidths;

static int size_of_type(Type type) {
    return type_is_wide(type) ? 8 : 4;
}

static DType integer_dtype(int size, bool is_signed) {
    if (size >= 4)
        return size == 8 ? DTYPE_INT64 : DTYPE_INT32;
    if (size == 2)
        return is_signed ? DTYPE_INT16 : DTYPE_UINT16;
    return is_signed ? DTYPE_INT8 : DTYPE_UINT8;
}

static DType dtype_holding(Range range, int least_size) {
    for (int size = least_size; size < 4; size *= 2) {
        for (int is_signed = 1; is_signed >= 0; is_signed--) {
            const DTypeInfo *info = &dtype_table[integer_dtype(size, is_signed)];
            if (range.min >= info->min && range.max <= info->max)
                return integer_dtype(size, is_signed);
        }
    }
    return DTYPE_INT32;
}

static Range range_at(const LaneWidths *widths, const Node *node) {
    if (is_constant(node) && node->type == TYPE_I32)
        return range_between(node->integer, node->integer);
    return node->type == TYPE_I32 && widths->ranges[node->id].known ? widths->ranges[node->id]
                                                                    : range_of_type(node->type);
}

/* A scalar can be spread over lanes of any size, and so has no say. */
static int size_at(const LaneWidths *widths, const Node *node) {
    if (is_constant(node) || node->op == OP_SPLAT)
        return 0;
    if (widths->sizes[node->id] > 0)
        return widths->sizes[node->id];
    return node->type == TYPE_BOOL ? widths->usual_mask_size : size_of_type(node->type);
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

/* The narrowest lanes that the operation has a form for. */
static int least_size_for(const LaneWidths *widths, const Node *node) {
    switch (node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_NEGATE:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_SELECT: return 1;
    case OP_MULTIPLY: return PRODUCT_BYTES;
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED:
    case OP_QUOTIENT:
    case OP_REMAINDER: {
        const Node *by = node->operands[1];
        const bool is_shift = node->op != OP_QUOTIENT && node->op != OP_REMAINDER;
        const bool is_plain = is_constant(by) && by->integer > 0 && (!is_shift || by->integer < 16) &&
                              (node->op == OP_SHIFT_SIGNED || range_at(widths, node->operands[0]).min >= 0);
        return is_plain ? PRODUCT_BYTES : 4;
    }
    default: return 4;
    }
}

static Range range_of_value(const LaneWidths *widths, const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_LOAD_STRIDED) {
        const DTypeInfo *info = &dtype_table[widths->function->module->arrays.items[node->array].dtype];
        return range_in_type(TYPE_I32, info->min, info->max);
    }
    if (node->op == OP_SPLAT)
        return range_at(widths, node->operands[0]);
    if (node_class(node) != CLASS_PURE || node->count > 3)
        return range_of_type(TYPE_I32);
    Range operands[3] = {0};
    for (int i = 0; i < node->count; i++)
        operands[i] = range_at(widths, node->operands[i]);
    return range_of_operation(node, operands);
}

/* Lanes must hold the operands as well as the result, so that nothing wraps. */
static DType dtype_of_operation(LaneWidths *widths, const Node *node) {
    const int first = node->op == OP_SELECT;
    Range hull = range_at(widths, node->type == TYPE_I32 ? node : node->operands[0]);
    int size = 0;
    for (int i = first; i < node->count; i++) {
        hull = range_union(hull, range_at(widths, node->operands[i]));
        size = larger(size, size_at(widths, node->operands[i]));
    }
    if (size == 0)
        size = first ? size_at(widths, node->operands[0]) : 0;
    const int least = least_size_for(widths, node);
    return size == 0 || least == 4 ? DTYPE_INT32
                                   : dtype_holding(hull, larger(size, larger(least, widths->least_size)));
}

static DType dtype_of_load(const LaneWidths *widths, const Node *load) {
    const int size = dtype_table[widths->function->module->arrays.items[load->array].dtype].size;
    const bool is_gather = load->op == OP_LOAD ? load->operands[1]->vector : !is_constant(load->operands[1]);
    return is_gather ? DTYPE_INT32 : dtype_holding(range_at(widths, load), larger(size, widths->least_size));
}

static DType dtype_of_mask(const LaneWidths *widths, const Node *mask) {
    int size = 0;
    for (int i = 0; i < mask->count && size == 0 && node_class(mask) == CLASS_PURE; i++)
        size = size_at(widths, mask->operands[i]);
    if (mask->op == OP_LOAD || mask->op == OP_LOAD_STRIDED)
        size = 4;
    return integer_dtype(size > 0 && mask->op != OP_SPLAT ? size : widths->usual_mask_size, true);
}

/* A variable, or a block's phi, gets one of several values. A variable starts as zero. */
static void take_value(LaneWidths *widths, DType *dtypes, const Node *taker, const Node *value) {
    if (taker->type != TYPE_I32)
        return;
    Range *range = &widths->ranges[taker->id];
    *range = range_union(range->known ? *range : range_between(0, 0), range_at(widths, value));
    const int size = size_at(widths, value) > 0 ? size_at(widths, value) : widths->usual_mask_size;
    dtypes[taker->id] =
        dtype_holding(*range, larger(larger(size, widths->sizes[taker->id]), widths->least_size));
    widths->sizes[taker->id] = (uint8_t)dtype_table[dtypes[taker->id]].size;
}

static DType dtype_of_vector(LaneWidths *widths, const Node *node) {
    if (op_table[node->op].rule == RULE_COMPARE) {
        const Type type = node->operands[0]->type;
        if (type == TYPE_BOOL)
            return dtype_of_mask(widths, node);
        return type == TYPE_I32 ? dtype_of_operation(widths, node) : dtype_of_type(type);
    }
    if (node->type == TYPE_BOOL)
        return dtype_of_mask(widths, node);
    if (node->type != TYPE_I32 || node->op == OP_SPLAT)
        return dtype_of_type(node->type);
    if (node->op == OP_LOAD || node->op == OP_LOAD_STRIDED)
        return dtype_of_load(widths, node);
    if (node->op == OP_TO_FLOAT16)
        return widths->least_size <= 2 ? DTYPE_UINT16 : DTYPE_INT32;
    return node_class(node) == CLASS_PURE ? dtype_of_operation(widths, node) : DTYPE_INT32;
}

static DType plain_dtype(const LaneWidths *widths, const Node *node) {
    return node->type == TYPE_BOOL ? integer_dtype(widths->usual_mask_size, true) : dtype_of_type(node->type);
}

static void visit(LaneWidths *widths, DType *dtypes, const Node *node) {
    for (int i = 0; i < node->count; i++) {
        if (node_class(node->operands[i]) == CLASS_LEAF)
            dtypes[node->operands[i]->id] = plain_dtype(widths, node->operands[i]);
    }
    for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->phis.count; i++)
        dtypes[node->region->phis.items[i]->id] = plain_dtype(widths, node->region->phis.items[i]);
    for (int i = 0; node->op == OP_JUMP && node->target->op == OP_BLOCK && i < node->count; i++)
        take_value(widths, dtypes, node->target->region->phis.items[i], node->operands[i]);
    if (node->op == OP_MERGE)
        take_value(widths, dtypes, node->operands[0], node->operands[2]);
    if (node->op == OP_VARIABLE)
        dtypes[node->id] = plain_dtype(widths, node);
    if (node->type == TYPE_VOID || node->op == OP_VARIABLE)
        return;
    if (node->type == TYPE_I32)
        widths->ranges[node->id] = range_of_value(widths, node);
    dtypes[node->id] = node->vector ? dtype_of_vector(widths, node) : dtype_of_type(node->type);
    widths->sizes[node->id] = (uint8_t)dtype_table[dtypes[node->id]].size;
    if (node->vector && (op_table[node->op].rule == RULE_COMPARE || node->op == OP_SELECT))
        widths->votes[widths->sizes[node->id]]++;
}

/* Widening is free in a load, so a load is as wide as the narrowest of its uses. */
static void widen_loads(const LaneWidths *widths, DType *dtypes) {
    const Function *function = widths->function;
    uint8_t *wanted = ARENA_NEW(function->module->arena, uint8_t, function->node_count);
    FOR_EACH_NODE (node, function) {
        const bool computes = node->vector && node_class(node) == CLASS_PURE;
        const uint8_t size = node->op == OP_FROM_FLOAT16 ? 2 : computes ? widths->sizes[node->id] : 1;
        for (int i = 0; i < node->count; i++) {
            uint8_t *least = &wanted[node->operands[i]->id];
            *least = *least == 0 || size < *least ? size : *least;
        }
    }
    FOR_EACH_NODE (node, function) {
        if ((node->op == OP_LOAD || node->op == OP_LOAD_STRIDED) && node->vector && node->type == TYPE_I32 &&
            wanted[node->id] > widths->sizes[node->id])
            dtypes[node->id] = dtype_holding(widths->ranges[node->id], wanted[node->id]);
    }
}

/* A mask is as wide as what it is made from, since any other width costs a conversion. One that many paths
 * assign has the width that most of the kernel works in, which takes a first round to find. */
const DType *find_lane_dtypes(const Function *function) {
    Arena *arena = function->module->arena;
    const int lanes = function->plan->lanes;
    DType *dtypes = ARENA_NEW(arena, DType, function->node_count);
    for (int usual = 4, round = 0;; round++) {
        LaneWidths widths = {.function = function,
                             .ranges = ARENA_NEW(arena, Range, function->node_count),
                             .sizes = ARENA_NEW(arena, uint8_t, function->node_count),
                             .least_size = lanes >= 4 ? larger(1, LEAST_VECTOR_BYTES / lanes) : 4,
                             .usual_mask_size = usual};
        FOR_EACH_NODE (node, function)
            visit(&widths, dtypes, node);
        for (int size = 1; size <= 8; size *= 2)
            usual = widths.votes[size] > widths.votes[usual] ? size : usual;
        if (round > 0 || usual == widths.usual_mask_size) {
            widen_loads(&widths, dtypes);
            return dtypes;
        }
    }
}
