/* Where paths meet at the end of a block: each one's values and store, converted to types that cover them
 * all. */
#include "compiler/front/objects/meeting.h"
#include "compiler/ir/updates/choice.h"

Join *join_open(Translator *translator) {
    Join *join = ARENA_NEW(translator->arena, Join, 1);
    join->block = ir_open_block(translator->ir);
    join->before.store = store_save(translator);
    return join;
}

void join_add(Translator *translator, Join *join, Values values) {
    if (!ir_jump(translator->ir, join->block, NULL, 0))
        return;
    /* A loop that was translated again has taken its earlier jumps with it. */
    join->edges.count = join->block->region->jumps.count - 1;
    const Edge edge = {values, store_save(translator)};
    LIST_PUSH(translator->arena, join->edges, edge);
}

static int edge_count(const Join *join) {
    return join->block->region->jumps.count;
}

int join_count(const Join *join) {
    int count = 0;
    for (int edge = 0; edge < edge_count(join); edge++)
        count = join->edges.items[edge].values.count > count ? join->edges.items[edge].values.count : count;
    return count;
}

ValueType join_type(Translator *translator, const Join *join, int index) {
    Values column = values_new(translator, edge_count(join));
    for (int edge = 0; edge < column.count; edge++)
        column.items[edge] = values_at(translator, join->edges.items[edge].values, index);
    return type_of_values(translator, column, &(bool){false});
}

Values join_resume(Translator *translator, const Join *join, int edge) {
    ir_resume(translator->ir, join->block->region->jumps.items[edge]);
    translator->store = join->edges.items[edge].store;
    return join->edges.items[edge].values;
}

static bool has_varying_count(const Join *join, int count) {
    bool varies = false;
    for (int edge = 0; edge < edge_count(join); edge++)
        varies =
            varies || join->edges.items[edge].values.given || join->edges.items[edge].values.count != count;
    return varies;
}

/* Whether a path still has the value that it started with, however much branches have learnt of it. */
static bool is_unchanged(const Value *value, const Value *before) {
    while (value && value != before)
        value = value->unrefined;
    return value != NULL;
}

/* The variables of a join are its values, then the generator's state, and then the count if that varies. */
typedef struct Closing {
    Translator *translator;
    const Join *join;
    int count, variable_count;
    Values kept; /* by variable: the value from before, if no path has changed it; else NULL */
    Meeting *meeting;
    Values *arrivals; /* by edge */
} Closing;

static const Value *variable_at(const Closing *closing, const Edge *edge, int index) {
    Translator *translator = closing->translator;
    if (index < closing->count)
        return values_at(translator, edge->values, index);
    return index == closing->count
               ? edge->store.random
               : value_number(translator, KIND_STATE, values_count(translator, edge->values));
}

static void find_kept(Closing *closing) {
    const Join *join = closing->join;
    closing->kept = values_new(closing->translator, closing->variable_count);
    for (int i = 0; i <= closing->count; i++) {
        const Value *before = i == closing->count             ? join->before.store.random
                              : i < join->before.values.count ? join->before.values.items[i]
                                                              : NULL;
        for (int edge = 0; edge < edge_count(join) && before; edge++)
            before = is_unchanged(variable_at(closing, &join->edges.items[edge], i), before) ? before : NULL;
        closing->kept.items[i] = before;
    }
}

/* An edge may add fields that the edges before it must supply too. */
static void gather(Closing *closing) {
    Translator *translator = closing->translator;
    const Join *join = closing->join;
    Meeting *meeting = closing->meeting =
        meeting_new(translator, join->before.store, closing->variable_count, NULL);
    meeting_pin(translator, meeting, closing->kept, join->has_registers, join->edges.items, edge_count(join));
    closing->arrivals = ARENA_NEW(translator->arena, Values, edge_count(join));
    for (int growth = -1; growth != meeting->growth;) {
        for (int edge = 0; edge < edge_count(join); edge++) {
            join_resume(translator, join, edge);
            Values variables = values_new(translator, closing->variable_count);
            for (int i = 0; i < variables.count; i++)
                variables.items[i] = variable_at(closing, &join->edges.items[edge], i);
            closing->arrivals[edge] = meeting_arrive(translator, meeting, variables);
            growth = edge == 0 ? meeting->growth : growth;
        }
    }
}

static Values column_of(const Closing *closing, int slot) {
    Values column = values_new(closing->translator, edge_count(closing->join));
    for (int edge = 0; edge < column.count; edge++)
        column.items[edge] = closing->arrivals[edge].items[slot];
    return column;
}

/* A number that all paths with the field agree on stays as it is, if it was there before the block. A literal
 * so keeps its digits, and can still size a loop. */
static const Value *common_number(const Closing *closing, Values column) {
    const Value *common = NULL;
    for (int edge = 0; edge < column.count; edge++) {
        const Value *value = column.items[edge];
        if (value->type.may == 0)
            continue;
        if (!value_is_plain_number(value) || (common && !value_is_same_number(value, common)) ||
            (node_class(value->number) != CLASS_LEAF && value->number->id > closing->join->block->id))
            return NULL;
        common = value;
    }
    return common;
}

static bool make_phis(const Closing *closing, Values joined, Position position) {
    Translator *translator = closing->translator;
    Builder *ir = translator->ir;
    Node *block = closing->join->block;
    const bool is_invariant = !translator->rules.is_library && block_is_invariant(block);
    ValueType *types = ARENA_NEW(translator->arena, ValueType, joined.count);
    bool *stays_invariant = ARENA_NEW(translator->arena, bool, joined.count);
    for (int i = 0; i < joined.count; i++) {
        const Values column = column_of(closing, i);
        stays_invariant[i] = is_invariant;
        joined.items[i] =
            i < closing->variable_count ? closing->kept.items[i] : common_number(closing, column);
        if (!joined.items[i])
            types[i] = type_of_values(translator, column, &stays_invariant[i]);
        for (int edge = 0; edge < column.count && joined.items[i]; edge++)
            types[i].may |= column.items[edge]->type.may;
    }
    NodeList parts = {0};
    for (int edge = 0; edge < edge_count(closing->join); edge++) {
        join_resume(translator, closing->join, edge);
        parts.count = 0;
        for (int i = 0; i < joined.count; i++) {
            if (!joined.items[i])
                value_take_apart_as(translator, closing->arrivals[edge].items[i], types[i],
                                    stays_invariant[i], &parts);
        }
        ir_set_operands(ir, block->region->jumps.items[edge], parts.items, parts.count);
    }
    if (!ir_settle_block(ir, block, parts.items, parts.count))
        return false;
    ir->position = position;
    if (is_invariant)
        choose_invariant_phis(ir, block, parts.items, parts.count);
    Node *const *next = parts.items;
    for (int i = 0; i < joined.count; i++) {
        if (joined.items[i])
            joined.items[i] = value_refine(translator, joined.items[i], types[i].may);
        else
            joined.items[i] =
                types[i].may & ~MAY_NIL ? value_put_together(translator, types[i], &next) : translator->nil;
    }
    return true;
}

bool join_close(Translator *translator, Join *join, Values *joined) {
    Builder *ir = translator->ir;
    const NodeList *jumps = &join->block->region->jumps;
    const Position position = ir->position;
    ir_leave(ir);
    if (translator->is_abandoned) {
        ir_discard_loop(ir, join->block);
        ir_make(ir, (Node){.op = OP_UNREACHABLE});
        return false;
    }
    if (jumps->count == 0)
        return ir_settle_block(ir, join->block, NULL, 0);
    /* The block will dissolve, so its values stay visible as they are. */
    if (jumps->count == 1 && jumps->items[0] == join->block->region->last) {
        *joined = join->edges.items[0].values;
        translator->store = join->edges.items[0].store;
        return ir_settle_block(ir, join->block, NULL, 0);
    }

    Closing closing = {.translator = translator, .join = join, .count = join_count(join)};
    const bool varies = has_varying_count(join, closing.count);
    closing.variable_count = closing.count + 1 + varies;
    find_kept(&closing);
    gather(&closing);
    const Values all = values_new(translator, closing.meeting->slots.count);
    if (!make_phis(&closing, all, position))
        return false;
    meeting_depart(translator, closing.meeting, all);
    translator->store.random = all.items[closing.count];
    *joined = (Values){.items = all.items, .count = closing.count};
    joined->given = varies ? all.items[closing.count + 1]->number : NULL;
    return true;
}
