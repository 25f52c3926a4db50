/* One node as a C expression. */
#include "compiler/emit/printer.h"

#include <string.h>

/* An operation is a call of its helper if the preludes have one for its type, and else C's operator. */
static const struct {
    const char *helper, *symbol;
} spellings[OP_COUNT] = {
    [OP_ADD] = {"add", "+"},
    [OP_SUBTRACT] = {"subtract", "-"},
    [OP_MULTIPLY] = {"multiply", "*"},
    [OP_NEGATE] = {"negate", "-"},
    [OP_ABS] = {"abs"},
    [OP_MIN] = {"min"},
    [OP_MAX] = {"max"},
    [OP_DIVIDE] = {NULL, "/"},
    [OP_FLOOR_DIVIDE] = {"floor_divide"},
    [OP_MODULO] = {"modulo"},
    [OP_QUOTIENT] = {"quotient"},
    [OP_REMAINDER] = {"remainder"},
    [OP_MULTIPLY_HIGH] = {"multiply_high"},
    [OP_MIX] = {"mix"},
    [OP_FLOOR] = {"floor"},
    [OP_CEIL] = {"ceil"},
    [OP_AND] = {NULL, "&"},
    [OP_OR] = {NULL, "|"},
    [OP_XOR] = {NULL, "^"},
    [OP_NOT] = {NULL, "~"},
    [OP_SHIFT_LEFT] = {"shift_left"},
    [OP_SHIFT_RIGHT] = {"shift_right"},
    [OP_SHIFT_SIGNED] = {"shift_signed", ">>"},
    [OP_EQUAL] = {NULL, "=="},
    [OP_LESS] = {NULL, "<"},
    [OP_LESS_EQUAL] = {NULL, "<="},
    [OP_BELOW] = {"below"},
    [OP_INSIDE] = {"below"},
    [OP_TRUNCATE] = {"truncate"},
    [OP_BITS] = {"bits"},
    [OP_SHUFFLE] = {"shuffle"},
    [OP_BROADCAST] = {"broadcast"},
    [OP_WARP_ANY] = {"warp_any"},
    [OP_WARP_WAIT] = {"warp_wait"},
};

const char *argument_of(Printer *printer, const Node *node) {
    if (node->vector)
        return vector_as(printer, node,
                         is_mask(node) ? lane_dtype(printer, node) : dtype_of_type(node->type));
    return printer->names[node->id] ? printer->names[node->id] : expression_of(printer, node);
}

const char *operand_of(Printer *printer, const Node *node) {
    const char *text = argument_of(printer, node);
    return printer->is_inline[node->id] ? arena_format(printer->arena, "(%s)", text) : text;
}

const char *cast_to(Printer *printer, DType dtype, bool vector, const char *text) {
    return arena_format(printer->arena, vector ? "convert_%s(%s)" : "(%s)(%s)",
                        dtype_name(printer, dtype, vector), text);
}

const char *argument_like(Printer *printer, const Node *node, const Node *like) {
    if (is_mask(node))
        return mask_as(printer, node, lane_dtype(printer, like));
    return node->vector && node->type == TYPE_I32 ? vector_as(printer, node, working_dtype(printer, like))
                                                  : argument_of(printer, node);
}

static const char *operand_like(Printer *printer, const Node *node, const Node *like) {
    const char *text = argument_like(printer, node, like);
    return printer->is_inline[node->id] && !is_mask(node) ? arena_format(printer->arena, "(%s)", text) : text;
}

static bool is_narrow(const Printer *printer, const Node *node) {
    return node->vector && node->operands[0]->type == TYPE_I32 &&
           dtype_table[working_dtype(printer, node)].size < 4;
}

static const char *call(Printer *printer, const char *function, const Node *node) {
    Text text = {.arena = printer->arena};
    for (int i = 0; i < node->count; i++)
        text_format(&text, "%s%s%s", i == 0 ? function : "", i == 0 ? "(" : ", ",
                    argument_like(printer, node->operands[i], node));
    text_add(&text, ")");
    return text_string(&text);
}

/* Helpers see masks as the integers that they are. */
static Instance instance_of(const Printer *printer, const Node *node) {
    const Node *first = node->operands[0];
    DType argument = is_narrow(printer, node) ? working_dtype(printer, node) : dtype_of_type(first->type);
    if (first->type == TYPE_BOOL)
        argument = lane_dtype(printer, is_mask(first) ? node : first);
    return (Instance){.dtype = node->type <= TYPE_BOOL ? argument : lane_dtype(printer, node),
                      .argument = argument,
                      .vector = first->vector};
}

static const char *symbol_of(const Node *node) {
    if (node->type != TYPE_BOOL || node->vector)
        return spellings[node->op].symbol;
    switch (node->op) {
    case OP_AND: return "&&";
    case OP_OR: return "||";
    case OP_XOR: return "!=";
    case OP_NOT: return "!";
    default: return spellings[node->op].symbol;
    }
}

static bool is_inline_product(const Printer *printer, const Node *node) {
    return node->op == OP_MULTIPLY && printer->is_inline[node->id];
}

/* The sum as a compiler would contract it, which takes the first product of two. NULL if it would not. */
static const char *fused_sum(Printer *printer, const Node *sum) {
    const int at = !is_inline_product(printer, sum->operands[0]);
    const Node *product = sum->operands[at];
    if (!is_inline_product(printer, product))
        return NULL;
    const char *name = sum->op == OP_ADD ? "product_plus" : at == 0 ? "product_minus" : "minus_product";
    const char *helper = find_helper(printer, name, instance_of(printer, sum));
    Node *operands[] = {product->operands[0], product->operands[1], sum->operands[1 - at]};
    return helper ? call(printer, helper, &(Node){.count = 3, .operands = operands}) : NULL;
}

/* NULL unless the device floors and converts at once. */
static const char *small_floor(Printer *printer, const Node *node) {
    const Node *floored = node->operands[0];
    const bool is_small =
        node->exact && !node->vector && floored->op == OP_FLOOR && floored->type == TYPE_F32;
    const char *helper = is_small ? find_helper(printer, "floor_small", instance_of(printer, node)) : NULL;
    return helper ? call(printer, helper, floored) : NULL;
}

/* NULL where the device's own operation rounds as it should. */
static const char *float32_operation(Printer *printer, const Node *node) {
    const char *name = node->op == OP_DIVIDE                                      ? "exact_divide"
                       : node->op == OP_MATH && strcmp(node->symbol, "sqrt") == 0 ? "exact_sqrt"
                                                                                  : NULL;
    return name && !printer->module->target->divides_exactly
               ? call(printer, need_helper(printer, name, instance_of(printer, node)), node)
               : NULL;
}

/* Compilers have their own way with a constant divisor of 32 bits, which is better than a vector helper's. */
static const char *helper_name(Printer *printer, const Node *node) {
    const char *name = node->op == OP_MATH ? node->symbol : spellings[node->op].helper;
    if (node->op == OP_TRUNCATE && node->exact && node->operands[0]->type == TYPE_F32)
        return "truncate_small";
    return node->vector && node->type == TYPE_I32 && divides_integers(node) && is_constant(node->operands[1])
               ? arena_format(printer->arena, "general_%s", name)
               : name;
}

/* Narrow lanes were chosen so that nothing wraps, and no operand has a sign that C would mind. */
static const char *narrow_symbol(const Node *node) {
    switch (node->op) {
    case OP_SHIFT_LEFT: return "<<";
    case OP_SHIFT_RIGHT: return ">>";
    case OP_QUOTIENT: return "/";
    case OP_REMAINDER: return "%";
    default: return symbol_of(node);
    }
}

static const char *operation(Printer *printer, const Node *node) {
    const bool may_fuse = printer->fuses_by_helper && (node->op == OP_ADD || node->op == OP_SUBTRACT) &&
                          (node->type == TYPE_F32 || (node->type == TYPE_F64 && printer->is_fast));
    const char *rounded = may_fuse                  ? fused_sum(printer, node)
                          : node->op == OP_TRUNCATE ? small_floor(printer, node)
                          : node->type == TYPE_F32  ? float32_operation(printer, node)
                                                    : NULL;
    if (rounded)
        return rounded;
    const char *name = helper_name(printer, node),
               *symbol = is_narrow(printer, node) ? narrow_symbol(node) : symbol_of(node);
    if (!symbol)
        return strcmp(name, "lane_before") == 0
                   ? lane_before(printer, node)
                   : call(printer, function_for(printer, name, instance_of(printer, node)), node);
    /* A float operator only has a helper to keep it from being fused. */
    const bool is_plain =
        node->exact || is_narrow(printer, node) || (printer->is_fast && type_is_float(node->type));
    const char *helper = name && !is_plain ? find_helper(printer, name, instance_of(printer, node)) : NULL;
    if (helper)
        return call(printer, helper, node);
    const char *first = operand_like(printer, node->operands[0], node);
    if (node->count == 1)
        return arena_format(printer->arena, "%s%s", symbol, first);
    return arena_format(printer->arena, "%s %s %s", first, symbol,
                        operand_like(printer, node->operands[1], node));
}

/* Vectors compare into masks as wide as their own elements. */
static const char *comparison(Printer *printer, const Node *node) {
    const char *text = operation(printer, node);
    return node->vector &&
                   dtype_table[printer->lane_dtypes[node->id]].size !=
                       dtype_table[lane_dtype(printer, node)].size &&
                   !is_mask(node->operands[0])
               ? cast_to(printer, DTYPE_INT32, true, text)
               : text;
}

/* The helper `opaque` tells of the fault that this avoids. */
static const char *arm_of(Printer *printer, const Node *selection, int index) {
    const Node *arm = selection->operands[index];
    if (!printer->masks_integers || !arm->vector || !type_is_integer(arm->type) || is_constant(arm))
        return operand_like(printer, arm, selection);
    const DType dtype = lane_dtype(printer, selection);
    const char *helper = need_helper(printer, "opaque", (Instance){dtype, dtype, .vector = true});
    return arena_format(printer->arena, "%s(%s)", helper, argument_like(printer, arm, selection));
}

static const char *selection(Printer *printer, const Node *node) {
    const char *test = operand_like(printer, node->operands[0], node);
    const char *first = arm_of(printer, node, 1), *second = arm_of(printer, node, 2);
    const char *macro = node->vector ? printer->dialect->vectors.select : NULL;
    return macro ? arena_format(printer->arena, "%s(%s, %s, %s)", macro, test, first, second)
                 : arena_format(printer->arena, "%s ? %s : %s", test, first, second);
}

static const char *splat(Printer *printer, const Node *node) {
    const Node *scalar = node->operands[0];
    return splat_of(printer, lane_dtype(printer, node),
                    is_mask(node) ? arena_format(printer->arena, "%s ? -1 : 0", operand_of(printer, scalar))
                                  : argument_of(printer, scalar));
}

static const char *conversion(Printer *printer, const Node *node) {
    const bool may_have_helper =
        node->vector && node->operands[0]->type == TYPE_I64 && type_is_float(node->type);
    const char *helper =
        may_have_helper ? find_helper(printer, "from_int64", instance_of(printer, node)) : NULL;
    return helper ? call(printer, helper, node)
                  : cast_to(printer, dtype_of_type(node->type), node->vector,
                            argument_of(printer, node->operands[0]));
}

/* The helpers take or give the bits as their argument's type. Processors convert float16 in lanes of 16 bits,
 * and bfloat16 is a shift. */
static const char *half_conversion(Printer *printer, const Node *node) {
    const Node *operand = node->operands[0];
    const bool is_float16 = node->op == OP_FROM_FLOAT16 || node->op == OP_TO_FLOAT16;
    const Instance instance = {DTYPE_FLOAT32, is_float16 ? DTYPE_UINT16 : DTYPE_INT32,
                               .vector = node->vector};
    const char *name = node->op == OP_FROM_FLOAT16    ? "from_float16"
                       : node->op == OP_TO_FLOAT16    ? "to_float16"
                       : node->op == OP_FROM_BFLOAT16 ? "from_bfloat16"
                                                      : "to_bfloat16";
    const bool takes_bits = node->type == TYPE_F32;
    const char *argument = node->vector && takes_bits ? vector_as(printer, operand, instance.argument)
                                                      : argument_of(printer, operand);
    const char *text = arena_format(printer->arena, "%s(%s)", need_helper(printer, name, instance), argument);
    const DType held = lane_dtype(printer, node);
    return takes_bits || held == instance.argument ? text : cast_to(printer, held, node->vector, text);
}

const char *from_slice(Printer *printer, const char *position) {
    return printer->slice.first > 0
               ? arena_format(printer->arena, "(%s + %d)", position, printer->slice.first)
               : position;
}

const char *guarded(Printer *printer, const Node *node, const char *text) {
    if (is_integer(node->operands[0], 1))
        return text;
    return arena_format(printer->arena, node->type == TYPE_VOID ? "if (%s) %s" : "%s ? %s : 0",
                        operand_of(printer, node->operands[0]), text);
}

static const char *hand_written_call(Printer *printer, const Node *node) {
    Text text = {.arena = printer->arena};
    text_format(&text, "%s(", need_function(printer, node));
    for (int i = 1; i < node->count; i++)
        text_format(&text, "%s%s", i > 1 ? ", " : "", argument_of(printer, node->operands[i]));
    text_add(&text, ")");
    return guarded(printer, node, text_string(&text));
}

const char *report_of(Printer *printer, const Node *node) {
    if (!type_is_float(node->type))
        return argument_of(printer, node);
    Instance instance = {node->type == TYPE_F32 ? DTYPE_INT32 : DTYPE_INT64, dtype_of_type(node->type)};
    const char *helper = need_helper(printer, "bits", instance);
    return arena_format(printer->arena, "%s(%s)", helper, argument_of(printer, node));
}

static const char *part_of_pack(Printer *printer, const Node *part) {
    const Node *pack = part->operands[0];
    if (pack->operands[1]->integer == 1)
        return printer->names[pack->id];
    return arena_format(printer->arena, "%s.%c", printer->names[pack->id],
                        "xyzw"[part->operands[1]->integer]);
}

const char *expression_of(Printer *printer, const Node *node) {
    Node *const *operands = node->operands;
    switch (node->op) {
    case OP_CONSTANT:
        return node->vector ? splat_of(printer, lane_dtype(printer, node), literal(printer, node))
                            : literal(printer, node);
    case OP_WORK_ITEM:
        return arena_format(printer->arena, "((%s)%s)", type_name(printer, node->type),
                            printer->dialect->work_item);
    case OP_THREAD:
    case OP_GROUP:
    case OP_BLOCK_SIZE:
    case OP_GRID_SIZE:
        return arena_format(printer->arena, "((%s)%s%s)", type_name(printer, node->type),
                            printer->dialect->ids[node->op - OP_THREAD],
                            printer->dialect->axes[node->integer]);
    case OP_LANE:
        return from_slice(printer, arena_format(printer->arena, "%s()",
                                                need_helper(printer, "lanes",
                                                            (Instance){.dtype = dtype_of_type(node->type),
                                                                       .argument = dtype_of_type(node->type),
                                                                       .vector = true})));
    case OP_ANY:
    case OP_FIRST_LANE:
    case OP_LANE_BITS:
    case OP_COMBINE:
    case OP_EXTRACT: return across_lanes(printer, node);
    case OP_CONVERT:
    case OP_WRAP: return conversion(printer, node);
    case OP_FROM_FLOAT16:
    case OP_TO_FLOAT16:
    case OP_FROM_BFLOAT16:
    case OP_TO_BFLOAT16: return half_conversion(printer, node);
    case OP_SELECT: return selection(printer, node);
    case OP_SPLAT: return splat(printer, node);
    case OP_LOAD:
    case OP_LOAD_STRIDED: return load_expression(printer, node);
    case OP_PART: return part_of_pack(printer, node);
    case OP_PREFETCH:
        return arena_format(
            printer->arena, "%s(%s, %s, sizeof *%s)",
            need_helper(printer, "prefetch",
                        (Instance){.dtype = DTYPE_INT64, .argument = DTYPE_INT64, .vector = true}),
            printer->array_names[node->array], argument_of(printer, operands[0]),
            printer->array_names[node->array]);
    case OP_ATOMIC: return atomic_expression(printer, node);
    case OP_CALL: return hand_written_call(printer, node);
    case OP_VARIABLE: return splat_of(printer, lane_dtype(printer, node), "0");
    case OP_GOES_ON:
        printer->is_watched = true;
        need_helper(printer, "watch", (Instance){DTYPE_INT64, DTYPE_INT64});
        return arena_format(printer->arena, "LUA_GOES_ON(%s)", argument_of(printer, operands[0]));
    case OP_RESERVE: {
        const char *helper = need_helper(printer, "reserve", instance_of(printer, node));
        return arena_format(printer->arena, "%s(%s, %s, %d)", helper, printer->array_names[node->array],
                            argument_of(printer, operands[0]), PRINT_WORDS);
    }
    default:
        return op_table[node->op].rule == RULE_COMPARE ? comparison(printer, node) : operation(printer, node);
    }
}
