/* A table of the kernel's own has a variable for each field, so a loop over its keys is best written out, and
 * one that adds keys must be. A loop is first translated as one. When a key turns out to follow its counter,
 * that attempt is abandoned, and the iterations are translated one after another, until constants show that
 * there are no more. If that takes too long, the loop stays one after all. */
#include "compiler/front/control/flow.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/objects.h"

typedef enum Urge { URGE_NONE, URGE_WANTED, URGE_NEEDED } Urge;

/* In iterations, and in nodes. */
static const struct {
    int iterations, nodes;
} budgets[] = {[URGE_WANTED] = {64, 20000}, [URGE_NEEDED] = {MAX_FIELDS, 100000}};

enum { MAX_KEY_NODES = 64, MAX_BLIND_ITERATIONS = 64 };

/* What one iteration of an outer loop asks for, the others will too. A failure may be its own. */
static Urge *urge_of(Translator *translator, const Loop *loop) {
    return RECALL(translator, Urge, name_within(loop->frame->site, loop->header->order, -3));
}

static Urge *failure_of(Translator *translator, const Loop *loop) {
    return RECALL(translator, Urge,
                  name_within(loop->instance, -1 - loop->header->order, -translator->attempt));
}

static const Code *first_code(const Loop *loop) {
    return &loop->frame->prototype->codes.items[loop->header->first];
}

/* What a register held when the loop was entered. */
static const Value *entry_value(const Translator *translator, const Loop *loop, int index) {
    int place = 0;
    for (int i = 0; i < index; i++)
        place += register_in(&loop->header->live, i);
    return register_in(&loop->header->live, index) ? values_at(translator, loop->entry.values, place)
                                                   : translator->nil;
}

static Node *bound_of(const Translator *translator, const Loop *loop, int which) {
    return entry_value(translator, loop, first_code(loop)->target + which)->number;
}

/* At most how many iterations a numeric `for` makes. NaN or infinite if nothing bounds it. */
static double count_iterations(Translator *translator, const Loop *loop) {
    Node *first = bound_of(translator, loop, 0), *step = bound_of(translator, loop, 2);
    if (!first || !step || !is_constant(step))
        return INFINITY;
    const double by = ir_convert(translator->ir, TYPE_F64, step)->number;
    Node *limit = bound_of(translator, loop, 1);
    const Estimate estimate = estimate_of(translator, limit);
    /* Either end may have a fraction that its estimate leaves out. */
    if (!is_constant(first)) {
        const Estimate start = estimate_of(translator, first);
        const double span = by > 0 ? estimate.most - start.least : start.most - estimate.least;
        return floor((span + (type_is_float(first->type) || by != floor(by) ? 2 : 0)) / fabs(by)) + 1;
    }
    const double from = ir_convert(translator->ir, TYPE_F64, first)->number;
    if (is_constant(limit))
        return floor((ir_convert(translator->ir, TYPE_F64, limit)->number - from) / by) + 1;
    /* An estimate is whole, and a counter with a fraction may go beyond it. */
    const double beyond = from == floor(from) && by == floor(by) ? 0 : 1;
    return floor(((by > 0 ? estimate.most + beyond : estimate.least - beyond) - from) / by) + 1;
}

/* Unrolling over a captured list would tie the kernel to its length, which is only done of necessity. */
static bool may_end_in_time(Translator *translator, const Loop *loop, Urge urge) {
    const Code *code = first_code(loop);
    if (code->opcode == CODE_FOR_VARIABLE)
        return count_iterations(translator, loop) <= budgets[urge].iterations;
    const ValueType iterated =
        code->iterates ? entry_value(translator, loop, code->first)->type : (ValueType){0};
    /* A row may be short, but a whole array hardly is. */
    if (iterated.kind == KIND_ARRAY && iterated.depth == 0)
        return false;
    return (iterated.kind != KIND_ARRAY && iterated.kind != KIND_TABLE) || urge == URGE_NEEDED;
}

static void fix_bounds(Translator *translator, const Loop *loop) {
    for (int which = 0; which < 3 && first_code(loop)->opcode == CODE_FOR_VARIABLE; which++) {
        if (bound_of(translator, loop, which))
            fix_and_restart(translator, bound_of(translator, loop, which));
    }
}

bool ask_to_unroll(Translator *translator, Loop *loop, bool is_needed) {
    const Urge urge = is_needed ? URGE_NEEDED : URGE_WANTED;
    if (translator->is_abandoned)
        return true;
    if (*failure_of(translator, loop) >= urge)
        return false;
    if (!may_end_in_time(translator, loop, urge)) {
        if (is_needed)
            fix_bounds(translator, loop);
        return false;
    }
    *urge_of(translator, loop) = urge;
    translator->is_abandoned = loop->is_given_up = true;
    return true;
}

/* Finding the loop that a key follows */

typedef struct KeySearch {
    Translator *translator;
    int budget;
    Loop *outermost;
} KeySearch;

/* Whether the node would be a constant, if loops were unrolled. */
static bool follows_loops(KeySearch *search, const Node *node) {
    if (node->is_invariant)
        return true;
    if (search->budget-- == 0 || node_class(node) == CLASS_LEAF) {
        search->budget = 0;
        return false;
    }
    if (node->op != OP_PHI) {
        bool follows = node_class(node) == CLASS_PURE;
        for (int i = 0; i < (node->op == OP_BOUNDED ? 1 : node->count) && follows; i++)
            follows = follows_loops(search, node->operands[i]);
        return follows;
    }
    Loop *loop = search->translator->loop;
    while (loop && loop->node != node->parent)
        loop = loop->outer;
    if (!loop)
        return false;
    if (!search->outermost || loop->node->id < search->outermost->node->id)
        search->outermost = loop;
    /* In `for j = 1, i`, the outer loop must go first. */
    if (first_code(loop)->opcode == CODE_FOR_VARIABLE) {
        KeySearch of_limit = *search;
        if (follows_loops(&of_limit, bound_of(search->translator, loop, 1)))
            *search = of_limit;
    }
    return follows_loops(search, loop->node->operands[node->integer]);
}

bool unroll_for_key(Translator *translator, Node *key, bool is_needed) {
    KeySearch search = {.translator = translator, .budget = MAX_KEY_NODES};
    if (!follows_loops(&search, key))
        return false;
    if (!search.outermost && is_needed)
        fix_and_restart(translator, key);
    return search.outermost && ask_to_unroll(translator, search.outermost, is_needed);
}

/* Writing out the iterations */

/* The table of a loop over `pairs`, or NULL. */
static const Value *paired_table(Translator *translator, const Loop *loop) {
    const Code *code = first_code(loop);
    if (!code->iterates || !is_builtin(entry_value(translator, loop, code->a.index), "next") ||
        entry_value(translator, loop, code->first + 1)->type.may != MAY_NIL)
        return NULL;
    const Value *table = value_narrow(translator, entry_value(translator, loop, code->first));
    return value_is_table(translator, table) ? require_may(translator, table, MAY_PAYLOAD, "iterate over")
                                             : NULL;
}

/* Each key that the table may have gets an iteration, which is skipped where the field is nil. */
static void choose_entry(Translator *translator, Loop *loop, Values keys, int iteration) {
    Frame *frame = loop->frame;
    Values *entry = ARENA_NEW(translator->arena, Values, 1);
    frame->registers[first_code(loop)->first + 1] = NULL;
    if (iteration < keys.count) {
        const Value *table = local_read(translator, frame, first_code(loop)->first);
        const Value *value = table_get(translator, table, keys.items[iteration]);
        Node *is_nil = value_is(translator, value, MAY_NIL);
        if (!is_constant(is_nil))
            ir_open_if(translator->ir, is_nil);
        if (!is_integer(is_nil, 0))
            repeat_loop(translator, loop);
        if (!is_constant(is_nil))
            ir_leave(translator->ir);
        *entry =
            VALUES(translator, keys.items[iteration], value_refine(translator, value, ~(unsigned)MAY_NIL));
    }
    frame->entry = translator->ir->reachable ? entry : NULL;
}

/* Gives whether another iteration follows. */
static bool write_iteration(Translator *translator, Loop *loop, const Values *keys, int iteration) {
    Frame *frame = loop->frame;
    loop->next_iteration = join_open(translator);
    loop->next_iteration->before.values = save_live(translator, frame, loop->header);
    loop->next_iteration->has_registers = true;
    if (keys)
        choose_entry(translator, loop, *keys, iteration);
    if (translator->ir->reachable)
        translate_iteration(translator, frame, loop->header);
    frame->entry = NULL;
    Values carried;
    if (!join_close(translator, loop->next_iteration, &carried))
        return false;
    restore_live(frame, loop->header, carried);
    return true;
}

/* Gives whether the loop ended within the budget. */
static bool write_iterations(Translator *translator, Loop *loop, Urge urge, const Values *keys) {
    Builder *ir = translator->ir;
    Frame *frame = loop->frame;
    const int first_node = ir->function->node_count;
    const bool is_counted = first_code(loop)->opcode == CODE_FOR_VARIABLE;
    /* Bounds that are constants end the loop by themselves, however its steps round. */
    const bool ends_by_itself = !is_counted || (is_constant(bound_of(translator, loop, 0)) &&
                                                is_constant(bound_of(translator, loop, 1)));
    const double most = ends_by_itself ? INFINITY : count_iterations(translator, loop);
    bool goes_on = true;
    loop->has_known_exit = false;
    for (int iteration = 0; goes_on && iteration <= budgets[urge].iterations + 1 &&
                            ir->function->node_count - first_node < budgets[urge].nodes;
         iteration++) {
        /* A `while` that only data has steered so far is unlikely ever to be ended by constants. */
        if (iteration == MAX_BLIND_ITERATIONS && !is_counted && !first_code(loop)->iterates &&
            !loop->has_known_exit)
            break;
        frame->instance = name_within(loop->instance, loop->header->order, iteration);
        if (iteration >= most)
            raise_unless(translator, ir_boolean(ir, false),
                         "the loop runs on beyond the end of a table that it fills", NULL);
        goes_on = ir->reachable && write_iteration(translator, loop, keys, iteration);
    }
    frame->instance = loop->instance;
    return !goes_on;
}

bool try_unrolling(Translator *translator, Loop *loop) {
    Builder *ir = translator->ir;
    const Value *table = paired_table(translator, loop);
    const Values keys = table ? table_keys(translator, table) : (Values){0};
    const Urge urge = table ? URGE_NEEDED : *urge_of(translator, loop);
    if (!ir->reachable)
        return true;
    if (!table && (urge <= *failure_of(translator, loop) || !may_end_in_time(translator, loop, urge)))
        return false;
    Node *block = ir_open_block(ir);
    if (write_iterations(translator, loop, urge, table ? &keys : NULL)) {
        ir_close_block(ir, block, NULL, 0);
        return true;
    }
    if (table)
        refuse(translator,
               "this loop over pairs is too large to be written out for each key; use a list and ipairs");
    ir_leave(ir);
    ir_discard_loop(ir, block);
    restore_live(loop->frame, loop->header, loop->entry.values);
    translator->store = loop->entry.store;
    *failure_of(translator, loop) = urge;
    return false;
}
