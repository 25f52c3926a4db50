/* Walks a function's graph, making a region for each label, loop and branch.
 *
 * Types and code come from the same walk. A loop is translated with the types that its variables have on
 * entry; if an iteration ends with wider ones, its code is thrown away and made again with those. Functions
 * that return a block mean: this comes next, in the same region. That keeps long chains of code off the C
 * stack.
 */
#include "compiler/front/frame.h"
#include "compiler/front/numbers/numbers.h"

#include <string.h>

typedef struct Label {
    Join *join;
    Values before; /* the live values when the join was opened */
    Node *loop;    /* of a header, while its loop is being translated */
    bool widened;
} Label;

/* The registers of one path. The generator's state is carried as one more, after the last. */
static const Value **slot(Translator *translator, Frame *frame, int index) {
    return index == frame->prototype->register_count ? &translator->random : &frame->registers[index];
}

static bool is_live(const Frame *frame, const Block *block, int index) {
    return index == frame->prototype->register_count || register_in(&block->live, index);
}

static bool is_carried(const Frame *frame, const Block *header, int index) {
    return is_live(frame, header, index) &&
           (index == frame->prototype->register_count || register_in(&header->assigned, index));
}

static const Value *value_in(Translator *translator, Frame *frame, int index) {
    const Value *value = *slot(translator, frame, index);
    return value ? value : translator->nil;
}

static Values save_live(Translator *translator, Frame *frame, const Block *block) {
    Values values = values_new(translator, frame->prototype->register_count + 1);
    values.count = 0;
    for (int index = 0; index <= frame->prototype->register_count; index++) {
        if (is_live(frame, block, index))
            values.items[values.count++] = *slot(translator, frame, index);
    }
    return values;
}

static void restore_live(Translator *translator, Frame *frame, const Block *block, Values values) {
    for (int index = 0, next = 0; index <= frame->prototype->register_count; index++)
        *slot(translator, frame, index) = is_live(frame, block, index) ? values.items[next++] : NULL;
}

static void name_after_local(const Frame *frame, const Block *block, int index, const Value *value) {
    const Prototype *prototype = frame->prototype;
    Node *node = !value ? NULL : value->number ? value->number : value->is_true;
    if (!node || node->op != OP_PHI)
        return;
    const Code *code = &prototype->codes.items[block->first];
    bool is_counter = code->opcode == CODE_FOR_VARIABLE && code->target == index;
    const char *name = is_counter ? code->name : prototype_local_name(prototype, index, code->pc);
    node->name = name ? name : node->name;
}

static void translate_from(Translator *translator, Frame *frame, const Block *block);

/* Labels */

static void open_labels(Translator *translator, Frame *frame, const BlockList *blocks) {
    for (int i = blocks->count - 1; i >= 0; i--) {
        Label *label = &frame->labels[blocks->items[i]->order];
        label->join = join_open(translator);
        label->before = save_live(translator, frame, blocks->items[i]);
    }
}

/* Translates `inner` and each labelled block but the last, which it returns if anything reaches it. */
static const Block *close_labels(Translator *translator, Frame *frame, const BlockList *blocks,
                                 const Block *inner) {
    for (int i = 0; i < blocks->count; i++) {
        translate_from(translator, frame, inner);
        Label *label = &frame->labels[blocks->items[i]->order];
        Values joined;
        inner = join_close(translator, label->join, label->before, &joined) ? blocks->items[i] : NULL;
        if (!inner)
            continue;
        restore_live(translator, frame, inner, joined);
        for (int index = 0; index < frame->prototype->register_count; index++)
            name_after_local(frame, inner, index, frame->registers[index]);
    }
    return inner;
}

/* Loops */

/* Gives whether any type changed. */
static bool widen_carried(Translator *translator, Frame *frame, const Block *header) {
    ValueType **types = &frame->site->loop_types[header->order];
    bool widened = false;
    if (!*types)
        *types = ARENA_NEW(translator->arena, ValueType, frame->prototype->register_count + 1);
    for (int index = 0; index <= frame->prototype->register_count; index++) {
        if (!is_carried(frame, header, index))
            continue;
        ValueType type = type_including(translator, (*types)[index], value_in(translator, frame, index));
        widened = widened || !type_equal(type, (*types)[index]);
        (*types)[index] = type;
    }
    return widened;
}

static NodeList carried_parts(Translator *translator, Frame *frame, const Block *header) {
    NodeList parts = {0};
    for (int index = 0; index <= frame->prototype->register_count; index++) {
        if (is_carried(frame, header, index))
            value_take_apart(translator, value_in(translator, frame, index),
                             frame->site->loop_types[header->order][index], &parts);
    }
    return parts;
}

static void repeat_loop(Translator *translator, Frame *frame, const Block *header) {
    Label *label = &frame->labels[header->order];
    label->widened = widen_carried(translator, frame, header);
    if (label->widened) {
        ir_make(translator->ir, (Node){.op = OP_UNREACHABLE});
        return;
    }
    NodeList parts = carried_parts(translator, frame, header);
    watch_progress(translator, label->loop, &parts,
                   frame->prototype->codes.items[header->first].opcode == CODE_FOR_VARIABLE);
    ir_jump(translator->ir, label->loop, parts.items, parts.count);
}

static const Block *translate_block(Translator *translator, Frame *frame, const Block *block);

static void translate_loop(Translator *translator, Frame *frame, const Block *header) {
    Label *label = &frame->labels[header->order];
    const Values entry = save_live(translator, frame, header);
    const Code *first = &frame->prototype->codes.items[header->first];
    /* A counter has the type of its limit and step, whatever it had when an outer loop was last tried. */
    if (first->opcode == CODE_FOR_VARIABLE && frame->site->loop_types[header->order])
        frame->site->loop_types[header->order][first->target] = (ValueType){0};
    for (;;) {
        widen_carried(translator, frame, header);
        NodeList parts = carried_parts(translator, frame, header);
        if (!translator->ir->reachable)
            return;
        label->loop = ir_open_loop(translator->ir, parts.items, parts.count);
        label->widened = false;
        translator->epoch++;
        Node *const *phis = label->loop->region->phis.items;
        for (int index = 0; index <= frame->prototype->register_count; index++) {
            if (!is_carried(frame, header, index))
                continue;
            const Value *value =
                value_put_together(translator, frame->site->loop_types[header->order][index], &phis);
            name_after_local(frame, header, index, value);
            *slot(translator, frame, index) = value;
        }
        translate_from(translator, frame, translate_block(translator, frame, header));
        ir_leave(translator->ir);
        if (!label->widened)
            return;
        ir_discard_loop(translator->ir, label->loop);
        restore_live(translator, frame, header, entry);
    }
}

/* Branches */

static const Block *go_to(Translator *translator, Frame *frame, const Block *from, const Block *to) {
    if (to->latch == from)
        repeat_loop(translator, frame, to);
    else if (to->is_labelled)
        join_add(translator, frame->labels[to->order].join, save_live(translator, frame, to));
    else
        return to;
    return NULL;
}

static Node *jump_condition(Translator *translator, Frame *frame, const Code *code) {
    const Value **loop = &frame->registers[code->target];
    if (code->opcode == CODE_BRANCH) {
        const Value *a = frame_read(translator, frame, code->a);
        refuse_optional_index(translator, frame, code);
        Node *holds = apply_test(translator, code->operation, a, frame_read(translator, frame, code->b));
        return code->expected ? holds : ir_not(translator->ir, holds);
    }
    for (int i = 0; i < 3; i++)
        loop[i] = value_in(translator, frame, code->target + i);
    if (code->opcode == CODE_FOR_TEST)
        return for_is_done(translator, loop);
    Node *is_empty = for_prepare(translator, loop);
    frame->registers[code->first] = loop[0];
    return is_empty;
}

/* Narrows what the tested register may be, on the path where the jump is or is not taken. */
static void learn_from(Translator *translator, Frame *frame, const Code *code, bool taken) {
    if (code->opcode != CODE_BRANCH || code->a.kind != OPERAND_REGISTER)
        return;
    unsigned may = MAY_TRUTHY;
    if (code->operation == OPERATOR_EQUAL && code->b.kind == OPERAND_NIL)
        may = MAY_NIL;
    else if (code->operation == OPERATOR_EQUAL && code->b.kind == OPERAND_BOOLEAN)
        may = code->b.boolean ? MAY_TRUE : MAY_FALSE;
    else if (code->operation != OPERATOR_TRUTH)
        return;
    const Value *value = value_in(translator, frame, code->a.index);
    frame->registers[code->a.index] = value_refine(translator, value, taken == code->expected ? may : ~may);
}

/* The arm of an `if` is the one that leaves farthest, or else the smaller. So the way round a loop, and a
 * chain of `elseif`s, stay in one region. */
static bool nests_taken(const Frame *frame, const Block *block) {
    const Block *taken = block->taken;
    const Block *next = block->next;
    if (taken->is_labelled && next->is_labelled)
        return frame->labels[taken->order].join->block->id < frame->labels[next->order].join->block->id;
    return taken->is_labelled || (!next->is_labelled && taken->weight < next->weight);
}

static const Block *translate_branch(Translator *translator, Frame *frame, const Block *block,
                                     const Code *code) {
    Builder *ir = translator->ir;
    Node *condition = ir_known(ir, jump_condition(translator, frame, code));
    if (!ir->reachable)
        return NULL;
    bool taken = is_integer(condition, 1);
    if (!is_constant(condition)) {
        const size_t size = (size_t)frame->prototype->register_count * sizeof(Value *);
        const Value **saved = arena_copy(translator->arena, frame->registers, size);
        const Value *random = translator->random;
        const Position position = ir->position;
        taken = nests_taken(frame, block);
        ir_open_if(ir, taken ? condition : ir_not(ir, condition));
        learn_from(translator, frame, code, taken);
        translate_from(translator, frame,
                       go_to(translator, frame, block, taken ? block->taken : block->next));
        ir_leave(ir);
        frame->registers = saved;
        translator->random = random;
        ir->position = position;
        taken = !taken;
    }
    learn_from(translator, frame, code, taken);
    return go_to(translator, frame, block, taken ? block->taken : block->next);
}

static const Block *translate_block(Translator *translator, Frame *frame, const Block *block) {
    const Code *jump = NULL;
    for (int index = block->first; index < block->end; index++) {
        const Code *code = &frame->prototype->codes.items[index];
        frame_visit(translator, frame, index);
        if (code_jumps(code))
            jump = code;
        else
            frame_execute(translator, frame, code);
        if (!translator->ir->reachable)
            return NULL;
    }
    open_labels(translator, frame, &block->followers);
    const Block *inner = jump && block->next
                             ? translate_branch(translator, frame, block, jump)
                             : go_to(translator, frame, block, jump ? block->taken : block->next);
    return close_labels(translator, frame, &block->followers, inner);
}

static void translate_from(Translator *translator, Frame *frame, const Block *block) {
    while (block) {
        if (!block->latch) {
            block = translate_block(translator, frame, block);
            continue;
        }
        open_labels(translator, frame, &block->exits);
        translate_loop(translator, frame, block);
        block = close_labels(translator, frame, &block->exits, NULL);
    }
}

void frame_run(Translator *translator, Frame *frame) {
    const BlockList *blocks = &frame->site->graph->blocks;
    frame->labels = ARENA_NEW(translator->arena, Label, blocks->count);
    translate_from(translator, frame, blocks->items[0]);
}
