/* Prints a vector as several variables, each of one register, in a dialect that needs it. gcc compares and
 * selects lane by lane in any wider vector, and keeps it in memory.
 *
 * So sixteen doubles may be two variables where sixteen floats are one. Each statement is printed once for
 * each slice of the lanes, and a conversion takes half of a variable, or joins two halves. In other dialects
 * there is one slice, which has all the lanes. */
#include "compiler/analysis/analysis.h"
#include "compiler/emit/printer.h"

#include <inttypes.h>

static int lanes_in_register(const Printer *printer, DType dtype) {
    const int all = printer->plan->lanes;
    const int fit = printer->module->target->float_lanes * 4 / dtype_table[dtype].size;
    return printer->dialect->vectors.fits_registers && fit < all ? fit : all;
}

static DType mask_dtype_for(DType dtype) {
    static const DType by_size[] = {
        [1] = DTYPE_INT8, [2] = DTYPE_INT16, [4] = DTYPE_INT32, [8] = DTYPE_INT64};
    return by_size[dtype_table[dtype].size];
}

DType lane_dtype(const Printer *printer, const Node *node) {
    if (node->type != TYPE_BOOL)
        return node->vector ? printer->lane_dtypes[node->id] : dtype_of_type(node->type);
    return node->vector && printer->dialect->vectors.fits_registers
               ? mask_dtype_for(printer->lane_dtypes[node->id])
               : DTYPE_INT32;
}

DType working_dtype(const Printer *printer, const Node *node) {
    const bool has_integers = node->type == TYPE_I32 || op_table[node->op].rule == RULE_COMPARE;
    return node->vector && has_integers ? printer->lane_dtypes[node->id] : DTYPE_INT32;
}

void begin_slices(Printer *printer, const Function *function) {
    if (printer->plan->lanes > 1)
        printer->lane_dtypes = find_lane_dtypes(function);
    if (printer->dialect->vectors.fits_registers && printer->plan->lanes > 1) {
        for (printer->slice.count = lanes_in_register(printer, DTYPE_INT64);
             printer->slice.count <= lanes_in_register(printer, DTYPE_INT8); printer->slice.count *= 2)
            need_helper(printer, "vectors", (Instance){DTYPE_INT32, DTYPE_INT32, .vector = true});
        need_helper(printer, "select", (Instance){DTYPE_INT32, DTYPE_INT32});
        need_helper(printer, "tests", (Instance){DTYPE_INT32, DTYPE_INT32});
    }
    printer->slice = (LaneSlice){0, printer->plan->lanes};
}

bool has_slice(Printer *printer) {
    if (printer->slice.first < printer->plan->lanes)
        return true;
    printer->slice = (LaneSlice){0, printer->plan->lanes};
    return false;
}

int lanes_held(const Printer *printer, const Node *node) {
    return node->vector && node->type != TYPE_VOID ? lanes_in_register(printer, lane_dtype(printer, node))
                                                   : printer->plan->lanes;
}

static int fewer(int a, int b) {
    return a < b ? a : b;
}

/* Processors shuffle bytes only within sixteen of them. */
static int lanes_accessed(const Printer *printer, const Node *access) {
    enum { SHUFFLED_BYTES = 16 };
    const DType dtype = printer->module->arrays.items[access->array].dtype;
    const bool shuffles_bytes = op_table[access->op].rule == RULE_STRIDED && dtype_table[dtype].size == 1;
    return fewer(lanes_in_register(printer, dtype), shuffles_bytes ? SHUFFLED_BYTES : printer->plan->lanes);
}

int lanes_computed(const Printer *printer, const Node *node) {
    if (node->op == OP_TRANSPOSE)
        return fewer(lanes_accessed(printer, node), BLOCK_COLUMNS);
    int lanes = lanes_held(printer, node);
    if (!node->vector)
        return lanes;
    if (is_access(node) || op_table[node->op].rule == RULE_STRIDED)
        lanes = fewer(lanes, lanes_accessed(printer, node));
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        const bool is_guard = i == 0 && (is_access(node) || node->op == OP_SELECT);
        const bool is_spread = operand->type == TYPE_I32 && (is_constant(operand) || operand->op == OP_SPLAT);
        if (!is_mask(operand) ? !is_spread : !is_guard && node->type == TYPE_VOID)
            lanes = fewer(lanes, lanes_held(printer, operand));
        if (operand->vector && operand->type == TYPE_I32 && node->type != TYPE_VOID)
            lanes = fewer(lanes, lanes_in_register(printer, working_dtype(printer, node)));
    }
    /* Offsets have 32 bits at least, and a division by a number that is not a constant goes through doubles.
     */
    if (is_access(node) && node->operands[node->count - 1]->vector)
        lanes = fewer(lanes, lanes_in_register(printer, DTYPE_INT32));
    return divides_integers(node) && !is_constant(node->operands[1])
               ? lanes_in_register(printer, DTYPE_FLOAT64)
               : lanes;
}

const char *variable_of(Printer *printer, const Node *node, const char *name) {
    const int lanes = lanes_held(printer, node);
    if (lanes == printer->plan->lanes)
        return name;
    return arena_format(printer->arena, "%s%c", name, 'a' + printer->slice.first / lanes);
}

static const char *call_on_lanes(Printer *printer, const char *helper, DType dtype, const char *first,
                                 const char *second) {
    return arena_format(printer->arena, "%s(%s, %s)",
                        need_helper(printer, helper, (Instance){dtype, dtype, .vector = true}), first,
                        second);
}

const char *slice_of_variable(Printer *printer, const Node *node) {
    const char *variable = variable_of(printer, node, printer->names[node->id]);
    const int lanes = lanes_held(printer, node);
    if (lanes == printer->slice.count)
        return variable;
    return call_on_lanes(printer, "half", lane_dtype(printer, node), variable,
                         arena_format(printer->arena, "%d", printer->slice.first % lanes));
}

static const char *in_slice(Printer *printer, LaneSlice slice, const char *(*print)(Printer *, const Node *),
                            const Node *node) {
    const LaneSlice outer = printer->slice;
    printer->slice = slice;
    const char *text = print(printer, node);
    printer->slice = outer;
    return text;
}

const char *slice_of_expression(Printer *printer, const Node *node) {
    const LaneSlice whole = printer->slice;
    if (!node->vector || lanes_computed(printer, node) >= whole.count)
        return expression_of(printer, node);
    const int half = whole.count / 2;
    const char *low = in_slice(printer, (LaneSlice){whole.first, half}, slice_of_expression, node);
    const char *high = in_slice(printer, (LaneSlice){whole.first + half, half}, slice_of_expression, node);
    return call_on_lanes(printer, "join", lane_dtype(printer, node), low, high);
}

static const char *as_held(Printer *printer, const Node *vector) {
    return printer->names[vector->id] ? slice_of_variable(printer, vector)
                                      : slice_of_expression(printer, vector);
}

const char *vector_as(Printer *printer, const Node *vector, DType dtype) {
    const LaneSlice whole = printer->slice;
    const DType own = lane_dtype(printer, vector);
    if (dtype == own)
        return as_held(printer, vector);
    if (is_constant(vector) && dtype_table[dtype].size <= 2)
        return splat_of(printer, dtype, literal(printer, vector));
    if (vector->op == OP_SPLAT && !is_mask(vector) && dtype_table[dtype].size <= 2)
        return splat_of(printer, dtype, argument_of(printer, vector->operands[0]));
    if (lanes_held(printer, vector) >= whole.count)
        return cast_to(printer, dtype, true, as_held(printer, vector));
    const char *halves[2];
    const bool joins_masks = is_mask(vector) && own == DTYPE_INT64 && dtype == DTYPE_INT32;
    for (int i = 0; i < 2; i++) {
        printer->slice = (LaneSlice){whole.first + i * whole.count / 2, whole.count / 2};
        halves[i] = vector_as(printer, vector, joins_masks ? own : dtype);
    }
    printer->slice = whole;
    return call_on_lanes(printer, joins_masks ? "join_masks" : "join", dtype, halves[0], halves[1]);
}

const char *mask_as(Printer *printer, const Node *mask, DType dtype) {
    const DType wanted = mask_dtype_for(dtype);
    if (is_constant(mask))
        return splat_of(printer, wanted, mask->integer ? "-1" : "0");
    if (mask->op == OP_SPLAT && (printer->is_inline[mask->id] || wanted != lane_dtype(printer, mask)))
        return splat_of(printer, wanted,
                        arena_format(printer->arena, "%s ? -1 : 0", operand_of(printer, mask->operands[0])));
    if (wanted == lane_dtype(printer, mask))
        return operand_of(printer, mask);
    const char *text = vector_as(printer, mask, wanted);
    const bool is_narrow = dtype_table[lane_dtype(printer, mask)].size < 4 || dtype_table[wanted].size < 4;
    const char *helper =
        is_narrow ? find_helper(printer, "converted_mask", (Instance){wanted, wanted, .vector = true}) : NULL;
    return helper ? arena_format(printer->arena, "%s(%s)", helper, text) : text;
}

static const char *bits_of_variable(Printer *printer, const Node *mask) {
    const DType dtype = lane_dtype(printer, mask);
    const char *helper = need_helper(printer, "lane_bits", (Instance){dtype, dtype, .vector = true});
    return arena_format(printer->arena, "%s(%s)", helper, mask_as(printer, mask, dtype));
}

const char *mask_bits(Printer *printer, const Node *mask) {
    const LaneSlice whole = printer->slice;
    const int held = lanes_held(printer, mask);
    if (is_constant(mask))
        return arena_format(printer->arena, "0x%" PRIx64 "UL",
                            mask->integer ? UINT64_MAX >> (64 - whole.count) : 0);
    if (held > whole.count) {
        const int skipped = whole.first % held;
        const char *bits =
            in_slice(printer, (LaneSlice){whole.first - skipped, held}, bits_of_variable, mask);
        return arena_format(printer->arena, "(%s >> %d & 0x%" PRIx64 ")", bits, skipped,
                            (UINT64_C(1) << whole.count) - 1);
    }
    Text text = {.arena = printer->arena};
    for (int first = 0; first < whole.count; first += held) {
        const char *bits = in_slice(printer, (LaneSlice){whole.first + first, held}, bits_of_variable, mask);
        text_format(&text, first > 0 ? " | %s << %d" : "(%s", bits, first);
    }
    text_add(&text, ")");
    return text_string(&text);
}

const char *lane_before(Printer *printer, const Node *node) {
    const LaneSlice own = printer->slice;
    const int all = printer->plan->lanes;
    const char *before = in_slice(printer, (LaneSlice){(own.first + all - own.count) % all, own.count},
                                  argument_of, node->operands[0]);
    return call_on_lanes(printer, "lane_before", lane_dtype(printer, node), before,
                         argument_of(printer, node->operands[0]));
}

static const char *all_slices(Printer *printer, const Node *vector,
                              const char *(*print)(Printer *, const Node *), const char *separator) {
    Text text = {.arena = printer->arena};
    const int lanes = lanes_held(printer, vector);
    for (int first = 0; first < printer->plan->lanes; first += lanes)
        text_format(&text, "%s%s", first > 0 ? separator : "",
                    in_slice(printer, (LaneSlice){first, lanes}, print, vector));
    return text_string(&text);
}

static const char *combined_lanes(Printer *printer, const Node *node) {
    const Node *vector = node->operands[0];
    const DType dtype = dtype_of_type(vector->type);
    const Instance instance = {dtype, dtype, .vector = true};
    const int lanes = printer->slice.count;
    const char *text = argument_of(printer, vector);
    for (int first = lanes; first < printer->plan->lanes; first += lanes)
        text = call_on_lanes(printer, arena_format(printer->arena, "combine_%s", atomic_name(node->atomic)),
                             dtype, text, in_slice(printer, (LaneSlice){first, lanes}, argument_of, vector));
    const char *helper =
        need_helper(printer, arena_format(printer->arena, "across_%s", atomic_name(node->atomic)), instance);
    return arena_format(printer->arena, "%s(%s)", helper, text);
}

static const char *from_first_slice(Printer *printer, const Node *node) {
    const Node *vector = node->operands[0];
    const DType dtype = lane_dtype(printer, vector);
    const Instance instance = {dtype, dtype, .vector = true};
    if (node->op == OP_ANY) {
        const char *helper = need_helper(printer, "any", instance);
        return arena_format(printer->arena, "%s(%s)", helper, all_slices(printer, vector, operand_of, " | "));
    }
    const char *helper = need_helper(printer, "extract", instance);
    const char *lane = argument_of(printer, node->operands[1]);
    return arena_format(printer->arena, "%s(%s, %s)", helper, lane,
                        all_slices(printer, vector, as_held, ", "));
}

const char *across_lanes(Printer *printer, const Node *node) {
    const Node *vector = node->operands[0];
    if (node->op == OP_COMBINE)
        return in_slice(printer, (LaneSlice){0, lanes_in_register(printer, dtype_of_type(vector->type))},
                        combined_lanes, node);
    if (node->op != OP_LANE_BITS && node->op != OP_FIRST_LANE)
        return in_slice(printer, (LaneSlice){0, lanes_held(printer, vector)}, from_first_slice, node);
    const char *bits = in_slice(printer, (LaneSlice){0, printer->plan->lanes}, mask_bits, vector);
    if (node->op == OP_LANE_BITS)
        return arena_format(printer->arena, "(int)%s", bits);
    const char *helper = need_helper(printer, "lowest_bit", (Instance){DTYPE_INT32, DTYPE_INT32});
    return arena_format(printer->arena, "%s(%s | (ulong)1 << %d)", helper, bits, printer->plan->lanes - 1);
}
