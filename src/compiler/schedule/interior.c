/* Splits the interior of a row from its border.
 *
 * An index is described as slope * column + offset, where the offset lies between two values that are known
 * before the row starts. "It is in range" then bounds the column, and inside those bounds the test is
 * dropped. A clamp or a wrap-around of such an index is treated alike: in the interior it does nothing. So is
 * a comparison that picks out the first or last few columns, as in `j == 1` or `j < width`.
 *
 * For a whole launch, the indices too are offsets between two values. Every slope is then zero, and all that
 * is left is a condition. */
#include "compiler/ir/threads.h"
#include "compiler/schedule/schedule.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_DEPTH = 32, MAX_SAMPLED_DEPTH = 4, MAX_SLOPE = 1 << 16, WIDEST_BORDER = 4 };
/* Bounds the recursion of hoisting an expression. */
enum { MAX_HEIGHT = 100 };

typedef struct Affine {
    bool valid;
    int64_t slope;
    Node *low, *high; /* 64-bit */
    double magnitude; /* bounds them both, so that their own arithmetic cannot overflow */
} Affine;

typedef struct Splitter {
    Builder *builder;
    const Coordinates *place;
    Cloner hoister;
    int8_t *heights;  /* by id: of the expression, if it is known before the row starts; -1 if it is not */
    Affine **linears; /* by id */
    bool *is_dropped; /* by id: a test whose answer is `kept`, or an operation that gives that operand */
    int8_t *kept;
    Node *is_usable;
    RowSpan span; /* 64-bit; empty of nodes for a whole launch */
} Splitter;

static bool is_for_row(const Splitter *splitter) {
    return splitter->span.first != NULL;
}

static int column_dimension(const Splitter *splitter) {
    return row_dimension(splitter->builder->function);
}

static bool is_column(const Splitter *splitter, const Node *node) {
    return is_for_row(splitter) && node->op == OP_INDEX && node->integer == column_dimension(splitter);
}

static bool is_fixed_leaf(const Splitter *splitter, const Node *node) {
    if (node->op == OP_INDEX || node->op == OP_GROUP)
        return is_for_row(splitter) && (node->op == OP_GROUP || node->integer < column_dimension(splitter));
    return node->op != OP_ELEMENT && node->op != OP_THREAD;
}

static bool is_fixed(Splitter *splitter, const Node *node, int depth) {
    int8_t *heights = splitter->heights;
    if (heights[node->id] == 0) {
        bool fixed = node_class(node) == CLASS_LEAF ? is_fixed_leaf(splitter, node)
                                                    : node_class(node) == CLASS_PURE && depth < MAX_DEPTH;
        int8_t highest = 0;
        for (int i = 0; i < node->count && fixed; i++) {
            fixed = is_fixed(splitter, node->operands[i], depth + 1);
            if (heights[node->operands[i]->id] > highest)
                highest = heights[node->operands[i]->id];
        }
        heights[node->id] = (int8_t)(fixed && highest < MAX_HEIGHT ? highest + 1 : -1);
    }
    return heights[node->id] > 0;
}

/* Its value only matters where it would have run. */
static Node *hoist_node(Cloner *cloner, const Node *node) {
    const Splitter *splitter = cloner->context;
    Node *leaf = place_leaf(cloner->builder, splitter->place, node);
    return leaf ? leaf : clone_hoisted(cloner, node);
}

static Node *wide(Splitter *splitter, int64_t value) {
    return ir_integer(splitter->builder, TYPE_I64, value);
}

static void require_order(Splitter *splitter, Node *low, Node *high) {
    splitter->is_usable = ir_and(splitter->builder, splitter->is_usable,
                                 ir_binary(splitter->builder, OP_LESS_EQUAL, low, high));
}

/* A row whose offsets are too large to reason about has no interior. */
static Affine limited(Splitter *splitter, Affine linear, double limit) {
    if (linear.magnitude > limit) {
        require_order(splitter, wide(splitter, (int64_t)-limit), linear.low);
        require_order(splitter, linear.low, linear.high);
        require_order(splitter, linear.high, wide(splitter, (int64_t)limit));
        linear.magnitude = limit;
    }
    return linear;
}

static Affine fixed_linear(Splitter *splitter, const Node *node) {
    Node *value = ir_convert(splitter->builder, TYPE_I64, clone_of(&splitter->hoister, node));
    double magnitude = is_constant(value)       ? fabs((double)value->integer)
                       : node->type == TYPE_I32 ? 0x1p31
                                                : 0x1p63;
    return limited(splitter,
                   (Affine){.valid = true, .slope = 0, .low = value, .high = value, .magnitude = magnitude},
                   0x1p52);
}

static Affine any_index(Splitter *splitter, const Node *index) {
    Builder *builder = splitter->builder;
    const int axis = (int)index->integer;
    Node *extent = index->op == OP_THREAD  ? ir_block_size(builder, axis)
                   : index->op == OP_GROUP ? ir_leaf(builder, OP_GRID_SIZE, TYPE_I32, axis)
                                           : launch_input(builder, INPUT_EXTENT, axis);
    Node *last = ir_binary(builder, OP_SUBTRACT, ir_convert(builder, TYPE_I64, extent), wide(splitter, 1));
    return (Affine){.valid = true,
                    .slope = 0,
                    .low = wide(splitter, 0),
                    .high = last,
                    .magnitude = extent->type == TYPE_I32 ? 0x1p31 : 0x1p50};
}

static Affine negated(Splitter *splitter, Affine a) {
    Builder *builder = splitter->builder;
    return (Affine){.valid = true,
                    .slope = -a.slope,
                    .low = ir_unary(builder, OP_NEGATE, a.high),
                    .high = ir_unary(builder, OP_NEGATE, a.low),
                    .magnitude = a.magnitude};
}

static Affine combined(Splitter *splitter, Op op, Affine a, Affine b) {
    Builder *builder = splitter->builder;
    return (Affine){.valid = true,
                    .slope = op == OP_ADD ? a.slope + b.slope : a.slope,
                    .low = ir_binary(builder, op, a.low, b.low),
                    .high = ir_binary(builder, op, a.high, b.high),
                    .magnitude = a.magnitude + b.magnitude};
}

static bool is_small_constant(Affine a) {
    return a.slope == 0 && a.low == a.high && is_constant(a.low) && a.magnitude <= MAX_SLOPE;
}

static Affine product(Splitter *splitter, Affine a, Affine b) {
    Builder *builder = splitter->builder;
    if (b.slope != 0 || (a.slope != 0 && !is_small_constant(b)))
        return (Affine){0};
    a = limited(splitter, a, is_small_constant(b) ? 0x1p40 : 0x1p28);
    b = limited(splitter, b, 0x1p28);
    Affine result = {true, a.slope == 0 ? 0 : a.slope * b.low->integer,
                     .magnitude = a.magnitude * b.magnitude};
    for (int corner = 0; corner < 4; corner++) {
        Node *value =
            ir_binary(builder, OP_MULTIPLY, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        result.low = corner == 0 ? value : ir_binary(builder, OP_MIN, result.low, value);
        result.high = corner == 0 ? value : ir_binary(builder, OP_MAX, result.high, value);
    }
    return result;
}

/* Keeps only the columns where slope * column + offset >= 0. */
static void require_not_negative(Splitter *splitter, int64_t slope, Node *offset) {
    Builder *builder = splitter->builder;
    if (slope == 0) {
        require_order(splitter, wide(splitter, 0), offset);
        return;
    }
    Node *quotient = ir_binary(builder, OP_FLOOR_DIVIDE, offset, wide(splitter, llabs(slope)));
    if (slope > 0)
        splitter->span.first =
            ir_binary(builder, OP_MAX, splitter->span.first, ir_unary(builder, OP_NEGATE, quotient));
    else
        splitter->span.end = ir_binary(builder, OP_MIN, splitter->span.end,
                                       ir_binary(builder, OP_ADD, quotient, wide(splitter, 1)));
}

/* Keeps only the columns where a + gap <= b. */
static void require_at_most(Splitter *splitter, Affine a, Affine b, int gap) {
    Node *room = ir_binary(splitter->builder, OP_SUBTRACT, b.low, a.high);
    require_not_negative(splitter, b.slope - a.slope,
                         ir_binary(splitter->builder, OP_SUBTRACT, room, wide(splitter, gap)));
}

static void require_inside(Splitter *splitter, Affine index, Affine size) {
    require_not_negative(splitter, index.slope, index.low);
    require_at_most(splitter, index, size, 1);
}

static Affine keep_operand(Splitter *splitter, const Node *node, bool second, Affine linear) {
    splitter->is_dropped[node->id] = true;
    splitter->kept[node->id] = (int8_t)second;
    return linear;
}

static Affine clamped(Splitter *splitter, const Node *node, Affine a, Affine b) {
    if (a.slope == b.slope)
        return combined(splitter, node->op, a, b);
    if (a.slope != 0 && b.slope != 0)
        return (Affine){0};
    const bool keeps_second = a.slope == 0;
    const bool first_is_less = (node->op == OP_MIN) != keeps_second;
    require_at_most(splitter, first_is_less ? a : b, first_is_less ? b : a, 0);
    return keep_operand(splitter, node, keeps_second, keeps_second ? b : a);
}

static Affine linear_of(Splitter *splitter, const Node *node, int depth);

static Affine linear_of_binary(Splitter *splitter, const Node *node, int depth) {
    const bool is_bounded = node->op == OP_BOUNDED;
    Affine a = linear_of(splitter, node->operands[is_bounded], depth + 1);
    Affine b = a.valid ? linear_of(splitter, node->operands[is_bounded + 1], depth + 1) : a;
    if (!b.valid)
        return b;
    switch (node->op) {
    case OP_ADD: return combined(splitter, OP_ADD, a, b);
    case OP_SUBTRACT: return combined(splitter, OP_ADD, a, negated(splitter, b));
    case OP_MULTIPLY: return b.slope == 0 ? product(splitter, a, b) : product(splitter, b, a);
    case OP_BOUNDED:
        return (Affine){.valid = a.slope == b.slope,
                        .slope = a.slope,
                        .low = a.low,
                        .high = b.high,
                        .magnitude = fmax(a.magnitude, b.magnitude)};
    case OP_MIN:
    case OP_MAX: return clamped(splitter, node, a, b);
    default:
        /* A remainder by a small constant picks from a pattern, and is not an edge wrapping around. */
        if (a.slope == 0 || b.slope != 0 || (is_small_constant(b) && b.magnitude < 256))
            return (Affine){0};
        require_inside(splitter, a, b);
        return keep_operand(splitter, node, false, a);
    }
}

static Affine find_linear(Splitter *splitter, const Node *node, int depth) {
    if (!type_is_integer(node->type) || depth > MAX_DEPTH)
        return (Affine){0};
    if (is_column(splitter, node))
        return (Affine){
            .valid = true, .slope = 1, .low = wide(splitter, 0), .high = wide(splitter, 0), .magnitude = 0};
    if (is_fixed(splitter, node, 0))
        return fixed_linear(splitter, node);
    switch (node->op) {
    case OP_THREAD:
    case OP_GROUP:
    case OP_INDEX: return any_index(splitter, node);
    case OP_CONVERT: return linear_of(splitter, node->operands[0], depth + 1);
    case OP_NEGATE: {
        Affine operand = linear_of(splitter, node->operands[0], depth + 1);
        return operand.valid && node->exact ? negated(splitter, operand) : (Affine){0};
    }
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        /* With bounds that small, a 64-bit result cannot have wrapped. */
        return node->exact || node->type == TYPE_I64 ? linear_of_binary(splitter, node, depth) : (Affine){0};
    case OP_BOUNDED:
    case OP_MIN:
    case OP_MAX:
    case OP_MODULO:
    case OP_REMAINDER: return linear_of_binary(splitter, node, depth);
    default: return (Affine){0};
    }
}

static Affine linear_of(Splitter *splitter, const Node *node, int depth) {
    if (!splitter->linears[node->id]) {
        Affine linear = find_linear(splitter, node, depth);
        linear.valid = linear.valid && linear.magnitude <= 0x1p60 && llabs(linear.slope) <= MAX_SLOPE;
        splitter->linears[node->id] = arena_copy(splitter->builder->arena, &linear, sizeof linear);
    }
    return *splitter->linears[node->id];
}

/* A test that does not depend on the column costs one scalar branch for a whole vector, and dropping it could
 * leave whole rows without an interior. That is only worth it for a check inside a loop. */
static void consider_test(Splitter *splitter, const Node *test, bool is_checked) {
    if (test->op != OP_INSIDE || splitter->is_dropped[test->id] ||
        (is_for_row(splitter) && is_fixed(splitter, test, 0)))
        return;
    Affine index = linear_of(splitter, test->operands[0], 0);
    if (!index.valid || (index.slope == 0 && !is_checked))
        return;
    Affine size = linear_of(splitter, test->operands[1], 0);
    if (!size.valid)
        return;
    require_inside(splitter, index, size);
    splitter->is_dropped[test->id] = true;
    splitter->kept[test->id] = true;
}

/* A sum of the column, constants and inputs, as it is in the call being translated. */
typedef struct Sampled {
    bool valid, has_capture;
    int64_t slope, offset;
} Sampled;

static Sampled sampled(const Splitter *splitter, const Node *node, int depth) {
    if (!type_is_integer(node->type) || depth > MAX_SAMPLED_DEPTH)
        return (Sampled){0};
    if (is_column(splitter, node))
        return (Sampled){true, .slope = 1};
    if (node->op == OP_CONSTANT || node->op == OP_PARAMETER) {
        const InputSlot *slot =
            is_constant(node) ? NULL : &splitter->builder->function->module->inputs.items[node->integer];
        const int64_t value =
            slot ? peek_sample(splitter->builder->function->module, (int)node->integer) : node->integer;
        return (Sampled){.valid = value >= -SMALL_LIMIT && value <= SMALL_LIMIT,
                         .has_capture = slot && slot->input.kind == INPUT_VALUE,
                         .slope = 0,
                         .offset = value};
    }
    if (node->op == OP_CONVERT)
        return sampled(splitter, node->operands[0], depth + 1);
    if (node->op != OP_ADD && node->op != OP_SUBTRACT)
        return (Sampled){0};
    const Sampled a = sampled(splitter, node->operands[0], depth + 1);
    const Sampled b = sampled(splitter, node->operands[1], depth + 1);
    const int sign = node->op == OP_ADD ? 1 : -1;
    return a.valid && b.valid ? (Sampled){.valid = true,
                                          .has_capture = a.has_capture || b.has_capture,
                                          .slope = a.slope + sign * b.slope,
                                          .offset = a.offset + sign * b.offset}
                              : (Sampled){0};
}

/* The samples only choose the side, and the span is worked out from the values at run time. A wrong choice
 * would send most of a row through scalar code, so a captured number only counts as a border where it is
 * about the width. */
static void consider_border(Splitter *splitter, const Node *test) {
    Module *module = splitter->builder->function->module;
    if ((test->op != OP_EQUAL && test->op != OP_LESS && test->op != OP_LESS_EQUAL) || module->is_cooperative)
        return;
    const Sampled sides[] = {sampled(splitter, test->operands[0], 0),
                             sampled(splitter, test->operands[1], 0)};
    const int moving = sides[1].slope != 0;
    if (!sides[0].valid || !sides[1].valid || sides[moving].slope != 1 || sides[!moving].slope != 0)
        return;
    const int64_t width = peek_extent(module, row_dimension(splitter->builder->function));
    const int64_t crossing = sides[!moving].offset - sides[moving].offset;
    const bool is_left = llabs(crossing) <= WIDEST_BORDER && !sides[0].has_capture && !sides[1].has_capture;
    if (width < 4 * WIDEST_BORDER || (!is_left && llabs(width - 1 - crossing) > WIDEST_BORDER))
        return;
    const Affine linears[] = {linear_of(splitter, test->operands[0], 0),
                              linear_of(splitter, test->operands[1], 0)};
    if (!linears[0].valid || !linears[1].valid)
        return;
    /* In the interior, this operand is the lesser. It may be equal only where that gives the same answer. */
    const int lesser = is_left ? !moving : moving;
    const bool may_be_equal = test->op == (lesser == 0 ? OP_LESS_EQUAL : OP_LESS);
    require_at_most(splitter, linears[lesser], linears[!lesser], !may_be_equal);
    splitter->is_dropped[test->id] = true;
    splitter->kept[test->id] = (int8_t)(test->op != OP_EQUAL && lesser == 0);
}

static Node *simplify_node(Cloner *cloner, const Node *node) {
    const Splitter *splitter = cloner->context;
    if (!splitter->is_dropped[node->id])
        return clone_plain(cloner, node);
    return node->type == TYPE_BOOL ? ir_boolean(cloner->builder, splitter->kept[node->id])
                                   : clone_of(cloner, node->operands[splitter->kept[node->id]]);
}

static void start_splitter(Splitter *splitter, Builder *builder, const Function *body,
                           const Coordinates *place) {
    Arena *arena = builder->arena;
    *splitter = (Splitter){.builder = builder,
                           .place = place,
                           .hoister = cloner_new(builder, body),
                           .heights = ARENA_NEW(arena, int8_t, body->node_count),
                           .linears = ARENA_NEW(arena, Affine *, body->node_count),
                           .is_dropped = ARENA_NEW(arena, bool, body->node_count),
                           .kept = ARENA_NEW(arena, int8_t, body->node_count),
                           .is_usable = ir_boolean(builder, true)};
    splitter->hoister.rewrite = hoist_node;
    splitter->hoister.context = splitter;
}

static Function *simplified(Splitter *splitter, const Function *body) {
    return remove_dead_code(clone_function(body, (Cloner){.rewrite = simplify_node, .context = splitter}));
}

Function *find_interior(Builder *builder, const Function *body, const Coordinates *place, RowSpan *span) {
    const Type type = span->first->type;
    const RowSpan whole = {ir_convert(builder, TYPE_I64, span->first),
                           ir_convert(builder, TYPE_I64, span->end)};
    Splitter splitter;
    start_splitter(&splitter, builder, body, place);
    splitter.span = whole;
    FOR_EACH_NODE (node, body) {
        consider_test(&splitter, node->op == OP_CHECK ? node->operands[0] : node, node->op == OP_CHECK);
        consider_border(&splitter, node);
        /* Where range analysis removed the test, a clamp or a wrap-around may still hide a run of
         * neighbours. */
        if ((node->op == OP_LOAD || node->op == OP_STORE) &&
            body->module->arrays.items[node->array].stride == STRIDE_ONE) {
            const Node *offset = node->operands[node->count - 1];
            const Node *pixel = body->plan->channels > 0 ? pixel_index(body->module, offset) : NULL;
            linear_of(&splitter, pixel ? pixel : offset->op == OP_ADD ? offset->operands[1] : offset, 0);
        }
    }
    Node *first = ir_binary(builder, OP_MIN, splitter.span.first, whole.end);
    Node *end = ir_select(builder, splitter.is_usable,
                          ir_binary(builder, OP_MAX, splitter.span.end, whole.first), whole.first);
    *span = (RowSpan){ir_convert(builder, type, first), ir_convert(builder, type, end)};
    return simplified(&splitter, body);
}

Function *hoist_loop_checks(Builder *builder, const Function *body, Node **is_safe) {
    Splitter splitter;
    start_splitter(&splitter, builder, body, NULL);
    bool has_dropped = false;
    FOR_EACH_NODE (node, body) {
        if (node->op != OP_CHECK || node->operands[0]->op != OP_INSIDE || !node_is_in_loop(node))
            continue;
        const Node *test = node->operands[0];
        consider_test(&splitter, test, true);
        has_dropped = has_dropped || splitter.is_dropped[test->id];
    }
    *is_safe = splitter.is_usable;
    return has_dropped ? simplified(&splitter, body) : NULL;
}
