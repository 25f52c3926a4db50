/* Where paths meet: the type that covers them all, and each path's value converted to it. */
#include "compiler/front/numbers/numbers.h"
#include "compiler/ir/updates/choice.h"

bool type_equal(ValueType a, ValueType b) {
    return a.may == b.may && a.kind == b.kind && a.number_type == b.number_type && a.origin == b.origin &&
           a.capture == b.capture && a.depth == b.depth;
}

/* Integers that are held in floats take the wider type, and floats meet as they do in an operation,
 * except that an id or a time stamp keeps its digits. */
static ValueType join_numbers(Translator *translator, ValueType a, ValueType b) {
    const Kind kind = common_kind(translator, a.kind, b.kind);
    if (kind == KIND_INTEGER)
        return (ValueType){.kind = kind, .number_type = translator->rules.integer_type};
    const Origin origin = common_origin(a.origin, b.origin);
    const bool is_narrow = kind == KIND_ROUNDED ? a.number_type == TYPE_F32 && b.number_type == TYPE_F32
                                                : a.number_type == TYPE_F32 || b.number_type == TYPE_F32;
    if (is_narrow && origin != ORIGIN_PLAIN)
        return (ValueType){.kind = kind, .number_type = TYPE_F64, ORIGIN_FLOAT64};
    return (ValueType){.kind = kind, .number_type = is_narrow ? TYPE_F32 : TYPE_F64, origin};
}

static ValueType join_payloads(Translator *translator, ValueType a, ValueType b) {
    if (a.kind == KIND_NONE || b.kind == KIND_NONE)
        return a.kind == KIND_NONE ? b : a;
    if (kind_is_number(a.kind) && kind_is_number(b.kind))
        return join_numbers(translator, a, b);
    if (a.kind != b.kind || a.kind == KIND_LIST)
        return (ValueType){.kind = KIND_SEVERAL};
    const bool is_captured = a.kind >= KIND_TABLE && a.kind <= KIND_FOREIGN && a.kind != KIND_BUILTIN;
    if (a.depth == b.depth &&
        (a.capture == b.capture || (is_captured && capture_same(translator, a.capture, b.capture))))
        return a.capture < b.capture ? a : b;
    /* `bodies[1]` and `bodies[i]` are rows of one table, though the first was found without an upload. */
    if (a.kind == KIND_TABLE) {
        int first = capture_generalize(translator, a.capture);
        int second = capture_generalize(translator, b.capture);
        int general = first < second ? first : second;
        if (general >= 0 && capture_same(translator, first, second))
            return (ValueType){.kind = KIND_TABLE,
                               .capture = general,
                               .depth = translator->captures.items[general].signature.rank};
    }
    return (ValueType){.kind = KIND_SEVERAL};
}

ValueType type_join(Translator *translator, ValueType a, ValueType b) {
    ValueType type = join_payloads(translator, a, b);
    type.may = a.may | b.may;
    return type;
}

static bool is_lua_double(ValueType type) {
    return type.kind != KIND_INTEGER && type.number_type == TYPE_F64 && type.origin == ORIGIN_PLAIN;
}

ValueType type_including(Translator *translator, ValueType type, const Value *value) {
    type = type_join(translator, type, value->type);
    if (is_lua_double(type) && type.kind != KIND_ROUNDED)
        type.number_type = translator->rules.float_type;
    else if (is_lua_double(type) && !translator->module->target->has_float64)
        type = (ValueType){.may = type.may, .kind = KIND_INTEGER, .number_type = TYPE_I64};
    if (type.number_type == TYPE_F32 && kind_is_number(value->type.kind) &&
        !shares_with_float32(translator, number_in(value))) {
        type.number_type = TYPE_F64;
        type.origin = ORIGIN_FLOAT64;
    }
    return type;
}

static bool needs_tests(ValueType type) {
    return (type.may & (type.may - 1)) != 0;
}

static void add_number_parts(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                             NodeList *parts) {
    Number number = number_in(value);
    if (value->type.kind == KIND_NONE)
        number = (Number){type.kind == KIND_MIXED ? KIND_FLOAT : type.kind,
                          ir_integer(translator->ir, type.number_type, 0)};
    if (kind_is_number(type.kind))
        number = as_kind(translator, number, type.kind, (Precision){type.number_type});
    LIST_PUSH(translator->arena, *parts, number.node);
    if (type.kind != KIND_MIXED)
        return;
    if (!is_invariant)
        number.integer = with_launch_range(translator, number.integer, type.number_type);
    LIST_PUSH(translator->arena, *parts, number.is_integer);
    LIST_PUSH(translator->arena, *parts, number.integer);
}

static void take_apart(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                       NodeList *parts) {
    Arena *arena = translator->arena;
    if (needs_tests(type)) {
        LIST_PUSH(arena, *parts, value->has_payload);
        LIST_PUSH(arena, *parts, value->is_nil);
        LIST_PUSH(arena, *parts, value->is_true);
    }
    if (type.number_type != TYPE_VOID)
        add_number_parts(translator, value, type, is_invariant, parts);
    Node *general[MAX_RANK];
    Node *const *indices = value->indices;
    if (type.kind == KIND_TABLE && value->type.kind == KIND_TABLE && value->type.depth != type.depth) {
        capture_general_indices(translator, value, general);
        indices = general;
    }
    for (int i = 0; i < type.depth; i++)
        LIST_PUSH(arena, *parts,
                  value->type.kind == KIND_NONE ? ir_integer(translator->ir, TYPE_I64, 0) : indices[i]);
}

void value_take_apart(Translator *translator, const Value *value, ValueType type, NodeList *parts) {
    take_apart(translator, value, type, false, parts);
}

const Value *value_put_together(Translator *translator, ValueType type, Node *const **parts) {
    Value *value = value_copy(translator, &(Value){.type = type});
    if (needs_tests(type)) {
        value->has_payload = *(*parts)++;
        value->is_nil = *(*parts)++;
        value->is_true = *(*parts)++;
    }
    if (type.number_type != TYPE_VOID)
        value->number = *(*parts)++;
    if (type.kind == KIND_MIXED) {
        value->is_integer = *(*parts)++;
        value->integer = *(*parts)++;
    }
    for (int i = 0; i < type.depth; i++)
        value->indices[i] = *(*parts)++;
    return value_settle(translator, value);
}

Join *join_open(Translator *translator) {
    Join *join = ARENA_NEW(translator->arena, Join, 1);
    join->block = ir_open_block(translator->ir);
    return join;
}

void join_add(Translator *translator, Join *join, Values values) {
    if (!ir_jump(translator->ir, join->block, NULL, 0))
        return;
    /* A loop that was translated again has taken its earlier jumps with it. */
    join->edges.count = join->block->region->jumps.count - 1;
    LIST_PUSH(translator->arena, join->edges, values);
}

static const Value *edge_value(const Translator *translator, const Join *join, int edge, int index) {
    return values_at(translator, join->edges.items[edge], index);
}

/* Whether the joined number is the same for the whole launch. */
static bool stays_invariant(const Translator *translator, const Join *join, int index) {
    for (int edge = 0; edge < join->block->region->jumps.count && join->is_invariant; edge++) {
        const Node *number = edge_value(translator, join, edge, index)->number;
        if (number && !number->is_invariant)
            return false;
    }
    return join->is_invariant;
}

static ValueType joined_type(Translator *translator, const Join *join, int index) {
    const int edge_count = join->block->region->jumps.count;
    bool has_rounded = false, has_float = false;
    for (int edge = 0; edge < edge_count; edge++) {
        const Kind kind = edge_value(translator, join, edge, index)->type.kind;
        has_rounded = has_rounded || kind == KIND_ROUNDED;
        has_float = has_float || kind == KIND_FLOAT || kind == KIND_MIXED;
    }
    ValueType joined = {0};
    for (int edge = 0; edge < edge_count; edge++) {
        const Value *value = edge_value(translator, join, edge, index);
        ValueType type = value->type;
        if (has_rounded && !has_float && type.kind == KIND_INTEGER) {
            Number number = rounded_if_constant(translator, number_in(value));
            type.kind = number.kind;
            type.number_type = number.node->type;
        }
        joined = type_join(translator, joined, type);
    }
    if (joined.kind == KIND_INTEGER || !kind_is_number(joined.kind) ||
        (joined.number_type == TYPE_F64 && stays_invariant(translator, join, index)))
        return joined;
    for (int edge = 0; edge < edge_count; edge++) {
        const Value *value = edge_value(translator, join, edge, index);
        if (value->type.kind != KIND_INTEGER || joined.kind != KIND_ROUNDED)
            joined = type_including(translator, joined, value);
    }
    return joined;
}

ValueType *join_types(Translator *translator, const Join *join, int *count, bool *varies) {
    const NodeList *jumps = &join->block->region->jumps;
    const Values *edges = join->edges.items;
    *count = 0;
    *varies = false;
    for (int edge = 0; edge < jumps->count; edge++) {
        *varies = *varies || edges[edge].varies || edges[edge].count != edges[0].count;
        *count = edges[edge].count > *count ? edges[edge].count : *count;
    }
    ValueType *types = ARENA_NEW(translator->arena, ValueType, *count);
    for (int i = 0; i < *count; i++)
        types[i] = joined_type(translator, join, i);
    return types;
}

/* Whether every path still has the value that it started with, however much branches have learnt of it. */
static bool is_unchanged(const Join *join, int index, const Value *before) {
    for (int edge = 0; edge < join->block->region->jumps.count; edge++) {
        Values values = join->edges.items[edge];
        const Value *value = index < values.count ? values.items[index] : NULL;
        while (value && value != before)
            value = value->unrefined;
        if (!value)
            return false;
    }
    return true;
}

bool join_close(Translator *translator, Join *join, Values before, Values *joined) {
    Builder *ir = translator->ir;
    const NodeList *jumps = &join->block->region->jumps;
    const Position position = ir->position;
    ir_leave(ir);
    /* The block will dissolve, so its values stay visible as they are. */
    if (jumps->count == 1 && jumps->items[0] == join->block->region->last) {
        *joined = join->edges.items[0];
        return ir_settle_block(ir, join->block, NULL, 0);
    }

    int count;
    bool varies;
    join->is_invariant = !translator->rules.is_library && block_is_invariant(join->block);
    const ValueType *types = join_types(translator, join, &count, &varies);
    *joined = values_new(translator, count);
    joined->varies = varies;
    for (int i = 0; i < count && i < before.count; i++) {
        if (before.items[i] && is_unchanged(join, i, before.items[i]))
            joined->items[i] = before.items[i];
    }
    NodeList parts = {ARENA_NEW(translator->arena, Node *, count), 0, count};
    bool *is_invariant = ARENA_NEW(translator->arena, bool, count);
    for (int i = 0; i < count; i++)
        is_invariant[i] = stays_invariant(translator, join, i);
    for (int edge = 0; edge < jumps->count; edge++) {
        ir_resume(ir, jumps->items[edge]);
        parts.count = 0;
        for (int i = 0; i < count; i++) {
            if (!joined->items[i])
                take_apart(translator, edge_value(translator, join, edge, i), types[i], is_invariant[i],
                           &parts);
        }
        ir_set_operands(ir, jumps->items[edge], parts.items, parts.count);
    }
    if (!ir_settle_block(ir, join->block, parts.items, parts.count))
        return false;
    ir->position = position;
    if (join->is_invariant)
        choose_invariant_phis(ir, join->block, parts.items, parts.count);
    Node *const *next = parts.items;
    for (int i = 0; i < count; i++) {
        if (joined->items[i])
            joined->items[i] = value_refine(translator, joined->items[i], types[i].may);
        else
            joined->items[i] =
                types[i].may == MAY_NIL ? translator->nil : value_put_together(translator, types[i], &next);
    }
    return true;
}
